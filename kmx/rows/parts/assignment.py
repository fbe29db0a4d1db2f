"""The labels of rows in parts, which are worked out when they are asked for."""

from dataclasses import dataclass, field

from kmx.core.arrays import Labels, Matrix
from kmx.rows.distance import Distance
from kmx.rows.parts.part import LoadedPart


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
