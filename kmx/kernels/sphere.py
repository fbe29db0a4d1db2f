"""Cosine and correlation distances, as Euclidean ones between rows of length 1."""

from typing import Literal

import numpy as np

from kmx.core.errors import BadRow
from kmx.kernels.partition import own_distances
from kmx.kernels.source import CORRELATION, COSINE
from kmx.rows.dense import DenseRows

Distance = Literal["euclidean", "cosine", "correlation"]

_NO_DIRECTION = {
    "cosine": "is all zeros, so it has no cosine distance.",
    "correlation": "has the same value in every column, so it has no correlation distance.",
}


def on_sphere(points: DenseRows, distance: Distance) -> DenseRows:
    """The rows as the distance prepares them; `points` itself for the Euclidean one."""
    if distance == "euclidean":
        return points
    prepared = points.derived(_unit_rows, distance)
    prepared.threads = points.threads
    return prepared


def directions(points: DenseRows, distance: Distance) -> DenseRows:
    """`on_sphere`, where a row with no direction is not refused, but becomes zeros."""
    if distance == "euclidean":
        return points
    return points.directions(COSINE if distance == "cosine" else CORRELATION)


def _unit_rows(points: DenseRows, distance: Distance) -> DenseRows:
    rows = directions(points, distance)
    squares = own_distances(rows, np.zeros(rows.n, np.int32), np.zeros((1, rows.d)))
    if not squares.all():
        problem = f"{_NO_DIRECTION[distance]} Leave it out, or use the euclidean distance."
        raise BadRow(int(squares.argmin()), problem)
    return rows
