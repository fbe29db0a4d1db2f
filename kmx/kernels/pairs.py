"""The distance between every two rows, from direct differences."""

from typing import Any

import numpy as np

from kmx.core.arrays import Array, Matrix, Vector
from kmx.kernels.jit import inlined, kernel
from kmx.kernels.language.lanes import (
    WIDTH,
    add_square,
    broadcast,
    load,
    splat,
    sqrt,
    store,
)
from kmx.kernels.panels import lane_room, to_panels

ROWS = 6  # These share each load of a panel.
_STRIP = 8 * ROWS  # Rows that meet each panel while it is in the processor's cache.


def pair_distances(X: Matrix, squared: bool) -> Vector:
    """Euclidean distances, laid out and summed like those of SciPy's `pdist`."""
    n = len(X)
    distances, panels, starts = np.empty(n * (n - 1) // 2), to_panels(X), row_starts(n)
    for first in range(0, n, _STRIP):
        _fill_strip(X, panels, starts, first, squared, distances)
    return distances


def row_starts(n: int) -> Array:
    """The distance of rows i < j is at `row_starts(n)[i] + j`."""
    rows = np.arange(n)
    return rows * (2 * n - 3 - rows) // 2 - 1


@kernel
def _fill_strip(
    X: Matrix, panels: Array, starts: Array, first: int, squared: bool, distances: Vector
) -> None:
    n, room = len(X), lane_room(WIDTH)
    for panel in range(first // WIDTH, len(panels)):
        left = panel * WIDTH
        for i in range(first, min(first + _STRIP, n - 1), ROWS):
            sums = six_squares(X, i, panels, panel, 0, X.shape[1], False)
            for row in range(i, min(i + ROWS, n)):
                found = sums[row - i] if squared else sqrt(sums[row - i])
                start = starts[row]
                if row < left <= n - WIDTH:
                    store(distances, start + left, found)
                else:
                    store(room, 0, found)
                    for j in range(max(left, row + 1), min(left + WIDTH, n)):
                        distances[start + j] = room[j - left]


@inlined
def six_squares(
    X: Array, i: int, panels: Array, panel: int, first: int, end: int, is_fused: bool
) -> tuple[Any, ...]:
    """Squared distances from a panel's rows to rows i to i + 5, over columns `first` to `end`.

    The last row stands in for any beyond it. Fused steps are quicker, but round unlike SciPy's.
    """
    n, d = X.shape
    r0, r1, r2 = i * d, min(i + 1, n - 1) * d, min(i + 2, n - 1) * d
    r3, r4, r5 = min(i + 3, n - 1) * d, min(i + 4, n - 1) * d, min(i + 5, n - 1) * d
    s0 = s1 = s2 = s3 = s4 = s5 = splat(X.dtype.type(0))
    for q in range(first, end):
        x = load(panels, (panel * d + q) * WIDTH)
        s0 = _add_square(s0, x, broadcast(X, r0 + q), is_fused)
        s1 = _add_square(s1, x, broadcast(X, r1 + q), is_fused)
        s2 = _add_square(s2, x, broadcast(X, r2 + q), is_fused)
        s3 = _add_square(s3, x, broadcast(X, r3 + q), is_fused)
        s4 = _add_square(s4, x, broadcast(X, r4 + q), is_fused)
        s5 = _add_square(s5, x, broadcast(X, r5 + q), is_fused)
    return s0, s1, s2, s3, s4, s5


@inlined
def _add_square(total: Any, a: Any, b: Any, is_fused: bool) -> Any:
    return add_square(total, a, b) if is_fused else total + (a - b) * (a - b)
