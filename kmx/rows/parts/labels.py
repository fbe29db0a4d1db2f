"""The labels of rows in parts, which are worked out when they are asked for."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix
from kmx.rows.distance import Distance
from kmx.rows.parts.part import LoadedPart

if TYPE_CHECKING:
    from kmx.rows.parts.rows import PartRows


@dataclass(frozen=True)
class Assignment:
    """Every row goes to its nearest centre, but for those that refill an empty cluster.

    Attributes:
        refills: By a part's number, the cluster that each such row of it goes to.
    """

    centers: Matrix
    distance: Distance
    refills: dict[int, dict[int, int]] = field(default_factory=dict)

    def labels(self, part: LoadedPart) -> Labels:
        labels = part.labels(self.centers, self.distance)
        if refills := self.refills.get(part.number):
            labels[list(refills)] = list(refills.values())
        return labels


@dataclass(frozen=True)
class PartLabels:
    """The labels of all the parts' rows. `np.asarray` makes them one array."""

    rows: "PartRows"
    assignment: Assignment
    sizes: Array

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.concatenate([*self.rows.map("Labelling", self.assignment.labels)], dtype=dtype)

    def min(self) -> int:
        return 0

    def max(self) -> int:
        return len(self.sizes) - 1
