"""Silhouettes from direct differences, each pair of rows measured once, in linear memory."""

from functools import partial

import numpy as np

from kmx.core.arrays import Array, Matrix, Vector
from kmx.kernels.interruptible import interruptible, side_by_side
from kmx.kernels.jit import kernel
from kmx.kernels.pairs import ROWS, six_squares
from kmx.kernels.panels import lane_room
from kmx.kernels.simd.helpers import inline_helper
from kmx.kernels.simd.lanes import (
    WIDTH,
    lane_numbers,
    lane_sum,
    load,
    splat,
    sqrt,
    store,
    to_doubles,
    where,
)

_CACHED_VALUES = 1 << 16  # Panels are taken in groups that stay in the processor's cache.
_WORK_PER_THREAD = 50_000_000  # About half a millisecond.
_COLUMNS = 256  # The most squares of bytes that float32 is sure to add exactly.


def mean_distances(
    panels: Array, bounds: Array, squared: bool, threads: int
) -> tuple[Vector, Vector]:
    """Each row's mean distance to the rest of its cluster, and the least to another cluster.

    Cluster c is the rows from `bounds[c]` to `bounds[c + 1]`.
    """
    n = int(bounds[-1])
    work = n**2 * (panels.shape[1] + 10)
    threads = min(threads, work // _WORK_PER_THREAD + 1)
    own, other = np.zeros(n), np.full((threads, n), np.inf)
    measure = partial(_mean_distances, panels, bounds, squared, own, other)
    if threads > 1:
        side_by_side(measure, threads)
    else:
        interruptible(measure, work)(0)
    return own, other.min(axis=0)


@kernel
def _mean_distances(
    panels: Array, bounds: Array, squared: bool, own: Vector, other: Matrix, thread: int
) -> None:
    """One thread's share of `mean_distances`.

    Each pair of clusters goes to the thread with the least work so far, which has a row of `other`
    to itself. So no figure depends on the number of threads.
    """
    forward, backward = np.zeros(len(own)), np.zeros(len(panels) * WIDTH)
    squares, totals = lane_room(ROWS * WIDTH), lane_room(ROWS * WIDTH)
    loads, nearest = np.zeros(len(other)), other[thread]
    for a in range(len(bounds) - 1):
        a0, a1 = bounds[a], bounds[a + 1]
        for b in range(a, len(bounds) - 1):
            b0, b1, idlest = bounds[b], bounds[b + 1], 0
            for rival in range(len(loads)):
                if loads[rival] < loads[idlest]:
                    idlest = rival
            loads[idlest] += (a1 - a0) * (b1 - b0) * (0.5 if a == b else 1.0)
            if idlest != thread:
                continue
            _add_distances(panels, a0, a1, b0, b1, squared, forward, backward, squares, totals)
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
    panels: Array,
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
    stop, group = (b1 + WIDTH - 1) // WIDTH, max(1, _CACHED_VALUES // (panels.shape[1] * WIDTH))
    for first in range(b0 // WIDTH, stop, group):
        for i in range(a0, a1, ROWS):
            rows = min(ROWS, a1 - i)
            for panel in range(max(first, i // WIDTH), min(first + group, stop)):
                _fill_squares(panels, i, panel, squares)
                j, column = lane_numbers() + panel * WIDTH, load(backward, panel * WIDTH)
                j = where((j >= b0) & (j < b1), j, -1)
                for row in range(rows):
                    at = row * WIDTH
                    distances = load(squares, at) if squared else sqrt(load(squares, at))
                    distances = where(j > i + row, distances, 0.0)
                    store(totals, at, load(totals, at) + distances)
                    column += distances
                store(backward, panel * WIDTH, column)
            for row in range(rows):
                forward[i + row] += lane_sum(load(totals, row * WIDTH))
                store(totals, row * WIDTH, splat(0.0))


@inline_helper
def _fill_squares(panels: Array, i: int, panel: int, squares: Vector) -> None:
    """The squared distances from a panel's rows to six rows from i on, the last one repeating."""
    d = panels.shape[1]
    for first in range(0, d, _COLUMNS):
        sums = six_squares(panels, i, panel, first, min(first + _COLUMNS, d), True)
        for row, part in enumerate(sums):
            earlier = load(squares, row * WIDTH) if first else splat(0.0)
            store(squares, row * WIDTH, earlier + to_doubles(part))
