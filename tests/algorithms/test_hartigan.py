import numpy as np
import pytest

import kmx
from tests import reference

GLASS = kmx.load("glass", scale="zscore").X


def best_gain(X, labels, weights):
    """The most that the SSE falls by when one row moves, from the SSE of each such partition."""
    before, sizes, gains = reference.sse(X, labels, weights), np.bincount(labels), []
    for i in np.flatnonzero(sizes[labels] > 1):
        for j in range(len(sizes)):
            moved = np.where(np.arange(len(X)) == i, j, labels)
            gains.append(before - reference.sse(X, moved, weights))
    return max(gains)


@pytest.mark.parametrize(("k", "seed"), [(2, 0), (7, 1), (18, 2)])
@pytest.mark.parametrize("weights", [None, np.arange(107) % 7 + 0.1])
def test_no_single_move_lowers_the_sse(k, seed, weights):
    X = GLASS[::2]
    fit = kmx.cluster(X, k, "hartigan", seed=seed, sample_weight=weights)
    assert fit.converged and len(set(fit.labels)) == k
    assert best_gain(X, fit.labels, weights) <= 1e-6 * fit.sse
    assert (np.diff(fit.history[:, 2]) <= 1e-5 * fit.sse).all()
    assert fit.history[-1, 1] == 107 * k * (fit.iterations + 1)


def test_it_goes_on_where_lloyd_is_at_rest():
    # 2 is nearer to the mean of {0, 2} than to 3.2, yet {0}, {2, 3.2} has 0.72 in place of 2.
    X, start = np.array([[0.0], [2], [3.2]]), [[1.0], [3.2]]
    assert kmx.cluster(X, 2, "kmeans", init=start).sse == pytest.approx(2)
    assert kmx.cluster(X, 2, "hartigan", init=start).sse == pytest.approx(0.72)


def test_max_iter_ends_it_early():
    fit = kmx.cluster(GLASS, 12, "hartigan", max_iter=1)
    assert (fit.iterations, fit.converged) == (1, False)
    assert fit.sse == pytest.approx(reference.sse(GLASS, fit.labels))
