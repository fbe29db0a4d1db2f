import numpy as np
import pytest
from matplotlib.colors import to_hex
from scipy.cluster import hierarchy

import kmx
from kmx.analysis.grid import Grid
from kmx.analysis.views import parse_view
from kmx.core.errors import Refused
from kmx.experiment.run import run_in_memory
from kmx.report import style
from kmx.report.figures import FIGURES
from tests import reference


def panels(view, data, algorithms, **keys):
    results = run_in_memory({"datasets": [data], "algorithms": algorithms, **keys})
    [picture] = parse_view(view, FIGURES).pictures(Grid.of(results))
    return picture.paint().axes


@pytest.mark.parametrize("name", ["saffron", "wine"])
def test_dendrogram_is_scipys_whole_or_cut_short(name):
    [axes] = panels("dendrogram", name, ["linkage"], k=3)
    merges = hierarchy.average(kmx.load(name).X)
    tree = hierarchy.dendrogram(merges, 70, "lastp", no_plot=True)
    expected = np.stack([(np.array(tree["icoord"]) - 5) / 10, tree["dcoord"]], axis=2)
    links, leaves = axes.collections
    np.testing.assert_allclose(links.get_segments(), expected)
    assert [to_hex(color) for color in links.get_colors()].count("#bbbbbb") == 2
    assert len({to_hex(color) for color in leaves.get_facecolors()}) == 3
    shown = [label.get_text().split()[-1] for label in axes.get_xticklabels()]
    assert shown == [leaf if "(" in leaf else str(int(leaf) + 1) for leaf in tree["ivl"]]


def test_center_distances_place_each_class_by_its_two_distances():
    data = kmx.load("saffron")
    [axes] = panels("center_distances", "saffron", ["spss-kmeans"])
    centers = reference.lloyd(data.X, data.X[[39, 29]]).centers
    distances = np.sqrt(reference.squared_distances(data.X, centers))
    for line in axes.lines[:2]:
        np.testing.assert_allclose(
            line.get_xydata(), distances[data.y == line.get_label().split(maxsplit=1)[1]]
        )


def test_graph_has_every_edge_and_a_colour_for_each_cluster():
    [axes] = panels("graph", {"name": "karate", "scale": "zscore"}, ["linkage"])
    edges, *vertices = axes.collections
    colors = [to_hex(color) for shape in vertices for color in shape.get_facecolors()]
    assert (len(edges.get_segments()), len(colors)) == (78, 34)
    assert set(colors) == {style.color(0), style.color(1)}


def test_methods_on_a_planted_graph_are_drawn_on_the_same_one():
    left, right = panels("graph", {"recipe": "planted_graph"}, ["kmeans", "pkmeans"], repeats=5)
    np.testing.assert_array_equal(*(axes.collections[0].get_segments() for axes in (left, right)))


@pytest.mark.parametrize(
    ("view", "message"),
    [
        ("graph", "not a graph"),
        ("dendrogram", "needs the algorithm linkage"),
        ({"view": "center_distances", "clusters": [1, 4]}, "no cluster 4"),
    ],
)
def test_a_figure_with_nothing_to_draw_says_why(view, message):
    with pytest.raises(Refused, match=message):
        panels(view, "iris", ["spss-kmeans"])
