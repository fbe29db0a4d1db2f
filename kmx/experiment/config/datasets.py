"""The data that a config names, loaded and checked before any trial."""

from collections.abc import Sequence
from pathlib import Path

from kmx.core.errors import InputError
from kmx.data.catalogue import CATALOGUE
from kmx.data.dataset import Dataset
from kmx.data.spec import DataSpec, parse_spec
from kmx.experiment.config.entries import Named, Setting, expand, named, resolve_each
from kmx.experiment.config.schema import Config
from kmx.tasks import TASKS


def load_datasets(config: Config, folder: Path, loaded: Sequence[Dataset]) -> list[Named[Dataset]]:
    """`loaded`, unless empty, has the data of each distinct setting, to use in place of files."""
    settings = expand("datasets", config.datasets)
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
    return not is_bundled_or_none or not setting.keys.keys().isdisjoint({"path", "url", "labels"})


def _matched(settings: list[Setting], loaded: Sequence[Dataset]) -> list[Dataset]:
    identities = [repr((setting.keys, setting.shown)) for setting in settings]
    if len(set(identities)) != len(loaded):
        raise InputError("The data at hand are not those of the config.")
    by_identity = dict(zip(dict.fromkeys(identities), loaded, strict=True))
    return [by_identity[identity] for identity in identities]


def _spec(setting: Setting, folder: Path) -> DataSpec | Dataset:
    if not isinstance(data := setting.keys.get("name"), Dataset):
        return parse_spec(setting.keys, folder)
    for key in setting.keys.keys() - {"name"}:
        raise InputError(f"These data are loaded already: give {key!r} to kmx.load.")
    return data
