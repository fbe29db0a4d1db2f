"""From a config's entries to settings: sweeps multiplied out, and a name for each."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, Generic, TypeVar

from kmx.core.errors import InputError, Place, within
from kmx.core.urls import public_values
from kmx.experiment.config.schema import Config, EntryOptions

SOURCE_KEYS = ("name", "use", "recipe")

T = TypeVar("T")


@dataclass
class Setting(Generic[T]):
    """One entry, with one value for each swept key.

    Attributes:
        keys: The entry's own keys, the swept ones included, without the runner's.
        name: Its `as:`, until `resolve` gives every setting the name that is shown.
        ks: Its own values of k, if it has any.
        value: The data or method that it resolves to.
    """

    place: Place
    keys: dict[str, Any]
    swept: dict[str, Any]
    name: str
    ks: list[int]
    value: T


def expand(config: Config, section: str) -> list[Setting[Any]]:
    settings: list[Setting[Any]] = []
    for index, entry in enumerate(getattr(config, section)):
        fixed = dict(entry)
        with within(section, index):
            options = EntryOptions.take(fixed, EntryOptions.names())
            for key in options.sweep.keys() & entry.keys():
                raise InputError(f"{key!r} is both set and swept. Keep one.", ("sweep", key))
            sweep = dict(options.sweep)
            ks = EntryOptions.take(sweep, ["k"]).k or options.k
        config.check_size(len(settings) + math.prod(map(len, sweep.values())))
        for values in product(*sweep.values()):
            swept, name = dict(zip(sweep, values, strict=True)), options.shown or ""
            settings.append(Setting((section, index), fixed | swept, swept, name, ks, None))
    return settings


def resolve(settings: list[Setting[Any]], *steps: Callable[[Setting[Any]], Any]) -> None:
    """Set each one's value by each step in turn, and its name. An error gets its place."""
    for step in steps:
        for setting in settings:
            with within(*setting.place):
                setting.value = step(setting)
    # Entries that would share a name get the keys in which they differ added to it.
    namesakes: dict[str, dict[str, dict[str, Any]]] = {}
    unnamed = [setting for setting in settings if not setting.name]
    fixed = public_values([{k: v for k, v in s.keys.items() if k not in s.swept} for s in unnamed])
    for setting, keys in zip(unnamed, fixed, strict=True):
        setting.name = setting.value.name or "data"
        namesakes.setdefault(setting.name, {})[repr(keys)] = keys
    for setting, keys in zip(unnamed, fixed, strict=True):
        others = namesakes[setting.name].values()
        differing = [
            f"{key}={getattr(value, '__name__', value)}"
            for key, value in keys.items()
            if key not in SOURCE_KEYS
            and any(repr(other.get(key)) != repr(value) for other in others)
        ]
        setting.name += f" ({', '.join(differing)})" if differing else ""
