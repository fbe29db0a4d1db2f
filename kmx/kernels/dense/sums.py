"""Adding rows to their clusters' sums and ledgers, and taking them out.

One thread does all of a cluster's rows, in row order, so the bits do not depend on the number
of threads. Each function here that takes `first` and `end` works on just those clusters.
"""

from typing import Any

import numpy as np

from kmx.kernels.dense.state import (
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
    WEAR,
    Desk,
    Fit,
)
from kmx.kernels.simd.helpers import helper, inline_helper
from kmx.kernels.simd.lanes import WIDTH, lane_numbers, lane_sum, load, splat, store
from kmx.kernels.simd.machine import (
    OCTET,
    append_set,
    dot_pairs,
    gather,
    load_bytes,
    load_octet,
    octet_of,
    prefetch,
    rarely,
    store_octet,
)
from kmx.kernels.simd.structs import CACHE_LINE, Integers
from kmx.kernels.source import read_octet, row_address, source_row, weight_of

_FEW_CLUSTERS = 16  # Up to here, it pays to list the rows of each cluster apart.
_AHEAD_BYTES = 2**12


@inline_helper
def apply_moves(fit: Fit, first: int, end: int) -> None:
    """Take each row that moved out of its old cluster, and add it to its new one."""
    source, count, ahead = fit.source, fit.move_counts[0], _rows_ahead(fit)
    for place in range(count):
        i = np.intp(fit.moved[place])
        later, weight = np.intp(fit.moved[min(place + ahead, count - 1)]), weight_of(source, i)
        prefetch(source.weights + later * source.is_weighted)
        for j, signed in ((fit.moved_from[place], -weight), (fit.moved_to[place], weight)):
            if first <= j < end and fit.needs[j] != RECOUNTING:
                if fit.needs[j] == NOTHING:  # Each write takes the cache line from other threads.
                    fit.needs[j] = MOVING
                if fit.counts_bytes:
                    _add_bytes(fit, i, np.intp(j), signed, later)
                else:
                    _add_row(fit, i, np.intp(j), signed, later)


@inline_helper
def recount(fit: Fit, desk: Desk, first: int, end: int, in_bytes: bool) -> None:
    """Sum afresh the clusters that need RECOUNTING."""
    source, rows, is_needed, ahead = fit.source, desk.active, False, _rows_ahead(fit)
    for j in range(first, end):
        if fit.needs[j] == RECOUNTING:
            is_needed = True
            _clear(fit, j)
    for start in range(0, source.n if is_needed else 0, fit.chunk):
        count, stop = 0, min(start + fit.chunk, source.n)
        if source.d <= 2 * OCTET and fit.k <= _FEW_CLUSTERS:
            for j in range(first, end):
                if fit.needs[j] == RECOUNTING:
                    _add_short_rows(fit, rows, j, start, stop)
            continue
        for i in range(start, stop, WIDTH):
            labels = load(fit.labels, i)
            is_own = (labels >= first) & (labels < end) & (lane_numbers() < source.n - i)
            is_due = is_own & (gather(fit.needs, fit.labels + i) == RECOUNTING)
            count = append_set(rows, count, i, is_due)
        for place in range(count):
            row, later = np.intp(rows[place]), np.intp(rows[min(place + ahead, count - 1)])
            if in_bytes:
                _add_bytes(fit, row, np.intp(fit.labels[row]), 1.0, later)
            else:
                _add_row(fit, row, np.intp(fit.labels[row]), weight_of(source, row), later)


@inline_helper
def would_contend(fit: Fit) -> bool:
    """Would threads write, row by row, so near each other that they fight for cache lines?"""
    is_in_registers = fit.board[PASSES] == 1 and fit.k <= _FEW_CLUSTERS
    return fit.source.d <= 2 * OCTET and fit.k <= 4 * _FEW_CLUSTERS and not is_in_registers


@inline_helper
def _clear(fit: Fit, j: int) -> None:
    width, ledger = fit.source.width, fit.ledger + LEDGER * j
    is_anchored = ledger[IS_ANCHORED]
    for f in range(0, width, OCTET):
        store_octet(fit.sums, j * width + f, octet_of(0.0))
    for figure in range(0, LEDGER, OCTET):
        store_octet(ledger, figure, octet_of(0.0))
    ledger[IS_ANCHORED] = is_anchored


@inline_helper
def _rows_ahead(fit: Fit) -> int:
    """A row is asked of memory while one this many places earlier is added."""
    return min(_AHEAD_BYTES // fit.source.row_bytes + 1, 16)


@inline_helper
def _add_row(fit: Fit, i: int, j: int, weight: float, later: int) -> None:
    """A negative weight takes the row out. Row `later` is asked of memory on the way."""
    source, ledger, squares = fit.source, fit.ledger + LEDGER * j, octet_of(0.0)
    row, form, d = source_row(source, i), source.form, source.d
    sums, mean = fit.sums + j * source.width, fit.means + j * source.width
    is_anchored, ahead = ledger[IS_ANCHORED] != 0, row_address(source, later)
    prefetch(ahead + (source.width * abs(form) - 1))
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
def _add_short_rows(fit: Fit, rows: Integers, j: int, start: int, stop: int) -> None:
    """`_add_row` for a cluster's rows in a range. A head and a tail octet stay in registers."""
    source, ledger, count = fit.source, fit.ledger + LEDGER * j, 0
    for i in range(start, stop, WIDTH):
        count = append_set(rows, count, i, (load(fit.labels, i) == j) & (lane_numbers() < stop - i))
    form, d, at, last = source.form, source.d, j * source.width, source.width - OCTET
    head, tail = load_octet(fit.sums, at), load_octet(fit.sums, at + last)
    head_mean, tail_mean = load_octet(fit.means, at), load_octet(fit.means, at + last)
    head_anchor, tail_anchor = load_octet(fit.anchors, at), load_octet(fit.anchors, at + last)
    gained, mass = load_octet(ledger, GAINED), ledger[GAINED_MASS]
    for place in range(count):
        member = np.intp(rows[place])
        row, weight = source_row(source, member), weight_of(source, member)
        ahead = row_address(source, member + fit.chunk)
        prefetch(ahead)
        values = read_octet(row, form, np.intp(0), d) - head_anchor
        gaps = values - head_mean
        head, squares = head + values * weight, gaps * gaps
        if last:
            prefetch(ahead + CACHE_LINE)
            values = read_octet(row, form, last, d) - tail_anchor
            gaps = values - tail_mean
            tail, squares = tail + values * weight, squares + gaps * gaps
        gained, mass = gained + squares * weight, mass + weight
    store_octet(fit.sums, at + last, tail)
    store_octet(fit.sums, at, head)
    store_octet(ledger, GAINED, gained)
    ledger[GAINED_MASS] = mass


@helper
def _add_bytes(fit: Fit, i: int, j: int, weight: float, later: int) -> None:
    """`_add_row` in whole numbers, which is four times as quick. `admit_arrivals` completes it."""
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
def admit_arrivals(fit: Fit, j: int) -> None:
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
