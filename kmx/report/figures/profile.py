from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from kmx.analysis.grouping import Grouping
from kmx.core.arrays import Matrix
from kmx.core.errors import Refused
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.report.figure_view import GroupingFigure, panels_of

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
        panels, left_out = panels_of(groupings, _means)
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
    kept = np.sort(grouping.ranked_columns[:MOST_COLUMNS])
    kept = kept[~np.isnan(grouping.explained[kept])]
    if not len(kept):
        raise Refused("No column varies.")
    names = [grouping.data.columns[q] for q in kept]
    between, within = grouping.sums_of_squares
    spread = np.sqrt((between + within)[kept] / (len(grouping.labels) - 1))
    middle = grouping.overall_mean[kept]
    alike = max(spread.max(), np.ptp(middle)) <= LIKE_SCALE * spread.min()
    if alike and grouping.data.scaling["method"] == "none" and grouping.k <= MOST_LINES:
        return Means(grouping.means[:, kept], names, "mean")
    return Means((grouping.means[:, kept] - middle) / spread, names, STANDARD)


def _draw(axes: Axes, means: Means) -> None:
    if len(means.values) <= MOST_LINES:
        _draw_lines(axes, means)
    else:
        _draw_heat_map(axes, means)
    style.name_ticks(axes, means.columns)


def _draw_lines(axes: Axes, means: Means) -> None:
    for j, values in enumerate(means.values):
        axes.plot(values, color=style.color(j), marker=style.marker(j), label=f"cluster {j + 1}")
    if means.unit == STANDARD:
        axes.axhline(0, color=style.INK, lw=0.6, zorder=1)
    axes.set_ylabel(means.unit)
    axes.locator_params("y", nbins=5)


def _draw_heat_map(axes: Axes, means: Means) -> None:
    (k, columns), reach = means.values.shape, np.nanmax(np.abs(means.values))
    extent = (-0.5, columns - 0.5, k + 0.5, 0.5)
    image = axes.imshow(means.values, "RdBu_r", aspect="auto", interpolation="none", extent=extent)
    image.set_clim(-reach, reach)
    axes.figure.colorbar(image, ax=axes, label=means.unit, pad=0.01)
    axes.set_ylabel("cluster")
    axes.set_yticks(range(1, k + 1, 1 + (k - 1) // 15))


VIEW = Profile
