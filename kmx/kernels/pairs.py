"""The distance between every two rows, from direct differences."""

from typing import Any

from kmx.core.arrays import Array
from kmx.kernels.simd.helpers import inline_helper
from kmx.kernels.simd.lanes import (
    WIDTH,
    add_square,
    broadcast,
    load,
    splat,
)

ROWS = 6  # These share each load of a panel.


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
