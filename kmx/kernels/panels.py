"""Rows laid out sixteen abreast, so that each lane of a vector follows one row.

A *position* is k centres, one per line. It may have one more line, of column weights, by which
the differences from the centres are multiplied. `mass` has a weight per lane: 0 past the last row.
"""

from typing import Any

import numpy as np

from kmx.core.arrays import Array, Vector, read_only
from kmx.kernels.jit import kernel
from kmx.kernels.simd.helpers import inline_helper
from kmx.kernels.simd.lanes import WIDTH, add_square, broadcast, load, splat, store
from kmx.kernels.simd.structs import new_room
from kmx.kernels.source import padded

CHUNK = 16
"""Panels that pass through each stage together, while they are in the processor's cache."""


def aligned_zeros(count: int, dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line, so that no load of lanes straddles two."""
    return np.ndarray(count, dtype, new_room(count * np.dtype(dtype).itemsize))


@kernel
def lane_room(count: int) -> Vector:
    """`aligned_zeros`, for kernels."""
    room = np.zeros(count + 8)
    skip = (-np.intp(room.ctypes.data) % 64) // 8
    return room[skip : skip + count]


def to_panels(X: Array) -> Array:
    """`X` as panels[b, q, lane] = X[16 b + lane, q]. The last row fills the spare lanes."""
    panels = empty_panels(len(X), X.shape[1], X.dtype)
    fill_panels(read_only(X), panels)
    return panels


def empty_panels(n: int, d: int, dtype: Any) -> Array:
    return aligned_zeros(padded(n, WIDTH) * d, dtype).reshape(-1, d, WIDTH)


@kernel
def fill_panels(X: Array, panels: Array) -> None:
    """Write `X` to as many of the first panels as it needs."""
    for b in range((len(X) + WIDTH - 1) // WIDTH):
        for q in range(X.shape[1]):
            for lane in range(WIDTH):
                panels[b, q, lane] = X[np.uint64(min(b * WIDTH + lane, len(X) - 1)), q]


@kernel
def square_room(k: int, d: int) -> Vector:
    """Room for a chunk's distances, with a spare slot per panel, and then for the centres."""
    return lane_room(slot(CHUNK, 0, k) + (k + 5) * d)


@inline_helper
def slot(panel: int, j: int, k: int) -> int:
    """Where `square_room` holds a panel's distances to centre j."""
    return (panel * (k + 1) + j) * WIDTH


@kernel
def fill_squares(
    panels: Array, first: int, positions: Array, which: int, k: int, squares: Vector
) -> int:
    """Squared distances from the chunk at panel `first` to one position. Returns its length."""
    count, d, lines = min(CHUNK, len(panels) - first), panels.shape[1], positions.shape[1]
    for j in range(k):
        at = np.uint64(slot(CHUNK, 0, k) + j * d)
        for q in range(d):
            weight = positions[which, lines - 1, q] if lines > k else 1.0
            squares[at + np.uint64(q)] = positions[which, j, q] * weight
    weights, j = (which * lines + k) * d, 0
    while j < k:  # Several centres share each load of a panel. Each size is compiled apart.
        if k - j <= 2:
            j += _fill_block(panels, first, count, positions, weights, j, 2, k, squares)
        elif k - j == 3:
            j += _fill_block(panels, first, count, positions, weights, j, 3, k, squares)
        elif k - j in (4, 7, 8):
            j += _fill_block(panels, first, count, positions, weights, j, 4, k, squares)
        else:
            j += _fill_block(panels, first, count, positions, weights, j, 6, k, squares)
    return count


@inline_helper
def _fill_block(
    panels: Array,
    first: int,
    count: int,
    positions: Array,
    weights: int,
    j: int,
    size: int,
    k: int,
    squares: Vector,
) -> int:
    """The distances to `size` centres from j on. If one is missing, the spare slot takes it."""
    d, is_weighted = panels.shape[1], positions.shape[1] > k
    centers = slot(CHUNK, 0, k) + j * d
    for b in range(count):
        s0 = s1 = s2 = s3 = s4 = s5 = splat(0.0)
        for q in range(d):
            x, at = load(panels, ((first + b) * d + q) * WIDTH), centers + q
            if is_weighted:
                x *= broadcast(positions, weights + q)
            s0 = add_square(s0, x, broadcast(squares, at))
            s1 = add_square(s1, x, broadcast(squares, at + d))
            s2 = add_square(s2, x, broadcast(squares, at + 2 * d))
            s3 = add_square(s3, x, broadcast(squares, at + 3 * d))
            s4 = add_square(s4, x, broadcast(squares, at + 4 * d))
            s5 = add_square(s5, x, broadcast(squares, at + 5 * d))
        # The compiler drops the sums that are not stored.
        store(squares, slot(b, j, k), s0)
        store(squares, slot(b, j + 1, k), s1)
        if size > 2:
            store(squares, slot(b, j + 2, k), s2)
        if size > 3:
            store(squares, slot(b, j + 3, k), s3)
        if size > 4:
            store(squares, slot(b, j + 4, k), s4)
            store(squares, slot(b, j + 5, k), s5)
    return size
