import numpy as np
import pytest

from kmx.algorithms.search.summary import summarize
from kmx.rows.dense import DenseRows
from tests import reference


def test_few_distinct_rows_are_folded_into_weights_and_nothing_is_lost():
    X = np.random.default_rng(0).integers(0, 4, (500, 3)) / 10 + 1.7e9
    cells, cell_of_row, is_exact = summarize(DenseRows(X), 100, 10)
    assert is_exact
    assert sorted(cells.weights) == sorted(np.unique(X, axis=0, return_counts=True)[1])
    np.testing.assert_allclose(cells.X[cell_of_row], X, rtol=0, atol=1e-5)


@pytest.mark.parametrize("n", [1000, 20_000])
def test_cells_are_weighted_means_of_nearby_rows(n):
    rng = np.random.default_rng(0)
    X, weights = rng.random((n, 2)), rng.lognormal(size=n)
    cells, cell_of_row, is_exact = summarize(DenseRows(X, weights=weights), 100, 10)
    assert cells.n == 100 and not is_exact
    np.testing.assert_allclose(cells.X, reference.means(X, cell_of_row, weights))
    np.testing.assert_allclose(cells.weights, np.bincount(cell_of_row, weights))
    # A 10 × 10 grid on the unit square leaves a mean squared distance of 1 / 600.
    assert reference.sse(X, cell_of_row, weights) / weights.sum() < 1.5 / 600


@pytest.mark.parametrize("n", [1000, 50_000])
def test_an_outlier_keeps_a_cell_of_its_own(n):
    X = np.random.default_rng(0).normal(size=(n, 3))
    X[777] = 500
    cells, cell_of_row, _ = summarize(DenseRows(X), 100, 10)
    assert cells.weights[cell_of_row[777]] == 1


def test_wide_rows_of_low_rank_keep_their_distances():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 5)) @ rng.normal(size=(5, 200)) + 1e6
    cells, cell_of_row, _ = summarize(DenseRows(X), 100, 8)
    flat = cells.X[cell_of_row]
    assert cells.d == 8
    np.testing.assert_allclose(
        reference.squared_distances(flat, flat), reference.squared_distances(X, X), rtol=1e-6
    )
