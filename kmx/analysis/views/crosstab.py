from collections.abc import Iterator

import numpy as np

from kmx.analysis.grouping import Grouping
from kmx.analysis.names import cell_name
from kmx.analysis.table import Table
from kmx.analysis.views import GroupingTable, as_rows, each_table
from kmx.core.arrays import Labels
from kmx.core.errors import Refused
from kmx.data.dataset import Dataset
from kmx.store.records import Cell
from kmx.store.results import Results

MOST_COUNTS = 1_000_000


class Crosstab(GroupingTable):
    """How many rows of each class fall in each cluster of the best run, or each prediction."""

    def table(self, grouping: Grouping) -> Table:
        title = self.titled("Classes by cluster", grouping.name)
        return _counts(title, grouping.data, grouping.labels, grouping.cluster_names)

    def tables(self, results: Results, cells: list[Cell]) -> Iterator[Table]:
        if results.study.task != "classify":
            return super().tables(results, cells)
        return each_table(cells, lambda cell: self._confusion(results, cell))

    def _confusion(self, results: Results, cell: Cell) -> Table:
        data, seed = results.data(cell), int(results.study.seeds[0])
        title = self.titled("Classes by prediction", cell_name(cell, results.study))
        names = [f"predicted {name}" for name in data.class_names]
        table = _counts(title, data, results.labels(cell, seed), names)
        table.notes.append(f"From the cross-validation with seed {seed}.")
        return table


def _counts(title: str, data: Dataset, labels: Labels, names: list[str]) -> Table:
    if data.classes is None:
        raise Refused(f"{data.name or 'The table'} has no classes. Name them with `label`.")
    classes, k = len(data.class_names), len(names)
    if classes * k > MOST_COUNTS:
        raise Refused(f"{classes:,} classes by {k:,} clusters are too many for a table.")
    counts = np.bincount(data.classes * k + labels, minlength=classes * k).reshape(-1, k)
    rows = as_rows(data.class_names.astype(str), *counts.T, counts.sum(axis=1))
    return Table(title, ["class", *names, "all"], rows)


VIEW = Crosstab
