"""Lloyd's update step: move the centres to the means, in float64.

A cluster's sum and SSE are updated by the rows that moved. Where the terms that were rounded dwarf
what is left, as after an outlier leaves, they are recomputed from all its rows. Where a column lies
so far from 0 that the rounding of its sum would show, differences from an anchor are summed.
"""

import math
from typing import Any

from kmx.kernels import simd
from kmx.kernels.dense.quantized import FAR
from kmx.kernels.dense.quantizer import quantize_center
from kmx.kernels.dense.state import (
    ADDED,
    ADDED_MASS,
    IS_ANCHORED,
    PASSES,
    RECOMPUTE,
    REMOVED,
    REMOVED_MASS,
    ROUNDING,
    SSE,
    STATS,
    UNCHANGED,
    LloydScratch,
    LloydState,
)
from kmx.kernels.dense.sums import apply_moves, flush_int_sums, recompute_sums
from kmx.kernels.simd import F64_WIDTH, helper, inline_helper
from kmx.kernels.source import ANCHOR_RATIO, NO_DIRECTION, divided

_MAX_ROUNDING = 2.0**14  # Keeps the SSE to about twelve digits.
_MAX_RECOMPUTES = 8


@inline_helper
def quantize_centers(fit: LloydState, first: int, end: int) -> None:
    """At the start of a fit, after the switch to float32, or when the caller has moved them."""
    source, is_first = fit.source, fit.queue[PASSES] == 0
    for j in range(first, end):
        center, mean = fit.centers + j * source.width, fit.means + j * source.width
        if is_first or fit.last_pass == 0:
            fit.updates[j], given = RECOMPUTE, fit.caller_centers + fit.caller_order[j] * source.d
            for f in range(0, source.width, F64_WIDTH):
                values = simd.load_partial_f64x8(given, f, source.d - f)
                simd.store_f64x8(mean, f, values * source.divisor)
                if is_first:
                    simd.store_f64x8(center, f, values)
            if fit.is_spherical or not is_first:
                _move_center(fit, j)
        quantize_center(source, fit.qrows, fit.qcenters, j, center, fit.distance_offsets[j])


@helper
def export_means(fit: LloydState) -> None:
    """Write them into `caller_centers`, in the units of X."""
    source = fit.source
    for j in range(fit.k):
        out = fit.caller_centers + fit.caller_order[j] * source.d
        for f in range(0, source.d, F64_WIDTH):
            means = divided(_unshifted_mean(fit, j, f), source.divisor)
            simd.store_partial(out, f, means, source.d - f)


@helper
def update_clusters(fit: LloydState, scratch: LloydScratch, first: int, end: int) -> None:
    """Update clusters `first` to `end`, and record their drifts."""
    if fit.queue[PASSES] > 1:
        apply_moves(fit, first, end)
    for turn in range(_MAX_RECOMPUTES):
        in_bytes = fit.uses_int_sums != 0 and turn == 0
        recompute_sums(fit, scratch, first, end, in_bytes)
        is_inaccurate = False
        for j in range(first, end):
            if fit.updates[j] != UNCHANGED:
                fit.drifts[j] = -1
                if in_bytes:
                    flush_int_sums(fit, j)
                fit.updates[j] = RECOMPUTE if _move_mean(fit, j) else UNCHANGED
                is_inaccurate |= fit.updates[j] == RECOMPUTE
        if not is_inaccurate:
            break
    for j in range(first, end):
        if fit.drifts[j] < 0:
            _move_center(fit, j)
            center = fit.centers + j * fit.source.width
            quantize_center(fit.source, fit.qrows, fit.qcenters, j, center, fit.distance_offsets[j])
        else:
            fit.drifts[j] = 0


@inline_helper
def _move_mean(fit: LloydState, j: int) -> bool:
    """Also makes the SSE that about the new mean. Returns whether to recompute the sums."""
    width, stats = fit.source.width, fit.stats + STATS * j
    sums = fit.sums + j * width
    mean = fit.means + j * width
    mass = stats[ADDED_MASS] + stats[REMOVED_MASS]
    steps = products = squares = simd.splat_f64x8(0.0)
    for f in range(0, width, F64_WIDTH):
        moved = simd.load_f64x8(sums, f) / mass
        step = moved - simd.load_f64x8(mean, f)
        simd.store_f64x8(mean, f, moved)
        squares += moved * moved
        steps = steps + step * step
        products = products + simd.maximum(step * moved, 0 - step * moved)
    stats[REMOVED] -= mass * simd.lane_sum(steps)
    stats[ROUNDING] += mass * simd.lane_sum(products)  # The rounding of the mean, times its step.
    added = simd.lane_sum(simd.load_f64x8(stats, ADDED))
    stats[SSE] = added + simd.lane_sum(simd.load_f64x8(stats, REMOVED))
    is_accurate = added + stats[ROUNDING] <= _MAX_ROUNDING * stats[SSE]
    if not (is_accurate and stats[ADDED_MASS] <= _MAX_ROUNDING * mass):
        return True
    limit = ANCHOR_RATIO * ANCHOR_RATIO * stats[SSE] / mass
    may_need_anchor = 0 < limit < simd.lane_sum(squares) and not fit.uses_int_sums
    return (may_need_anchor or stats[IS_ANCHORED] != 0) and _move_anchor(fit, j, limit)


@helper
def _move_anchor(fit: LloydState, j: int, limit: float) -> bool:
    """Anchor just the columns whose mean's square is above `limit`. Did anything change?"""
    anchor, mean = fit.anchors + j * fit.source.width, fit.means + j * fit.source.width
    has_moved = is_anchored = False
    for f in range(fit.source.d):
        whole = anchor[f] + mean[f]
        needs_anchor = whole * whole > limit
        if (mean[f] * mean[f] > limit and whole != anchor[f]) if needs_anchor else anchor[f] != 0:
            anchor[f], mean[f] = (whole, 0.0) if needs_anchor else (0.0, whole)
            has_moved = True
        is_anchored |= anchor[f] != 0
    fit.stats[STATS * j + IS_ANCHORED] = is_anchored
    return has_moved


@helper
def _move_center(fit: LloydState, j: int) -> None:
    """Move the centre to the mean, or to its direction, and record its drift."""
    source, factor, offset = fit.source, 1 / fit.source.divisor, 0.0
    center = fit.centers + j * source.width
    if fit.is_spherical:
        length = mean_length(fit, j)
        factor, offset = (0.0, 1.0) if length < NO_DIRECTION else (1 / length, 0.0)
    steps, scale = simd.splat_f64x8(0.0), fit.qrows.scale * source.divisor
    for f in range(0, source.width, F64_WIDTH):
        moved = _unshifted_mean(fit, j, f) * factor
        step = (moved - simd.load_f64x8(center, f)) * scale
        simd.store_f64x8(center, f, moved)
        steps += step * step
    change, fit.distance_offsets[j] = (offset - fit.distance_offsets[j]) * scale, offset
    drift = math.sqrt(simd.lane_sum(steps) + change * change)
    fit.drifts[j] = min(drift * (1 + 1e-6) + fit.qrows.absolute_error, FAR / 4)


@helper
def mean_length(fit: LloydState, j: int) -> float:
    squares = simd.splat_f64x8(0.0)
    for f in range(0, fit.source.width, F64_WIDTH):
        squares = simd.add_product(squares, _unshifted_mean(fit, j, f), _unshifted_mean(fit, j, f))
    return math.sqrt(simd.lane_sum(squares))


@inline_helper
def _unshifted_mean(fit: LloydState, j: int, f: int) -> Any:
    at, is_anchored = j * fit.source.width + f, fit.stats[STATS * j + IS_ANCHORED] != 0
    means = simd.load_f64x8(fit.means, at)
    return simd.load_f64x8(fit.anchors, at) + means if simd.unlikely(is_anchored) else means
