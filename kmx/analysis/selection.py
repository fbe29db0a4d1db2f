"""Choosing cells by what a config calls them."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

from kmx.core.errors import InputError, unknown
from kmx.core.groups import grouped
from kmx.store.records import Cell, coordinates

Where = dict[str, Any]
"""`dataset`, `algorithm`, `k` or a swept key, each with one value or a list of them."""


def select(cells: Sequence[Cell], where: Mapping[str, Any]) -> list[Cell]:
    """The cells that match. A swept key does not rule out the cells that do not sweep it."""
    chosen = [(cell, coordinates(cell)) for cell in cells]
    everywhere = [at for _, at in chosen]
    for key, wanted in where.items():
        present = [at[key] for at in everywhere if key in at]
        if not present:
            raise unknown("key", key, {name: None for at in everywhere for name in at}, (key,))
        values = wanted if isinstance(wanted, list) and wanted not in present else [wanted]
        for value in values:
            if value not in present:
                raise unknown(key, value, map(str, present), (key,))
        chosen = [(cell, at) for cell, at in chosen if key not in at or at[key] in values]
    if not chosen:
        raise InputError(f"No trials have all of {dict(where)}. Leave one of these out.")
    return [cell for cell, _ in chosen]


class CellIndex:
    """Finds cells by their coordinates, without a search through all of them."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._places = {cell: place for place, cell in enumerate(cells)}
        self._by_keys = grouped(cells, lambda cell: tuple(coordinates(cell)))
        self._indexes: dict[Any, dict[Any, list[Cell]]] = {}

    def like(self, wanted: Mapping[str, Any]) -> list[Cell]:
        """The cells that have the wanted value of each key that they have at all."""
        found = []
        for keys, cells in self._by_keys.items():
            shared = tuple(key for key in keys if key in wanted)
            if (keys, shared) not in self._indexes:
                self._indexes[keys, shared] = _by_values(cells, shared)
            found += self._indexes[keys, shared].get(_values(wanted, shared), [])
        return sorted(found, key=self._places.__getitem__)


def _by_values(cells: list[Cell], keys: Sequence[str]) -> dict[Any, list[Cell]]:
    return grouped(cells, lambda cell: _values(coordinates(cell), keys))


def _values(at: Mapping[str, Any], keys: Sequence[str]) -> tuple[Any, ...]:
    return tuple(_hashable(at[key]) for key in keys)


def _hashable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def require_metric(name: str, measured: Collection[str], *place: str) -> None:
    if name not in measured:
        hint = "To measure another, add it to `metrics:`."
        raise InputError(f"{unknown('metric', name, measured)} {hint}", place)
