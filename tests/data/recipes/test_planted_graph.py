from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chisquare

from kmx.core.errors import InputError
from kmx.data.load import load
from kmx.data.spec import parse_spec


def planted(**keys):
    return load(parse_spec({"recipe": "planted_graph", **keys}, Path()))


@pytest.mark.parametrize(("inside", "outside"), [(12, 3), (24, 75), (0, 1)])
def test_every_vertex_has_its_stated_edges_and_no_loop(inside, outside):
    graph = planted(edges_in=inside, edges_out=outside).for_seed(3)
    together = graph.y[:, None] == graph.y
    assert np.bincount(graph.classes).tolist() == [25] * 4
    assert set((graph.X * together).sum(axis=1)) == {inside}
    assert set((graph.X * ~together).sum(axis=1)) == {outside}
    assert not graph.X.diagonal().any()
    assert (graph.caveat, graph.ids) == ("simulated", graph.columns)


def test_targets_are_uniform_and_depend_on_the_seed_alone():
    recipe = planted(vertices=12, communities=2, edges_in=3, edges_out=2)
    counts = sum(recipe.for_seed(seed).X.astype(int) for seed in range(300))
    together = recipe.y[:, None] == recipe.y
    assert chisquare(counts[together & ~np.eye(12, dtype=bool)]).pvalue > 0.01
    assert chisquare(counts[~together]).pvalue > 0.01
    assert (recipe.for_seed(1).X == recipe.for_seed(1).X).all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"vertices": 101}, "multiple of 4"),
        ({"edges_in": 25}, "'edges_in' is 25.*at most 24"),
        ({"communities": 1}, "'edges_out' is 3.*at most 0"),
    ],
)
def test_a_graph_that_cannot_be_built_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        planted(**keys)
