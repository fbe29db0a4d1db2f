import numpy as np
import pytest
import scipy.sparse as sp

import kmx
from tests import reference

WINE = kmx.load("wine", scale="zscore").X


def plain(X, centers, share, weights):
    before = None
    while True:
        table = reference.squared_distances(X, centers)
        labels, order = table.argmin(axis=1), table.min(axis=1).argsort()[::-1]
        labels[order[weights[order].cumsum() <= share * weights.sum()]] = -1
        if np.array_equal(labels, before):
            return labels, centers
        kept, before = labels >= 0, labels
        centers = reference.means(X[kept], labels[kept], weights[kept])


@pytest.mark.parametrize("trim", [0, 0.05, 0.3])
@pytest.mark.parametrize("weights", [None, np.arange(178) % 4 + 0.5])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_it_makes_the_plain_concentration_steps(trim, weights, storage):
    masses, start = np.ones(178) if weights is None else weights, WINE[::45]
    labels, centers = plain(WINE, start, trim, masses)
    fit = kmx.cluster(storage(WINE), 4, "trimmed", init=start, trim=trim, sample_weight=weights)
    np.testing.assert_array_equal(fit.labels, labels)
    np.testing.assert_allclose(fit.centers, centers)
    table, kept = reference.squared_distances(WINE, centers), labels >= 0
    assert fit.objective == pytest.approx(table.min(axis=1)[kept] @ masses[kept])
    charged = fit.objective + table.max(axis=1)[~kept] @ masses[~kept]
    assert fit.sse == pytest.approx(min(charged, reference.sse(WINE, 0 * labels, masses)))


def test_outliers_are_left_out_and_move_no_centre():
    X = np.array([[0.0], [1], [10], [11], [1e4], [-1e5]] + [[0.5], [10.5]] * 7)
    fit = kmx.cluster(X, 2, "trimmed", trim=0.1, n_init=5)
    assert np.flatnonzero(fit.labels < 0).tolist() == [4, 5]
    assert sorted(fit.centers.ravel()) == [0.5, 10.5]


@pytest.mark.parametrize("weights", [None, np.full(100, 0.1)])
def test_ties_and_rounding_do_not_change_how_many_are_left_out(weights):
    X = np.tile([[-1.0], [1]], (50, 1))
    fit = kmx.cluster(X, 1, "trimmed", trim=0.29, init=[[0]], max_iter=1, sample_weight=weights)
    assert np.flatnonzero(fit.labels < 0).tolist() == list(range(71, 100))


def test_no_cluster_ends_empty():
    fit = kmx.cluster(WINE[:10], 3, "trimmed", trim=0.9, init=WINE[:3] + 100)
    assert sorted(fit.labels) == [-1] * 7 + [0, 1, 2]
