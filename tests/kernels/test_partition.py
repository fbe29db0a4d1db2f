import numpy as np
import pytest

from kmx.rows.dense import DenseRows
from tests import reference


@pytest.mark.parametrize("d", [1, 7, 8, 29, 128, 129, 300, 1031])
@pytest.mark.parametrize(("dtype", "divisor"), [(np.uint8, 255), (np.float32, 1), (np.float64, 1)])
def test_means_sse_and_nearest_centres_are_numpys(d, dtype, divisor):
    rng = np.random.default_rng(d)
    weights = rng.random(101)
    points = DenseRows((rng.random((101, d)) * 255).astype(dtype), divisor, weights)
    centers = points.X[:5] + 1e-3
    table = reference.squared_distances(points.X, centers)
    labels, squares = points.nearest(centers)
    np.testing.assert_array_equal(labels, table.argmin(axis=1))
    np.testing.assert_array_equal(squares, table.min(axis=1))
    np.testing.assert_allclose(points.means(labels, 5), reference.means(points.X, labels, weights))
    assert points.sse(labels) == pytest.approx(reference.sse(points.X, labels, weights))


def test_more_centres_than_rows_and_a_tie():
    labels, squares = DenseRows(np.array([[1.0]])).nearest(np.array([[9.0], [2], [0], [2]]))
    assert (labels.tolist(), squares.tolist()) == ([1], [1])
