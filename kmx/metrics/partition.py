"""What a metric scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix
from kmx.rows.base import Rows
from kmx.rows.noise import charged_sse


def cross_table(classes: Array, labels: Array) -> Array:
    # `max` takes longer to start than a small table takes to count.
    height, width = classes.item(classes.argmax()) + 1, labels.item(labels.argmax()) + 1
    cells = classes.astype(np.intp) * width + labels
    return np.bincount(cells, minlength=height * width).reshape(height, width)


@dataclass
class Partition:
    """Rows and their clusters, with what several metrics share.

    Attributes:
        labels: Each row's cluster, from 0. Some numbers may be unused.
        classes: Each row's true class, from 0, if known.
        centers: The centres that the algorithm returned. None stands for the cluster means.
        best_known: The least SSE that is known for these rows and k.
        has_class: Which rows have a true class, if some are noise.
        has_noise: The highest label stands for the rows that the algorithm left out.
    """

    rows: Rows
    labels: Labels
    classes: Labels | None
    centers: Matrix | None = None
    best_known: float | None = None
    has_class: Array | None = None
    has_noise: bool = False

    @cached_property
    def classified(self) -> "Partition":
        """The part that can be compared with the classes."""
        if self.has_class is None or self.classes is None:
            return self
        which = np.flatnonzero(self.has_class)
        classes = np.unique(self.classes[which], return_inverse=True)[1].astype(np.int32)
        labels = self.labels[which]
        has_noise = self.has_noise and labels.max() == self.labels.max()
        rows = self.rows.subset(which)
        return Partition(rows, labels, classes, self.centers, has_noise=has_noise)

    @cached_property
    def table(self) -> Array:
        """How many rows of each class (down) are in each cluster (across)."""
        if self.classes is None or len(self.classes) != len(self.labels):
            raise ValueError("A cross-table needs one true class for each label.")
        return cross_table(self.classes, self.labels)

    @cached_property
    def counts(self) -> tuple[Array, Array, int]:
        """Of the classified rows: `table` for the clusters that have any; for noise; how many."""
        part = self.classified
        table, n = part.table.compress(np.bincount(part.labels), axis=1), len(part.labels)
        if not part.has_noise:
            return table, np.zeros(len(table), table.dtype), n
        return table[:, :-1] if table.shape[1] > 1 else 0 * table, table[:, -1], n

    @cached_property
    def sizes(self) -> Array:
        """The sizes of the clusters that have rows."""
        counts = np.bincount(self.labels)
        return counts[counts > 0]

    @cached_property
    def gapless_labels(self) -> Labels:
        """Each row's place in `sizes` and `means`."""
        is_used = np.bincount(self.labels) > 0
        return (is_used.cumsum(dtype=np.int32) - 1).take(self.labels)

    @cached_property
    def means(self) -> Matrix:
        """The means of the clusters that have rows."""
        return self.rows.means(self.gapless_labels, len(self.sizes))

    @cached_property
    def sse(self) -> float:
        if self.has_noise:
            return charged_sse(self.rows, self.labels)
        return self.rows.total_squares(self.gapless_labels, self.means)

    @property
    def is_trivial(self) -> bool:
        """One cluster, one per row, or noise: the spreads within and between cannot be compared."""
        return self.has_noise or len(self.sizes) in (1, len(self.labels))
