from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from kmx.analysis.grouping import Grouping
from kmx.core.arrays import Array, Vector
from kmx.core.errors import Refused
from kmx.report import scatter, style
from kmx.report.drawing import Picture
from kmx.report.figure_view import GroupingFigure, panels_of

MOST_STEPS = 300
MOST_CLUSTERS = 100
CAPTION = (
    "Each row's silhouette, sorted within its cluster; the dashed line is the mean. "
    "A row below 0 is, on average, nearer to the rows of another cluster."
)


@dataclass(frozen=True)
class Widths:
    """Each cluster's silhouettes, the widest first, and how many rows they stand for."""

    ranked: dict[int, Vector]
    sizes: Array
    mean: float
    distance: str


class Silhouettes(GroupingFigure):
    """Each row's silhouette in the best run, under the algorithm's own distance."""

    def of(self, groupings: Sequence[Grouping], notes: Sequence[str] = ()) -> Iterator[Picture]:
        panels, left_out = panels_of(groupings, _widths)
        caption = [CAPTION, *notes, *left_out]
        for _, widths in panels:
            if (scored := sum(map(len, widths.ranked.values()))) < widths.sizes.sum():
                caption.append(f"From a seeded sample of about {round(scored, -3):,} rows.")
        return self.panels("Silhouettes", panels, _draw, caption, height=3.0)


def _widths(grouping: Grouping) -> Widths:
    if np.count_nonzero(grouping.sizes) > MOST_CLUSTERS:
        raise Refused(f"Silhouettes are drawn for at most {MOST_CLUSTERS} clusters.")
    mean = grouping.mean_silhouette
    if grouping.silhouettes is None or mean is None:
        raise Refused("Silhouettes need at least two clusters, and more rows than clusters.")
    rows, widths = grouping.silhouettes
    labels = grouping.labels[rows]
    ranked = {int(j): np.sort(widths[labels == j])[::-1] for j in np.unique(labels)}
    return Widths(ranked, grouping.sizes, mean, grouping.distance)


def _draw(axes: Axes, widths: Widths) -> None:
    shares = widths.sizes / widths.sizes.sum()
    top, middles, names = 0.0, [-np.inf], []
    colors = scatter.row_colors(np.array([*widths.ranked]))
    for j, ranked in widths.ranked.items():
        ranked = ranked[np.linspace(0, len(ranked) - 1, min(len(ranked), MOST_STEPS)).astype(int)]
        edges = np.linspace(top, top + shares[j], len(ranked) + 1)
        axes.fill_betweenx(edges, np.r_[ranked, 0], step="post", color=colors[j], lw=0)
        if edges.mean() - middles[-1] > 0.06:  # Numbers any closer would overlap.
            middles.append(edges.mean())
            names.append(str(j + 1))
        top = edges[-1] + 0.1 / len(widths.ranked)
    axes.axvline(widths.mean, color=style.INK, linestyle="--", lw=1)
    axes.set_yticks(middles[1:], names)
    name = "silhouette" if widths.distance == "euclidean" else f"{widths.distance} silhouette"
    axes.set(xlabel=f"{name}, mean {widths.mean:.2f}", ylabel="cluster", ylim=(top, -0.01))
    axes.set_xlim(min(axes.dataLim.x0 - 0.02, -0.1), 1)


VIEW = Silhouettes
