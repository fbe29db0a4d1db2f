"""Lloyd's assignment step: each row's nearest centre, for one chunk of rows.

Triangle-inequality bounds skip most rows (Hamerly, 2010; Ding et al., 2015; Elkan, 2003). The rest
get quantised distances, to all centres or to just the groups whose bounds overlap. Where their
error could change the label, float64 decides. A centre is skipped only when it is strictly farther,
so a tie always reaches float64 and goes to the lowest index. A *rival* is any centre but the best.
"""

from typing import Any

import numpy as np

from kmx.kernels import simd
from kmx.kernels.dense.int8_filter import filtered_squares, narrow_centers, split_centers
from kmx.kernels.dense.nearest_first import can_go_nearest_first, fill_nearest_first
from kmx.kernels.dense.quantized import (
    AS_FLOAT32,
    FAR,
    is_surely_nearer,
    lower_bound,
    set_center_maxima,
    upper_bound,
)
from kmx.kernels.dense.state import (
    INT16_PENALTY,
    PASSES,
    LloydScratch,
    LloydState,
    flag_stride,
    lower_places,
)
from kmx.kernels.dense.tiles import length_and_unit, lengths_and_units, pair_square, tile_squares
from kmx.kernels.exact import exact_square, sphere_rounding, tie_limit
from kmx.kernels.simd import WIDTH, F32Ptr, I32Ptr, helper, inline_helper
from kmx.kernels.source import prefetch_row

_UP, _DOWN = 1 + 2.0**-22, 1 - 2.0**-22  # They cover the rounding of a bound's own update.


@helper
def assign_chunk(fit: LloydState, scratch: LloydScratch, chunk: int) -> None:
    first = chunk * fit.chunk
    end = min(first + fit.chunk, fit.source.n)
    scratch.pending_count, scratch.int16_penalty, count = 0, 0, end - first
    set_center_maxima(fit.qrows, fit.qcenters, fit.k)
    if fit.queue[PASSES] > 0:
        count = _update_bounds(fit, scratch, first, end)
    by_groups = fit.queue[PASSES] > 0 and fit.group_scan_limit > 0
    saving = _filter_saving(fit, scratch, count)
    if by_groups and saving > 0:
        rivals = _estimate_rivals(fit, scratch, first, end)
        by_groups = rivals * fit.group_cycles < count * (fit.row_cycles - saving)
    if not (by_groups and _scan_groups(fit, scratch, first, end, count)):
        if count * (8 + fit.groups // 8) > (end - first) * (7 + fit.groups // 16):
            count = end - first  # Whole blocks are quicker to scan than nearly whole ones.
            for i in range(first, end, WIDTH):
                rows = simd.minimum(simd.lane_numbers() + i, end - 1)
                simd.store(scratch.active, i - first, rows)
        _scan_all(fit, scratch, count, 0.0 if by_groups else saving)
    fit.move_counts[chunk] = _relabel(fit, scratch, first)
    simd.atomic_add(fit.queue + INT16_PENALTY, scratch.int16_penalty)


@inline_helper
def _filter_saving(fit: LloydState, scratch: LloydScratch, count: int) -> float:
    """The cycles per row that the int8 filter should save on a scan of all centres."""
    is_usable = fit.filter_cycles < fit.row_cycles and fit.qrows.kind != AS_FLOAT32
    if not is_usable or count == 0 or fit.queue[PASSES] < fit.filter_from[0]:
        return 0.0
    split_centers(fit, scratch)
    per_center = fit.moving_cycles + 0.5 * fit.qrows.words / count
    return fit.row_cycles - fit.filter_cycles - scratch.moving_count * per_center


@inline_helper
def _lower_of(fit: LloydState, i: int) -> F32Ptr:
    """The row's bound for group g is `[16 * g]` of this."""
    return fit.lower + ((i & -WIDTH) * fit.groups + (i & (WIDTH - 1)))


@helper
def _update_bounds(fit: LloydState, scratch: LloydScratch, first: int, end: int) -> int:
    """Widen the bounds by the centres' drift, and list the rows where they now overlap."""
    blocks, overlaps = (end - first + WIDTH - 1) >> 4, scratch.pending
    if fit.uses_local_drifts[0]:
        _widen_locally(fit, first, blocks, overlaps)
    else:
        _widen_by_groups(fit, scratch, first, blocks, overlaps)
    overlaps[blocks - 1] &= 0xFFFF >> (-end & (WIDTH - 1))
    count, active = 0, scratch.active
    for block in range(blocks):  # A loop of its own, as it would wait for the other's results.
        count = simd.append_where(active, count, first + block * WIDTH, overlaps[block])
    simd.store(active, count, simd.splat(first))
    return count


@inline_helper
def _widen_locally(fit: LloydState, first: int, blocks: int, overlaps: I32Ptr) -> None:
    table, terms = simd.reinterpret(fit.local_drifts, np.uint8), simd.vector_array(np.float32)
    labels, uppers, lowers, largest = fit.labels, fit.upper, fit.lower, fit.drifts[fit.k]
    for block in range(blocks):
        i = first + block * WIDTH
        simd.transpose((table, 16, labels + i, 4, terms))
        upper = (simd.load(uppers, i) + simd.load(terms, 0)) * _UP
        old = simd.load(lowers, i) * _DOWN
        far = simd.maximum(simd.load(terms, 2 * WIDTH) - upper, old - largest)
        lower = simd.minimum(old - simd.load(terms, WIDTH), far)
        simd.store(uppers, i, upper)
        simd.store(lowers, i, lower)
        overlaps[block] = simd.mask_bits(lower <= upper)


@inline_helper
def _widen_by_groups(
    fit: LloydState, scratch: LloydScratch, first: int, blocks: int, overlaps: I32Ptr
) -> None:
    groups, drifts, group_drifts = fit.groups, fit.drifts, fit.drifts + fit.k
    flags, stride = scratch.flags, flag_stride(fit.chunk)
    labels, uppers, lowers = fit.labels, fit.upper, fit.lower
    for i in range(first, first + blocks * WIDTH, WIDTH):
        own = labels + i
        drift = simd.gather_small(drifts, own) if fit.k <= 32 else simd.gather(drifts, own)
        simd.store(uppers, i, (simd.load(uppers, i) + drift) * _UP)
    for block in range(blocks):
        i, bits = first + block * WIDTH, 0
        upper, lower = simd.load(uppers, i), lowers + i * groups
        for group in range(groups):
            simd.prefetch(lower + (group + 32) * WIDTH)
            bounds = simd.add_product(-group_drifts[group], simd.load(lower, group * WIDTH), _DOWN)
            simd.store(lower, group * WIDTH, bounds)
            flags[group * stride + block] = own_bits = simd.mask_bits(bounds <= upper)
            bits |= own_bits
        overlaps[block] = bits


@inline_helper
def _two_nearest(squares: F32Ptr, first: int, count: int) -> tuple[Any, Any, Any]:
    """Per lane, of `count` centres from `first`: the least square, its centre, the next least."""
    # Compared as integers, which is quicker. It misorders only squares rounded below 0.
    least = simd.as_bits(simd.load(squares, 0))
    second = simd.as_bits(simd.zeros() + FAR * FAR)
    nearest = simd.splat(first)
    j = nearest
    for c in range(1, count):
        square, j = simd.as_bits(simd.load(squares, c * WIDTH)), j + 1
        nearest = simd.where(square < least, j, nearest)
        second = simd.minimum(second, simd.maximum(square, least))
        least = simd.minimum(square, least)
    return simd.from_bits(least), nearest, simd.from_bits(second)


@inline_helper
def _scan_all(fit: LloydState, scratch: LloydScratch, count: int, saving: float) -> None:
    """Measure the active rows against every centre: through the filter, while that saves time."""
    qrows, qcenters, k, size = fit.qrows, fit.qcenters, fit.k, 1 << fit.group_bits
    scratch.int16_penalty -= count * (k + 12) * qrows.words // WIDTH
    if saving > 0:
        narrow_centers(fit, scratch)
        scratch.measured = 0
    for place in range(0, count, WIDTH):
        rows, filled = scratch.active + place, min(count - place, WIDTH)
        if saving > 0:
            lengths, units = filtered_squares(fit, scratch, rows, count - place)
            if scratch.measured * fit.pair_cycles > (place + 256) * (saving + 2 * fit.pair_cycles):
                saving, fit.filter_from[0] = 0.0, 2 * fit.queue[PASSES] + 1
        else:
            lengths, units = _plain_squares(fit, scratch, rows, count - place)
        is_block = filled == WIDTH and rows[0] % WIDTH == 0 and rows[WIDTH - 1] - rows[0] < WIDTH
        best = second = rival = simd.zeros() + FAR * FAR
        nearest = simd.splat(0)
        for group in range(fit.groups):
            first = group * size
            least, j, following = _two_nearest(
                scratch.squares + first * WIDTH, first, min(size, k - first)
            )
            nearest = simd.where(least < best, j, nearest)
            second = simd.where(least < best, following, second)
            best, rival = simd.minimum(least, best), simd.minimum(rival, simd.maximum(least, best))
            if fit.groups > 1:
                bounds = lower_bound(qrows, qcenters, least, lengths, units)
                if is_block:
                    simd.store(_lower_of(fit, np.intp(rows[0])), group * WIDTH, bounds)
                else:
                    simd.store(scratch.squares, group * WIDTH, bounds)
        if fit.groups > 1 and not is_block:
            for r in range(filled):
                lower = _lower_of(fit, np.intp(rows[r]))
                for group in range(fit.groups):
                    lower[group * WIDTH] = scratch.squares[group * WIDTH + r]
        upper = upper_bound(qrows, qcenters, best, lengths, units)
        second = rival_bound = lower_bound(qrows, qcenters, second, lengths, units)
        if fit.groups > 1:
            rival_bound = simd.minimum(second, lower_bound(qrows, qcenters, rival, lengths, units))
        _store_bounds(fit, scratch, place, filled, nearest, upper, second, rival_bound)


@inline_helper
def _plain_squares(
    fit: LloydState, scratch: LloydScratch, rows: I32Ptr, count: int
) -> tuple[Any, Any]:
    if can_go_nearest_first(fit):
        lengths, units = lengths_and_units(fit.qrows, rows)
        if fill_nearest_first(fit, scratch, rows, count, lengths, units):
            return lengths, units
    return tile_squares(
        fit.qrows, fit.qcenters, rows, count, np.intp(0), fit.k, scratch.tile, scratch.squares
    )


@inline_helper
def _scan_groups(fit: LloydState, scratch: LloydScratch, first: int, end: int, count: int) -> bool:
    """Measure the active rows against their own group, then against those that still overlap.

    Gives up, and returns False, where that leaves too many groups.
    """
    listed, groups, taken = scratch.listed, fit.groups, 0
    for place in range(count):
        i = scratch.active[place]
        scratch.nearest[i - first], fit.upper[i] = fit.labels[i], np.inf
        scratch.least[i - first] = scratch.rival[i - first] = FAR
    _list_by_own_group(fit, scratch, count)
    simd.store(listed, count, simd.splat(first))
    for group in range(groups):
        _scan_group(fit, scratch, first, group, listed + taken, scratch.ends[group] - taken)
        taken = scratch.ends[group]
    if _estimate_rivals(fit, scratch, first, end) > count * fit.group_scan_limit:
        return False
    for group in range(groups):
        rivals = _list_rivals(fit, scratch, first, end, group)
        _scan_group(fit, scratch, first, group, listed, rivals)
    for place in range(0, count, WIDTH):
        rows = scratch.active + place
        nearest, upper = simd.gather(scratch.nearest + -first, rows), simd.gather(fit.upper, rows)
        second = simd.gather(scratch.second + -first, rows)
        rival = simd.gather(scratch.rival + -first, rows)
        _store_bounds(fit, scratch, place, min(count - place, WIDTH), nearest, upper, second, rival)
    return True


@inline_helper
def _list_by_own_group(fit: LloydState, scratch: LloydScratch, count: int) -> None:
    """A counting sort of the active rows into `listed`."""
    ends, taken = scratch.ends, 0
    for group in range(fit.groups):
        ends[group] = 0
    for place in range(count):
        ends[fit.labels[scratch.active[place]] >> fit.group_bits] += 1
    for group in range(fit.groups):
        ends[group], taken = taken, taken + ends[group]
    for place in range(count):
        own = fit.labels[scratch.active[place]] >> fit.group_bits
        scratch.listed[ends[own]] = scratch.active[place]
        ends[own] += 1


@inline_helper
def _estimate_rivals(fit: LloydState, scratch: LloydScratch, first: int, end: int) -> int:
    """How many of all rows' lower bounds overlap, going by a sample of the groups."""
    step, rivals = 1 + fit.groups // 8, 0
    for group in range(0, fit.groups, step):
        rivals += _list_rivals(fit, scratch, first, end, group)
    return rivals * step


@helper
def _list_rivals(fit: LloydState, scratch: LloydScratch, first: int, end: int, group: int) -> int:
    """List the rows that may be nearer to a centre of this group than to their best so far."""
    flags = scratch.flags + group * flag_stride(fit.chunk)
    blocks, listed = scratch.blocks, scratch.listed
    total, flagged, count = (end - first + WIDTH - 1) >> 4, 0, 0
    for block in range(0, total, WIDTH):
        is_flagged = (simd.load(flags, block) != 0) & simd.first_lanes(total - block)
        flagged = simd.append_where(blocks, flagged, block, is_flagged)
    lower, upper, groups = fit.lower + group * WIDTH, fit.upper, fit.groups
    for place in range(flagged):
        i = first + blocks[place] * WIDTH
        simd.prefetch(lower + (first + blocks[place + 8] * WIDTH) * groups)
        overlaps = (simd.load(lower, i * groups) <= simd.load(upper, i)) & simd.first_lanes(end - i)
        count = simd.append_where(listed, count, i, overlaps)
    simd.store(listed, count, simd.splat(first))
    return count


@helper
def _scan_group(
    fit: LloydState, scratch: LloydScratch, first: int, group: int, listed: I32Ptr, count: int
) -> None:
    """Measure rows against one group. The best group's bound stays FAR until `_store_bounds`."""
    qrows, qcenters, start = fit.qrows, fit.qcenters, group << fit.group_bits
    found, uppers = simd.small_array(np.int32), simd.small_array(np.float32)
    leasts, seconds = simd.small_array(np.float32), simd.small_array(np.float32)
    size = min(1 << fit.group_bits, fit.k - start)
    scratch.int16_penalty -= count * (size + 12) * qrows.words // WIDTH
    for place in range(0, count, WIDTH):
        rows, filled = listed + place, min(count - place, WIDTH)
        lengths, units = tile_squares(
            qrows, qcenters, rows, count - place, start, size, scratch.tile, scratch.squares
        )
        best, nearest, second = _two_nearest(scratch.squares, start, size)
        simd.store(found, 0, nearest)
        simd.store(uppers, 0, upper_bound(qrows, qcenters, best, lengths, units))
        simd.store(leasts, 0, lower_bound(qrows, qcenters, best, lengths, units))
        simd.store(seconds, 0, lower_bound(qrows, qcenters, second, lengths, units))
        for at in range(filled):
            i = np.intp(rows[at])
            r, lower, least = i - first, _lower_of(fit, i), leasts[at]
            if uppers[at] < fit.upper[i]:
                lower[(scratch.nearest[r] >> fit.group_bits) * WIDTH] = scratch.least[r]
                lower[group * WIDTH] = FAR
                scratch.rival[r] = min(scratch.rival[r], min(scratch.least[r], seconds[at]))
                scratch.nearest[r] = found[at]
                scratch.least[r], scratch.second[r] = least, seconds[at]
                fit.upper[i] = uppers[at]
            else:
                lower[group * WIDTH], scratch.rival[r] = least, min(scratch.rival[r], least)


@inline_helper
def _store_bounds(
    fit: LloydState,
    scratch: LloydScratch,
    place: int,
    filled: int,
    nearest: Any,
    upper: Any,
    second: Any,
    rival: Any,
) -> None:
    """Give a tile of active rows their bounds, and list those that `_relabel` must look at."""
    rows, labels = scratch.active + place, fit.labels
    base, is_tied, is_row = rows[0] & -WIDTH, rival <= upper, simd.first_lanes(filled)
    second = simd.where(is_tied, 0, second)
    is_block = filled == WIDTH and rows[WIDTH - 1] - base < WIDTH
    all_upper, lower = fit.upper, fit.lower + base * fit.groups
    if is_block and fit.groups == 1:
        simd.store(all_upper, base, upper)
        simd.store(lower, 0, second)
    else:
        places = simd.small_array(np.int32)
        uppers = simd.small_array(np.float32)
        seconds = simd.small_array(np.float32)
        lower_places(fit, rows, places)
        simd.store(places, 0, simd.load(places, 0) + (nearest >> fit.group_bits) * WIDTH)
        simd.store(uppers, 0, upper)
        simd.store(seconds, 0, second)
        for r in range(filled):
            all_upper[rows[r]], lower[places[r]] = uppers[r], seconds[r]
    if fit.queue[PASSES] == 0:  # Every row is scanned, so the tile is a block. None has moved.
        simd.store(labels, base, simd.where(is_row, nearest, 0))
    before = simd.load(labels, base) if is_block else simd.gather(labels, rows)
    simd.store(scratch.found, place, nearest)
    simd.store(scratch.found_rival, place, rival)
    is_pending = (is_tied | (nearest != before)) & is_row
    scratch.pending_count = simd.append_where(
        scratch.pending, scratch.pending_count, place, is_pending
    )


@inline_helper
def _relabel(fit: LloydState, scratch: LloydScratch, first: int) -> int:
    """Label the pending rows, list those that change cluster, and return how many do."""
    moves, count = first, scratch.pending_count
    for at in range(count):
        place = scratch.pending[at]
        i = np.intp(scratch.active[place])
        label = scratch.found[place]
        rival = scratch.found_rival[place]
        upper = fit.upper[i]
        if rival <= upper and not is_surely_nearer(fit.qrows, fit.qcenters, i, upper, rival):
            label = _nearest_exact(fit, scratch, i)
        fit.moved[moves], fit.moved_from[moves], fit.moved_to[moves] = i, fit.labels[i], label
        moves += label != fit.labels[i]
        fit.labels[i] = label
    return moves - first


@helper
def _nearest_exact(fit: LloydState, scratch: LloydScratch, i: int) -> int:
    """The nearest centre in float64, among those that quantised distances cannot rule out."""
    qrows, qcenters, source, squares = fit.qrows, fit.qcenters, fit.source, scratch.squares
    lower, upper, best, label = _lower_of(fit, i), fit.upper[i], np.inf, -1
    length, unit = length_and_unit(qrows, i)
    lengths, units, order = simd.splat(length), simd.splat(unit), fit.caller_order
    prefetch_row(source, i)
    for group in range(fit.groups):
        if lower[group * WIDTH] > upper:
            continue
        end = min((group + 1) << fit.group_bits, fit.k)
        for first in range(group << fit.group_bits, end, WIDTH):
            count = min(end - first, WIDTH)
            scratch.int16_penalty += count * (qrows.words // 12 + 10)
            for c in range(count):
                squares[c] = pair_square(qrows, qcenters, i, first + c)
            bounds = lower_bound(qrows, qcenters, simd.load(squares, 0), lengths, units)
            for c in range(count):
                if simd.lane(bounds, c) <= upper:
                    j = first + c
                    scratch.int16_penalty += qrows.words + 100
                    square = exact_square(source, i, fit.centers + j * source.width)
                    square += fit.distance_offsets[j]
                    limit = min(square, best)
                    if fit.is_spherical:
                        limit = tie_limit(limit, sphere_rounding(source.d))
                    is_tie = max(square, best) <= limit
                    if label < 0 or (order[j] < order[label] if is_tie else square < best):
                        label = j
                    best = min(square, best)
    return label
