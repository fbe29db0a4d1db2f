"""Clusters as points in a plane: their colours, and the places of their numbers."""

from collections.abc import Sequence
from colorsys import hsv_to_rgb

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from scipy.sparse import coo_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from kmx.core.arrays import Array, Labels, Matrix
from kmx.core.errors import Refused
from kmx.report import style

GRID = 40  # Clusters touch if they have points in the same or neighbouring squares of this grid.
GOLDEN_RATIO = 0.618034  # Steps of this share of the colour circle never return to a hue.
NEIGHBOURS = 8
MOST_CLUSTERS = 2000
CAPTION = "Each number stands on its cluster, unless other numbers leave it no room."

Colors = dict[int, str]


def cluster_colors(labels: Array, places: Matrix, links: Array | None = None) -> Colors:
    """A colour for each cluster. Those that touch, or that a pair in `links` joins, differ.

    Past the palette, a cluster takes the free colour whose other clusters are farthest, or else a
    new one.
    """
    if labels.max() < len(palette := list(style.COLORS)):
        return dict(enumerate(palette))
    clusters, labels = np.unique(labels, return_inverse=True)
    if (k := len(clusters)) > MOST_CLUSTERS:
        raise Refused(f"More than {MOST_CLUSTERS:,} clusters cannot be told apart in a figure.")
    unit = _in_unit_square(places)
    x, y = np.floor(unit * GRID).astype(int).T + 1
    squares, side = x * (GRID + 3) + y, GRID + 3
    shape = (k, side**2)
    held = coo_array((np.ones(len(labels)), (labels, squares)), shape).toarray()
    around = sum(np.roll(held, a * side + b, axis=1) for a in (-1, 0, 1) for b in (-1, 0, 1))
    means = np.c_[[np.bincount(labels, axis) for axis in unit.T]].T / held.sum(1).clip(1)[:, None]
    apart = np.where(held @ np.transpose(around) > 0, 0, 1 + cdist(means, means))
    if links is not None:
        first, second = labels[links.T]
        apart[first, second] = apart[second, first] = 0
    chosen = list(range(len(palette)))
    for j in range(len(chosen), k):
        nearest = np.full(len(palette), np.inf)
        np.minimum.at(nearest, chosen, apart[j, :j])
        chosen.append(int(nearest.argmax()) if nearest.any() else len(palette))
        if not nearest.any():
            hue, shade = j * GOLDEN_RATIO % 1, (0.45, 0.8)[len(palette) % 2]
            palette.append(to_hex(hsv_to_rgb(hue, 0.75, shade)))
    return {int(j): palette[index] for j, index in zip(clusters, chosen, strict=False)}


def row_colors(labels: Labels) -> Colors:
    """For clusters that stand in a row, in this order."""
    order = np.arange(len(labels))
    return cluster_colors(labels, np.c_[order, order], np.c_[order[:-1], order[1:]])


def draw_clusters(axes: Axes, places: Matrix, labels: Labels, names: Sequence[str] = ()) -> None:
    """Points in their clusters' colours and shapes, with numbers. `names` go in the legend."""
    colors = cluster_colors(labels, places)
    size = np.clip(50 * np.sqrt(style.panel_width(axes) / 3 / len(labels)), 1.6, 5)
    for j in np.unique(labels):
        x, y = places[labels == j].T
        label = names[j] if j < len(names) else None
        axes.plot(x, y, style.marker(j), color=colors[j], ms=size, mew=0, alpha=0.85, label=label)
    number_clusters(axes, places, labels, colors)


def number_clusters(axes: Axes, places: Matrix, labels: Labels, colors: Colors) -> None:
    """Put each number on a point of its cluster: central, among its own, and off the others."""
    inches = _in_unit_square(places) * axes.bbox.size / axes.figure.dpi
    _, near = KDTree(inches).query(inches, [*range(1, min(NEIGHBOURS, len(labels)) + 1)])
    is_mixed = (labels[near] == labels[:, None]).mean(axis=1) <= 0.5
    size = 9 if style.panel_width(axes) > 4 and labels.max() < len(style.COLORS) else 7
    width = size / 72 * (1.1 + 0.45 * len(str(labels.max() + 1)))  # Of its ring, in inches.
    room = np.full(len(labels), np.inf)  # From each point to the nearest number.
    members = {j: np.flatnonzero(labels == j) for j in np.unique(labels)}
    # The tightest clusters have the least choice, so they go first.
    for j, own in sorted(members.items(), key=lambda each: np.ptp(inches[each[1]], axis=0).sum()):
        off_center = np.hypot(*(inches[own] - np.median(inches[own], axis=0)).T)
        overlap = (1 - room[own] / width).clip(0)
        best = own[np.lexsort((off_center, is_mixed[own], overlap))[0]]
        if room[best] > 0.85 * width:
            room = np.minimum(room, np.hypot(*(inches - inches[best]).T))
            ring = {"boxstyle": "circle,pad=0.12", "fc": "#ffffffe6", "ec": colors[j]}
            x, y = places[best]
            axes.text(
                x, y, str(j + 1), ha="center", va="center", size=size, bbox=ring, in_layout=False
            )


def _in_unit_square(places: Matrix) -> Matrix:
    spans = np.ptp(places, axis=0)
    return (places - places.min(axis=0)) / np.where(spans > 0, spans, 1)
