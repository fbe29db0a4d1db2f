"""Squared distances from a block of sixteen points, one to a lane, by direct differences."""

from typing import Any

from kmx.core.arrays import Array
from kmx.kernels import simd
from kmx.kernels.simd import WIDTH, inline_helper


@inline_helper
def squares_to_point(
    block: Any, first: int, stride: int, point: Any, start: int, step: int, d: int
) -> Any:
    """To one point, in float32. d is even, so that two sums can run side by side.

    Column f is the vector at `block[first + f * stride]`, and the number `point[start + f * step]`.
    """
    even = odd = simd.zeros()
    for f in range(0, d, 2):
        at, to = first + f * stride, start + f * step
        even = simd.add_square(even, simd.load(block, at), simd.broadcast(point, to))
        odd = simd.add_square(odd, simd.load(block, at + stride), simd.broadcast(point, to + step))
    return even + odd


@inline_helper
def squares_to_six(
    blocks: Array, first: int, d: int, points: Array, starts: Any, step: int, weights: int
) -> tuple[Any, ...]:
    """To six points, which share each load of the block. LLVM drops the sums that are not used.

    Column f is the vector at `blocks[first + 16 * f]`, and the number `points[start + f * step]`
    for each of the `starts`. Unless `weights` is -1, the vector is times `points[weights + f]`.
    """
    s0 = s1 = s2 = s3 = s4 = s5 = simd.splat(blocks.dtype.type(0))
    for f in range(d):
        x, at = simd.load(blocks, first + f * WIDTH), f * step
        if weights >= 0:
            x *= simd.broadcast(points, weights + f)
        s0 = simd.add_square(s0, x, simd.broadcast(points, starts[0] + at))
        s1 = simd.add_square(s1, x, simd.broadcast(points, starts[1] + at))
        s2 = simd.add_square(s2, x, simd.broadcast(points, starts[2] + at))
        s3 = simd.add_square(s3, x, simd.broadcast(points, starts[3] + at))
        s4 = simd.add_square(s4, x, simd.broadcast(points, starts[4] + at))
        s5 = simd.add_square(s5, x, simd.broadcast(points, starts[5] + at))
    return s0, s1, s2, s3, s4, s5
