from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.cluster import hierarchy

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
        contents = [(tree[0].name, tree) for tree in trees]
        return self.panels("Dendrogram", contents, _draw, [*caption, *notes], columns=1, height=3.4)


def _draw(axes: Axes, tree: Tree) -> None:
    (grouping, merges), n = tree, len(tree[1]) + 1
    # In place of each link's colour, SciPy is made to list the node that the link makes.
    layout = hierarchy.dendrogram(merges, MOST_LEAVES, "lastp", no_plot=True, link_color_func=str)
    _, nodes = hierarchy.to_tree(merges, rd=True)
    members = [nodes[leaf].pre_order() for leaf in layout["leaves"]]
    labels, leaves = grouping.labels[[rows[0] for rows in members]], np.arange(len(members))
    palette = scatter.row_colors(labels)
    x = (np.array(layout["icoord"]) - 5) / 10  # SciPy's leaves are at 5, 15, 25...
    colors = [
        "#bbbbbb" if int(node) >= 2 * n - grouping.k else palette[labels[round(left)]]
        for node, left in zip(layout["color_list"], x[:, 0], strict=True)
    ]
    links = list(np.dstack([x, layout["dcoord"]]))
    axes.add_collection(LineCollection(links, colors=colors, linewidths=1.1))
    # A cluster of one row has no merge of its own to carry its colour.
    dots = [palette[label] for label in labels]
    axes.scatter(leaves, 0 * leaves, 12, dots, clip_on=False, zorder=3, lw=0)
    axes.set_xticks(leaves, [_leaf_name(grouping, rows) for rows in members], rotation=90, size=6)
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
