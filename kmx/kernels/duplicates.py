"""Rows of equal value, found by hashing."""

from typing import Any

import numpy as np

from kmx.core.arrays import Array
from kmx.kernels.simd.helpers import entry, inline_helper
from kmx.kernels.simd.lanes import lane_numbers, lane_sum, mask_bits, maximum
from kmx.kernels.simd.machine import OCTET, octet_bits, pointer_to, prefetch, scratch
from kmx.kernels.source import SMALLEST, Source, read_octet, source_row

_GOLDEN = -0x61C88647
FEW = 32  # Rows that `scratch` can list.
_AHEAD = 16  # Rows hashed early, so that their slots can be on the way from memory.


@entry
def find_distinct(source: Source, order: Array, table: Array, firsts: Array) -> int:
    """Fill `firsts` with the rows of `order` that differ from all before them; return how many.

    Each row looked at is replaced, in `order`, by the place in `firsts` of its equal.
    `table` is zeros, a power of two of them, and longer than `firsts`. All three are int32.
    """
    count, last_slot, slots = 0, len(table) - 1, scratch(np.int32)
    ahead = _AHEAD if len(firsts) > 1024 else 0
    for place in range(-ahead, len(order)):
        if place + ahead < len(order):
            slot = _hash(source, order[place + ahead]) & last_slot
            slots[(place + ahead) & 31] = slot
            prefetch(pointer_to(table) + slot)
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
def starts_with_distinct(source: Source, wanted: int) -> bool:
    """Are `wanted` of the first rows, at most FEW, more than SMALLEST apart? It needs no arrays."""
    firsts, count = scratch(np.int32), 0
    for i in range(min(4 * wanted + FEW, source.n)):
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
def _hash(source: Source, i: int) -> int:
    codes, row = lane_numbers() * _GOLDEN, source_row(source, i)
    for f in range(0, source.d, OCTET):
        codes += octet_bits(read_octet(row, source.form, f, source.d) + 0)  # -0 + 0 is 0.
        codes = (codes ^ ((codes >> 16) & 0xFFFF)) * _GOLDEN
    codes = (codes ^ ((codes >> 15) & 0x1FFFF)) * _GOLDEN
    code: Any = np.intp(lane_sum(codes)) & 0xFFFFFFFF
    return code ^ (code >> 15)


@inline_helper
def _differ(source: Source, i: int, other: int, by: float) -> bool:
    a, b = source_row(source, i), source_row(source, other)
    for f in range(0, source.d, OCTET):
        gaps = read_octet(a, source.form, f, source.d) - read_octet(b, source.form, f, source.d)
        if mask_bits(maximum(gaps, 0 - gaps) > by):
            return True
    return False
