"""A quicker `tile_squares` for long rows and many centres, which measures few of them in int16.

A centre that has hardly moved keeps its group's old lower bound. For the others, dot products in
int8 give a lower bound at least twice as fast. Only centres whose bound is below the best square so
far are then measured. So the least square is as `tile_squares` gives it, and none is larger.
"""

from typing import Any

import numpy as np

from kmx.kernels import simd
from kmx.kernels.dense.quantized import FAR, ROUND
from kmx.kernels.dense.state import PASSES, SEGMENT_WORDS, LloydScratch, LloydState, lower_places
from kmx.kernels.dense.tiles import pair_square, transpose_tile
from kmx.kernels.simd import WIDTH, I32Ptr, helper, inline_helper

_BYTE_MAX = 127.0
# Where products are summed in int16, it holds those of two pieces of this length, after rounding;
# and a row's values stay small enough that no sum of two products saturates.
_INT16_MAX_LENGTH, _INT16_ROW_MAX = 174.0, 63.0
_STILL = 64  # A centre is still if its length is this many times its drift.


@inline_helper
def _is_still(fit: LloydState, j: int) -> bool:
    return fit.queue[PASSES] > 0 and (_STILL * fit.drifts[j]) ** 2 <= fit.qcenters.bases[j]


@inline_helper
def split_centers(fit: LloydState, scratch: LloydScratch) -> None:
    """List those that are moving, and those that are still."""
    count = 0
    for j in range(fit.k):
        scratch.moving[count] = scratch.still[j - count] = j
        count += not _is_still(fit, j)
    simd.store(scratch.moving, count, simd.splat(0))
    scratch.moving_count = count


@inline_helper
def narrow_centers(fit: LloydState, scratch: LloydScratch) -> None:
    """Make int8 tiles of the moving centres, each with its unit, error and length."""
    qcenters, words = fit.qcenters, fit.qrows.words
    for first in range(0, scratch.moving_count, WIDTH):
        moving, terms = scratch.moving + first, scratch.center_terms + 3 * first
        simd.transpose((qcenters.rows, fit.qrows.center_stride, moving, words, scratch.tile))
        out = scratch.int8_centers + first * ((words + 1) >> 1)
        steps, errors = _narrow(fit, scratch, _BYTE_MAX, simd.byte_flips(), out, scratch.active)
        units = simd.gather(qcenters.units, moving)
        simd.store(terms, 0, steps * units)
        simd.store(terms, WIDTH, errors * units)
        simd.store(terms, 2 * WIDTH, simd.sqrt(simd.gather(qcenters.bases, moving)))


@helper
def _narrow(
    fit: LloydState, scratch: LloydScratch, most: float, flips: int, out: I32Ptr, later: I32Ptr
) -> tuple[Any, Any]:
    """Round the int16 tile to int8. Returns the step and the error's length, in int16 units.

    It also prefetches sixteen rows, a little at a time, since a burst of prefetches is dropped.
    """
    tile, words = simd.reinterpret(scratch.tile, np.int32), fit.qrows.words
    longest = peak = errors = simd.zeros()
    for start in range(0, words, 2 * SEGMENT_WORDS):
        even = odd = simd.zeros()
        for word in range(start, min(start + 2 * SEGMENT_WORDS, words), 2):
            a, b = simd.load(tile, word * WIDTH), simd.load(tile, (word + 1) * WIDTH)
            low, high = simd.to_float32(simd.dot_pairs(a, a)), simd.to_float32(simd.dot_pairs(b, b))
            even, odd, peak = even + low, odd + high, simd.maximum(peak, simd.maximum(low, high))
        longest = simd.maximum(longest, simd.maximum(even, odd))
    longest *= _INT16_MAX_LENGTH**-2 * simd.sums_bytes_in_int16()
    steps = simd.sqrt(simd.maximum(simd.maximum(longest, peak / most**2), 1))
    factors = 1 / steps
    for word in range(0, words, 2):
        ahead = fit.qrows.rows + later[word >> 1 & 15] * fit.qrows.stride + (word >> 5 << 7)
        simd.prefetch(ahead)
        simd.prefetch(ahead + simd.CACHE_LINE)
        first, first_errors = _two_bytes(simd.load(tile, word * WIDTH), factors)
        second, second_errors = _two_bytes(simd.load(tile, (word + 1) * WIDTH), factors)
        simd.store(out, word * (WIDTH // 2), (first | second << 16) ^ flips)
        errors += first_errors + second_errors
    return steps, (simd.sqrt(errors) * 1.01 + 0.01) * steps  # With a margin for float32.


@inline_helper
def _two_bytes(pairs: Any, factors: Any) -> tuple[Any, Any]:
    """Pairs of int16 times the factors, as two bytes; and their squared rounding error."""
    low, high = simd.to_float32(pairs << 16 >> 16) * factors, simd.to_float32(pairs >> 16) * factors
    a, b = low + ROUND, high + ROUND
    errors = simd.add_square(simd.add_square(simd.zeros(), a - ROUND, low), b - ROUND, high)
    return simd.as_bits(a) & 0xFF | (simd.as_bits(b) & 0xFF) << 8, errors


@helper
def filtered_squares(
    fit: LloydState, scratch: LloydScratch, rows: I32Ptr, count: int
) -> tuple[Any, Any]:
    """Fill `scratch.squares` for a tile of rows, and return their lengths and units."""
    qrows, squares = fit.qrows, scratch.squares
    lengths, units = simd.gather(qrows.lengths, rows), simd.gather(qrows.units, rows)
    transpose_tile(qrows, rows, np.intp(0), scratch.tile)
    limits, nearest = simd.small_array(np.float32), simd.small_array(np.int32)
    simd.store(nearest, 0, _bound_moving(fit, scratch, rows, lengths, units))
    simd.store(limits, 0, simd.zeros() - np.inf)
    _bound_still(fit, scratch, rows)
    for r in range(min(count, WIDTH)):
        limits[r] = _measure(fit, scratch, rows, r, np.intp(nearest[r]))
        if _is_still(fit, np.intp(fit.labels[rows[r]])):  # No bound covers a row's own centre.
            limits[r] = min(
                limits[r], _measure(fit, scratch, rows, r, np.intp(fit.labels[rows[r]]))
            )
    for first in range(0, fit.k, 4):
        four = squares + first * WIDTH
        least = simd.minimum(simd.load(four, 0), simd.load(four, WIDTH))
        later = simd.minimum(simd.load(four, 2 * WIDTH), simd.load(four, 3 * WIDTH))
        if simd.unlikely(simd.mask_bits(simd.minimum(least, later) <= simd.load(limits, 0)) != 0):
            for j in range(first, min(first + 4, fit.k)):
                is_near = simd.load(squares, j * WIDTH) <= simd.load(limits, 0)
                bits = simd.mask_bits(is_near & (simd.load(nearest, 0) != j))
                while bits:
                    r, bits = simd.lowest_bit(bits), bits & (bits - 1)
                    limits[r] = min(limits[r], _measure(fit, scratch, rows, r, j))
    return lengths, units


@inline_helper
def _bound_still(fit: LloydState, scratch: LloydScratch, rows: I32Ptr) -> None:
    """Give each still centre its group's bound, widened by its own drift and not the largest."""
    places = simd.small_array(np.int32)
    lower, old, group = lower_places(fit, rows, places), simd.zeros(), np.intp(-1)
    for place in range(fit.k - scratch.moving_count):
        j = np.intp(scratch.still[place])
        if group != j >> fit.group_bits:
            group = j >> fit.group_bits
            old = simd.gather(lower + group * WIDTH, places)
            old += fit.drifts[fit.k + group] * (1 - 2.0**-20)
        bounds = simd.maximum(old - fit.drifts[j], 0)
        simd.store(scratch.squares, j * WIDTH, bounds * bounds)


@helper
def _measure(fit: LloydState, scratch: LloydScratch, rows: I32Ptr, r: int, j: int) -> Any:
    """Returns a little more than the square, so that a mere bound does not look like a tie."""
    scratch.measured += 1
    square = max(pair_square(fit.qrows, fit.qcenters, np.intp(rows[r]), j), np.float32(0))
    scratch.squares[j * WIDTH + r] = square
    return square * np.float32(1.005)


@inline_helper
def _bound_moving(
    fit: LloydState, scratch: LloydScratch, rows: I32Ptr, lengths: Any, units: Any
) -> Any:
    """Store lower bounds on the squares to the moving centres. Returns where each lane's is least.

    Rounding x and c changes x·c by at most x's error × |c| + c's error × |rounded x|.
    """
    words, count = (fit.qrows.words + 1) >> 1, scratch.moving_count
    most = _INT16_ROW_MAX if simd.sums_bytes_in_int16() else _BYTE_MAX
    steps, errors = _narrow(fit, scratch, most, np.intp(0), scratch.int8_tile, rows + WIDTH)
    steps, errors = steps * units * -2, errors * units * -2
    own, reach, dots = lengths * lengths, errors - 2 * lengths, simd.vector_array(np.int32)
    for start in range(0, words, SEGMENT_WORDS):
        segment, size = scratch.int8_tile + start * WIDTH, min(words - start, SEGMENT_WORDS)
        simd.byte_offsets((segment, size, simd.byte_flips(), scratch.int8_offsets + start))
    least, nearest = simd.zeros() + FAR * FAR, simd.splat(0)
    for first in range(0, count, WIDTH):
        terms, filled = scratch.center_terms + 3 * first, min(count - first, WIDTH)
        _dot_products(scratch, scratch.int8_centers + first * words, words, filled, dots)
        for c in range(filled):
            j, products = scratch.moving[first + c], simd.to_float32(simd.load(dots, c * WIDTH))
            bounds = simd.add_product(own + fit.qcenters.bases[j], products * terms[c], steps)
            bounds = simd.add_product(bounds, reach, terms[WIDTH + c])
            bounds = simd.add_product(bounds, errors, terms[2 * WIDTH + c])
            simd.store(scratch.squares, j * WIDTH, bounds)
            least, nearest = simd.minimum(bounds, least), simd.where(bounds < least, j, nearest)
    return nearest


@helper
def _dot_products(
    scratch: LloydScratch, centers: I32Ptr, words: int, count: int, dots: I32Ptr
) -> None:
    """Of the rows with a tile of centres, eight at a time. The next tile is prefetched."""
    for first in range(0, count, 8):
        out, ahead = dots + first * WIDTH, centers + (WIDTH + first) * words
        for place in range(8):
            simd.store(out, place * WIDTH, simd.splat(0))
        for start in range(0, words, SEGMENT_WORDS):
            segment, size = scratch.int8_tile + start * WIDTH, min(words - start, SEGMENT_WORDS)
            offsets, eight = scratch.int8_offsets + start, centers + (start * WIDTH + first)
            simd.add_byte_dots((segment, size, offsets, eight, ahead + 8 * start, out))
