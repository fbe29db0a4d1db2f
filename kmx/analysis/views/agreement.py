from collections.abc import Iterator
from itertools import combinations

import numpy as np

from kmx.analysis.attempts import attempt_each
from kmx.analysis.names import algorithm_name, by_data
from kmx.analysis.table import Table
from kmx.analysis.views import TableView, as_rows, each_table
from kmx.core.errors import Refused
from kmx.metrics.external import ari
from kmx.metrics.partition import Partition
from kmx.store.records import Cell
from kmx.store.results import Results


class Agreement(TableView):
    """The adjusted Rand index between the algorithms' best runs on the same data."""

    def tables(self, results: Results, cells: list[Cell]) -> Iterator[Table]:
        groups = by_data(cells, results.study)
        return each_table(groups, lambda name: self._table(results, groups[name], name))

    def _table(self, results: Results, cells: list[Cell], name: str) -> Table:
        # A recipe draws other rows for each seed, so only the trials of one seed can be compared.
        seed = results.study.seeds[0] if results.is_drawn(cells[0]) else None
        runs, notes = attempt_each(cells, lambda cell: results.labels(cell, seed))
        if len(runs) < 2:
            raise Refused(f"Agreement needs results of at least two algorithms on {name}.")
        rows, labels = results.data(cells[0]).rows, list(runs.values())
        agreement = np.eye(len(runs))
        for a, b in combinations(range(len(runs)), 2):
            agreement[a, b] = agreement[b, a] = ari(Partition(rows, labels[a], labels[b]))
        names = list(map(algorithm_name, runs))
        compared = "the best runs" if seed is None else f"the runs with seed {seed}"
        notes.insert(0, f"Adjusted Rand index of {compared}: 1 is the same partition, 0 is chance.")
        title = self.titled("Agreement between algorithms", name)
        return Table(title, ["algorithm", *names], as_rows(names, *agreement), notes)


VIEW = Agreement
