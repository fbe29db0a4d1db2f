"""Some of the rows, or all in another order, together with their weights."""

import numpy as np

from kmx.core.arrays import Array, Labels, Vector
from kmx.kernels.points import Points

_VALUES_PER_CHUNK = 1 << 18


def weights_of(points: Points) -> Vector:
    return np.ones(points.n) if points.weights is None else points.weights


def some_rows(points: Points, which: Array) -> Points:
    weights = None if points.weights is None else points.weights[which]
    return Points(points.values.take(which, axis=0), points.divisor, weights)


def rows_in_order(labels: Labels) -> Array:
    """The rows by label, and then by number."""
    narrow = labels.astype(np.min_scalar_type(labels.max()))  # NumPy sorts these in linear time.
    return narrow.argsort(kind="stable")


def row_chunks(points: Points) -> list[slice]:
    """Runs of rows whose float64 copies take about 2 MB."""
    step = _VALUES_PER_CHUNK // points.d + 1
    return [slice(first, min(first + step, points.n)) for first in range(0, points.n, step)]
