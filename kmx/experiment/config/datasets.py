"""The data that a config names, loaded and checked before any trial."""

import glob
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from kmx.core.errors import InputError, within
from kmx.data.catalogue import CATALOGUE
from kmx.data.dataset import Dataset
from kmx.data.spec import SOURCE_KEYS, DataSpec, parse_spec
from kmx.data.suites import sets_of
from kmx.experiment.config.entries import Named, Setting, expand, named, resolve_each
from kmx.experiment.config.inspection import inspect_generator, is_code
from kmx.experiment.config.schema import Config
from kmx.experiment.user_code.code import OwnCode, find_own_code
from kmx.tasks import TASKS


def load_datasets(config: Config, folder: Path, loaded: Sequence[Dataset]) -> list[Named[Dataset]]:
    """`loaded`, unless empty, has the data of each distinct setting, to use in place of files."""
    entries = expand("datasets", config.datasets)
    settings = [*chain(*resolve_each(entries, lambda setting: _members(setting, folder)))]
    if loaded:
        return named(settings, _matched(settings, loaded))
    # Every path is checked before any file is read.
    specs = iter(resolve_each(settings, lambda setting: _spec(setting, folder)))

    def load_next(_: Setting) -> Dataset:
        spec = next(specs)
        return spec if isinstance(spec, Dataset) else TASKS[config.task].load(spec)

    return named(settings, resolve_each(settings, load_next))


def is_private(setting: Setting) -> bool:
    """Whether these are the user's own rows, which the config alone gives to nobody."""
    name = setting.keys.get("name")
    is_bundled_or_none = name is None or (isinstance(name, str) and name in CATALOGUE)
    has_file = not setting.keys.keys().isdisjoint({"path", "url", "labels", "suite", "openml"})
    return not is_bundled_or_none or has_file or is_code(setting.keys.get("recipe"))


def own_generator(setting: Setting, folder: Path) -> OwnCode | None:
    recipe = setting.keys.get("recipe")
    with within("recipe"):
        return find_own_code(recipe, folder) if is_code(recipe) else None


def _members(setting: Setting, folder: Path) -> list[Setting]:
    """The data sets that one setting stands for."""
    keys = dict(setting.keys)
    if "suite" in keys:
        sets = sets_of(keys["suite"])
        members = {name: replace(setting, keys=keys | {"suite": name}) for name in sets}
    elif "each" in keys:
        paths = _files(keys, folder)
        del keys["each"]
        members = {path: replace(setting, keys=keys | {"path": path}) for path in paths}
    elif keys.get("recipe") == "mixture" and setting.ks:
        members = {f"k={k}": replace(setting, keys=keys | {"k": k}, ks=[k]) for k in setting.ks}
    else:
        return [setting]
    if not setting.shown or len(members) == 1:
        return list(members.values())
    return [replace(each, shown=f"{setting.shown} ({name})") for name, each in members.items()]


def _files(keys: dict[str, Any], folder: Path) -> list[str]:
    """Those that the pattern under `each` matches, as paths from `folder`."""
    for key in keys.keys() & SOURCE_KEYS:
        raise InputError(f"Give only one of each and {key}.", (key,))
    pattern = os.path.expanduser(str(keys["each"]).replace("\\", "/"))  # noqa: PTH111
    found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    # Excel keeps ~$NAME beside an open workbook.
    paths = [Path(path) for path in found if (folder / path).is_file() and "~$" not in path]
    if not paths:
        raise InputError(
            f"No file matches {keys['each']!r}. Give one pattern such as data/*.csv, which starts "
            f"from {folder.resolve()}.",
            ("each",),
        )
    return sorted(path.as_posix() for path in paths)


def _matched(settings: list[Setting], loaded: Sequence[Dataset]) -> list[Dataset]:
    identities = [repr((setting.keys, setting.shown)) for setting in settings]
    if len(set(identities)) != len(loaded):
        raise InputError("The data at hand are not those of the config.")
    by_identity = dict(zip(dict.fromkeys(identities), loaded, strict=True))
    return [by_identity[identity] for identity in identities]


def _spec(setting: Setting, folder: Path) -> DataSpec | Dataset:
    if code := own_generator(setting, folder):
        keys = {key: value for key, value in setting.keys.items() if key != "recipe"}
        return inspect_generator(code, keys, setting.ks)
    if not isinstance(data := setting.keys.get("name"), Dataset):
        return parse_spec(setting.keys, folder)
    for key in setting.keys.keys() - {"name"}:
        raise InputError(f"These data are loaded already: give {key!r} to kmx.load.")
    return data
