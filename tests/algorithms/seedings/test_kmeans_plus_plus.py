import numpy as np
import pytest

import kmx
from kmx.algorithms.seedings.kmeans_plus_plus import chosen_rows
from kmx.rows.dense import DenseRows
from tests import reference


def plain_plus_plus_rows(X, uniforms, power, weights):
    rows, squares, shares = [], np.inf, weights
    for draws in uniforms:
        running = shares.cumsum()
        drawn = running.searchsorted(draws[: None if rows else 1] * running[-1], "right")
        after = np.minimum(squares, reference.squared_distances(X, X[drawn]).T)
        best = (after @ weights).argmin()
        rows.append(drawn[best])
        squares = after[best]
        shares = weights * squares ** (power / 2)
    return rows


@pytest.mark.parametrize(
    ("power", "rows"),
    [(1, [6, 16, 27, 37, 48, 57, 67, 76, 86, 95]), (2, [6, 16, 27, 37, 48, 57, 66, 76, 85, 95])],
)
def test_known_draws_pick_known_digits(power, rows):
    data = kmx.load("mnist", rows=100)
    uniforms = (np.arange(10)[:, None] + 0.5) / 10
    for points in (DenseRows(data.values, data.divisor), DenseRows(data.X)):
        assert (chosen_rows(points, uniforms, power) + 1).tolist() == rows


@pytest.mark.parametrize("d", [1, 9, 40, 150])
@pytest.mark.parametrize(("power", "candidates"), [(2, 1), (1, 1), (3.5, 1), (2, 4), (2, 11)])
def test_the_rows_are_those_of_the_plain_method(d, power, candidates):
    rng = np.random.default_rng(d)
    X, uniforms = rng.normal(size=(700, d)), rng.random((12, candidates))
    far = X + 1e6 * rng.integers(2, size=(700, 1))
    for values in (X, far, X * 1e-30, rng.integers(256, size=X.shape, dtype=np.uint8)):
        for weights in (None, rng.random(700)):
            masses = np.ones(700) if weights is None else weights
            expected = plain_plus_plus_rows(values.astype(float), uniforms, power, masses)
            assert chosen_rows(DenseRows(values, 1, weights), uniforms, power).tolist() == expected


@pytest.mark.parametrize("uniform", [0, 1 - 2**-53])
def test_a_row_at_a_centre_is_never_drawn(uniform):
    X = np.repeat(np.arange(5.0), 200)[:, None] / 7
    rows = chosen_rows(DenseRows(X), np.full((5, 1), uniform, float), 2)
    assert len(set(X[rows, 0])) == 5


@pytest.mark.parametrize("candidates", [1, 5])
def test_threads_pick_the_same_rows(candidates):
    rng = np.random.default_rng(0)
    X, uniforms = rng.normal(size=(40_000, 8)), rng.random((40, candidates))
    one, three = (chosen_rows(DenseRows(X, threads=threads), uniforms, 2) for threads in (1, 3))
    np.testing.assert_array_equal(one, three)
