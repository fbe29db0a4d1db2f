"""The distance between every two rows, from direct differences."""

from typing import Any

import numpy as np

from kmx.core.arrays import Array, Matrix, Vector
from kmx.kernels.jit import kernel
from kmx.kernels.panels import lane_room, to_panels
from kmx.kernels.simd.helpers import inline_helper
from kmx.kernels.simd.lanes import (
    WIDTH,
    add_square,
    broadcast,
    load,
    splat,
    sqrt,
    store,
)

ROWS = 6  # These share each load of a panel.
_STRIP = 8 * ROWS  # Rows that meet each panel while it is in the processor's cache.


def pair_distances(X: Matrix, squared: bool) -> Vector:
    """Euclidean distances, laid out and summed like those of SciPy's `pdist`."""
    n = len(X)
    distances, panels, starts = np.empty(n * (n - 1) // 2), to_panels(X), row_starts(n)
    for first in range(0, n, _STRIP):
        _fill_strip(panels, starts, first, squared, distances)
    return distances


def row_starts(n: int) -> Array:
    """The distance of rows i < j is at `row_starts(n)[i] + j`."""
    rows = np.arange(n)
    return rows * (2 * n - 3 - rows) // 2 - 1


@kernel
def _fill_strip(panels: Array, starts: Array, first: int, squared: bool, distances: Vector) -> None:
    n, room = len(starts), lane_room(WIDTH)
    for panel in range(first // WIDTH, len(panels)):
        left = panel * WIDTH
        for i in range(first, min(first + _STRIP, n - 1), ROWS):
            sums = six_squares(panels, i, panel, 0, panels.shape[1], False)
            for row in range(i, min(i + ROWS, n)):
                found = sums[row - i] if squared else sqrt(sums[row - i])
                start = starts[row]
                if row < left <= n - WIDTH:
                    store(distances, start + left, found)
                else:
                    store(room, 0, found)
                    for j in range(max(left, row + 1), min(left + WIDTH, n)):
                        distances[start + j] = room[j - left]


@inline_helper
def six_squares(
    panels: Array, i: int, panel: int, first: int, end: int, is_fused: bool
) -> tuple[Any, ...]:
    """Squared distances from rows i to i + 5 to those of a panel, over columns `first` to `end`.

    The last row stands in for any beyond it. Fused steps are quicker, but round unlike SciPy's.
    """
    d = panels.shape[1]
    r0, r1, r2 = _start(panels, i), _start(panels, i + 1), _start(panels, i + 2)
    r3, r4, r5 = _start(panels, i + 3), _start(panels, i + 4), _start(panels, i + 5)
    s0 = s1 = s2 = s3 = s4 = s5 = splat(panels.dtype.type(0))
    for at in range(first * WIDTH, end * WIDTH, WIDTH):
        x = load(panels, panel * d * WIDTH + at)
        s0 = _add_square(s0, x, broadcast(panels, r0 + at), is_fused)
        s1 = _add_square(s1, x, broadcast(panels, r1 + at), is_fused)
        s2 = _add_square(s2, x, broadcast(panels, r2 + at), is_fused)
        s3 = _add_square(s3, x, broadcast(panels, r3 + at), is_fused)
        s4 = _add_square(s4, x, broadcast(panels, r4 + at), is_fused)
        s5 = _add_square(s5, x, broadcast(panels, r5 + at), is_fused)
    return s0, s1, s2, s3, s4, s5


@inline_helper
def _start(panels: Array, i: int) -> int:
    """Where row i's first column lies. The others follow WIDTH apart."""
    i = min(i, len(panels) * WIDTH - 1)
    return (i & -WIDTH) * panels.shape[1] + i % WIDTH


@inline_helper
def _add_square(total: Any, a: Any, b: Any, is_fused: bool) -> Any:
    return add_square(total, a, b) if is_fused else total + (a - b) * (a - b)
