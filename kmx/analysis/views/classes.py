"""The table of each column by class."""

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from kmx.analysis.attempts import each_table
from kmx.analysis.grid import Grid
from kmx.analysis.names import data_name, without
from kmx.analysis.table import Table, Value
from kmx.analysis.views import TableView
from kmx.core.arrays import Array, Vector
from kmx.core.errors import Refused
from kmx.core.groups import grouped
from kmx.core.json_text import plain
from kmx.data.dataset import Dataset

MOST_CLASSES = 100
STATISTICS = ("min", "max", "mean", "sd")


class Classes(TableView):
    """Range, mean and standard deviation of each column by class, in the user's units.

    `disjoint` says whether a column separates all classes: no two of their ranges overlap.
    """

    def tables(self, grid: Grid) -> list[Table]:
        # The table is in the user's units, so settings that differ only in scaling share one.
        cells = grouped(grid.cells, lambda cell: data_name(without(cell, "scale")))
        return each_table(cells, lambda name: self.table(grid.results.data(cells[name][0]), name))

    def table(self, data: Dataset, name: str = "") -> Table:
        if data.classes is None:
            raise Refused(f"{name or 'The table'} has no classes. Name them with `label`.")
        if len(data.class_names) > MOST_CLASSES:
            raise Refused(f"{name or 'The table'} has more than {MOST_CLASSES} classes.")
        rows: list[list[Value]] = [
            [column, *plain(own.T.ravel()), _are_disjoint(own[0], own[1])]
            for column, own in zip(data.columns, _statistics(data).transpose(2, 0, 1), strict=True)
            if column not in data.levels
        ]
        if not rows:
            raise Refused(f"{name or 'The table'} has no numeric column.")
        columns = [f"{label} {statistic}" for label in data.class_names for statistic in STATISTICS]
        separating = sum(bool(row[-1]) for row in rows)
        note = f"In {separating} of {len(rows)} columns the classes' ranges are disjoint."
        title = self.titled("Columns by class", name)
        return Table(title, ["column", *columns, "disjoint"], rows, [note])


def _statistics(data: Dataset) -> Array:
    """By statistic, class and column."""
    if not issparse(data.values):
        values = data.in_user_units(data.values / data.divisor)
        groups = pd.DataFrame(values, dtype=float).groupby(data.classes)
        return np.array([groups.min(), groups.max(), groups.mean(), groups.std()])
    # Sparse rows are scaled by a factor at most, so their statistics scale alike.
    found = []
    for number in range(len(data.class_names)):
        part = data.values[data.classes == number].astype(float)
        n, mean = part.shape[0], part.mean(axis=0)
        squares = np.bincount(part.indices, (part.data - mean[part.indices]) ** 2, len(mean))
        sd = np.sqrt((squares + (n - part.count_nonzero(axis=0)) * mean**2) / (n - 1 or np.nan))
        found.append([part.min(axis=0).toarray(), part.max(axis=0).toarray(), mean, sd])
    return data.in_user_units(np.array(found) / data.divisor).transpose(1, 0, 2)


def _are_disjoint(lows: Vector, highs: Vector) -> bool:
    lows, highs = (np.sort(ends[~np.isnan(ends)]) for ends in (lows, highs))
    return len(lows) > 1 and bool((highs[:-1] < lows[1:]).all())
