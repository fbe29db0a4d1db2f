from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, PositiveInt

from kmx.analysis.attempts import attempt
from kmx.analysis.grouping import Grouping
from kmx.core.arrays import Matrix
from kmx.core.errors import Refused
from kmx.report import style
from kmx.report.figures import GroupingFigure, Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CenterDistances(GroupingFigure):
    """Each row's distance to one centre against its distance to another, marked by class."""

    clusters: list[PositiveInt] = Field(
        [1, 2], min_length=2, max_length=2, description="The two clusters."
    )

    def of(self, groupings: Sequence[Grouping], notes: Sequence[str] = ()) -> Iterator[Picture]:
        panels, left_out = attempt(groupings, lambda g: (g.name, (g.sample, self._distances(g))))
        looks: dict[str, int] = {}

        def draw(axes: "Axes", content: tuple[Grouping, Matrix]) -> None:
            grouping, distances = content
            data = grouping.data
            names = grouping.cluster_names if data.classes is None else map(str, data.class_names)
            groups = grouping.labels if data.classes is None else data.classes
            for group, name in enumerate(names):
                look = looks.setdefault(name, len(looks))
                x, y = distances[groups == group].T
                label = name if look < len(style.COLORS) else "_nolegend"
                axes.plot(x, y, style.marker(look), color=style.color(look), mew=0, label=label)
            axes.axline((0, 0), slope=1, color="#999999", linewidth=0.8, linestyle="--")
            first, second = (f"distance to centre {number}" for number in self.clusters)
            axes.set(xlabel=first, ylabel=second)
            axes.locator_params(nbins=4)

        caption = [
            f"Rows above the dashed line are nearer to centre {self.clusters[0]}. Distances are "
            "Euclidean, on the data as clustered.",
            *notes,
            *left_out,
            *(note for grouping in groupings for note in grouping.sample_notes),
        ]
        return self.panels("Distances to two centres", panels, draw, caption)

    def _distances(self, grouping: Grouping) -> Matrix:
        from scipy.spatial.distance import cdist

        if max(self.clusters) > grouping.k:
            raise Refused(f"{grouping.name} has no cluster {max(self.clusters)}.")
        if grouping.distance != "euclidean":
            raise Refused(f"{grouping.name} uses the {grouping.distance} distance.")
        return cdist(grouping.sample.points.X, grouping.centers[np.array(self.clusters) - 1])


VIEW = CenterDistances
