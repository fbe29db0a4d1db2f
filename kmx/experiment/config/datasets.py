"""The data that a config names, loaded and checked before any trial."""

import glob
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from kmx.core.errors import InputError, within
from kmx.data.catalogue import CATALOGUE
from kmx.data.dataset import Dataset
from kmx.data.spec import SOURCE_KEYS, DataSpec, parse_spec
from kmx.data.suites import sets_of
from kmx.experiment.config.entries import Setting, expand, resolve
from kmx.experiment.config.inspection import inspect_code
from kmx.experiment.config.reading import LoadedConfig
from kmx.experiment.user_code.code import OwnCode, find_own_code, is_code
from kmx.experiment.user_code.generator import first_draw
from kmx.tasks import TASKS


def load_datasets(
    source: LoadedConfig, loaded: Sequence[Dataset], methods: int
) -> list[Setting[Dataset]]:
    """`loaded`, unless empty, has the data of each distinct setting, to use in place of files."""
    settings, load = [], TASKS[source.config.task].load
    for setting in expand(source.config, "datasets"):
        with within(*setting.place):
            settings += _members(setting, source.folder)
        source.config.check_size(len(settings) * methods)
    if loaded:
        distinct = list(dict.fromkeys(repr((each.keys, each.name)) for each in settings))
        if len(distinct) != len(loaded):
            raise InputError("The data at hand are not those of the config.")
        resolve(settings, lambda each: loaded[distinct.index(repr((each.keys, each.name)))])
    else:  # Every path is checked before any file is read.
        resolve(
            settings,
            partial(_spec, source),
            lambda each: each.value if isinstance(each.value, Dataset) else load(each.value),
        )
    return settings


def is_private(keys: dict[str, Any]) -> bool:
    """Whether these are the user's own rows, which the config alone gives to nobody."""
    name = keys.get("name")
    is_bundled_or_none = name is None or (isinstance(name, str) and name in CATALOGUE)
    has_file = not keys.keys().isdisjoint({"path", "url", "labels", "suite", "openml"})
    return not is_bundled_or_none or has_file or is_code(keys.get("recipe"))


def own_generator(setting: Setting[Dataset], folder: Path) -> OwnCode | None:
    if not (is_code(recipe := setting.keys.get("recipe")) and setting.value.recipe):
        return None
    return replace(find_own_code(recipe, folder), fingerprint=setting.value.recipe["code"])


def _members(setting: Setting[Any], folder: Path) -> list[Setting[Any]]:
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
    if not setting.name or len(members) == 1:
        return list(members.values())
    return [replace(each, name=f"{setting.name} ({name})") for name, each in members.items()]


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


def _spec(source: LoadedConfig, setting: Setting[Any]) -> DataSpec | Dataset:
    if is_code(recipe := setting.keys.get("recipe")):
        keys = {key: value for key, value in setting.keys.items() if key != "recipe"}
        draw = partial(first_draw, keys, setting.ks)
        code, (data, keys) = inspect_code(source, "recipe", recipe, draw)
        recipe = {"name": code.name, "params": keys, "code": code.fingerprint}
        return replace(data, name=code.name, k=data.class_count or None, recipe=recipe)
    if not isinstance(data := setting.keys.get("name"), Dataset):
        return parse_spec(setting.keys, source.folder)
    for key in setting.keys.keys() - {"name"}:
        raise InputError(f"These data are loaded already: give {key!r} to kmx.load.")
    return data
