"""Tables of the best run's clusters."""

from itertools import combinations

import numpy as np
import pandas as pd

from kmx.analysis.attempts import attempt, each_table
from kmx.analysis.entry import Entry
from kmx.analysis.grid import Grid, Row
from kmx.analysis.grouping import Grouping
from kmx.analysis.table import Table, Value, as_rows
from kmx.analysis.views import GroupingTable, TableView
from kmx.core.arrays import Labels
from kmx.core.errors import Refused
from kmx.core.json_text import plain
from kmx.core.metric import NOISE
from kmx.data.dataset import Dataset
from kmx.metrics.external import ari
from kmx.metrics.partition import Partition
from kmx.metrics.silhouette import mean_silhouette
from kmx.rows.dense import DenseRows

MOST_COUNTS = 1_000_000
DESCRIPTIVE = (
    "Descriptive only: the clusters were chosen to differ, so F tests nothing and has no p-value."
)


class Sizes(GroupingTable):
    """The number and share of rows in each cluster of the best run."""

    def table(self, grouping: Grouping) -> Table:
        sizes, numbers = grouping.sizes, [*range(1, grouping.k + 1)]
        names = [*numbers[:-1], NOISE] if grouping.has_noise else numbers
        title = self.titled("Cluster sizes", grouping.name)
        return Table(title, ["cluster", "rows", "share"], as_rows(names, sizes, sizes / sum(sizes)))


class Centers(GroupingTable):
    """The best run's centres, in the user's units."""

    def table(self, grouping: Grouping) -> Table:
        data, centers, notes = grouping.data, grouping.centers, []
        if grouping.distance == "euclidean":
            centers = data.in_user_units(centers)
            if data.scaling["method"] == "log":
                notes = ["The rows were clustered as logarithms, so means are geometric means."]
        else:
            notes = [f"Under {grouping.distance} distance a centre is a direction, with no units."]
        title, rows = self.titled("Centres", grouping.name), as_rows(data.columns, *centers)
        return Table(title, ["column", *grouping.cluster_names], rows, notes)


class ProfileTable(GroupingTable):
    """Each column's mean in each cluster of the best run and over all rows, in the user's units."""

    def table(self, grouping: Grouping) -> Table:
        means, sizes = grouping.user_means, grouping.sizes
        overall = sizes @ np.nan_to_num(means) / sizes.sum()
        return Table(
            self.titled("Means by cluster", grouping.name),
            ["column", *grouping.cluster_names, "all"],
            as_rows(grouping.data.columns, *means, overall),
            [f"Rows per cluster: {', '.join(map(str, sizes))}."],
        )


class Anova(GroupingTable):
    """How far each column separates the best run's clusters, the strongest first. Descriptive."""

    def table(self, grouping: Grouping) -> Table:
        figures, notes = anova(grouping)
        figures = figures.assign(explained=grouping.explained).iloc[grouping.ranked_columns]
        meaning = (
            "ms is the mean square, in scaled units; explained is the share of the column's "
            "variance that lies between the clusters."
        )
        title = self.titled("ANOVA (descriptive)", grouping.name)
        return Table(title, [*figures], plain(figures.values), [DESCRIPTIVE, meaning, *notes])


def anova(grouping: Grouping) -> tuple[pd.DataFrame, list[str]]:
    """A row for each column of the data, and a note if some have no F."""
    clusters = int(np.count_nonzero(grouping.sizes))
    between_df, within_df = clusters - 1, len(grouping.labels) - clusters
    if not between_df or not within_df:
        raise Refused("ANOVA needs at least two clusters, and more rows than clusters.")
    between, within = grouping.sums_of_squares
    # Rounding leaves a trace of spread in a column that is constant within each cluster.
    within = np.where(within <= 1e-24 * between, 0, within)
    figures = pd.DataFrame({"column": grouping.data.columns}).assign(
        between_ms=between / between_df,
        between_df=between_df,
        within_ms=within / within_df,
        within_df=within_df,
        F=lambda f: f.between_ms / f.within_ms.replace(0, np.nan),
    )
    return figures, [] if within.all() else ["F is empty where no cluster has any spread."]


class Crosstab(GroupingTable):
    """How many rows of each class fall in each cluster of the best run, or each prediction."""

    def table(self, grouping: Grouping) -> Table:
        title = self.titled("Classes by cluster", grouping.name)
        return _counts(title, grouping.data, grouping.labels, grouping.cluster_names)

    def tables(self, grid: Grid) -> list[Table]:
        is_predicted = grid.study.task == "classify"
        return each_table(grid.entries, self._confusion) if is_predicted else super().tables(grid)

    def _confusion(self, entry: Entry) -> Table:
        data, seed = entry.results.data(entry.cell), entry.study.seeds[0]
        title = self.titled("Classes by prediction", entry.name)
        names = [f"predicted {name}" for name in data.class_names]
        table = _counts(title, data, entry.results.labels(entry.cell, seed), names)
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


class PcaTable(TableView):
    """Two principal components' variance shares, and the best run's silhouette in their plane."""

    def tables(self, grid: Grid) -> list[Table]:
        notes = ["silhouette is that of the best run's clusters in the plane alone."]

        def row(entry: Entry) -> list[Value]:
            best = Grouping.of(entry)
            partition = Partition(DenseRows(best.plane.positions), best.sample.labels, None)
            notes.extend(best.sample_notes)
            return [
                entry.data,
                entry.algorithm,
                *best.plane.shares.tolist(),
                mean_silhouette(partition),
            ]

        rows, left_out = attempt(grid.entries, row)
        columns = ["dataset", "algorithm", "pc1_share", "pc2_share", "silhouette"]
        title = self.titled("The plane of two principal components")
        return [Table(title, columns, [*rows.values()], [*dict.fromkeys(notes), *left_out])]


class Agreement(TableView):
    """The adjusted Rand index between the algorithms' best runs on the same data."""

    def tables(self, grid: Grid) -> list[Table]:
        return each_table(grid.rows, lambda data: self._table(grid.rows[data]))

    def _table(self, row: Row) -> Table:
        first = next(iter(row.values()))
        results, seed = first.results, first.common_seed
        runs, notes = attempt(row, lambda name: results.labels(row[name].cell, seed))
        if len(runs) < 2:
            raise Refused(f"Agreement needs results of at least two algorithms on {first.data}.")
        rows, labels = results.data(first.cell).rows, list(runs.values())
        agreement = np.eye(len(runs))
        for a, b in combinations(range(len(runs)), 2):
            agreement[a, b] = agreement[b, a] = ari(Partition(rows, labels[a], labels[b]))
        compared = "the best runs" if seed is None else f"the runs with seed {seed}"
        notes.insert(0, f"Adjusted Rand index of {compared}: 1 is the same partition, 0 is chance.")
        title = self.titled("Agreement between algorithms", first.data)
        return Table(title, ["algorithm", *runs], as_rows([*runs], *agreement), notes)
