"""Figures of what joins the rows: a tree of merges, or a graph's edges."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.cluster import hierarchy
from scipy.sparse import csr_array

from kmx.analysis.attempts import attempt
from kmx.analysis.grid import Grid
from kmx.analysis.grouping import Grouping
from kmx.core.errors import Refused
from kmx.data.dataset import Dataset
from kmx.report import scatter, style
from kmx.report.drawing import Picture
from kmx.report.figure_view import GroupingFigure, Sheet

MOST_LEAVES = 70
MOST_VERTICES = 500


class Dendrogram(GroupingFigure):
    """The tree of merges that `linkage` made, coloured by cluster."""

    needs = "linkage"

    def sheet(self, groupings: list[Grouping]) -> Sheet:
        caption = ["Colours show the clusters, and the grey merges join clusters."]
        if any(len(grouping.labels) > MOST_LEAVES for grouping in groupings):
            caption.append(
                f"Only the last {MOST_LEAVES - 1} merges are drawn; a leaf that stands for several "
                "rows has their count in brackets."
            )
        return Sheet("Dendrogram", caption, {"columns": 1, "height": 3.4})

    def draw(self, axes: Axes, grouping: Grouping) -> None:
        merges, n = grouping.outputs["merges"], len(grouping.labels)  # Merge i makes node n + i.
        # In place of each link's colour, SciPy is made to list the node that the link makes.
        tree = hierarchy.dendrogram(merges, MOST_LEAVES, "lastp", no_plot=True, link_color_func=str)
        _, nodes = hierarchy.to_tree(merges, rd=True)
        members = [nodes[leaf].pre_order() for leaf in tree["leaves"]]
        labels, leaves = grouping.labels[[rows[0] for rows in members]], np.arange(len(members))
        palette = scatter.row_colors(labels)
        x = (np.array(tree["icoord"]) - 5) / 10  # SciPy's leaves are at 5, 15, 25...
        colors = [
            "#bbbbbb" if int(node) >= 2 * n - grouping.k else palette[labels[round(left)]]
            for node, left in zip(tree["color_list"], x[:, 0], strict=True)
        ]
        links = list(np.dstack([x, tree["dcoord"]]))
        axes.add_collection(LineCollection(links, colors=colors, linewidths=1.1))
        # A cluster of one row has no merge of its own to carry its colour.
        dots = [palette[label] for label in labels]
        axes.scatter(leaves, 0 * leaves, 12, dots, clip_on=False, zorder=3, lw=0)
        names = [_leaf_name(grouping.data, rows) for rows in members]
        axes.set_xticks(leaves, names, rotation=90, size=6)
        axes.tick_params("x", length=0, pad=4)
        axes.set(xlim=(-1, len(leaves)), ylabel="distance at the merge")
        axes.set_ylim(0, 1.03 * axes.dataLim.y1 or 1)


def _leaf_name(data: Dataset, rows: list[int]) -> str:
    """Its name or case number, or a count of rows, then its class if it has just one."""
    name = data.ids[rows[0]] if data.ids else str(rows[0] + 1)
    if len(rows) > 1:
        name = f"({len(rows)})"
    if data.y is None:
        return style.short(name, 24)
    classes = np.unique(data.y[rows])
    label = str(classes[0]) if len(classes) == 1 else "mixed"
    return f"{style.short(label, 22)} {style.short(name, 12)}"


class Graph(GroupingFigure):
    """A graph's vertices and edges, coloured by the best run's clusters."""

    def pictures(self, grid: Grid) -> Iterator[Picture]:
        groupings, notes = attempt(grid.entries, lambda e: Grouping.of(e, e.common_seed))
        which = "Shown is the run with the lowest objective; of graphs drawn anew, the first run."
        return self.of(groupings.values(), [which, *notes])

    def require(self, grouping: Grouping) -> None:
        if (data := grouping.data).ids != data.columns:
            raise Refused(f"{data.name or 'The table'} is not a graph.")
        if len(data.columns) > MOST_VERTICES:
            raise Refused(f"{data.name} has more than {MOST_VERTICES} vertices, too many to draw.")

    def sheet(self, groupings: list[Grouping]) -> Sheet:
        caption = (
            "Colour shows the cluster found, and shape the true community where one is known. "
            "Positions come from the edges alone, whose directions are not drawn."
        )
        return Sheet("Graph", [caption], {"height": 5 if len(groupings) == 1 else 3})

    def draw(self, axes: Axes, grouping: Grouping) -> None:
        import networkx  # Slow to import, and few reports draw a graph.

        data, labels = grouping.data, grouping.labels
        # Scaling moves the 0s and 1s, and undoing it leaves rounding behind.
        is_edge = data.in_user_units(csr_array(data.values).toarray() / data.divisor) > 0.5
        edges = np.argwhere(np.triu(is_edge | is_edge.T, 1))
        graph = networkx.empty_graph(len(labels))
        graph.add_edges_from(edges.tolist())
        places = np.array([*networkx.spring_layout(graph, seed=0).values()])
        shade = float(np.clip(4 / np.sqrt(len(edges) + 1), 0.05, 0.5))
        lines = LineCollection(list(places[edges]), colors=style.INK, linewidths=0.5, alpha=shade)
        axes.add_collection(lines)
        palette, size = scatter.cluster_colors(labels, places, edges), min(60, 2800 / len(labels))
        shapes = 0 * labels if data.classes is None else data.classes % len(style.MARKERS)
        for shape in np.unique(shapes):
            own = shapes == shape
            (x, y), colors = places[own].T, [palette[j] for j in labels[own]]
            marker = style.marker(shape)
            axes.scatter(x, y, size, colors, marker=marker, lw=0.3, ec="white", zorder=2)
        scatter.number_clusters(axes, places, labels, palette)
        axes.set_axis_off()
