"""LocalSearch++ (Lattanzi and Sohler, 2019): k-means++, and then k tries at a swap.

A try draws a row as k-means++ does, and puts it in the place of the centre where it lowers the
SSE most, if it does so anywhere.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from kmx.algorithms.seedings.base import seeding
from kmx.algorithms.seedings.kmeans_plus_plus import kmeans_plus_plus
from kmx.core.arrays import Array, Matrix
from kmx.rows.base import Rows

_TABLE_VALUES = 2**22


def _distances(n: int, k: int, params: Any) -> float:
    """The plain form keeps a table of n × k, and measures one more column in each try."""
    return kmeans_plus_plus.distances(n, k, params) + 2 * n * k


@seeding(distances=_distances)
def local_search_plus_plus(rows: Rows, k: int, rng: Generator, params: Any) -> Matrix:
    centers, masses = np.array(kmeans_plus_plus.draw(rows, k, rng, params)), rows.masses
    labels, squares = np.empty((2, rows.n), np.intp), np.empty((2, rows.n))
    _find_two_nearest(rows, np.arange(rows.n), centers, labels, squares)
    for _ in range(k):
        if not (sse := (shares := squares[0] * masses).sum()):
            break
        row = rng.choice(rows.n, p=shares / sse)
        second = rows.nearer_squares(squares[1], row)
        first = np.minimum(second, squares[0])
        losses = np.bincount(labels[0], (second - first) * masses, k)
        if rows.tie_limit((first * masses).sum() + losses[old := losses.argmin()]) < sse:
            centers[old] = rows.take([row])[0]
            changed = np.flatnonzero((labels == old).any(axis=0) | (second < squares[1]))
            _find_two_nearest(rows, changed, centers, labels, squares)
    return centers


def _find_two_nearest(
    rows: Rows, which: Array, centers: Matrix, labels: Array, squares: Matrix
) -> None:
    """Fill in these rows' nearest centres, and their second nearest."""
    step = _TABLE_VALUES // len(centers) + 1
    for part in np.split(which, range(step, len(which), step)):
        table, places = rows.subset(part).distances(centers), np.arange(len(part))
        for rank in range(2):
            labels[rank, part] = nearest = table.argmin(axis=1)
            squares[rank, part], table[places, nearest] = table[places, nearest] ** 2, np.inf
