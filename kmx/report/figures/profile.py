from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmx.analysis.attempts import attempt
from kmx.analysis.grouping import Grouping
from kmx.core.arrays import Matrix
from kmx.core.errors import Refused
from kmx.report import style
from kmx.report.figures import GroupingFigure, Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_COLUMNS = 30
MOST_LINES = 6
LIKE_SCALE = 3
STANDARD = "sd from the overall mean"


@dataclass(frozen=True)
class Means:
    values: Matrix
    columns: list[str]
    unit: str


class Profile(GroupingFigure):
    """Each cluster's mean in each column, as lines or, for many clusters, a heat map.

    Columns on a like scale keep their units; others are shown in standard deviations.
    """

    def of(self, groupings: Sequence[Grouping], notes: Sequence[str] = ()) -> Iterator[Picture]:
        panels, left_out = attempt(groupings, lambda grouping: (grouping.name, _means(grouping)))
        caption = ["Each cluster's mean in each column that varies."]
        if any(len(grouping.data.columns) > MOST_COLUMNS for grouping in groupings):
            caption = [f"Cluster means in the {MOST_COLUMNS} columns that separate them most."]
        widest = max(len(means.columns) for _, means in panels)
        columns = None if widest <= 6 else min(len(panels), 2 if widest <= 14 else 1)
        longest = max(len(name) for _, means in panels for name in means.columns)
        alike = len({(tuple(m.columns), m.unit) for _, m in panels}) == 1
        shared = alike and all(len(means.values) <= MOST_LINES for _, means in panels)
        layout = {"columns": columns, "height": 2.8 + 0.04 * min(longest, 28), "sharey": shared}
        caption += [*notes, *left_out]
        return self.panels("Cluster profiles", panels, _draw, caption, **layout)


def _means(grouping: Grouping) -> Means:
    explained = grouping.explained
    kept = np.sort(np.argsort(-explained, kind="stable")[:MOST_COLUMNS])
    if not len(kept := kept[~np.isnan(explained[kept])]):
        raise Refused("No column varies.")
    names = [grouping.data.columns[q] for q in kept]
    between, within = grouping.sums_of_squares
    spread = np.sqrt((between + within)[kept] / (len(grouping.labels) - 1))
    middle = grouping.overall_mean[kept]
    alike = max(spread.max(), np.ptp(middle)) <= LIKE_SCALE * spread.min()
    if alike and grouping.data.scaling["method"] == "none" and grouping.k <= MOST_LINES:
        return Means(grouping.means[:, kept], names, "mean")
    return Means((grouping.means[:, kept] - middle) / spread, names, STANDARD)


def _draw(axes: "Axes", means: Means) -> None:
    k = len(means.values)
    if k <= MOST_LINES:
        for j, values in enumerate(means.values):
            axes.plot(
                values, color=style.color(j), marker=style.marker(j), label=f"cluster {j + 1}"
            )
        if means.unit == STANDARD:
            axes.axhline(0, color=style.INK, lw=0.6, zorder=1)
        axes.set_ylabel(means.unit)
        axes.locator_params("y", nbins=5)
    else:
        reach, extent = (
            np.nanmax(np.abs(means.values)),
            (-0.5, len(means.columns) - 0.5, k + 0.5, 0.5),
        )
        image = axes.imshow(
            means.values,
            "RdBu_r",
            vmin=-reach,
            vmax=reach,
            aspect="auto",
            interpolation="none",
            extent=extent,
        )
        axes.figure.colorbar(image, ax=axes, label=means.unit, pad=0.01)
        axes.set_ylabel("cluster")
        axes.set_yticks(range(1, k + 1, 1 + (k - 1) // 15))
    style.name_ticks(axes, means.columns)


VIEW = Profile
