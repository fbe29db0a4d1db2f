"""Lloyd's two steps on small data, for methods that change the centres or weights between steps.

`labels` is padded to whole blocks, and `positions[which]` is the position concerned.
"""

from typing import Annotated

import numpy as np

from kmx.core.arrays import Array, Labels, Matrices, ReadOnlyMatrix, Vector
from kmx.kernels import simd
from kmx.kernels.blocks import CHUNK, distance_buffer, fill_squares, slot
from kmx.kernels.simd import WIDTH, kernel


@kernel
def assign_rows(
    blocks: Matrices, positions: Matrices, which: int, k: int, labels: Labels
) -> Vector:
    """Write each row's nearest centre, the lowest on a tie; return the squared distances."""
    squares, nearest = distance_buffer(k, blocks.shape[1]), np.empty(len(labels))
    for first in range(0, len(blocks), CHUNK):
        for b in range(fill_squares(blocks, first, positions, which, k, squares)):
            least, label = simd.load(squares, slot(b, 0, k)), simd.splat(0)
            for j in range(1, k):
                square = simd.load(squares, slot(b, j, k))
                least, label = simd.minimum(square, least), simd.where(square < least, j, label)
            simd.store(labels, (first + b) * WIDTH, label)
            simd.store(nearest, (first + b) * WIDTH, least)
    return nearest


@kernel
def partition_rows(
    blocks: Matrices, n: int, positions: Matrices, which: int, k: int, labels: Labels
) -> None:
    """Assign the rows; then each empty cluster takes the farthest row that is not alone."""
    nearest, sizes = assign_rows(blocks, positions, which, k, labels), np.zeros(k, np.int64)
    for i in range(n):
        sizes[labels[i]] += 1
    for j in range(k):
        if sizes[j] == 0:
            row, farthest = 0, -1.0
            for i in range(n):
                if nearest[i] > farthest and sizes[labels[i]] > 1:
                    row, farthest = i, nearest[i]
            sizes[labels[row]] -= 1
            labels[row] = j


@kernel
def move_to_means(
    X: ReadOnlyMatrix, mass: Vector, positions: Matrices, which: int, k: int, labels: Labels
) -> bool:
    """Make the centres the cluster means. Returns whether any of them moved."""
    n, d = X.shape
    sums, sizes = np.zeros((k, d)), np.zeros(k)
    for i in range(n):
        j, weight = np.uint32(labels[i]), mass[i]
        sizes[j] += weight
        for q in range(d):
            sums[j, q] += weight * X[i, q]
    has_moved = False
    for c in range(k):
        for q in range(d):
            mean = sums[c, q] / sizes[c]
            has_moved |= mean != positions[which, c, q]
            positions[which, c, q] = mean
    return has_moved


@kernel
def lloyd_steps(
    X: ReadOnlyMatrix,
    blocks: Matrices,
    mass: Vector,
    population: Matrices,
    is_moving: Annotated[Array, np.bool, 1],
) -> None:
    """One Lloyd step for each individual that has not converged."""
    labels, k = np.empty(len(mass), np.int32), population.shape[1]
    for i in range(len(population)):
        if is_moving[i]:
            partition_rows(blocks, len(X), population, i, k, labels)
            is_moving[i] = move_to_means(X, mass, population, i, k, labels)
