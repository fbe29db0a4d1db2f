"""Adding rows to their clusters' sums and statistics, and taking them out.

One thread does all of a cluster's rows, in row order, so the bits do not depend on the number
of threads. Each function here that takes `first` and `end` works on just those clusters.
"""

from typing import Any

import numpy as np

from kmx.kernels import simd
from kmx.kernels.dense.state import (
    ADDED,
    ADDED_MASS,
    INCREMENTAL,
    INT_MASS,
    INT_SQUARES,
    IS_ANCHORED,
    PASSES,
    RECOMPUTE,
    REMOVED,
    REMOVED_MASS,
    ROUNDING,
    STATS,
    UNCHANGED,
    LloydScratch,
    LloydState,
)
from kmx.kernels.simd import F64_WIDTH, WIDTH, F64Ptr, I32Ptr, U8Ptr, helper, inline_helper
from kmx.kernels.source import (
    for_each_dtype,
    read_f64x8,
    read_full_f64x8,
    row_address,
    source_row,
    weight_of,
)

_FEW_CLUSTERS = 16  # Up to here, it pays to list each cluster's rows separately.
_AHEAD_BYTES = 2**12


@inline_helper
def apply_moves(fit: LloydState, first: int, end: int) -> None:
    """Take each row that moved out of its old cluster, and add it to its new one."""
    source, count, ahead = fit.source, fit.move_counts[0], _rows_ahead(fit)
    for place in range(count):
        i = np.intp(fit.moved[place])
        later, weight = np.intp(fit.moved[min(place + ahead, count - 1)]), weight_of(source, i)
        simd.prefetch(source.weights + later * source.is_weighted)
        for j, signed in ((fit.moved_from[place], -weight), (fit.moved_to[place], weight)):
            if first <= j < end and fit.updates[j] != RECOMPUTE:
                if fit.updates[j] == UNCHANGED:  # A write would evict other threads' copies.
                    fit.updates[j] = INCREMENTAL
                if fit.uses_int_sums:
                    _add_bytes(fit, i, np.intp(j), signed, later)
                else:
                    _add_row(fit, i, np.intp(j), signed, later)


@inline_helper
def recompute_sums(
    fit: LloydState, scratch: LloydScratch, first: int, end: int, in_bytes: bool
) -> None:
    """Sum from all their rows the clusters that are marked RECOMPUTE."""
    source, rows, is_needed, ahead = fit.source, scratch.active, False, _rows_ahead(fit)
    for j in range(first, end):
        if fit.updates[j] == RECOMPUTE:
            is_needed = True
            _clear(fit, j)
    for start in range(0, source.n if is_needed else 0, fit.chunk):
        count, stop = 0, min(start + fit.chunk, source.n)
        if source.d <= 2 * F64_WIDTH and fit.k <= _FEW_CLUSTERS:
            for j in range(first, end):
                if fit.updates[j] == RECOMPUTE:
                    _add_short_rows(fit, rows, j, start, stop)
            continue
        for i in range(start, stop, WIDTH):
            labels = simd.load(fit.labels, i)
            is_own = (labels >= first) & (labels < end) & simd.first_lanes(source.n - i)
            is_due = is_own & (simd.gather(fit.updates, fit.labels + i) == RECOMPUTE)
            count = simd.append_where(rows, count, i, is_due)
        for place in range(count):
            row, later = np.intp(rows[place]), np.intp(rows[min(place + ahead, count - 1)])
            if in_bytes:
                _add_bytes(fit, row, np.intp(fit.labels[row]), 1.0, later)
            else:
                _add_row(fit, row, np.intp(fit.labels[row]), weight_of(source, row), later)


@inline_helper
def would_contend(fit: LloydState) -> bool:
    """Would threads write so near each other that false sharing slows them down?"""
    is_in_registers = fit.queue[PASSES] == 1 and fit.k <= _FEW_CLUSTERS
    return fit.source.d <= 2 * F64_WIDTH and fit.k <= 4 * _FEW_CLUSTERS and not is_in_registers


@inline_helper
def _clear(fit: LloydState, j: int) -> None:
    width, stats = fit.source.width, fit.stats + STATS * j
    is_anchored = stats[IS_ANCHORED]
    for f in range(0, width, F64_WIDTH):
        simd.store_f64x8(fit.sums, j * width + f, simd.splat_f64x8(0.0))
    for at in range(0, STATS, F64_WIDTH):
        simd.store_f64x8(stats, at, simd.splat_f64x8(0.0))
    stats[IS_ANCHORED] = is_anchored


@inline_helper
def _rows_ahead(fit: LloydState) -> int:
    """How many rows ahead to prefetch."""
    return min(_AHEAD_BYTES // fit.source.row_bytes + 1, 16)


@inline_helper
def _add_row(fit: LloydState, i: int, j: int, weight: float, later: int) -> None:
    """A negative weight takes the row out. Row `later` is prefetched on the way."""
    source, stats = fit.source, fit.stats + STATS * j
    row, dtype_code, d = source_row(source, i), source.dtype_code, source.d
    sums, mean = fit.sums + j * source.width, fit.means + j * source.width
    is_anchored, ahead = stats[IS_ANCHORED] != 0, row_address(source, later)
    simd.prefetch(ahead + (source.width * abs(dtype_code) - 1))
    squares, whole = simd.splat_f64x8(0.0), 0 if is_anchored else d & -F64_WIDTH
    if whole:
        squares = _add_whole_vectors(dtype_code, row, whole, weight, sums, mean, ahead)
    for f in range(whole, d, F64_WIDTH):
        simd.prefetch(ahead + f * abs(dtype_code))
        values = read_f64x8(row, dtype_code, f, d)
        if simd.unlikely(is_anchored):
            values -= simd.load_f64x8(fit.anchors + j * source.width, f)
        squares += _add_values(values, weight, sums + f, mean + f)
    side = REMOVED if weight < 0 else ADDED
    simd.store_f64x8(stats, side, simd.load_f64x8(stats, side) + squares * weight)
    stats[REMOVED_MASS if weight < 0 else ADDED_MASS] += weight


@for_each_dtype
def _add_whole_vectors(
    dtype_code: int, row: U8Ptr, d: int, weight: float, sums: F64Ptr, mean: F64Ptr, ahead: U8Ptr
) -> Any:
    squares, f = simd.splat_f64x8(0.0), 0
    while f < d:
        simd.prefetch(ahead + f * abs(dtype_code))
        squares += _add_values(read_full_f64x8(row, dtype_code, f), weight, sums + f, mean + f)
        f += F64_WIDTH
    return squares


@inline_helper
def _add_values(values: Any, weight: float, sums: F64Ptr, mean: F64Ptr) -> Any:
    """Returns their squared differences from the mean."""
    simd.store_f64x8(sums, 0, simd.load_f64x8(sums, 0) + values * weight)
    gaps = values - simd.load_f64x8(mean, 0)
    return gaps * gaps


@helper
def _add_short_rows(fit: LloydState, rows: I32Ptr, j: int, start: int, stop: int) -> None:
    """`_add_row` for a cluster's rows in a range. Both vectors of its sums stay in registers."""
    source, stats, count = fit.source, fit.stats + STATS * j, 0
    for i in range(start, stop, WIDTH):
        count = simd.append_where(
            rows, count, i, (simd.load(fit.labels, i) == j) & simd.first_lanes(stop - i)
        )
    dtype_code = source.dtype_code
    d = source.d
    at = j * source.width
    last = source.width - F64_WIDTH
    head, tail = simd.load_f64x8(fit.sums, at), simd.load_f64x8(fit.sums, at + last)
    head_mean, tail_mean = simd.load_f64x8(fit.means, at), simd.load_f64x8(fit.means, at + last)
    head_anchor = simd.load_f64x8(fit.anchors, at)
    tail_anchor = simd.load_f64x8(fit.anchors, at + last)
    added, mass = simd.load_f64x8(stats, ADDED), stats[ADDED_MASS]
    for place in range(count):
        member = np.intp(rows[place])
        row, weight = source_row(source, member), weight_of(source, member)
        ahead = row_address(source, member + fit.chunk)
        simd.prefetch(ahead)
        values = read_f64x8(row, dtype_code, np.intp(0), d) - head_anchor
        gaps = values - head_mean
        head, squares = head + values * weight, gaps * gaps
        if last:
            simd.prefetch(ahead + simd.CACHE_LINE)
            values = read_f64x8(row, dtype_code, last, d) - tail_anchor
            gaps = values - tail_mean
            tail, squares = tail + values * weight, squares + gaps * gaps
        added, mass = added + squares * weight, mass + weight
    simd.store_f64x8(fit.sums, at + last, tail)
    simd.store_f64x8(fit.sums, at, head)
    simd.store_f64x8(stats, ADDED, added)
    stats[ADDED_MASS] = mass


@helper
def _add_bytes(fit: LloydState, i: int, j: int, weight: float, later: int) -> None:
    """`_add_row` in integers, which is four times as quick. `flush_int_sums` completes it."""
    source, stats, sign, squares = fit.source, fit.stats + STATS * j, int(weight), simd.splat(0)
    row, ahead, whole = row_address(source, i), row_address(source, later), source.d & -WIDTH
    sums = fit.int_sums + j * source.width
    for f in range(0, whole, WIDTH):
        simd.prefetch(ahead + f)
        values = simd.load_bytes(row, f)
        simd.store(sums, f, simd.load(sums, f) + simd.dot_pairs(values, simd.splat(sign & 0xFFFF)))
        squares += simd.dot_pairs(values, values)
    square: Any = np.intp(simd.lane_sum(squares))
    for f in range(whole, source.d):
        sums[f] += sign * np.intp(row[f])
        square += np.intp(row[f]) * np.intp(row[f])
    stats[INT_MASS] += weight
    stats[INT_SQUARES] += weight * square
    stats[ROUNDING] += square


@inline_helper
def flush_int_sums(fit: LloydState, j: int) -> None:
    width, stats = fit.source.width, fit.stats + STATS * j
    sums, mean, int_sums = fit.sums + j * width, fit.means + j * width, fit.int_sums + j * width
    mass, terms = stats[INT_MASS], simd.splat_f64x8(0.0)
    for f in range(0, width, F64_WIDTH):
        values, means = simd.load_f64x8(int_sums, f), simd.load_f64x8(mean, f)
        simd.store_f64x8(int_sums, f, simd.splat_f64x8(0.0))
        simd.store_f64x8(sums, f, simd.load_f64x8(sums, f) + values)
        terms += (means * mass - values * 2) * means
    stats[ADDED_MASS] += mass
    stats[ADDED] += stats[INT_SQUARES] + simd.lane_sum(terms)
    stats[ROUNDING] += abs(simd.lane_sum(terms))
    stats[INT_MASS] = stats[INT_SQUARES] = 0
