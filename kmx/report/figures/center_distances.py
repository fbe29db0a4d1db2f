from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from pydantic import Field, PositiveInt

from kmx.analysis.grouping import Grouping
from kmx.core.arrays import Labels, Matrix
from kmx.core.errors import Refused
from kmx.report import scatter
from kmx.report.drawing import Picture
from kmx.report.figure_view import GroupingFigure, panels_of

MOST_NAMED = 30


class CenterDistances(GroupingFigure):
    """Each row's distance to one centre against its distance to another, marked by class."""

    clusters: list[PositiveInt] = Field(
        [1, 2], min_length=2, max_length=2, description="The two clusters."
    )

    def of(self, groupings: Sequence[Grouping], notes: Sequence[str] = ()) -> Iterator[Picture]:
        panels, left_out = panels_of(groupings, self._distances)

        def draw(axes: Axes, content: tuple[Matrix, Labels, list[str]]) -> None:
            scatter.draw_clusters(axes, *content)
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

    def _distances(self, grouping: Grouping) -> tuple[Matrix, Labels, list[str]]:
        """Each row's two distances, and its class or, without classes, its cluster."""
        if max(self.clusters) > grouping.k:
            raise Refused(f"{grouping.name} has no cluster {max(self.clusters)}.")
        if grouping.distance != "euclidean":
            raise Refused(f"{grouping.name} uses the {grouping.distance} distance.")
        sample, data = grouping.sample, grouping.sample.data
        distances = sample.rows.distances(grouping.centers[np.array(self.clusters) - 1])
        if data.classes is None:
            return distances, sample.labels, []
        names = [f"{j + 1}  {name}" for j, name in enumerate(data.class_names[:MOST_NAMED])]
        return distances, data.classes, names


VIEW = CenterDistances
