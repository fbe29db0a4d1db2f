"""A quicker `tile_squares` for long rows that have a bound for each centre (Elkan, 2003).

Each row is measured against its centres in the order of their lower bounds, four at a time, as far
as those bounds overlap. The rest keep their bounds. Measuring only the centres that overlap would
bring the row back in the next pass for another.
"""

from typing import Any

import numpy as np

from kmx.kernels import simd
from kmx.kernels.dense.quantized import AS_FLOAT32, square_limit
from kmx.kernels.dense.state import PASSES, LloydScratch, LloydState, lower_places
from kmx.kernels.dense.tiles import by_columns_job, rows_ahead, squares_from_dots
from kmx.kernels.simd import WIDTH, I32Ptr, helper, inline_helper

_CENTER_BITS = 255  # A key is a bound's bits, with the centre's number in the lowest eight.
_NO_KEY = 2**31 - 1


@inline_helper
def can_go_nearest_first(fit: LloydState) -> bool:
    has_bounds = fit.queue[PASSES] > 0 and fit.group_bits == 0 and 6 <= fit.k <= _CENTER_BITS + 1
    return has_bounds and fit.qrows.kind != AS_FLOAT32 and not fit.qrows.sign_bits


@helper
def fill_nearest_first(
    fit: LloydState, scratch: LloydScratch, rows: I32Ptr, count: int, lengths: Any, units: Any
) -> bool:
    """Fill `scratch.squares` for a tile, unless measuring all centres is about as quick."""
    qrows, qcenters, k, squares = fit.qrows, fit.qcenters, fit.k, scratch.squares
    keys, places = simd.reinterpret(scratch.tile, np.int32), simd.small_array(np.int32)
    limit = square_limit(qrows, qcenters, simd.gather(fit.upper, rows), lengths, units)
    limit, own = simd.as_bits(simd.sqrt(limit)) | _CENTER_BITS, simd.gather(fit.labels, rows)
    lower, wanted = lower_places(fit, rows, places), simd.splat(3)
    for j in range(k):
        bounds = simd.as_bits(simd.maximum(simd.gather(lower + j * WIDTH, places), 0))
        key = simd.where(own == j, 0, bounds & ~_CENTER_BITS) | j
        simd.store(keys, j * WIDTH, key)
        wanted = simd.where(key <= limit, wanted + 1, wanted)
    wanted = simd.where(simd.first_lanes(count), wanted & -4, 0)
    if simd.lane_sum(wanted) > 0.8 * k * min(count, WIDTH):
        return False

    order, last = keys + k * WIDTH, simd.splat(-1)
    for place in range(-simd.lane_min(0 - wanted)):
        least = simd.splat(_NO_KEY)
        for j in range(k):
            key = simd.load(keys, j * WIDTH)
            least = simd.minimum(least, simd.where(key > last, key, _NO_KEY))
        last = simd.where((wanted > place) & (least != _NO_KEY), least, last)
        simd.store(order, place * WIDTH, last & _CENTER_BITS)
    simd.store(places, 0, wanted)
    for r in range(min(count, WIDTH)):
        later = rows[min(r + rows_ahead(qrows), count - 1)]
        for place in range(0, places[r], 4):
            centers = order + (place * WIDTH + r)
            job = by_columns_job(qrows, qcenters, rows[r], later, centers, WIDTH, squares + r)
            simd.by_columns_4(job)
    for j in range(k):
        key = simd.load(keys, j * WIDTH)
        measured = squares_from_dots(qcenters, j, simd.load(squares, j * WIDTH), lengths, units)
        bounds = simd.from_bits(key & ~_CENTER_BITS)
        simd.store(squares, j * WIDTH, simd.where(key <= last, measured, bounds * bounds))
    return True
