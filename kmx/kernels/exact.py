"""The squared distances that decide, where narrow ones leave any doubt."""

from typing import Any

import numpy as np

from kmx.kernels.simd.helpers import helper, inline_helper
from kmx.kernels.simd.lanes import lane, lane_sum, splat
from kmx.kernels.simd.machine import (
    OCTET,
    dot_pairs,
    load_byte_pairs,
    load_octet,
    octet_of,
    scratch,
    subtract_pairs,
)
from kmx.kernels.simd.structs import Bytes, Doubles
from kmx.kernels.source import (
    UNIT_STEPS,
    Source,
    divided,
    for_each_form,
    read_octet,
    read_whole_octet,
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


@for_each_form
def _sum_octets(
    form: int, row: Bytes, d: int, divisor: float, center: Doubles, first: int, end: int
) -> tuple[Any, Any]:
    """Squared differences: those of whole octets summed by lane, and those left over."""
    sums, squares, f = octet_of(0.0), octet_of(0.0), first
    while f + OCTET <= end:
        gaps = divided(read_whole_octet(row, form, f), divisor) - load_octet(center, f)
        sums, f = sums + gaps * gaps, f + OCTET
    if f < end:
        gaps = divided(read_octet(row, form, f, d), divisor) - load_octet(center, f)
        squares = gaps * gaps
    return sums, squares


@helper
def exact_square(source: Source, i: int, center: Doubles) -> float:
    """The squared distance that decides: to the bit, NumPy's `((X[i] - center) ** 2).sum()`.

    NumPy halves a long sum until each part is short, and sums a part in eight lanes. Left
    halves wait in `waiting`; `rights` counts those that the present part completes.
    """
    row, form, d, divisor = source_row(source, i), source.form, source.d, source.divisor
    waiting, depth, first = scratch(np.float64), 0, 0
    while True:
        start, end, rights = 0, d, 0
        while end - start > _PAIRWISE_BLOCK:
            middle = start + ((end - start) >> 4 << 3)
            if first < middle:
                end, rights = middle, 0
            else:
                start, rights = middle, rights + 1
        sums, squares = _sum_octets(form, row, d, divisor, center, first, end)
        total = (lane(sums, 0) + lane(sums, 1)) + (lane(sums, 2) + lane(sums, 3))
        total += (lane(sums, 4) + lane(sums, 5)) + (lane(sums, 6) + lane(sums, 7))
        if end % OCTET:
            total = (
                total + lane(squares, 0) + lane(squares, 1) + lane(squares, 2) + lane(squares, 3)
            )
            total = total + lane(squares, 4) + lane(squares, 5) + lane(squares, 6)
        while rights:
            depth, rights = depth - 1, rights - 1
            total += waiting[depth]
        if end == d:
            return total
        waiting[depth] = total
        depth, first = depth + 1, end


@inline_helper
def squared_length(center: Doubles, width: int) -> float:
    """`center` is padded with zeros to whole octets."""
    squares = octet_of(0.0)
    for f in range(0, width, OCTET):
        squares += load_octet(center, f) * load_octet(center, f)
    return lane_sum(squares)


@inline_helper
def byte_square(a: Bytes, b: Bytes, d: int) -> int:
    """The squared distance between two rows of at most 2**15 bytes."""
    sums, whole = splat(0), d & -32
    for f in range(0, whole, 32):
        gaps = subtract_pairs(load_byte_pairs(a, f), load_byte_pairs(b, f))
        sums += dot_pairs(gaps, gaps)
    total: Any = np.intp(lane_sum(sums))
    for f in range(whole, d):
        total += (np.intp(a[f]) - np.intp(b[f])) ** 2
    return total
