from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from kmx.analysis.grouping import SAMPLE_ROWS, Grouping
from kmx.analysis.projection import plane_of
from kmx.core.arrays import Labels, Matrix, Vector
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.report.figure_view import GroupingFigure, panels_of

Scatter = tuple[Matrix, Labels, list[str]]
"""The rows' positions, their clusters, and the names of the two axes."""

MOST_NUMBERS = 40
NUMBER_INCHES = 0.24
LOOKS = len(style.COLORS) * len(style.MARKERS)


class Pca(GroupingFigure):
    """The best run's clusters on two principal components. Two columns are drawn as they are."""

    def of(self, groupings: Sequence[Grouping], notes: Sequence[str] = ()) -> Iterator[Picture]:
        panels, left_out = panels_of(groupings, _place)
        caption = ["Each cluster has its own colour and shape, and its number stands by its mean."]
        if max(grouping.k for grouping in groupings) > MOST_NUMBERS:
            caption = [
                f"Colours and shapes show clusters; above {MOST_NUMBERS} they have no numbers."
            ]
        flat = all(len(grouping.data.columns) == 2 for grouping in groupings)
        if not flat:
            caption.append("Clusters that overlap in this plane may lie apart in other directions.")
        caption += [*notes, *left_out, *(note for g in groupings for note in g.sample_notes)]
        title = "Clusters" if flat else "Clusters on two principal components"
        height = {1: 4.6, 2: 3.3, 4: 3.3}.get(len(panels), 2.5)
        return self.panels(title, panels, _draw, caption, height=height)


def _place(grouping: Grouping) -> Scatter:
    data, sample = grouping.data, grouping.sample
    # A small cluster may have no row in the sample, yet it is often the one of most interest.
    is_missed = np.bincount(sample.labels, minlength=grouping.k) == 0
    missed = np.flatnonzero(is_missed[grouping.labels])[:SAMPLE_ROWS]
    rows = np.r_[sample.numeric_values(), data.values[missed]] / data.divisor
    labels = np.r_[sample.labels, grouping.labels[missed]]
    if len(data.columns) == 2:
        return data.in_user_units(rows), labels, data.columns
    plane = plane_of(grouping)
    names = [f"PC{j + 1} ({share:.1%})" for j, share in enumerate(plane.shares)]
    return plane.place(rows), labels, names


def _draw(axes: Axes, scatter: Scatter) -> None:
    positions, labels, names = scatter
    size = np.clip(50 * np.sqrt(style.panel_width(axes) / 3 / len(labels)), 1.6, 5)
    for look in np.unique(labels % LOOKS):
        x, y = positions[labels % LOOKS == look].T
        axes.plot(x, y, style.marker(look), color=style.color(look), ms=size, mew=0, alpha=0.85)
    if labels.max() < MOST_NUMBERS:
        _number_clusters(axes, positions, labels)
    axes.set(xlabel=style.short(names[0]), ylabel=style.short(names[1]))
    axes.locator_params(nbins=8 if style.panel_width(axes) > 4 else 4)


def _number_clusters(axes: Axes, positions: Matrix, labels: Labels) -> None:
    clusters = np.unique(labels)
    means = np.array([positions[labels == j].mean(axis=0) for j in clusters])
    inches = np.minimum(style.panel_width(axes), [7, 5])
    reach = np.ptp(positions, axis=0) * NUMBER_INCHES / inches
    for j, (x, y) in zip(clusters, _apart(means, reach), strict=True):
        ring = {"boxstyle": "circle,pad=0.15", "fc": "#ffffffcc", "ec": style.color(j)}
        axes.text(x, y, str(j + 1), ha="center", va="center", size=7, bbox=ring, in_layout=False)


def _apart(places: Matrix, reach: Vector) -> Matrix:
    """`places`, each moved up or down as far as it takes to be out of reach of the earlier ones."""
    placed = places.copy()
    for j in range(1, len(placed)):
        for step in range(4 * j + 2):
            shift = (step + 1) // 2 * (-1) ** step  # 0, -1, 1, -2, 2...
            placed[j, 1] = places[j, 1] + shift * reach[1] / 2
            if (np.abs(placed[:j] - placed[j]) >= reach).any(axis=1).all():
                break
    return placed


VIEW = Pca
