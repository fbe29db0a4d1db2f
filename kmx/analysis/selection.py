"""Choosing cells by what a config calls them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from kmx.core.arrays import Array
from kmx.core.errors import InputError, unknown
from kmx.core.params import as_list
from kmx.store.records import Cell, coordinates

Where = dict[str, Any]
"""`dataset`, `algorithm`, `k` or a swept key, each with one value or a list of them."""


def select(cells: Sequence[Cell], where: Mapping[str, Any]) -> list[Cell]:
    """The cells that match. A swept key does not rule out the cells that do not sweep it."""
    everywhere = [coordinates(cell) for cell in cells]
    for key, wanted in where.items():
        present = [at[key] for at in everywhere if key in at]
        if not present:
            raise unknown("key", key, {name: None for at in everywhere for name in at}, (key,))
        values = wanted if isinstance(wanted, list) and wanted not in present else [wanted]
        for value in values:
            if value not in present:
                raise unknown(key, value, map(str, present), (key,))
    if not (chosen := [c for c, at in zip(cells, everywhere, strict=True) if matches(at, where)]):
        raise InputError(f"No trials have all of {dict(where)}. Leave one of these out.")
    return chosen


def matches(at: Mapping[str, Any], where: Mapping[str, Any]) -> bool:
    """Whether these coordinates have a wanted value for each key that they have at all."""
    return all(at[k] == where[k] or at[k] in as_list(where[k]) for k in at.keys() & where.keys())


class CellIndex:
    """Finds cells by their coordinates. It searches them once for each value that is asked for."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._cells, self._places = cells, [coordinates(cell) for cell in cells]
        self._masks: dict[str, Array] = {}

    def like(self, wanted: Mapping[str, Any]) -> list[Cell]:
        """The cells that have the wanted value of each key that they have at all."""
        mask = np.ones(len(self._cells), bool)
        for key, value in wanted.items():
            if (name := repr((key, value))) not in self._masks:
                self._masks[name] = np.array([at.get(key, value) == value for at in self._places])
            mask &= self._masks[name]
        return [self._cells[i] for i in np.flatnonzero(mask).tolist()]


def require_metric(name: str, measured: Collection[str], *place: str) -> None:
    if name not in measured:
        hint = "To measure another, add it to `metrics:`."
        raise InputError(f"{unknown('metric', name, measured)} {hint}", place)
