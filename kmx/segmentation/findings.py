"""What `kmx cluster` tells of its clusters, as tables."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kmx.algorithms import ALGORITHMS
from kmx.analysis.grouping import Grouping
from kmx.analysis.table import Table
from kmx.analysis.views import as_rows
from kmx.analysis.views.centers import Centers
from kmx.analysis.views.crosstab import Crosstab
from kmx.analysis.views.sizes import Sizes
from kmx.core.arrays import Array
from kmx.core.errors import unknown
from kmx.core.wording import counted
from kmx.data.sheets.words import BLANKS
from kmx.metrics.partition import Partition
from kmx.metrics.silhouette import EXACT_ROWS
from kmx.rows.dense import DenseRows
from kmx.segmentation.choice import Choice, choose_k, score
from kmx.segmentation.fit import Fit, fit_clusters
from kmx.segmentation.sheet import Sheet
from kmx.segmentation.verdict import choice_verdict

SEPARATING_COLUMNS = 5
BORDERLINE_SILHOUETTE = 0.1
BORDERLINE_ROWS = 30
MOST_CLASSES = 100
UNLABELLED = "(no label)"


@dataclass(frozen=True)
class Findings:
    sheet: Sheet
    choice: Choice | None
    fit: Fit

    @property
    def grouping(self) -> Grouping:
        return self.fit.grouping

    @property
    def verdict(self) -> str:
        if self.choice is None:
            return f"{counted(self.grouping.k, 'cluster')}, as asked."
        return choice_verdict(self.choice, self.grouping.k)

    def sizes(self) -> Table:
        scores = f"SSE {self.fit.sse:.6g} in scaled units"
        if (silhouette := self.grouping.mean_silhouette) is not None:
            scores += f", mean silhouette {silhouette:.2f}"
            if len(self.grouping.labels) > EXACT_ROWS:
                scores += " (of a sample)"
        notes = [f"Found by {self.fit.algorithm}: {scores}.", *self.fit.notes]
        return replace(Sizes().table(self.grouping), notes=notes)

    def centers(self, most: int | None = None) -> Table:
        """With `most`, of that many columns at most: those that separate the clusters best."""
        table = Centers().table(self.grouping)
        if most is not None and len(table.rows) > most:
            table.notes.append(f"These {most} columns separate most; centers.csv has them all.")
            table.rows = [table.rows[at] for at in sorted(self.grouping.ranked_columns[:most])]
        return table

    def separating(self) -> Table:
        grouping = self.grouping
        ranked = grouping.ranked_columns[:SEPARATING_COLUMNS]
        means = grouping.means[:, ranked]
        return Table(
            "Columns that separate the clusters most",
            ["column", "explained", "highest in", "lowest in"],
            as_rows(
                [grouping.data.columns[at] for at in ranked],
                grouping.explained[ranked],
                means.argmax(axis=0) + 1,
                means.argmin(axis=0) + 1,
            ),
            ["explained is the share of the column's variance that lies between the clusters."],
        )

    @cached_property
    def _labelled(self) -> tuple[Array, Array, Partition] | None:
        """The rows that have a label, the labels' names, and those rows' partition."""
        y = self.sheet.data.y
        if y is None:
            return None
        rows = np.flatnonzero(~np.isin(y, [*BLANKS])) if y.dtype.kind == "U" else np.arange(len(y))
        if not len(rows):
            return None
        names, classes = np.unique(y[rows], return_inverse=True)
        labels = self.grouping.labels[rows]
        return rows, names, Partition(self.grouping.points, labels, classes.astype(np.int32))

    @cached_property
    def agreement(self) -> dict[str, float | None]:
        if self._labelled is None or len(self._labelled[1]) > MOST_CLASSES:
            return {}
        return {
            name: score(name, self._labelled[2])
            for name in ("ari", "accuracy", "baseline_accuracy")
        }

    def label_tables(self, most_rows: int) -> list[Table]:
        """The cross-table with the agreement, and the rows that do not fit."""
        if self._labelled is None:
            return []
        rows, names, partition = self._labelled
        if not self.agreement:
            note = f"The label has {len(names):,} values; a cross-table takes {MOST_CLASSES}."
            return [Table("Classes by cluster", [], [], [note])]
        crosstab = Crosstab().table(self.grouping)
        for row in crosstab.rows:
            row[0] = row[0] or UNLABELLED
        ari, accuracy, baseline = self.agreement.values()
        crosstab.notes.append(
            f"Agreement: ARI {ari:.3f} (0 is chance, 1 is full). {accuracy:.1%} of labelled "
            f"rows have their cluster's usual class; one cluster would give {baseline:.1%}."
        )
        usual = partition.table.argmax(axis=0)[partition.labels]
        odd = np.flatnonzero(usual != partition.classes)
        if not len(odd):
            return [crosstab]
        shown = odd[:most_rows]
        classes = {"class": np.asarray(partition.classes)[shown], "usual class": usual[shown]}
        misfits = self._row_table(
            "Rows that do not fit their cluster's usual class",
            rows[shown],
            {heading: names[numbers].astype(str) for heading, numbers in classes.items()},
        )
        if len(odd) > len(shown):
            misfits.notes.append(f"The first {len(shown)} of {len(odd):,}.")
        return [crosstab, misfits]

    def borderline(self) -> Table | str:
        """The rows with the lowest silhouettes, and the cluster that each could have joined."""
        rows, widths = self.grouping.silhouettes or (np.zeros(0, int), np.zeros(0))
        labels, centers = self.grouping.labels, self.grouping.centers
        # A row alone in its cluster scores 0 by definition, not for being near another.
        has_company = self.grouping.sizes[labels[rows]] > 1
        low = np.flatnonzero((widths < BORDERLINE_SILHOUETTE) & has_company)
        count = counted(len(low), "row")
        if 0 < len(rows) < len(labels):
            count += f" in a seeded sample of {len(rows):,}"
        count += f" with a silhouette below {BORDERLINE_SILHOUETTE}."
        if not len(low):
            return count
        low = low[np.argsort(widths[low], kind="stable")[:BORDERLINE_ROWS]]
        nexts = []
        for row in rows[low].tolist():
            others = np.delete(np.arange(len(centers)), labels[row])
            closest, _ = DenseRows(self.grouping.points.take([row])).nearest(centers[others])
            nexts.append(int(others[closest[0]]) + 1)
        table = self._row_table(
            "Borderline rows", rows[low], {"next nearest": nexts, "silhouette": widths[low]}
        )
        return replace(table, notes=[f"{count} The lowest come first."])

    def _row_table(self, title: str, rows: Array, more: dict[str, Array | list[int]]) -> Table:
        """The rows by their place in the file, with their names, clusters and `more` columns."""
        ids = self.sheet.data.ids
        columns = {
            "row": self.sheet.row_numbers[rows].astype(str),
            **({"name": [ids[row] for row in rows.tolist()]} if ids else {}),
            "cluster": self.grouping.labels[rows] + 1,
            **more,
        }
        return Table(title, list(columns), as_rows(*columns.values()))


def find_clusters(sheet: Sheet, k: int | range | None, algorithm: str, seed: int) -> Findings:
    """Cluster with one k, or with the best of a range of them; None is the default range."""
    if algorithm not in ALGORITHMS:
        raise unknown("algorithm", algorithm, ALGORITHMS)
    if isinstance(k, int):
        return Findings(sheet, None, fit_clusters(sheet.data, k, algorithm, seed))
    choice = choose_k(sheet.data, k, seed)
    return Findings(sheet, choice, fit_clusters(sheet.data, choice.k, algorithm, seed))
