"""Narrow squared distances from a tile of any sixteen rows to a run of centres.

They come out with one row to a lane, so the nearest centre is found without crossing lanes. There
are three ways to them, and the one with the fewest cycles for the tile's shape is taken:

- across: transpose the tile in registers, and broadcast each word of each centre. No lane is wasted
  on a short row.
- along: one row at a time, with its columns across the lanes. For long rows and few centres.
- pairs: likewise, one centre at a time. For one centre, or a nearly empty tile.
"""

import math
from typing import Any

import numpy as np

from kmx.kernels.dense.products import (
    STEP,
    across_4,
    across_8,
    across_10,
    along_4,
    along_8,
    along_10,
    transpose,
    transpose_bytes,
)
from kmx.kernels.dense.sketch import BYTES, SHORTS, SINGLES, Panel, Sketch, narrow_row
from kmx.kernels.simd.helpers import helper, inline_helper
from kmx.kernels.simd.lanes import (
    WIDTH,
    add_product,
    add_square,
    as_bits,
    lane_numbers,
    lane_sum,
    load,
    splat,
    sqrt,
    store,
    to_singles,
    where,
    zeros,
)
from kmx.kernels.simd.machine import (
    dot_pairs,
    gather,
    load_byte_pairs,
    load_partial,
    prefetch,
    reinterpret,
    scratch,
)
from kmx.kernels.simd.structs import CACHE_LINE, Integers, Singles

_CACHE_BYTES = 2**20  # Rows that take less stay in the core's own cache.
_NEAREST_CACHE_WORDS = 2**13  # Going along reads all the centres again for each row.


@inline_helper
def pair_square(sketch: Sketch, panel: Panel, i: int, j: int) -> float:
    """One row against one centre, with the columns across the lanes."""
    row = narrow_row(sketch, i)
    center = panel.rows + j * sketch.panel_stride
    words = sketch.words
    if sketch.kind == SINGLES:
        sums, word = zeros(), 0
        while word < words:
            a = load_partial(reinterpret(row, np.float32), word, words - word)
            b = load_partial(reinterpret(center, np.float32), word, words - word)
            sums, word = add_square(sums, a, b), word + WIDTH
        return panel.bases[j] + lane_sum(sums)
    pairs, even, odd = reinterpret(center, np.int32), splat(0), splat(0)
    if sketch.kind == BYTES:
        for word in range(0, words, 2 * WIDTH):
            even += dot_pairs(load_byte_pairs(row, 2 * word), load(pairs, word))
            odd += dot_pairs(load_byte_pairs(row, 2 * (word + WIDTH)), load(pairs, word + WIDTH))
    else:
        own = reinterpret(row, np.int32)
        for word in range(0, words, 2 * WIDTH):
            even += dot_pairs(load(own, word), load(pairs, word))
            odd += dot_pairs(load(own, word + WIDTH), load(pairs, word + WIDTH))
    product = np.float32(lane_sum(even + odd)) * panel.units[j] * sketch.units[i]
    return sketch.lengths[i] * sketch.lengths[i] + panel.bases[j] - (product + product)


@inline_helper
def length_and_unit(sketch: Sketch, i: int) -> tuple[float, float]:
    if sketch.kind != SINGLES:
        return sketch.lengths[i], sketch.units[i]
    sums = zeros()
    for word in range(0, sketch.words, WIDTH):
        values = load_partial(
            reinterpret(narrow_row(sketch, i), np.float32), word, sketch.words - word
        )
        sums = add_product(sums, values, values)
    return math.sqrt(lane_sum(sums)), math.sqrt(lane_sum(sums))


@inline_helper
def cycles(words: int, rows: int, centers: int, is_singles: bool) -> tuple[int, int, int]:
    """Roughly what a tile costs across, along and in pairs."""
    across = 2 * words + 40 + max(centers, 7) * (words * 9 // 16 + 1)
    along = rows * (max(centers, 6) * (words * 9 // 256 + 2) + 10 * (centers // 8 + 1))
    is_spilled = centers * words > _NEAREST_CACHE_WORDS
    return (
        across,
        across if is_singles or is_spilled else along,
        rows * centers * (words // 12 + 10),
    )


@helper
def tile_squares(
    sketch: Sketch,
    panel: Panel,
    rows: Integers,
    count: int,
    first: int,
    centers: int,
    tile: Singles,
    squares: Singles,
) -> tuple[Any, Any]:
    """Fill `squares[16 * c + lane]` for `rows[lane]` and centre `first + c`.

    The list has `count` rows, then sixteen that are valid but do not matter. Returns the lengths
    and units of the tile's rows.
    """
    is_singles, filled = sketch.kind == SINGLES, min(count, WIDTH)
    lengths = units = zeros() + 1
    if not is_singles:
        lengths = gather(sketch.lengths, rows)
        units = gather(sketch.units, rows) if sketch.kind == SHORTS else units
    own, factors = lengths * lengths, units * -2
    across, along, pairs = cycles(sketch.words, filled, centers, is_singles)
    ahead = 16 if sketch.stride < 640 else 8 if sketch.stride < 2048 else 3  # Rows to prefetch.
    if pairs < min(across, along):
        for r in range(filled):
            if r + ahead < count:
                _prefetch_row(sketch, np.intp(rows[r + ahead]))
            for c in range(centers):
                squares[c * WIDTH + r] = pair_square(sketch, panel, np.intp(rows[r]), first + c)
            if is_singles:
                length, _ = length_and_unit(sketch, np.intp(rows[r]))
                lengths = units = where(lane_numbers() == r, length, lengths)
    elif along < across:
        for r in range(filled):
            later = rows[min(r + ahead, count - 1)]
            _along(sketch, panel, rows[r], later, first, centers, squares + r)
        for c in range(centers):
            dots = to_singles(as_bits(load(squares, c * WIDTH))) * panel.units[first + c]
            store(squares, c * WIDTH, add_product(own + panel.bases[first + c], dots, factors))
    else:
        transpose_tile(sketch, rows, count, tile)
        if is_singles:
            own = zeros()
            for word in range(sketch.words):
                own = add_product(own, load(tile, word * WIDTH), load(tile, word * WIDTH))
            lengths = units = sqrt(own)
        c, stride = first, sketch.panel_stride
        while c < first + centers:
            left = first + centers - c
            block, out = panel.rows + c * stride, squares + (c - first) * WIDTH
            bases, scales = panel.bases + c, panel.units + c
            job = (is_singles, tile, sketch.words, block, stride, bases, scales, own, factors, out)
            if left <= 4:
                across_4(job)
            elif 8 < left <= 10:
                across_10(job)
            else:
                across_8(job)
            c += 8 if left > 10 else left
    return lengths, units


@inline_helper
def _along(
    sketch: Sketch, panel: Panel, i: int, later: int, first: int, centers: int, out: Singles
) -> None:
    row, ahead = narrow_row(sketch, np.intp(i)), sketch.rows + later * sketch.stride
    c, stride, is_bytes = 0, sketch.panel_stride, sketch.kind == BYTES
    while c < centers:
        left = centers - c
        block = panel.rows + (first + c) * stride
        job = (is_bytes, row, ahead, sketch.words, block, stride, out + c * WIDTH)
        if left <= 4:
            along_4(job)
        elif 8 < left <= 10:
            along_10(job)
        else:
            along_8(job)
        c += 8 if left > 10 else left


@inline_helper
def transpose_tile(sketch: Sketch, rows: Integers, count: int, tile: Singles) -> None:
    if sketch.kind == BYTES:
        starts = scratch(sketch.rows)
        for r in range(WIDTH):
            starts[r] = narrow_row(sketch, np.intp(rows[r]))
        transpose_bytes((starts, sketch.words, tile))
    else:
        transpose((sketch.rows, sketch.stride, rows, sketch.words, tile))
    if sketch.stride * sketch.last > _CACHE_BYTES:
        for r in range(WIDTH, min(count, 2 * WIDTH)):
            _prefetch_row(sketch, np.intp(rows[r]))


@inline_helper
def _prefetch_row(sketch: Sketch, i: int) -> None:
    """Up to the end of the last STEP words that are read with it."""
    row = sketch.rows + i * sketch.stride
    for offset in range(0, sketch.stride, CACHE_LINE):
        prefetch(row + offset)
    prefetch(row + (((sketch.stride + 4 * STEP - 1) & -4 * STEP) - 1))
