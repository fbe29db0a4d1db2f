"""Rows of equal value, found by hashing."""

from typing import Any

import numpy as np

from kmx.core.arrays import Labels
from kmx.kernels import simd
from kmx.kernels.simd import F64_WIDTH, entry, inline_helper
from kmx.kernels.source import SMALLEST, RowSource, read_f64x8, source_row

_GOLDEN = -0x61C88647
MAX_QUICK_CHECK = 32  # The most rows that `starts_with_distinct` can look for.
_AHEAD = 16  # Rows hashed early, so that their slots can be prefetched.


@entry
def find_distinct(source: RowSource, order: Labels, table: Labels, firsts: Labels) -> int:
    """Fill `firsts` with the rows of `order` that differ from all before them; return how many.

    Each row looked at is replaced, in `order`, by the index in `firsts` of its equal.
    `table` is zeros, a power of two of them, and longer than `firsts`. All three are int32.
    """
    count, last_slot, slots = 0, len(table) - 1, simd.small_array(np.int32)
    ahead = _AHEAD if len(firsts) > 1024 else 0
    for place in range(-ahead, len(order)):
        if place + ahead < len(order):
            slot = _hash(source, order[place + ahead]) & last_slot
            slots[(place + ahead) & 31] = slot
            simd.prefetch(simd.pointer_to(table) + slot)
        if place < 0:
            continue
        i, slot = order[place], np.intp(slots[place & 31])
        while table[slot] and _differ(source, i, firsts[table[slot] - 1], 0.0):
            slot = (slot + 1) & last_slot
        if table[slot] == 0:
            firsts[count] = i
            count += 1
            table[slot] = count
        order[place] = table[slot] - 1
        if count == len(firsts):
            break
    return count


@entry
def starts_with_distinct(source: RowSource, wanted: int) -> bool:
    """Are `wanted` of the first rows more than SMALLEST apart? It allocates nothing."""
    firsts, count = simd.small_array(np.int32), 0
    for i in range(min(4 * wanted + MAX_QUICK_CHECK, source.n)):
        place = 0
        while place < count and _differ(source, i, firsts[place], SMALLEST):
            place += 1
        if place == count:
            firsts[count] = i
            count += 1
            if count == wanted:
                return True
    return False


@inline_helper
def _hash(source: RowSource, i: int) -> int:
    codes, row = simd.lane_numbers() * _GOLDEN, source_row(source, i)
    for f in range(0, source.d, F64_WIDTH):
        codes += simd.as_bits(read_f64x8(row, source.dtype_code, f, source.d) + 0)  # -0 + 0 is 0.
        codes = (codes ^ ((codes >> 16) & 0xFFFF)) * _GOLDEN
    codes = (codes ^ ((codes >> 15) & 0x1FFFF)) * _GOLDEN
    code: Any = np.intp(simd.lane_sum(codes)) & 0xFFFFFFFF
    return code ^ (code >> 15)


@inline_helper
def _differ(source: RowSource, i: int, other: int, by: float) -> bool:
    a, b = source_row(source, i), source_row(source, other)
    dtype_code, d = source.dtype_code, source.d
    for f in range(0, d, F64_WIDTH):
        gaps = read_f64x8(a, dtype_code, f, d) - read_f64x8(b, dtype_code, f, d)
        if simd.mask_bits(simd.maximum(gaps, 0 - gaps) > by):
            return True
    return False
