"""Which rows a candidate centre may be nearer to, and which candidate lowers the SSE most."""

from typing import Any

import numpy as np

from kmx.kernels.dense.sketch import BYTES, SINGLES, square_limit
from kmx.kernels.dense.tiles import tile_squares, transpose_tile
from kmx.kernels.exact import byte_square, exact_square
from kmx.kernels.seeding.state import Desk, Seeding
from kmx.kernels.simd.helpers import helper, inline_helper
from kmx.kernels.simd.lanes import (
    WIDTH,
    add_product,
    add_square,
    as_bits,
    broadcast,
    lane_numbers,
    lane_sum,
    load,
    mask_bits,
    maximum,
    minimum,
    splat,
    store,
    to_doubles,
    to_singles,
    where,
    zeros,
)
from kmx.kernels.simd.machine import dot_pairs, reinterpret, scratch
from kmx.kernels.simd.structs import Doubles
from kmx.kernels.source import Source, row_address, weight_of


@inline_helper
def keep_tiles(seeding: Seeding, desk: Desk, first: int, end: int) -> None:
    _list_rows(desk, first, end)
    words = seeding.sketch.words
    for i in range(first, end, WIDTH):
        transpose_tile(seeding.sketch, desk.rows + (i - first), np.intp(WIDTH), desk.tile)
        for word in range(words):
            store(seeding.tiles, i * words + word * WIDTH, load(desk.tile, word * WIDTH))


@helper
def compare_candidates(seeding: Seeding, desk: Desk, first: int, end: int, gains: Doubles) -> None:
    """Mark the rows that may be nearer to each candidate, and add up the bounds on its gain."""
    source, sketch, panel, count = seeding.source, seeding.sketch, seeding.panel, seeding.candidates
    keeps_tiles = seeding.keeps_tiles
    if not keeps_tiles:
        _list_rows(desk, first, end)
    for i in range(first, end, WIDTH):
        reach = load(seeding.reach, i)
        if not keeps_tiles:
            rows = desk.rows + (i - first)
            lengths, units = tile_squares(
                sketch, panel, rows, end - i, np.intp(0), count, desk.tile, desk.squares
            )
        elif sketch.kind == SINGLES:  # A row within reach of a candidate is no longer than this.
            lengths = units = reach + panel.longest
        else:
            lengths, units = load(sketch.lengths, i), load(sketch.units, i)
        limit = square_limit(sketch, panel, reach, lengths, units)
        for c in range(count):
            if keeps_tiles:
                squares = _kept_squares(seeding, i, c, lengths, units)
            else:
                squares = load(desk.squares, c * WIDTH)
            is_nearer = (squares <= limit) & (lane_numbers() < end - i)
            seeding.nearer[(i >> 4) * count + c] = mask_bits(is_nearer)
            if count > 1:  # The error is as large below the true square as above.
                low = to_doubles(
                    where(is_nearer, maximum(2 * reach * reach - limit - squares, 0), 0)
                )
                high = to_doubles(where(is_nearer, limit - squares, 0))
                if source.is_weighted:
                    weights = block_weights(source, i)
                    low, high = low * weights, high * weights
                store(gains, 2 * c * WIDTH, load(gains, 2 * c * WIDTH) + low)
                store(gains, (2 * c + 1) * WIDTH, load(gains, (2 * c + 1) * WIDTH) + high)


@inline_helper
def block_weights(source: Source, i: int) -> Any:
    """Those of the sixteen rows from i, with zeros after the last row."""
    if i + WIDTH <= source.n:
        return load(source.weights, i)
    last = scratch(np.float64)
    for r in range(WIDTH):
        last[r] = source.weights[i + r] if i + r < source.n else 0.0
    return load(last, 0)


@inline_helper
def _kept_squares(seeding: Seeding, i: int, c: int, lengths: Any, units: Any) -> Any:
    """Narrow squares from the block of rows at i to one candidate."""
    sketch, panel, words = seeding.sketch, seeding.panel, seeding.sketch.words
    tile, center = seeding.tiles + i * words, panel.rows + c * sketch.panel_stride
    if sketch.kind == SINGLES:
        squares, singles = zeros(), reinterpret(center, np.float32)
        for word in range(words):
            squares = add_square(squares, load(tile, word * WIDTH), broadcast(singles, word))
        return squares
    even, odd, pairs = splat(0), splat(0), reinterpret(center, np.int32)
    for word in range(0, words, 2):  # After an odd word comes a zero of the centre's padding.
        even += dot_pairs(as_bits(load(tile, word * WIDTH)), broadcast(pairs, word))
        odd += dot_pairs(as_bits(load(tile, (word + 1) * WIDTH)), broadcast(pairs, word + 1))
    dots = to_singles(even + odd) * panel.units[c]
    return add_product(lengths * lengths + panel.bases[c], dots, units * -2)


@inline_helper
def best_candidate(seeding: Seeding) -> int:
    """The one that lowers SSE most, the first on a tie. Float64 decides if the bounds overlap."""
    surely, contenders = 0.0, 0
    for c in range(seeding.candidates):
        surely = max(surely, _total_gain(seeding, c, False) * (1 - 1e-6))
    for c in range(seeding.candidates):
        contenders += _total_gain(seeding, c, True) >= surely
    best, least = 0, np.inf
    for c in range(seeding.candidates):
        if _total_gain(seeding, c, True) >= surely:
            sse = _sse_with(seeding, c) if contenders > 1 else 0.0
            if sse < least:
                best, least = c, sse
    return best


@helper
def _total_gain(seeding: Seeding, c: int, is_most: bool) -> float:
    """The least or the most that the SSE falls by with candidate c."""
    total = 0.0
    for task in range(seeding.tasks):
        total += lane_sum(
            load(seeding.gains, (2 * (task * seeding.candidates + c) + is_most) * WIDTH)
        )
    return total


@inline_helper
def _sse_with(seeding: Seeding, c: int) -> float:
    sse = 0.0
    for i in range(seeding.source.n):
        square = seeding.squares[i]
        if seeding.nearer[(i >> 4) * seeding.candidates + c] >> (i & (WIDTH - 1)) & 1:
            square = min(square, candidate_square(seeding, i, c))
        sse += weight_of(seeding.source, i) * square
    return sse


@inline_helper
def candidate_square(seeding: Seeding, i: int, c: int) -> float:
    source = seeding.source
    if seeding.sketch.kind == BYTES:
        row, other = row_address(source, i), row_address(source, np.intp(seeding.drawn[c]))
        return byte_square(row, other, source.d) / (source.divisor * source.divisor)
    return exact_square(source, i, seeding.centers + c * source.width)


@inline_helper
def _list_rows(desk: Desk, first: int, end: int) -> None:
    for i in range(first, end + WIDTH, WIDTH):
        store(desk.rows, i - first, minimum(lane_numbers() + i, end - 1))
