from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from kmx.analysis.attempts import attempt
from kmx.analysis.grouping import Grouping
from kmx.analysis.selection import cells_of
from kmx.core.arrays import Matrix
from kmx.report import scatter, style
from kmx.report.drawing import Picture
from kmx.report.figure_view import FigureView
from kmx.store.records import Cell
from kmx.store.results import Results

Tree = tuple[Grouping, Matrix]
"""The clusters, and SciPy's linkage matrix: with n rows, its row i makes node n + i."""

MOST_LEAVES = 70


@dataclass(frozen=True)
class Layout:
    """A line of four corners for each merge, and the leaves from left to right."""

    links: list[list[tuple[float, float]]]
    link_colors: list[str]
    leaf_names: list[str]
    leaf_colors: list[str]


class Dendrogram(FigureView):
    """The tree of merges that `linkage` made, coloured by cluster."""

    def pictures(self, results: Results, cells: list[Cell]) -> Iterator[Picture]:
        def tree(cell: Cell) -> Tree:
            return Grouping.of(results, cell), results.outputs(cell)["merges"]

        return self.of(*attempt(cells_of("linkage", cells), tree))

    def of(self, trees: Sequence[Tree], notes: Sequence[str] = ()) -> Iterator[Picture]:
        caption = ["Colours show the clusters, and the grey merges join clusters."]
        if any(len(merges) >= MOST_LEAVES for _, merges in trees):
            caption.append(
                f"Only the last {MOST_LEAVES - 1} merges are drawn; a leaf that stands for several "
                "rows has their count in brackets."
            )
        contents = [(grouping.name, _lay_out(grouping, merges)) for grouping, merges in trees]
        return self.panels("Dendrogram", contents, _draw, [*caption, *notes], columns=1, height=3.4)


def _lay_out(grouping: Grouping, merges: Matrix) -> Layout:
    n = len(grouping.labels)
    children = merges[:, :2].astype(int)
    members = [[row] for row in range(n)]
    hidden = max(0, n - MOST_LEAVES)  # The first merges, which are folded into leaves.
    for left, right in children[:hidden]:
        small, large = sorted((members[left], members[right]), key=len)
        large += small  # In place, since no drawn node needs the parts again.
        members.append(large)
    leaves = [2 * n - 2]  # The root, which is split until only hidden merges are left.
    for stage in reversed(range(hidden, n - 1)):
        at = leaves.index(n + stage)
        leaves[at : at + 1] = children[stage].tolist()
    # Each node's x, its height, and one of its rows.
    places = {node: (float(x), 0.0, members[node][0]) for x, node in enumerate(leaves)}
    labels = grouping.labels[[members[node][0] for node in leaves]]
    order = np.arange(len(leaves))
    palette = scatter.cluster_colors(labels, np.c_[order, order], np.c_[order[:-1], order[1:]])
    links, colors = [], []
    for stage in range(hidden, n - 1):
        (x1, y1, row), (x2, y2, _) = (places[node] for node in children[stage])
        height = merges[stage, 2]
        links.append([(x1, y1), (x1, height), (x2, height), (x2, y2)])
        is_undone = stage >= n - grouping.k
        colors.append("#bbbbbb" if is_undone else palette[grouping.labels[row]])
        places[n + stage] = ((x1 + x2) / 2, height, row)
    names = [_leaf_name(grouping, members[node]) for node in leaves]
    return Layout(links, colors, names, [palette[label] for label in labels])


def _draw(axes: Axes, layout: Layout) -> None:
    leaves = np.arange(len(layout.leaf_names))
    axes.add_collection(LineCollection(layout.links, colors=layout.link_colors, linewidths=1.1))
    # A cluster of one row has no merge of its own to carry its colour.
    axes.scatter(
        leaves, np.zeros(len(leaves)), 12, layout.leaf_colors, clip_on=False, zorder=3, lw=0
    )
    axes.set_xticks(leaves, layout.leaf_names, rotation=90, size=6)
    axes.tick_params("x", length=0, pad=4)
    axes.set(xlim=(-1, len(leaves)), ylabel="distance at the merge")
    axes.set_ylim(0, 1.03 * axes.dataLim.y1 or 1)


def _leaf_name(grouping: Grouping, rows: list[int]) -> str:
    """Its name or case number, or a count of rows, then its class if it has just one."""
    data = grouping.data
    name = data.ids[rows[0]] if data.ids else str(rows[0] + 1)
    if len(rows) > 1:
        name = f"({len(rows)})"
    if data.y is None:
        return style.short(name, 24)
    classes = np.unique(data.y[rows])
    label = str(classes[0]) if len(classes) == 1 else "mixed"
    return f"{style.short(label, 22)} {style.short(name, 12)}"


VIEW = Dendrogram
