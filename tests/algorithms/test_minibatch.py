import numpy as np
import pytest
import scipy.sparse as sp

import kmx
from tests import reference

DIGITS = kmx.load("mnist", rows=600).X[:, 300:400]


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("k", "size"), [(5, 50), (33, 50), (33, 100)])
def test_it_is_sculleys_algorithm(storage, k, size):
    rng, start = np.random.default_rng(1), DIGITS[:k] + np.arange(k)[:, None] / 1e3
    centers, counts = start.copy(), np.zeros(k)
    rng.integers(600, size=3 * size)  # The sample for the start.
    for _ in range(1200 // size):
        batch = DIGITS[rng.integers(600, size=size)]
        for row, j in zip(
            batch, reference.squared_distances(batch, centers).argmin(1), strict=True
        ):
            counts[j] += 1
            centers[j] += (row - centers[j]) / counts[j]
    options = {"max_iter": 2, "max_no_improvement": None, "reassignment_ratio": 0}
    fit = kmx.cluster(
        storage(DIGITS), k, "minibatch", init=start, seed=1, batch_size=size, **options
    )
    table = reference.squared_distances(DIGITS, centers)
    np.testing.assert_allclose(fit.centers, centers, atol=1e-10)
    np.testing.assert_array_equal(fit.labels, table.argmin(axis=1))
    assert fit.objective == pytest.approx(table.min(axis=1).sum())
    assert fit.history[-1, 1] == (1200 + 600) * k


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_a_centre_that_no_row_reaches_is_moved(storage):
    options = {"init": np.vstack([DIGITS[:3], DIGITS[3] + 1e4]), "batch_size": 100}
    left = kmx.cluster(storage(DIGITS), 4, "minibatch", reassignment_ratio=0, **options)
    moved = kmx.cluster(storage(DIGITS), 4, "minibatch", **options)
    assert (len(set(left.labels)), len(set(moved.labels))) == (3, 4)


def test_batches_are_drawn_by_weight():
    X = np.linspace(0, 1, 5000)[:, None]
    fit = kmx.cluster(X, 1, "minibatch", sample_weight=X[:, 0] ** 2)
    assert fit.centers.item() == pytest.approx(0.75, abs=0.01)


def test_small_moves_end_it():
    options = {"batch_size": 100, "max_no_improvement": None, "max_iter": 5}
    full, short = (kmx.cluster(DIGITS, 4, "minibatch", tol=tol, **options) for tol in (0, 1))
    assert (full.iterations, full.converged) == (30, False)
    assert short.iterations < 30 and short.converged


def test_rows_that_the_sample_misses_can_still_be_centres():
    X = np.vstack([np.zeros((9000, 1)), [[1], [2]]])
    assert kmx.cluster(X, 3, "minibatch", batch_size=8, reassignment_ratio=0).sse == 0
