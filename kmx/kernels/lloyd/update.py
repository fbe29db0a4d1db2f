"""Lloyd's second step: move the centres to the means, in float64.

Each cluster's sum and SSE are updated by the rows that moved, in row order and by one thread, so
the bits do not depend on the number of threads. Where the sizes at which these were rounded
dwarf what is left, as after an outlier leaves, the cluster is summed afresh. Where a column
lies so far from 0 that the rounding of its sum would show, the gaps from an anchor are summed.
"""

import math
from typing import Any

import numpy as np

from kmx.kernels.language.helpers import helper, inline_helper
from kmx.kernels.language.lanes import (
    WIDTH,
    add_product,
    lane_numbers,
    lane_sum,
    load,
    maximum,
    splat,
    store,
)
from kmx.kernels.language.machine import (
    OCTET,
    append_set,
    dot_pairs,
    gather,
    load_bytes,
    load_octet,
    load_partial_octet,
    octet_of,
    prefetch,
    rarely,
    store_octet,
)
from kmx.kernels.language.structs import CACHE_LINE, Doubles
from kmx.kernels.lloyd.narrowing import place_center
from kmx.kernels.lloyd.sketch import FAR
from kmx.kernels.lloyd.state import (
    ARRIVED_MASS,
    ARRIVED_SQUARES,
    GAINED,
    GAINED_MASS,
    IS_ANCHORED,
    LEDGER,
    LOST,
    LOST_MASS,
    MOVING,
    NOTHING,
    PASSES,
    RECOUNTING,
    SPREAD,
    WEAR,
    Desk,
    Fit,
)
from kmx.kernels.source import FAR_OUT, read_octet, row_address, source_row, weight_of

_MOST_WEAR = 2.0**14  # Keeps the SSE to about twelve digits.
_MOST_RECOUNTS = 8
_FEW_CLUSTERS = 16  # Up to here, it pays to list the rows of each cluster apart.
_AHEAD_BYTES = 2**12
_NO_DIRECTION = 1e-12


@inline_helper
def place_centers(fit: Fit) -> None:
    """Fill the panel: at the start, or for a new sketch."""
    source = fit.source
    for j in range(fit.k):
        center, mean = fit.centers + j * source.width, fit.means + j * source.width
        if fit.board[PASSES] == 0:
            fit.needs[j] = RECOUNTING
            for f in range(0, source.width, OCTET):
                values = load_partial_octet(fit.start + j * source.d, f, source.d - f)
                store_octet(center, f, values)
                store_octet(mean, f, values * source.divisor)
            if fit.is_spherical:
                _follow_mean(fit, j)
        place_center(source, fit.sketch, fit.panel, j, center, fit.lifts[j])


@helper
def update_clusters(fit: Fit, desk: Desk, first: int, end: int) -> None:
    """Update clusters `first` to `end`, and note their drifts."""
    if fit.board[PASSES] > 1:
        _apply_moves(fit, first, end)
    for turn in range(_MOST_RECOUNTS):
        in_bytes = fit.counts_bytes != 0 and turn == 0
        _recount(fit, desk, first, end, in_bytes)
        is_worn = False
        for j in range(first, end):
            if fit.needs[j] != NOTHING:
                fit.drifts[j] = -1
                if in_bytes:
                    _admit_arrivals(fit, j)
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
def _apply_moves(fit: Fit, first: int, end: int) -> None:
    source, count, ahead = fit.source, fit.move_counts[0], _rows_ahead(fit)
    for place in range(count):
        i, j = np.intp(fit.moved[place]), np.intp(fit.moved_from[place])
        later, weight = np.intp(fit.moved[min(place + ahead, count - 1)]), weight_of(source, i)
        prefetch(source.weights + later * source.is_weighted)
        for signed in (-weight, weight):
            if first <= j < end and fit.needs[j] != RECOUNTING:
                fit.needs[j] = MOVING
                if fit.counts_bytes:
                    _add_bytes(fit, i, j, signed, later)
                else:
                    _add_row(fit, i, j, signed, later)
            j = np.intp(fit.moved_to[place])


@inline_helper
def _rows_ahead(fit: Fit) -> int:
    """A row is asked of memory while one this many places earlier is added."""
    return min(_AHEAD_BYTES // fit.source.row_bytes + 1, 16)


@inline_helper
def _recount(fit: Fit, desk: Desk, first: int, end: int, in_bytes: bool) -> None:
    source, is_needed, ahead = fit.source, False, _rows_ahead(fit)
    for j in range(first, end):
        if fit.needs[j] == RECOUNTING:
            is_needed = True
            for f in range(0, source.width, OCTET):
                store_octet(fit.sums, j * source.width + f, octet_of(0.0))
            for figure in range(LEDGER):
                if figure != IS_ANCHORED:
                    fit.ledger[LEDGER * j + figure] = 0
    for start in range(0, source.n if is_needed else 0, fit.chunk):
        count, stop = 0, min(start + fit.chunk, source.n)
        if source.d <= 2 * OCTET and fit.k <= _FEW_CLUSTERS:
            for j in range(first, end):
                if fit.needs[j] == RECOUNTING:
                    _add_short_rows(fit, desk, j, start, stop)
            continue
        for i in range(start, stop, WIDTH):
            labels = load(fit.labels, i)
            is_own = (labels >= first) & (labels < end) & (lane_numbers() < source.n - i)
            is_due = is_own & (gather(fit.needs, fit.labels + i) == RECOUNTING)
            count = append_set(desk.active, count, i, is_due)
        for place in range(count):
            row = np.intp(desk.active[place])
            later = np.intp(desk.active[min(place + ahead, count - 1)])
            if in_bytes:
                _add_bytes(fit, row, np.intp(fit.labels[row]), 1.0, later)
            else:
                _add_row(fit, row, np.intp(fit.labels[row]), weight_of(source, row), later)


@inline_helper
def _anchor_of(fit: Fit, j: int) -> Doubles:
    return fit.anchors + (j if fit.ledger[LEDGER * j + IS_ANCHORED] else fit.k) * fit.source.width


@inline_helper
def _add_row(fit: Fit, i: int, j: int, weight: float, later: int) -> None:
    source, ledger, squares = fit.source, fit.ledger + LEDGER * j, octet_of(0.0)
    row, form, d = source_row(source, i), source.form, source.d
    sums, mean = fit.sums + j * source.width, fit.means + j * source.width
    is_anchored, ahead = ledger[IS_ANCHORED] != 0, row_address(source, later)
    prefetch(ahead + (source.row_bytes + 56))  # The last octet reaches beyond the row.
    for f in range(0, d, OCTET):
        prefetch(ahead + f * abs(form))
        values = read_octet(row, form, f, d)
        if rarely(is_anchored):
            values -= load_octet(fit.anchors + j * source.width, f)
        store_octet(sums, f, load_octet(sums, f) + values * weight)
        gaps = values - load_octet(mean, f)
        squares += gaps * gaps
    side = LOST if weight < 0 else GAINED
    store_octet(ledger, side, load_octet(ledger, side) + squares * weight)
    ledger[LOST_MASS if weight < 0 else GAINED_MASS] += weight


@helper
def _add_short_rows(fit: Fit, desk: Desk, j: int, start: int, stop: int) -> None:
    """`_add_row`, to the bit, for a cluster's rows in a chunk. Two octets can stay in registers."""
    source, ledger, rows, count = fit.source, fit.ledger + LEDGER * j, desk.active, 0
    for i in range(start, stop, WIDTH):
        count = append_set(rows, count, i, (load(fit.labels, i) == j) & (lane_numbers() < stop - i))
    form, d, last, ahead = source.form, source.d, source.width - OCTET, fit.chunk * source.row_bytes
    sums, mean = fit.sums + j * source.width, fit.means + j * source.width
    head, tail = load_octet(sums, 0), load_octet(sums, last)
    head_mean, tail_mean = load_octet(mean, 0), load_octet(mean, last)
    head_anchor, tail_anchor = (
        load_octet(_anchor_of(fit, j), 0),
        load_octet(_anchor_of(fit, j), last),
    )
    gained, mass = load_octet(ledger, GAINED), ledger[GAINED_MASS]
    for place in range(count):
        member = np.intp(rows[place])
        row, weight = source_row(source, member), weight_of(source, member)
        prefetch(row_address(source, member) + ahead)
        values = read_octet(row, form, np.intp(0), d) - head_anchor
        gaps = values - head_mean
        head, squares = head + values * weight, gaps * gaps
        if last:
            prefetch(row_address(source, member) + (ahead + CACHE_LINE))
            values = read_octet(row, form, last, d) - tail_anchor
            gaps = values - tail_mean
            tail, squares = tail + values * weight, squares + gaps * gaps
        gained, mass = gained + squares * weight, mass + weight
    store_octet(sums, last, tail)
    store_octet(sums, 0, head)
    store_octet(ledger, GAINED, gained)
    ledger[GAINED_MASS] = mass


@helper
def _add_bytes(fit: Fit, i: int, j: int, weight: float, later: int) -> None:
    """`_add_row` in whole numbers, which is four times as quick. `_admit_arrivals` completes it."""
    source, ledger, sign, squares = fit.source, fit.ledger + LEDGER * j, int(weight), splat(0)
    row, ahead, whole = row_address(source, i), row_address(source, later), source.d & -WIDTH
    sums = fit.arrivals + j * source.width
    for f in range(0, whole, WIDTH):
        prefetch(ahead + f)
        values = load_bytes(row, f)
        store(sums, f, load(sums, f) + dot_pairs(values, splat(sign & 0xFFFF)))
        squares += dot_pairs(values, values)
    square: Any = np.intp(lane_sum(squares))
    for f in range(whole, source.d):
        sums[f] += sign * np.intp(row[f])
        square += np.intp(row[f]) * np.intp(row[f])
    ledger[ARRIVED_MASS] += weight
    ledger[ARRIVED_SQUARES] += weight * square
    ledger[WEAR] += square


@inline_helper
def _admit_arrivals(fit: Fit, j: int) -> None:
    width, ledger = fit.source.width, fit.ledger + LEDGER * j
    sums, mean, arrivals = fit.sums + j * width, fit.means + j * width, fit.arrivals + j * width
    mass, terms = ledger[ARRIVED_MASS], octet_of(0.0)
    for f in range(0, width, OCTET):
        values, means = load_octet(arrivals, f), load_octet(mean, f)
        store_octet(arrivals, f, octet_of(0.0))
        store_octet(sums, f, load_octet(sums, f) + values)
        terms += (means * mass - values * 2) * means
    ledger[GAINED_MASS] += mass
    ledger[GAINED] += ledger[ARRIVED_SQUARES] + lane_sum(terms)
    ledger[WEAR] += abs(lane_sum(terms))
    ledger[ARRIVED_MASS] = ledger[ARRIVED_SQUARES] = 0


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
        factor, lift = (0.0, 1.0) if length < _NO_DIRECTION else (1 / length, 0.0)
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
    return load_octet(_anchor_of(fit, j), f) + load_octet(fit.means + j * fit.source.width, f)
