from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from kmx.analysis.names import data_name
from kmx.analysis.table import Table, Value
from kmx.analysis.views import TableView, each_table
from kmx.core.arrays import Vector
from kmx.core.errors import Refused
from kmx.data.dataset import Dataset
from kmx.store.records import Cell
from kmx.store.results import Results
from kmx.store.statistics import describe

MOST_CLASSES = 100
STATISTICS = ("min", "max", "mean", "sd")


class Classes(TableView):
    """Range, mean and standard deviation of each column by class, in the user's units.

    `disjoint` says whether a column separates all classes: no two of their ranges overlap.
    """

    def tables(self, results: Results, cells: list[Cell]) -> Iterator[Table]:
        # The table is in the user's units, so settings that differ only in scaling share one.
        unscaled = {
            data_name(replace(cell, data_settings=_but_scale(cell.data_settings))): cell
            for cell in reversed(cells)
        }
        names = reversed(unscaled)
        return each_table(names, lambda name: self.table(results.data(unscaled[name]), name))

    def table(self, data: Dataset, name: str = "") -> Table:
        if data.classes is None:
            raise Refused(f"{name or 'The table'} has no classes. Name them with `label`.")
        if len(data.class_names) > MOST_CLASSES:
            raise Refused(f"{name or 'The table'} has more than {MOST_CLASSES} classes.")
        values = data.in_user_units(data.X)
        parts = [values[data.classes == u] for u in range(len(data.class_names))]
        rows: list[list[Value]] = []
        for q, column in enumerate(data.columns):
            if column not in data.levels:
                described = [_describe(part[:, q]) for part in parts]
                disjoint = _are_disjoint(
                    [(low, high) for low, high, *_ in described if low is not None]
                )
                rows.append([column, *(value for d in described for value in d), disjoint])
        if not rows:
            raise Refused(f"{name or 'The table'} has no numeric column.")
        columns = [f"{label} {statistic}" for label in data.class_names for statistic in STATISTICS]
        separating = sum(bool(row[-1]) for row in rows)
        note = f"In {separating} of {len(rows)} columns the classes' ranges are disjoint."
        title = self.titled("Columns by class", name)
        return Table(title, ["column", *columns, "disjoint"], rows, [note])


def _but_scale(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != "scale"}


def _are_disjoint(ranges: list[tuple[float, float]]) -> bool:
    return len(ranges) > 1 and all(high < low for (_, high), (low, _) in pairwise(sorted(ranges)))


def _describe(values: Vector) -> list[Any]:
    described = describe(values[~np.isnan(values)])
    return [described[name] for name in ("min", "max", "mean", "std")]


VIEW = Classes
