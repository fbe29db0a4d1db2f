"""Rows in blocks of sixteen, stored by column, so that each lane of a vector follows one row.

A *position* is a candidate solution of a population method: k centres, and optionally one more row
of column weights, by which the differences from the centres are multiplied. `mass` is the rows'
weights, padded with zeros to whole blocks.
"""

from typing import Annotated, Any

import numpy as np

from kmx.core.arrays import Array, Matrices, ReadOnlyMatrix, Vector, read_only
from kmx.kernels import simd
from kmx.kernels.distances import squares_to_six
from kmx.kernels.simd import WIDTH, inline_helper, kernel
from kmx.kernels.source import padded

Blocks = Matrices | Annotated[Array, np.float32, 3]

CHUNK = 16
"""Blocks that pass through each stage together, while they are in the processor's cache."""


def aligned_zeros(count: int, dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    return np.ndarray(count, dtype, simd.new_buffer(count * np.dtype(dtype).itemsize))


@kernel
def aligned_buffer(count: int) -> Vector:
    """`aligned_zeros`, for kernels."""
    buffer = np.zeros(count + 8)
    skip = (-np.intp(buffer.ctypes.data) % 64) // 8
    return buffer[skip : skip + count]


def to_blocks(X: Array) -> Array:
    """`X` as blocks[b, q, lane] = X[16 b + lane, q]. The last row fills the spare lanes."""
    blocks = empty_blocks(len(X), X.shape[1], X.dtype)
    fill_blocks(read_only(X), blocks)
    return blocks


def empty_blocks(n: int, d: int, dtype: Any) -> Array:
    return aligned_zeros(padded(n, WIDTH) * d, dtype).reshape(-1, d, WIDTH)


@kernel
def fill_blocks(
    X: ReadOnlyMatrix | Annotated[Array, np.float32, 2, "read-only"], blocks: Blocks
) -> None:
    """Write `X` to as many of the first blocks as it needs."""
    for b in range((len(X) + WIDTH - 1) // WIDTH):
        for q in range(X.shape[1]):
            for lane in range(WIDTH):
                blocks[b, q, lane] = X[np.uint64(min(b * WIDTH + lane, len(X) - 1)), q]


@kernel
def distance_buffer(k: int, d: int) -> Vector:
    """Space for a chunk's distances, with a spare slot per block, and then for a position."""
    return aligned_buffer(slot(CHUNK, 0, k) + (k + 5) * d)


@inline_helper
def slot(block: int, j: int, k: int) -> int:
    """Where `distance_buffer` holds a block's distances to centre j."""
    return (block * (k + 1) + j) * WIDTH


@kernel
def fill_squares(
    blocks: Matrices, first: int, positions: Matrices, which: int, k: int, squares: Vector
) -> int:
    """Squared distances from the chunk at block `first` to one position. Returns its blocks."""
    count, d, is_weighted = min(CHUNK, len(blocks) - first), blocks.shape[1], positions.shape[1] > k
    centers = slot(CHUNK, 0, k)
    for j in range(positions.shape[1]):
        at = np.uint64(centers + j * d)
        for q in range(d):
            weight = positions[which, k, q] if is_weighted and j < k else 1.0
            squares[at + np.uint64(q)] = positions[which, j, q] * weight
    weights, j = centers + k * d if is_weighted else -1, 0
    while j < k:  # Each size is a constant, so that it is compiled separately.
        if k - j <= 2:
            j += _fill_centers(blocks, first, count, weights, j, 2, k, squares)
        elif k - j == 3:
            j += _fill_centers(blocks, first, count, weights, j, 3, k, squares)
        elif k - j in (4, 7, 8):
            j += _fill_centers(blocks, first, count, weights, j, 4, k, squares)
        else:
            j += _fill_centers(blocks, first, count, weights, j, 6, k, squares)
    return count


@inline_helper
def _fill_centers(
    blocks: Matrices,
    first: int,
    count: int,
    weights: int,
    j: int,
    size: int,
    k: int,
    squares: Vector,
) -> int:
    """The distances to `size` centres from j on. One past the last goes to the spare slot."""
    d = blocks.shape[1]
    at = slot(CHUNK, 0, k) + j * d
    starts = (at, at + d, at + 2 * d, at + 3 * d, at + 4 * d, at + 5 * d)
    for b in range(count):
        sums = squares_to_six(blocks, (first + b) * d * WIDTH, d, squares, starts, 1, weights)
        simd.store(squares, slot(b, j, k), sums[0])
        simd.store(squares, slot(b, j + 1, k), sums[1])
        if size > 2:
            simd.store(squares, slot(b, j + 2, k), sums[2])
        if size > 3:
            simd.store(squares, slot(b, j + 3, k), sums[3])
        if size > 4:
            simd.store(squares, slot(b, j + 4, k), sums[4])
            simd.store(squares, slot(b, j + 5, k), sums[5])
    return size
