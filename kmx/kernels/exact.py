"""Exact squared distances, for the rows whose nearest centre quantised ones cannot tell."""

from typing import Any

import numpy as np

from kmx.kernels import simd
from kmx.kernels.simd import F64_WIDTH, F64Ptr, U8Ptr, helper, inline_helper
from kmx.kernels.source import (
    UNIT_STEPS,
    RowSource,
    divided,
    for_each_dtype,
    read_f64x8,
    read_full_f64x8,
    source_row,
)

_PAIRWISE_BLOCK = 128


@inline_helper
def tie_limit(squares: Any, rounding: float) -> Any:
    """The largest squares that tie with these: to twelve digits, or within the rows' `rounding`."""
    limit = np.sqrt(squares) * (1 + 1e-12) + rounding
    return limit * limit


@inline_helper
def sphere_rounding(d: int) -> float:
    """How far the rounding of unit rows may move one distance against another."""
    return 2 * np.sqrt(d) / UNIT_STEPS


@for_each_dtype
def _sum_squares(
    dtype_code: int, row: U8Ptr, d: int, divisor: float, center: F64Ptr, first: int, end: int
) -> tuple[Any, Any]:
    """Squared differences: those of full vectors summed by lane, and those left over."""
    sums, squares, f = simd.splat_f64x8(0.0), simd.splat_f64x8(0.0), first
    while f + F64_WIDTH <= end:
        gaps = divided(read_full_f64x8(row, dtype_code, f), divisor) - simd.load_f64x8(center, f)
        sums, f = sums + gaps * gaps, f + F64_WIDTH
    if f < end:
        gaps = divided(read_f64x8(row, dtype_code, f, d), divisor) - simd.load_f64x8(center, f)
        squares = gaps * gaps
    return sums, squares


@helper
def exact_square(source: RowSource, i: int, center: F64Ptr) -> float:
    """To the bit, NumPy's `((X[i] - center) ** 2).sum()`.

    NumPy's pairwise sum halves a range until each part is short, and sums a part in eight lanes.
    The sums of left halves go on a stack; `rights` counts those that the present part completes.
    """
    row, dtype_code, d, divisor = source_row(source, i), source.dtype_code, source.d, source.divisor
    stack, depth, first = simd.small_array(np.float64), 0, 0
    while True:
        start, end, rights = 0, d, 0
        while end - start > _PAIRWISE_BLOCK:
            middle = start + ((end - start) >> 4 << 3)
            if first < middle:
                end, rights = middle, 0
            else:
                start, rights = middle, rights + 1
        sums, squares = _sum_squares(dtype_code, row, d, divisor, center, first, end)
        total = (simd.lane(sums, 0) + simd.lane(sums, 1)) + (
            simd.lane(sums, 2) + simd.lane(sums, 3)
        )
        total += (simd.lane(sums, 4) + simd.lane(sums, 5)) + (
            simd.lane(sums, 6) + simd.lane(sums, 7)
        )
        if end % F64_WIDTH:
            total = (
                total
                + simd.lane(squares, 0)
                + simd.lane(squares, 1)
                + simd.lane(squares, 2)
                + simd.lane(squares, 3)
            )
            total = total + simd.lane(squares, 4) + simd.lane(squares, 5) + simd.lane(squares, 6)
        while rights:
            depth, rights = depth - 1, rights - 1
            total += stack[depth]
        if end == d:
            return total
        stack[depth] = total
        depth, first = depth + 1, end


@inline_helper
def squared_length(center: F64Ptr, width: int) -> float:
    """`center` is padded with zeros to a multiple of 8."""
    squares = simd.splat_f64x8(0.0)
    for f in range(0, width, F64_WIDTH):
        squares += simd.load_f64x8(center, f) * simd.load_f64x8(center, f)
    return simd.lane_sum(squares)


@inline_helper
def byte_square(a: U8Ptr, b: U8Ptr, d: int, sign_bits: int) -> int:
    """The squared distance between two rows of at most 2**15 bytes."""
    sums, whole = simd.splat(0), d & -32
    for f in range(0, whole, 32):
        sums = simd.add_byte_squares(sums, a + f, b + f, sign_bits)
    total: Any = np.intp(simd.lane_sum(sums))
    for f in range(whole, d):
        total += ((np.intp(a[f]) ^ sign_bits) - (np.intp(b[f]) ^ sign_bits)) ** 2
    return total
