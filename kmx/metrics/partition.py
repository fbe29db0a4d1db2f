"""What a metric scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.metrics.contingency import cross_table
from kmx.rows.base import Rows


@dataclass
class Partition:
    """Rows and their clusters, with what several metrics share.

    Attributes:
        labels: Each row's cluster, from 0. Some numbers may be unused.
        classes: Each row's true class, from 0, if known.
        centers: The centres that the algorithm returned. None stands for the cluster means.
        best_known: The least SSE that is known for these rows and k.
        has_class: Which rows have a true class, if some are noise.
    """

    rows: Rows
    labels: Labels
    classes: Labels | None
    centers: Matrix | None = None
    best_known: float | None = None
    has_class: Array | None = None

    @cached_property
    def classified(self) -> "Partition":
        """The part that can be compared with the classes."""
        if self.has_class is None or self.classes is None:
            return self
        which = np.flatnonzero(self.has_class)
        classes = np.unique(self.classes[which], return_inverse=True)[1].astype(np.int32)
        labels = self.labels[which]
        # A subclass may give the highest label a meaning, which must not pass to the next.
        kind = type(self) if labels.max() == self.labels.max() else Partition
        return kind(self.rows.subset(which), labels, classes, self.centers)

    @cached_property
    def table(self) -> Array:
        """How many rows of each class (down) are in each cluster (across)."""
        if self.classes is None or len(self.classes) != len(self.labels):
            raise ValueError("A cross-table needs one true class for each label.")
        return cross_table(self.classes, self.labels)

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
    def squares(self) -> Vector:
        """Each row's squared distance to its cluster's mean."""
        return self.rows.own_squares(self.gapless_labels, self.means)

    @cached_property
    def sse(self) -> float:
        return self.rows.total_squares(self.gapless_labels, self.means)

    @property
    def is_trivial(self) -> bool:
        """One cluster, or one per row: there is no spread within to set against that between."""
        return len(self.sizes) in (1, len(self.labels))
