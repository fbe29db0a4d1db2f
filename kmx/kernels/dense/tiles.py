"""Quantised squared distances from a tile of any sixteen rows to consecutive centres.

They come out with one row to a lane, so the nearest centre is found without crossing lanes. Of
three ways to compute them, the one with the fewest cycles for the tile's shape is taken:

- By rows: transpose the tile in registers, and broadcast each word of each centre. No lane is
  wasted on a short row.
- By columns: one row at a time, with its columns in the lanes. For long rows and few centres.
- By pairs: likewise, but one centre at a time. For one centre, or a nearly empty tile.
"""

import math
from typing import Any

import numpy as np

from kmx.kernels import simd
from kmx.kernels.dense.quantized import (
    AS_BYTES,
    AS_FLOAT32,
    AS_INT16,
    QuantizedCenters,
    QuantizedRows,
    quantized_row,
)
from kmx.kernels.simd import WIDTH, F32Ptr, I32Ptr, helper, inline_helper

_L2_BYTES = 2**20  # Rows that take less need no prefetching.
_AHEAD_BYTES = 2**12
_L1_WORDS = 2**13  # Going by columns reads all the centres again for each row.


@inline_helper
def pair_square(qrows: QuantizedRows, qcenters: QuantizedCenters, i: int, j: int) -> float:
    """One row against one centre, with the columns in the lanes."""
    row = quantized_row(qrows, i)
    center = qcenters.rows + j * qrows.center_stride
    words = qrows.words
    if qrows.kind == AS_FLOAT32:
        sums, word = simd.zeros(), 0
        while word < words:
            a = simd.load_partial(simd.reinterpret(row, np.float32), word, words - word)
            b = simd.load_partial(simd.reinterpret(center, np.float32), word, words - word)
            sums, word = simd.add_square(sums, a, b), word + WIDTH
        return qcenters.bases[j] + simd.lane_sum(sums)
    pairs, even, odd = simd.reinterpret(center, np.int32), simd.splat(0), simd.splat(0)
    if qrows.sign_bits:
        for word in range(0, words, WIDTH):
            values = _signed(simd.load_byte_pairs(row, 2 * word), qrows.sign_bits)
            even += simd.dot_pairs(values, simd.load(pairs, word))
    elif qrows.kind == AS_BYTES:
        for word in range(0, words, 2 * WIDTH):
            even += simd.dot_pairs(simd.load_byte_pairs(row, 2 * word), simd.load(pairs, word))
            later = word + WIDTH
            odd += simd.dot_pairs(simd.load_byte_pairs(row, 2 * later), simd.load(pairs, later))
    else:
        own = simd.reinterpret(row, np.int32)
        for word in range(0, words, 2 * WIDTH):
            even += simd.dot_pairs(simd.load(own, word), simd.load(pairs, word))
            odd += simd.dot_pairs(simd.load(own, word + WIDTH), simd.load(pairs, word + WIDTH))
    product = np.float32(simd.lane_sum(even + odd)) * qcenters.units[j] * qrows.units[i]
    return qrows.lengths[i] * qrows.lengths[i] + qcenters.bases[j] - (product + product)


@inline_helper
def _signed(pairs: Any, sign_bits: int) -> Any:
    return simd.subtract_pairs(pairs ^ sign_bits, simd.splat(sign_bits))


@inline_helper
def length_and_unit(qrows: QuantizedRows, i: int) -> tuple[float, float]:
    if qrows.kind != AS_FLOAT32:
        return qrows.lengths[i], qrows.units[i]
    sums, row = simd.zeros(), simd.reinterpret(quantized_row(qrows, i), np.float32)
    for word in range(0, qrows.words, WIDTH):
        values = simd.load_partial(row, word, qrows.words - word)
        sums = simd.add_product(sums, values, values)
    return math.sqrt(simd.lane_sum(sums)), math.sqrt(simd.lane_sum(sums))


@inline_helper
def cycles(words: int, rows: int, centers: int, only_by_rows: bool) -> tuple[int, int, int]:
    """Estimated CPU cycles to measure a tile by rows, by columns and by pairs."""
    by_rows = 2 * words + 40 + max(centers, 7) * (words * 9 // 16 + 1)
    by_columns = rows * (max(centers, 6) * (words * 9 // 256 + 2) + 10 * (centers // 8 + 1))
    is_spilled = centers * words > _L1_WORDS
    by_pairs = rows * centers * (words // 12 + 10)
    return by_rows, by_rows if only_by_rows or is_spilled else by_columns, by_pairs


@helper
def tile_squares(
    qrows: QuantizedRows,
    qcenters: QuantizedCenters,
    rows: I32Ptr,
    count: int,
    first: int,
    centers: int,
    tile: F32Ptr,
    squares: F32Ptr,
) -> tuple[Any, Any]:
    """Fill `squares[16 * c + lane]` for `rows[lane]` and centre `first + c`.

    The list has `count` rows, then sixteen that are valid but do not matter. Returns the lengths
    and units of the tile's rows.
    """
    is_float32, filled = qrows.kind == AS_FLOAT32, min(count, WIDTH)
    lengths, units = lengths_and_units(qrows, rows)
    own, factors = lengths * lengths, units * -2
    only_by_rows = is_float32 or qrows.sign_bits != 0
    by_rows, by_columns, pairs = cycles(qrows.words, filled, centers, only_by_rows)
    ahead = rows_ahead(qrows)
    if pairs < min(by_rows, by_columns):
        for r in range(filled):
            if r + ahead < count:
                _prefetch_row(qrows, np.intp(rows[r + ahead]))
            for c in range(centers):
                squares[c * WIDTH + r] = pair_square(qrows, qcenters, np.intp(rows[r]), first + c)
            if is_float32:
                length, _ = length_and_unit(qrows, np.intp(rows[r]))
                lengths = units = simd.where(simd.lane_numbers() == r, length, lengths)
    elif by_columns < by_rows:
        numbers, c = simd.small_array(np.int32), 0
        while c < centers:
            simd.store(numbers, 0, simd.lane_numbers() + (first + c))
            for r in range(filled):
                later, out = rows[min(r + ahead, count - 1)], squares + (r - first * WIDTH)
                job = by_columns_job(qrows, qcenters, rows[r], later, numbers, 1, out)
                if centers - c <= 4:
                    simd.by_columns_4(job)
                elif 8 < centers - c <= 10:
                    simd.by_columns_10(job)
                else:
                    simd.by_columns_8(job)
            c += 8 if centers - c > 10 else 10
        for c in range(centers):
            dots = simd.load(squares, c * WIDTH)
            simd.store(
                squares, c * WIDTH, squares_from_dots(qcenters, first + c, dots, lengths, units)
            )
    else:
        transpose_tile(qrows, rows, count, tile)
        if is_float32:
            own = simd.zeros()
            for word in range(qrows.words):
                values = simd.load(tile, word * WIDTH)
                own = simd.add_product(own, values, values)
            lengths = units = simd.sqrt(own)
        c, stride = first, qrows.center_stride
        while c < first + centers:
            left = first + centers - c
            block, out = qcenters.rows + c * stride, squares + (c - first) * WIDTH
            bases, scales = qcenters.bases + c, qcenters.units + c
            work = (is_float32, tile, qrows.words, block, stride, bases, scales, own, factors, out)
            if left <= 4:
                simd.by_rows_4(work)
            elif 8 < left <= 10:
                simd.by_rows_10(work)
            else:
                simd.by_rows_8(work)
            c += 8 if left > 10 else left
    return lengths, units


@inline_helper
def lengths_and_units(qrows: QuantizedRows, rows: I32Ptr) -> tuple[Any, Any]:
    """Of a tile of integer rows."""
    ones = simd.zeros() + 1
    lengths = ones if qrows.kind == AS_FLOAT32 else simd.gather(qrows.lengths, rows)
    return lengths, simd.gather(qrows.units, rows) if qrows.kind == AS_INT16 else ones


@inline_helper
def rows_ahead(qrows: QuantizedRows) -> int:
    """How far ahead to prefetch."""
    return 16 if qrows.stride < 640 else 8 if qrows.stride < 2048 else 3


@inline_helper
def by_columns_job(
    qrows: QuantizedRows,
    qcenters: QuantizedCenters,
    i: int,
    later: int,
    centers: I32Ptr,
    step: int,
    out: F32Ptr,
) -> tuple[Any, ...]:
    row, ahead = quantized_row(qrows, np.intp(i)), qrows.rows + later * qrows.stride
    is_bytes, stride = qrows.kind == AS_BYTES, qrows.center_stride
    return is_bytes, row, ahead, qrows.words, qcenters.rows, stride, centers, np.intp(step), out


@inline_helper
def squares_from_dots(
    qcenters: QuantizedCenters, j: int, dots: Any, lengths: Any, units: Any
) -> Any:
    products = simd.to_float32(simd.as_bits(dots)) * qcenters.units[j]
    return simd.add_product(lengths * lengths + qcenters.bases[j], products, units * -2)


@inline_helper
def transpose_tile(qrows: QuantizedRows, rows: I32Ptr, count: int, tile: F32Ptr) -> None:
    if qrows.kind == AS_BYTES:
        starts = simd.small_array(qrows.rows)
        for r in range(WIDTH):
            starts[r] = quantized_row(qrows, np.intp(rows[r]))
        simd.transpose_bytes((starts, qrows.words, tile))
        for at in range(0, qrows.words * WIDTH if qrows.sign_bits else 0, WIDTH):
            pairs = _signed(simd.as_bits(simd.load(tile, at)), qrows.sign_bits)
            simd.store(tile, at, simd.from_bits(pairs))
    else:
        simd.transpose((qrows.rows, qrows.stride, rows, qrows.words, tile))
    if qrows.stride * qrows.last > _L2_BYTES:
        first = WIDTH * min(_AHEAD_BYTES // (WIDTH * qrows.stride) + 1, 8)
        for r in range(first, min(count, first + WIDTH)):
            _prefetch_row(qrows, np.intp(rows[r]))


@inline_helper
def _prefetch_row(qrows: QuantizedRows, i: int) -> None:
    """Up to the end of the last words that a transpose reads with it."""
    row = qrows.rows + i * qrows.stride
    for offset in range(0, qrows.stride, simd.CACHE_LINE):
        simd.prefetch(row + offset)
    step = 4 * simd.TRANSPOSE_STEP
    simd.prefetch(row + (((qrows.stride + step - 1) & -step) - 1))
