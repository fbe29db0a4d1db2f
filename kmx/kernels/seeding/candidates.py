"""Which rows a candidate centre may be nearer to, and which candidate lowers the SSE most."""

from typing import Any

import numpy as np

from kmx.kernels import simd
from kmx.kernels.dense.quantized import AS_BYTES, AS_FLOAT32, square_limit
from kmx.kernels.dense.tiles import tile_squares, transpose_tile
from kmx.kernels.exact import byte_square, exact_square
from kmx.kernels.seeding.state import SeedingScratch, SeedingState
from kmx.kernels.simd import WIDTH, F64Ptr, helper, inline_helper
from kmx.kernels.source import RowSource, row_address, weight_of


@inline_helper
def cache_tiles(seeding: SeedingState, scratch: SeedingScratch, first: int, end: int) -> None:
    _list_rows(scratch, first, end)
    words = seeding.qrows.words
    for i in range(first, end, WIDTH):
        transpose_tile(seeding.qrows, scratch.rows + (i - first), np.intp(WIDTH), scratch.tile)
        tile = seeding.tiles + i * words
        for word in range(words):
            simd.store(tile, word * WIDTH, simd.load(scratch.tile, word * WIDTH))


@helper
def compare_candidates(
    seeding: SeedingState, scratch: SeedingScratch, first: int, end: int, gains: F64Ptr
) -> None:
    """Mark the rows that may be nearer to each candidate, and add up the bounds on its gain."""
    source = seeding.source
    qrows = seeding.qrows
    qcenters = seeding.qcenters
    count = seeding.candidates
    caches_tiles = seeding.caches_tiles
    if not caches_tiles:
        _list_rows(scratch, first, end)
    for i in range(first, end, WIDTH):
        distances = simd.load(seeding.distances, i)
        if not caches_tiles:
            rows = scratch.rows + (i - first)
            lengths, units = tile_squares(
                qrows, qcenters, rows, end - i, np.intp(0), count, scratch.tile, scratch.squares
            )
        elif qrows.kind == AS_FLOAT32:  # A row that a candidate can win is no longer than this.
            lengths = units = distances + qcenters.longest
        else:
            lengths, units = simd.load(qrows.lengths, i), simd.load(qrows.units, i)
        limit = square_limit(qrows, qcenters, distances, lengths, units)
        for c in range(count):
            if caches_tiles:
                squares = _cached_squares(seeding, i, c, lengths, units)
            else:
                squares = simd.load(scratch.squares, c * WIDTH)
            is_nearer = (squares <= limit) & simd.first_lanes(end - i)
            seeding.nearer[(i >> 4) * count + c] = simd.mask_bits(is_nearer)
            if count > 1:  # The error is as large below the true square as above.
                low = simd.maximum(2 * distances * distances - limit - squares, 0)
                low = simd.to_float64(simd.where(is_nearer, low, 0))
                high = simd.to_float64(simd.where(is_nearer, limit - squares, 0))
                if source.is_weighted:
                    weights = block_weights(source, i)
                    low, high = low * weights, high * weights
                simd.store(gains, 2 * c * WIDTH, simd.load(gains, 2 * c * WIDTH) + low)
                simd.store(gains, (2 * c + 1) * WIDTH, simd.load(gains, (2 * c + 1) * WIDTH) + high)


@inline_helper
def block_weights(source: RowSource, i: int) -> Any:
    """Those of the sixteen rows from i, with zeros after the last row."""
    if i + WIDTH <= source.n:
        return simd.load(source.weights, i)
    last = simd.small_array(np.float64)
    for r in range(WIDTH):
        last[r] = source.weights[i + r] if i + r < source.n else 0.0
    return simd.load(last, 0)


@inline_helper
def _cached_squares(seeding: SeedingState, i: int, c: int, lengths: Any, units: Any) -> Any:
    """Quantised squared distances from the block of rows at i to one candidate."""
    qrows, qcenters, words = seeding.qrows, seeding.qcenters, seeding.qrows.words
    tile, center = seeding.tiles + i * words, qcenters.rows + c * qrows.center_stride
    if qrows.kind == AS_FLOAT32:
        squares, floats = simd.zeros(), simd.reinterpret(center, np.float32)
        for word in range(words):
            values = simd.load(tile, word * WIDTH)
            squares = simd.add_square(squares, values, simd.broadcast(floats, word))
        return squares
    even, odd, pairs = simd.splat(0), simd.splat(0), simd.reinterpret(center, np.int32)
    for word in range(0, words, 2):  # After an odd word comes a zero of the centre's padding.
        a, b = simd.load(tile, word * WIDTH), simd.load(tile, (word + 1) * WIDTH)
        even += simd.dot_pairs(simd.as_bits(a), simd.broadcast(pairs, word))
        odd += simd.dot_pairs(simd.as_bits(b), simd.broadcast(pairs, word + 1))
    dots = simd.to_float32(even + odd) * qcenters.units[c]
    return simd.add_product(lengths * lengths + qcenters.bases[c], dots, units * -2)


@inline_helper
def best_candidate(seeding: SeedingState) -> int:
    """The one that lowers SSE most, the first on a tie. Float64 decides if the bounds overlap."""
    least_gain, contenders = 0.0, 0
    for c in range(seeding.candidates):
        least_gain = max(least_gain, _total_gain(seeding, c, False) * (1 - 1e-6))
    for c in range(seeding.candidates):
        contenders += _total_gain(seeding, c, True) >= least_gain
    best, least = 0, np.inf
    for c in range(seeding.candidates):
        if _total_gain(seeding, c, True) >= least_gain:
            sse = _sse_with(seeding, c) if contenders > 1 else 0.0
            if sse < least:
                best, least = c, sse
    return best


@helper
def _total_gain(seeding: SeedingState, c: int, is_upper: bool) -> float:
    """The least or the most that the SSE falls by with candidate c."""
    total = 0.0
    for task in range(seeding.tasks):
        at = 2 * (task * seeding.candidates + c) + is_upper
        total += simd.lane_sum(simd.load(seeding.gains, at * WIDTH))
    return total


@inline_helper
def _sse_with(seeding: SeedingState, c: int) -> float:
    sse = 0.0
    for i in range(seeding.source.n):
        square = seeding.squares[i]
        if seeding.nearer[(i >> 4) * seeding.candidates + c] >> (i & (WIDTH - 1)) & 1:
            square = min(square, candidate_square(seeding, i, c))
        sse += weight_of(seeding.source, i) * square
    return sse


@inline_helper
def candidate_square(seeding: SeedingState, i: int, c: int) -> float:
    source = seeding.source
    if seeding.qrows.kind == AS_BYTES:
        row, other = row_address(source, i), row_address(source, np.intp(seeding.drawn[c]))
        square = byte_square(row, other, source.d, seeding.qrows.sign_bits)
        return square / (source.divisor * source.divisor)
    return exact_square(source, i, seeding.centers + c * source.width)


@inline_helper
def _list_rows(scratch: SeedingScratch, first: int, end: int) -> None:
    for i in range(first, end + WIDTH, WIDTH):
        simd.store(scratch.rows, i - first, simd.minimum(simd.lane_numbers() + i, end - 1))
