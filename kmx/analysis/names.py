"""What people see a cell called."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kmx.analysis.keyed import grouped
from kmx.store.records import Cell


def data_name(cell: Cell, cells: Sequence[Cell]) -> str:
    """Such as "mnist (rows=100)". k is shown where `cells` hold these data with several."""
    ks = {other.k for other in cells if other.data_key == cell.data_key} - {None}
    shows_k = len(ks) > 1 and cell.k is not None
    settings = cell.data_settings | ({"k": cell.k} if shows_k else {})
    if settings.get("name") == cell.dataset:
        del settings["name"]
    return _with_settings(cell.dataset, settings)


def algorithm_name(cell: Cell) -> str:
    """Such as "wkhm (p=2.5)"."""
    return _with_settings(cell.algorithm, cell.algorithm_settings)


def _with_settings(name: str, settings: Mapping[str, Any]) -> str:
    listed = ", ".join(f"{key}={value}" for key, value in settings.items())
    return f"{name} ({listed})" if listed else name


def cell_name(cell: Cell, study_cells: list[Cell]) -> str:
    return f"{algorithm_name(cell)} on {data_name(cell, study_cells)}"


def by_data(cells: list[Cell], study_cells: list[Cell]) -> dict[str, list[Cell]]:
    """The cells of each data setting and k, under the name that people see."""
    return grouped(cells, lambda cell: data_name(cell, study_cells))


def without(cell: Cell, key: str | None) -> Cell:
    """The cell as if `key` were not swept, so that all cells along that key have one name."""
    return replace(
        cell,
        data_settings={name: at for name, at in cell.data_settings.items() if name != key},
        algorithm_settings={
            name: at for name, at in cell.algorithm_settings.items() if name != key
        },
        k=None if key == "k" else cell.k,
    )


def algorithm_names(cells: Iterable[Cell]) -> list[str]:
    """Each name once, in the config's order."""
    return list(dict.fromkeys(map(algorithm_name, cells)))
