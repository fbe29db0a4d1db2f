"""Silhouettes from direct differences, each pair of rows measured once, in linear memory."""

from functools import partial

import numpy as np

from kmx.core.arrays import Indices, Matrix, Vector
from kmx.kernels import simd
from kmx.kernels.blocks import Blocks, aligned_buffer
from kmx.kernels.distances import squares_to_six
from kmx.kernels.simd import F64_WIDTH, WIDTH, inline_helper, kernel
from kmx.kernels.threads import in_parallel

_ROWS = 6  # Measured against a block at once.
_CACHED_VALUES = 1 << 16  # Blocks are taken in groups that stay in the processor's cache.
_WORK_PER_THREAD = 50_000_000  # About half a millisecond.
_COLUMNS = 256  # The most squares of bytes that float32 is sure to add exactly.


def mean_distances(
    blocks: Blocks, bounds: Indices, squared: bool, threads: int
) -> tuple[Vector, Vector]:
    """Each row's mean distance to the rest of its cluster, and the least to another cluster.

    Cluster c is the rows from `bounds[c]` to `bounds[c + 1]`.
    """
    n = int(bounds[-1])
    work = n**2 * (blocks.shape[1] + 10)
    threads = min(threads, work // _WORK_PER_THREAD + 1)
    own, other = np.zeros(n), np.full((threads, n), np.inf)
    measure = partial(_mean_distances, blocks, bounds, squared, own, other)
    in_parallel([partial(measure, thread) for thread in range(threads)], work)
    return own, other.min(axis=0)


@kernel
def _mean_distances(
    blocks: Blocks, bounds: Indices, squared: bool, own: Vector, other: Matrix, thread: int
) -> None:
    """One thread's share of `mean_distances`.

    Each pair of clusters goes to the thread with the least work so far, which has a row of `other`
    to itself. So no figure depends on the number of threads.
    """
    forward, backward = np.zeros(len(own)), np.zeros(len(blocks) * WIDTH)
    squares, totals = aligned_buffer(_ROWS * WIDTH), aligned_buffer(_ROWS * WIDTH)
    loads, nearest = np.zeros(len(other)), other[thread]
    for a in range(len(bounds) - 1):
        a0, a1 = bounds[a], bounds[a + 1]
        for b in range(a, len(bounds) - 1):
            b0, b1, owner = bounds[b], bounds[b + 1], 0
            for other_thread in range(len(loads)):
                if loads[other_thread] < loads[owner]:
                    owner = other_thread
            loads[owner] += (a1 - a0) * (b1 - b0) * (0.5 if a == b else 1.0)
            if owner != thread:
                continue
            _add_distances(blocks, a0, a1, b0, b1, squared, forward, backward, squares, totals)
            for i in range(a0, a1):
                if a == b:
                    own[i] = (forward[i] + backward[i]) / (a1 - a0 - 1)
                else:
                    nearest[i] = min(nearest[i], forward[i] / (b1 - b0))
                forward[i] = 0.0
            for j in range(b0, b1):
                if a != b:
                    nearest[j] = min(nearest[j], backward[j] / (a1 - a0))
                backward[j] = 0.0


@inline_helper
def _add_distances(
    blocks: Blocks,
    a0: int,
    a1: int,
    b0: int,
    b1: int,
    squared: bool,
    forward: Vector,
    backward: Vector,
    squares: Vector,
    totals: Vector,
) -> None:
    """Add the distance of row i in a0:a1 from each j > i in b0:b1 to forward[i], backward[j]."""
    stop, group = (b1 + WIDTH - 1) // WIDTH, max(1, _CACHED_VALUES // (blocks.shape[1] * WIDTH))
    for first in range(b0 // WIDTH, stop, group):
        for i in range(a0, a1, _ROWS):
            rows = min(_ROWS, a1 - i)
            for block in range(max(first, i // WIDTH), min(first + group, stop)):
                _fill_squares(blocks, i, block, squares)
                j, column = simd.lane_numbers() + block * WIDTH, simd.load(backward, block * WIDTH)
                j = simd.where((j >= b0) & (j < b1), j, -1)
                for row in range(rows):
                    at = row * WIDTH
                    distances = simd.load(squares, at)
                    distances = distances if squared else simd.sqrt(distances)
                    distances = simd.where(j > i + row, distances, 0.0)
                    simd.store(totals, at, simd.load(totals, at) + distances)
                    column += distances
                simd.store(backward, block * WIDTH, column)
            for row in range(rows):
                forward[i + row] += simd.lane_sum(simd.load(totals, row * WIDTH))
                simd.store(totals, row * WIDTH, simd.splat(0.0))


@inline_helper
def _fill_squares(blocks: Blocks, i: int, block: int, squares: Vector) -> None:
    """The squared distances from a block's rows to six rows from i on."""
    d = blocks.shape[1]
    r0, r1, r2 = _start(blocks, i), _start(blocks, i + 1), _start(blocks, i + 2)
    r3, r4, r5 = _start(blocks, i + 3), _start(blocks, i + 4), _start(blocks, i + 5)
    if (
        blocks.itemsize == 8 and not simd.has_avx512()
    ):  # A whole block's sums outgrow the registers.
        for half in (0, F64_WIDTH):
            s0 = s1 = s2 = s3 = s4 = s5 = simd.splat_f64x8(0.0)
            values = simd.pointer_to(blocks)
            for at in range(0, d * WIDTH, WIDTH):
                x = simd.load_f64x8(blocks, block * d * WIDTH + half + at)
                s0 = simd.add_square(s0, x, values[r0 + at])
                s1 = simd.add_square(s1, x, values[r1 + at])
                s2 = simd.add_square(s2, x, values[r2 + at])
                s3 = simd.add_square(s3, x, values[r3 + at])
                s4 = simd.add_square(s4, x, values[r4 + at])
                s5 = simd.add_square(s5, x, values[r5 + at])
            for row, total in enumerate((s0, s1, s2, s3, s4, s5)):
                simd.store_f64x8(squares, row * WIDTH + half, total)
        return
    for first in range(0, d, _COLUMNS):
        at, columns = first * WIDTH, min(_COLUMNS, d - first)
        starts = (r0 + at, r1 + at, r2 + at, r3 + at, r4 + at, r5 + at)
        sums = squares_to_six(blocks, block * d * WIDTH + at, columns, blocks, starts, WIDTH, -1)
        for row, part in enumerate(sums):
            earlier = simd.load(squares, row * WIDTH) if first else simd.splat(0.0)
            simd.store(squares, row * WIDTH, earlier + simd.to_float64(part))


@inline_helper
def _start(blocks: Blocks, i: int) -> int:
    """Where row i's first column lies. The last row stands in for any beyond it."""
    i = min(i, len(blocks) * WIDTH - 1)
    return (i & -WIDTH) * blocks.shape[1] + i % WIDTH
