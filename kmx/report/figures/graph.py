from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.sparse import csr_array

from kmx.analysis.attempts import attempt
from kmx.analysis.grouping import Grouping
from kmx.core.arrays import Array, Labels, Matrix
from kmx.core.errors import Refused
from kmx.report import scatter, style
from kmx.report.drawing import Picture
from kmx.report.figure_view import GroupingFigure, panels_of
from kmx.store.records import Cell
from kmx.store.results import Results

MOST_VERTICES = 500


@dataclass(frozen=True)
class Layout:
    """`edges` are pairs of vertices. The others have an entry for each vertex."""

    edges: Array
    places: Matrix
    clusters: Labels
    shapes: Array


class Graph(GroupingFigure):
    """A graph's vertices and edges, coloured by the best run's clusters."""

    def pictures(self, results: Results, cells: list[Cell]) -> Iterator[Picture]:
        def shown(cell: Cell) -> Grouping:
            best, first = Grouping.of(results, cell), results.study.seeds[0]
            if not results.is_drawn(cell):
                return best
            # Each repeat has its own graph, so the best runs would show different ones.
            return Grouping(results.data(cell, first), results.labels(cell, first), best.name)

        groupings, notes = attempt(cells, shown)
        which = "Shown is the run with the lowest objective; of graphs drawn anew, the first run."
        return self.of(groupings, [which, *notes])

    def of(self, groupings: Sequence[Grouping], notes: Sequence[str] = ()) -> Iterator[Picture]:
        panels, left_out = panels_of(groupings, _lay_out)
        caption = [
            "Colour shows the cluster found, and shape the true community where one is known. "
            "Positions come from the edges alone, whose directions are not drawn.",
            *notes,
            *left_out,
        ]
        return self.panels("Graph", panels, _draw, caption, height=5 if len(panels) == 1 else 3)


def _lay_out(grouping: Grouping) -> Layout:
    data = grouping.data
    if data.ids != data.columns:
        raise Refused(f"{data.name or 'The table'} is not a graph.")
    if len(data.columns) > MOST_VERTICES:
        raise Refused(f"{data.name} has more than {MOST_VERTICES} vertices, too many to draw.")
    # Scaling moves the 0s and 1s, and undoing it leaves rounding behind.
    is_edge = data.in_user_units(csr_array(data.values).toarray() / data.divisor) > 0.5
    edges = np.argwhere(np.triu(is_edge | is_edge.T, 1))
    import networkx  # Slow to import, and few reports draw a graph.

    graph = networkx.empty_graph(len(is_edge))
    graph.add_edges_from(edges.tolist())
    places = networkx.spring_layout(graph, seed=0)
    shapes = (
        np.zeros(len(places), int) if data.classes is None else data.classes % len(style.MARKERS)
    )
    return Layout(edges, np.array([places[vertex] for vertex in graph]), grouping.labels, shapes)


def _draw(axes: Axes, layout: Layout) -> None:
    edges, places, shapes = layout.edges, layout.places, layout.shapes
    shade = float(np.clip(4 / np.sqrt(len(edges) + 1), 0.05, 0.5))
    axes.add_collection(
        LineCollection(list(places[edges]), colors=style.INK, linewidths=0.5, alpha=shade)
    )
    palette = scatter.cluster_colors(layout.clusters, places, edges)
    for shape in np.unique(shapes):
        colors = [palette[label] for label in layout.clusters[shapes == shape]]
        x, y = places[shapes == shape].T
        size = min(60, 2800 / len(places))
        axes.scatter(x, y, size, colors, marker=style.marker(shape), lw=0.3, ec="white", zorder=2)
    scatter.number_clusters(axes, places, layout.clusters, palette)
    axes.set_axis_off()


VIEW = Graph
