"""The scan by which SPSS QUICK CLUSTER picks start centres that lie far apart."""

import numpy as np

from kmx.core.arrays import Indices, Matrix, ReadOnlyMatrix, Vector
from kmx.kernels import simd
from kmx.kernels.simd import WIDTH, inline_helper, kernel


@kernel
def scan_rows(X: ReadOnlyMatrix, offset: int, centers: Matrix, rows: Indices) -> None:
    """Let each row of `X` replace a centre if that spreads them out. `X[0]` is row `offset`.

    `centers` has a column per centre, padded to whole vectors, and `rows` the row that each came
    from. All distances are squared. Tests are strict, and ties go to the lowest index.
    """
    k = len(rows)
    padded, gaps, neighbours = np.empty(centers.shape[1]), np.empty(k), np.empty(k, np.int64)
    to_row, between = padded[:k], np.empty((k, k))
    for j in range(k):
        _measure(centers[:, j], centers, padded)
        for other in range(k):
            between[j, other] = to_row[other]
        neighbours[j] = _least(between[j], j)
        gaps[j] = between[j, neighbours[j]]
    closest = _least(gaps, -1)
    for i in range(len(X)):
        _measure(X[i], centers, padded)
        replaced = _least(to_row, -1)
        if to_row[replaced] > gaps[closest]:
            partner = neighbours[closest]
            replaced = partner if to_row[partner] < to_row[closest] else closest
        elif to_row[_least(to_row, replaced)] <= gaps[replaced]:
            continue
        rows[replaced] = offset + i
        for f in range(X.shape[1]):
            centers[f, replaced] = X[i, f]
        for j in range(k):
            between[j, replaced] = between[replaced, j] = to_row[j]
        for j in range(k):
            if j == replaced or neighbours[j] == replaced or to_row[j] <= gaps[j]:
                neighbours[j] = _least(between[j], j)
                gaps[j] = between[j, neighbours[j]]
        closest = _least(gaps, -1)


@inline_helper
def _measure(row: Vector, centers: Matrix, squares: Vector) -> None:
    """Unlike `squares_to_point`, it adds in order and unfused: ties must not depend on the CPU."""
    for j in range(0, centers.shape[1], WIDTH):
        total = simd.splat(0.0)
        for f in range(len(row)):
            gap = simd.load(centers, f * centers.shape[1] + j) - row[f]
            total += gap * gap
        simd.store(squares, j, total)


@inline_helper
def _least(values: Vector, other_than: int) -> int:
    best, least = 0, np.inf
    for j in range(len(values)):
        if values[j] < least and j != other_than:
            best, least = j, values[j]
    return best
