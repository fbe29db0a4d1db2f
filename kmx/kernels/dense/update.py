"""Lloyd's second step: move the centres to the means, in float64.

A cluster's sum and SSE follow the rows that moved. Where the sizes at which these were rounded
dwarf what is left, as after an outlier leaves, the cluster is summed afresh. Where a column
lies so far from 0 that the rounding of its sum would show, the gaps from an anchor are summed.
"""

import math
from typing import Any

from kmx.kernels.dense.narrowing import place_center
from kmx.kernels.dense.sketch import FAR
from kmx.kernels.dense.state import (
    GAINED,
    GAINED_MASS,
    IS_ANCHORED,
    LEDGER,
    LOST,
    LOST_MASS,
    NOTHING,
    PASSES,
    RECOUNTING,
    SPREAD,
    WEAR,
    Desk,
    Fit,
)
from kmx.kernels.dense.sums import admit_arrivals, apply_moves, recount
from kmx.kernels.simd.helpers import helper, inline_helper
from kmx.kernels.simd.lanes import add_product, lane_sum, maximum
from kmx.kernels.simd.machine import (
    OCTET,
    load_octet,
    load_partial_octet,
    octet_of,
    rarely,
    store_octet,
    store_partial,
)
from kmx.kernels.source import FAR_OUT, NO_DIRECTION, divided

_MOST_WEAR = 2.0**14  # Keeps the SSE to about twelve digits.
_MOST_RECOUNTS = 8


@inline_helper
def place_centers(fit: Fit) -> None:
    """Fill the panel: at the start, or for a new sketch."""
    source = fit.source
    for j in range(fit.k):
        center, mean = fit.centers + j * source.width, fit.means + j * source.width
        if fit.board[PASSES] == 0:
            fit.needs[j] = RECOUNTING
            for f in range(0, source.width, OCTET):
                values = load_partial_octet(fit.table + fit.ranks[j] * source.d, f, source.d - f)
                store_octet(center, f, values)
                store_octet(mean, f, values * source.divisor)
            if fit.is_spherical:
                _follow_mean(fit, j)
        place_center(source, fit.sketch, fit.panel, j, center, fit.lifts[j])


@helper
def report_means(fit: Fit) -> None:
    """Write them into the caller's table, in the units of X."""
    source = fit.source
    for j in range(fit.k):
        out = fit.table + fit.ranks[j] * source.d
        for f in range(0, source.d, OCTET):
            store_partial(out, f, divided(_whole_mean(fit, j, f), source.divisor), source.d - f)


@helper
def update_clusters(fit: Fit, desk: Desk, first: int, end: int) -> None:
    """Update clusters `first` to `end`, and note their drifts."""
    if fit.board[PASSES] > 1:
        apply_moves(fit, first, end)
    for turn in range(_MOST_RECOUNTS):
        in_bytes = fit.counts_bytes != 0 and turn == 0
        recount(fit, desk, first, end, in_bytes)
        is_worn = False
        for j in range(first, end):
            if fit.needs[j] != NOTHING:
                fit.drifts[j] = -1
                if in_bytes:
                    admit_arrivals(fit, j)
                fit.needs[j] = RECOUNTING if _move_mean(fit, j) else NOTHING
                is_worn |= fit.needs[j] == RECOUNTING
        if not is_worn:
            break
    for j in range(first, end):
        if fit.drifts[j] < 0:
            fit.drifts[j] = min(_follow_mean(fit, j) * (1 + 1e-6) + fit.sketch.floor, FAR / 4)
            center = fit.centers + j * fit.source.width
            place_center(fit.source, fit.sketch, fit.panel, j, center, fit.lifts[j])
        else:
            fit.drifts[j] = 0


@inline_helper
def _move_mean(fit: Fit, j: int) -> bool:
    """Also makes the cluster's spread that about its new mean. Is it to be summed afresh?"""
    width, ledger = fit.source.width, fit.ledger + LEDGER * j
    sums = fit.sums + j * width
    mean = fit.means + j * width
    mass = ledger[GAINED_MASS] + ledger[LOST_MASS]
    steps = leverage = squares = octet_of(0.0)
    for f in range(0, width, OCTET):
        moved = load_octet(sums, f) / mass
        step = moved - load_octet(mean, f)
        store_octet(mean, f, moved)
        squares += moved * moved
        steps, leverage = steps + step * step, leverage + maximum(step * moved, 0 - step * moved)
    ledger[LOST] -= mass * lane_sum(steps)
    ledger[WEAR] += mass * lane_sum(leverage)  # The rounding of the mean, times its step.
    gained = lane_sum(load_octet(ledger, GAINED))
    ledger[SPREAD] = gained + lane_sum(load_octet(ledger, LOST))
    is_sound = gained + ledger[WEAR] <= _MOST_WEAR * ledger[SPREAD]
    if not (is_sound and ledger[GAINED_MASS] <= _MOST_WEAR * mass):
        return True
    limit = FAR_OUT * FAR_OUT * ledger[SPREAD] / mass
    may_need_anchor = 0 < limit < lane_sum(squares) and not fit.counts_bytes
    return (may_need_anchor or ledger[IS_ANCHORED] != 0) and _move_anchor(fit, j, limit)


@helper
def _move_anchor(fit: Fit, j: int, limit: float) -> bool:
    """Anchor just the columns whose mean's square is above `limit`. Did anything change?"""
    anchor, mean = fit.anchors + j * fit.source.width, fit.means + j * fit.source.width
    has_moved = is_anchored = False
    for f in range(fit.source.d):
        whole = anchor[f] + mean[f]
        is_far_out = whole * whole > limit
        if (mean[f] * mean[f] > limit and whole != anchor[f]) if is_far_out else anchor[f] != 0:
            anchor[f], mean[f] = (whole, 0.0) if is_far_out else (0.0, whole)
            has_moved = True
        is_anchored |= anchor[f] != 0
    fit.ledger[LEDGER * j + IS_ANCHORED] = is_anchored
    return has_moved


@helper
def _follow_mean(fit: Fit, j: int) -> float:
    """Move the centre to the mean, or to its direction. Returns how far, in the sketch's units."""
    source, factor, lift = fit.source, 1 / fit.source.divisor, 0.0
    center = fit.centers + j * source.width
    if fit.is_spherical:
        length = mean_length(fit, j)
        factor, lift = (0.0, 1.0) if length < NO_DIRECTION else (1 / length, 0.0)
    steps, scale = octet_of(0.0), fit.sketch.scale * source.divisor
    for f in range(0, source.width, OCTET):
        moved = _whole_mean(fit, j, f) * factor
        step = (moved - load_octet(center, f)) * scale
        store_octet(center, f, moved)
        steps += step * step
    rise, fit.lifts[j] = (lift - fit.lifts[j]) * scale, lift
    return math.sqrt(lane_sum(steps) + rise * rise)


@helper
def mean_length(fit: Fit, j: int) -> float:
    squares = octet_of(0.0)
    for f in range(0, fit.source.width, OCTET):
        squares = add_product(squares, _whole_mean(fit, j, f), _whole_mean(fit, j, f))
    return math.sqrt(lane_sum(squares))


@inline_helper
def _whole_mean(fit: Fit, j: int, f: int) -> Any:
    at, is_anchored = j * fit.source.width + f, fit.ledger[LEDGER * j + IS_ANCHORED] != 0
    means = load_octet(fit.means, at)
    return load_octet(fit.anchors, at) + means if rarely(is_anchored) else means
