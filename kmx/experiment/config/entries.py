"""From a config's entries to settings: sweeps multiplied out, and a name for each."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, Generic, TypeVar

from kmx.core.errors import InputError, Place, within
from kmx.core.urls import public_values
from kmx.experiment.config.schema import Config, Entry, EntryOptions

SOURCE_KEYS = ("name", "use", "recipe")

T = TypeVar("T")


@dataclass(frozen=True)
class Setting:
    """One entry, with one value for each swept key.

    Attributes:
        keys: The entry's own keys, the swept ones included, without the runner's.
        shown: Its `as:`, if it has one.
        ks: Its own values of k, if it has any.
    """

    place: Place
    keys: dict[str, Any]
    swept: dict[str, Any]
    shown: str | None
    ks: list[int]


@dataclass(frozen=True)
class Named(Generic[T]):
    """A data or algorithm setting, what it resolves to, and the name shown for it."""

    setting: Setting
    value: T
    name: str


def count_cells(config: Config) -> int:
    """How many cells the entries multiply out to, without making them."""

    def sizes(section: str) -> list[tuple[int, int]]:
        entries = enumerate(getattr(config, section))
        options = [_options((section, index), entry) for index, entry in entries]
        return [(math.prod(map(len, each.sweep.values())), len(each.k)) for each in options]

    data = sizes("datasets")
    alone = sum(settings for settings, _ in data)
    with_k = sum(settings * (ks or len(config.k) or 1) for settings, ks in data)
    return sum(settings * (ks * alone or with_k) for settings, ks in sizes("algorithms"))


def expand(section: str, entries: list[Entry]) -> list[Setting]:
    settings = []
    for index, entry in enumerate(entries):
        options = _options((section, index), entry)
        fixed = {key: value for key, value in entry.items() if key not in EntryOptions.names()}
        for values in product(*options.sweep.values()):
            swept = dict(zip(options.sweep, values, strict=True))
            settings.append(
                Setting((section, index), fixed | swept, swept, options.shown, options.k)
            )
    return settings


def resolve_each(settings: list[Setting], resolve: Callable[[Setting], T]) -> list[T]:
    """An InputError gets the place of its setting."""
    values = []
    for setting in settings:
        with within(*setting.place):
            values.append(resolve(setting))
    return values


def named(settings: list[Setting], values: list[T]) -> list[Named[T]]:
    names = _shown_names(settings, [getattr(value, "name", None) or "data" for value in values])
    return list(map(Named, settings, values, names))


def _shown_names(settings: list[Setting], defaults: list[str]) -> list[str]:
    """Entries that would share a name get the keys in which they differ added to it."""
    names = [setting.shown or name for setting, name in zip(settings, defaults, strict=True)]
    fixed = [{k: v for k, v in each.keys.items() if k not in each.swept} for each in settings]
    fixed = public_values(fixed)
    namesakes: dict[str, dict[str, dict[str, Any]]] = {}
    for name, setting, keys in zip(names, settings, fixed, strict=True):
        if not setting.shown:
            namesakes.setdefault(name, {})[repr(keys)] = keys
    for at, (name, keys) in enumerate(zip(names, fixed, strict=True)):
        others = [] if settings[at].shown else namesakes[name].values()
        differing = [
            f"{key}={getattr(value, '__name__', value)}"
            for key, value in keys.items()
            if key not in SOURCE_KEYS
            and any(repr(other.get(key)) != repr(value) for other in others)
        ]
        names[at] = f"{name} ({', '.join(differing)})" if differing else name
    return names


def _options(place: Place, entry: Entry) -> EntryOptions:
    with within(*place):
        given = {key: entry[key] for key in EntryOptions.names() if key in entry}
        options = EntryOptions.parse(given)
        for key in options.sweep.keys() & entry.keys():
            raise InputError(f"{key!r} is both set and swept. Keep one.", ("sweep", key))
        if "k" not in options.sweep:
            return options
        sweep = dict(options.sweep)
        return EntryOptions.parse(given | {"k": sweep.pop("k"), "sweep": sweep})
