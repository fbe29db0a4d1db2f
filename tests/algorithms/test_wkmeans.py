import numpy as np
import pytest

import kmx
from kmx.rows.dense import DenseRows
from tests import population_reference as reference


def test_iris_gives_the_known_figures():
    fit = kmx.cluster(kmx.load("iris").X, 3, "wkmeans", init=[1, 51, 101])
    assert (fit.objective, fit.iterations, fit.converged) == (pytest.approx(3.085406), 5, True)
    expected = [0.081783, 0.191196, 0.100088, 0.626933]
    assert fit.outputs["weights"] == pytest.approx(expected, abs=1e-6)
    assert np.bincount(fit.labels).tolist() == [50, 53, 47]


@pytest.mark.parametrize(("beta", "max_iter"), [(2, 300), (1.5, 300), (8, 300), (2, 2)])
@pytest.mark.parametrize(("data", "k"), [("wine", 3), ("wdbc", 5)])
def test_a_seeded_run_matches_numpy(data, k, beta, max_iter):
    X = kmx.load(data).X
    fit = kmx.cluster(X, k, "wkmeans", seed=3, beta=beta, max_iter=max_iter)
    expected = reference.wkmeans(DenseRows(X), k, np.random.default_rng(3), beta, max_iter)
    assert fit.history[:, 2] == pytest.approx(expected.history, rel=1e-9, abs=0)
    assert fit.outputs["weights"] == pytest.approx(expected.weights)
    assert (fit.labels == expected.labels).all()
    assert fit.converged == (max_iter == 300)


def test_ties_and_empty_clusters_follow_lloyd():
    tie = kmx.cluster([[0], [1], [2]], 2, "wkmeans", init=[[0], [2]])
    assert tie.centers.ravel().tolist() == [0.5, 2]
    empty = kmx.cluster([[0], [1], [2], [10]], 3, "wkmeans", init=[[0], [1], [100]])
    assert empty.centers.ravel().tolist() == [0, 1.5, 10]


def test_a_column_that_is_constant_within_each_cluster_has_no_weight():
    X = np.column_stack([np.arange(60.0) % 30 + np.repeat([0, 100], 30), np.repeat([0.1, 0.7], 30)])
    assert kmx.cluster(X, 2, "wkmeans", init=[1, 31]).outputs["weights"].tolist() == [1, 0]
