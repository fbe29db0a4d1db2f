"""Choosing cells by what a config calls them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from kmx.core.errors import InputError, Refused, unknown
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


def require_metric(name: str, measured: Collection[str], *place: str) -> None:
    if name not in measured:
        hint = "To measure another, add it to `metrics:`."
        raise InputError(f"{unknown('metric', name, measured)} {hint}", place)


def cells_of(method: str, cells: list[Cell]) -> list[Cell]:
    """The cells that ran this built-in algorithm, under whatever name."""
    if chosen := [cell for cell in cells if cell.method == method]:
        return chosen
    raise Refused(f"It needs the algorithm {method}. Add that to `algorithms:`.")
