"""Lloyd's first step: each row's nearest centre, for one chunk of rows.

Bounds pass over most rows (Hamerly, 2010; Ding et al., 2015; Elkan, 2003). The rest are measured
in narrow numbers, against all centres or against just the groups whose bounds overlap. Where the
narrow distances leave any doubt, float64 decides. A centre is passed over only when it is strictly
farther, so a tie always reaches float64 and goes to the lowest index.
"""

from typing import Any

import numpy as np

from kmx.kernels.dense.sketch import FAR, at_least, at_most, is_surely_nearer, note_extremes
from kmx.kernels.dense.state import PASSES, SURCHARGE, Desk, Fit
from kmx.kernels.dense.tiles import length_and_unit, pair_square, tile_squares
from kmx.kernels.exact import exact_square, sphere_rounding, tie_limit
from kmx.kernels.simd.helpers import helper, inline_helper
from kmx.kernels.simd.lanes import (
    WIDTH,
    add_product,
    as_bits,
    from_bits,
    lane,
    lane_numbers,
    load,
    mask_bits,
    maximum,
    minimum,
    splat,
    store,
    where,
    zeros,
)
from kmx.kernels.simd.machine import (
    append_set,
    atomic_add,
    gather,
    gather_few,
    prefetch,
    scratch,
)
from kmx.kernels.simd.structs import Integers, Singles
from kmx.kernels.source import prefetch_row

_UP, _DOWN = 1 + 2.0**-22, 1 - 2.0**-22  # They outweigh the rounding of a bound's own update.


@helper
def assign_chunk(fit: Fit, desk: Desk, chunk: int) -> None:
    first = chunk * fit.chunk
    end = min(first + fit.chunk, fit.source.n)
    desk.pending_count, desk.surcharge, count = 0, 0, end - first
    note_extremes(fit.sketch, fit.panel, fit.k)
    is_sparse = False
    if fit.board[PASSES] > 0:
        count = _loosen_bounds(fit, desk, first, end)
        is_sparse = fit.sparse_limit > 0 and _scan_groups(fit, desk, first, end, count)
    if not is_sparse:
        if count * (8 + fit.groups // 8) > (end - first) * (7 + fit.groups // 16):
            count = end - first  # Whole blocks are quicker to scan than nearly whole ones.
            for i in range(first, end, WIDTH):
                store(desk.active, i - first, minimum(lane_numbers() + i, end - 1))
        _scan_all(fit, desk, count)
    fit.move_counts[chunk] = _relabel(fit, desk, first)
    atomic_add(fit.board + SURCHARGE, desk.surcharge)


@inline_helper
def _lower_of(fit: Fit, i: int) -> Singles:
    """The row's bound for group g is `[16 * g]` of this."""
    return fit.lower + ((i & -WIDTH) * fit.groups + (i & (WIDTH - 1)))


@inline_helper
def _flags_of(fit: Fit, desk: Desk, group: int) -> Integers:
    return desk.flags + group * (fit.chunk // WIDTH + WIDTH)


@inline_helper
def _loosen_bounds(fit: Fit, desk: Desk, first: int, end: int) -> int:
    """Widen the bounds by the centres' drift, and list the rows where they now overlap."""
    count, groups, drifts, group_drifts = 0, fit.groups, fit.drifts, fit.drifts + fit.k
    active, flags, stride = desk.active, desk.flags, fit.chunk // WIDTH + WIDTH
    labels, uppers, lowers = fit.labels, fit.upper, fit.lower
    for i in range(first, end, WIDTH):
        own = gather_few(drifts, labels + i) if fit.k <= 32 else gather(drifts, labels + i)
        upper = (load(uppers, i) + own) * _UP
        store(uppers, i, upper)
        least, lower = zeros() + FAR, lowers + i * groups
        for group in range(groups):
            prefetch(lower + (group + 32) * WIDTH)
            bounds = add_product(-group_drifts[group], load(lower, group * WIDTH), _DOWN)
            store(lower, group * WIDTH, bounds)
            flags[group * stride + ((i - first) >> 4)] = mask_bits(bounds <= upper)
            least = minimum(least, bounds)
        count = append_set(active, count, i, (least <= upper) & (lane_numbers() < end - i))
    store(active, count, splat(first))
    return count


@inline_helper
def _two_nearest(squares: Singles, first: int, count: int) -> tuple[Any, Any, Any]:
    """Per lane, of `count` centres from `first`: the least square, its centre and the next."""
    # Compared as whole numbers, which is quicker. It misorders only squares rounded below 0.
    least, second, nearest = as_bits(load(squares, 0)), as_bits(zeros() + FAR * FAR), splat(first)
    j = nearest
    for c in range(1, count):
        square, j = as_bits(load(squares, c * WIDTH)), j + 1
        nearest = where(square < least, j, nearest)
        least, second = minimum(square, least), minimum(second, maximum(square, least))
    return from_bits(least), nearest, from_bits(second)


@inline_helper
def _scan_all(fit: Fit, desk: Desk, count: int) -> None:
    """Measure the active rows against every centre."""
    sketch, panel, k, size = fit.sketch, fit.panel, fit.k, 1 << fit.shift
    desk.surcharge -= count * (k + 12) * sketch.words // WIDTH
    for place in range(0, count, WIDTH):
        rows, filled = desk.active + place, min(count - place, WIDTH)
        lengths, units = tile_squares(
            sketch, panel, rows, count - place, np.intp(0), k, desk.tile, desk.squares
        )
        is_block = filled == WIDTH and rows[0] % WIDTH == 0 and rows[WIDTH - 1] - rows[0] < WIDTH
        best = second = rival = zeros() + FAR * FAR
        nearest = splat(0)
        for group in range(fit.groups):
            first = group * size
            least, j, following = _two_nearest(
                desk.squares + first * WIDTH, first, min(size, k - first)
            )
            nearest, second = (
                where(least < best, j, nearest),
                where(least < best, following, second),
            )
            best, rival = minimum(least, best), minimum(rival, maximum(least, best))
            if fit.groups > 1:
                bounds = at_least(sketch, panel, least, lengths, units)
                if is_block:
                    store(_lower_of(fit, np.intp(rows[0])), group * WIDTH, bounds)
                else:
                    store(desk.squares, group * WIDTH, bounds)
        if fit.groups > 1 and not is_block:
            for r in range(filled):
                lower = _lower_of(fit, np.intp(rows[r]))
                for group in range(fit.groups):
                    lower[group * WIDTH] = desk.squares[group * WIDTH + r]
        upper = at_most(sketch, panel, best, lengths, units)
        second = rival_bound = at_least(sketch, panel, second, lengths, units)
        if fit.groups > 1:
            rival_bound = minimum(second, at_least(sketch, panel, rival, lengths, units))
        _conclude(fit, desk, place, filled, nearest, upper, second, rival_bound)


@inline_helper
def _scan_groups(fit: Fit, desk: Desk, first: int, end: int, count: int) -> bool:
    """Measure the active rows against their own group, then against those that still overlap.

    Gives up, and returns False, where that leaves too many groups.
    """
    listed, groups, taken = desk.listed, fit.groups, 0
    for place in range(count):
        i = desk.active[place]
        desk.nearest[i - first], fit.upper[i] = fit.labels[i], np.inf
        desk.least[i - first] = desk.rival[i - first] = FAR
    _list_by_own_group(fit, desk, count)
    store(listed, count, splat(first))
    for group in range(groups):
        _scan_group(fit, desk, first, group, listed + taken, desk.ends[group] - taken)
        taken = desk.ends[group]
    step, rivals = 1 + groups // 8, 0  # A sample of the groups shows how much is left.
    for group in range(0, groups, step):
        rivals += _list_rivals(fit, desk, first, end, group)
    if rivals * step > count * fit.sparse_limit:
        return False
    for group in range(groups):
        _scan_group(fit, desk, first, group, listed, _list_rivals(fit, desk, first, end, group))
    for place in range(0, count, WIDTH):
        rows = desk.active + place
        nearest, upper = gather(desk.nearest + -first, rows), gather(fit.upper, rows)
        second, rival = gather(desk.second + -first, rows), gather(desk.rival + -first, rows)
        _conclude(fit, desk, place, min(count - place, WIDTH), nearest, upper, second, rival)
    return True


@inline_helper
def _list_by_own_group(fit: Fit, desk: Desk, count: int) -> None:
    """A counting sort of the active rows into `listed`."""
    ends, taken = desk.ends, 0
    for group in range(fit.groups):
        ends[group] = 0
    for place in range(count):
        ends[fit.labels[desk.active[place]] >> fit.shift] += 1
    for group in range(fit.groups):
        ends[group], taken = taken, taken + ends[group]
    for place in range(count):
        own = fit.labels[desk.active[place]] >> fit.shift
        desk.listed[ends[own]] = desk.active[place]
        ends[own] += 1


@helper
def _list_rivals(fit: Fit, desk: Desk, first: int, end: int, group: int) -> int:
    """List the rows that may be nearer to a centre of this group than to their best so far."""
    flags, blocks, listed = _flags_of(fit, desk, group), desk.blocks, desk.listed
    total, flagged, count = (end - first + WIDTH - 1) >> 4, 0, 0
    for block in range(0, total, WIDTH):
        is_flagged = (load(flags, block) != 0) & (lane_numbers() < total - block)
        flagged = append_set(blocks, flagged, block, is_flagged)
    lower, upper, groups = fit.lower + group * WIDTH, fit.upper, fit.groups
    for place in range(flagged):
        i = first + blocks[place] * WIDTH
        prefetch(lower + (first + blocks[place + 8] * WIDTH) * groups)
        overlaps = (load(lower, i * groups) <= load(upper, i)) & (lane_numbers() < end - i)
        count = append_set(listed, count, i, overlaps)
    store(listed, count, splat(first))
    return count


@helper
def _scan_group(fit: Fit, desk: Desk, first: int, group: int, listed: Integers, count: int) -> None:
    """Measure rows against one group. The best group's bound stays FAR until `_conclude`."""
    sketch, panel, start = fit.sketch, fit.panel, group << fit.shift
    found, uppers = scratch(np.int32), scratch(np.float32)
    leasts, seconds = scratch(np.float32), scratch(np.float32)
    size = min(1 << fit.shift, fit.k - start)
    desk.surcharge -= count * (size + 12) * sketch.words // WIDTH
    for place in range(0, count, WIDTH):
        rows, filled = listed + place, min(count - place, WIDTH)
        lengths, units = tile_squares(
            sketch, panel, rows, count - place, start, size, desk.tile, desk.squares
        )
        best, nearest, second = _two_nearest(desk.squares, start, size)
        store(found, 0, nearest)
        store(uppers, 0, at_most(sketch, panel, best, lengths, units))
        store(leasts, 0, at_least(sketch, panel, best, lengths, units))
        store(seconds, 0, at_least(sketch, panel, second, lengths, units))
        for at in range(filled):
            i = np.intp(rows[at])
            r, lower, least = i - first, _lower_of(fit, i), leasts[at]
            if uppers[at] < fit.upper[i]:
                lower[(desk.nearest[r] >> fit.shift) * WIDTH] = desk.least[r]
                lower[group * WIDTH] = FAR
                desk.rival[r] = min(desk.rival[r], min(desk.least[r], seconds[at]))
                desk.nearest[r] = found[at]
                desk.least[r], desk.second[r] = least, seconds[at]
                fit.upper[i] = uppers[at]
            else:
                lower[group * WIDTH], desk.rival[r] = least, min(desk.rival[r], least)


@inline_helper
def _conclude(
    fit: Fit, desk: Desk, place: int, filled: int, nearest: Any, upper: Any, second: Any, rival: Any
) -> None:
    """Give a tile of active rows their bounds, and list those that `_relabel` must look at."""
    rows, labels = desk.active + place, fit.labels
    base, is_tied, is_row = rows[0] & -WIDTH, rival <= upper, lane_numbers() < filled
    second, is_block = where(is_tied, 0, second), filled == WIDTH and rows[WIDTH - 1] - base < WIDTH
    all_upper, lower = fit.upper, fit.lower + base * fit.groups
    if is_block and fit.groups == 1:
        store(all_upper, base, upper)
        store(lower, 0, second)
    else:
        places, uppers, seconds = scratch(np.int32), scratch(np.float32), scratch(np.float32)
        offsets = load(rows, 0) - base
        in_lower = (offsets & -WIDTH) * fit.groups + (offsets & (WIDTH - 1))
        store(places, 0, in_lower + (nearest >> fit.shift) * WIDTH)
        store(uppers, 0, upper)
        store(seconds, 0, second)
        for r in range(filled):
            all_upper[rows[r]], lower[places[r]] = uppers[r], seconds[r]
    if fit.board[PASSES] == 0:  # Every row is scanned, so the tile is a block. None has moved.
        store(labels, base, where(is_row, nearest, 0))
    before = load(labels, base) if is_block else gather(labels, rows)
    store(desk.found, place, nearest)
    store(desk.found_rival, place, rival)
    is_pending = (is_tied | (nearest != before)) & is_row
    desk.pending_count = append_set(desk.pending, desk.pending_count, place, is_pending)


@inline_helper
def _relabel(fit: Fit, desk: Desk, first: int) -> int:
    """Label the pending rows, list those that change cluster, and return how many do."""
    moves, count = first, desk.pending_count
    for at in range(count):
        place = desk.pending[at]
        i, label, rival = np.intp(desk.active[place]), desk.found[place], desk.found_rival[place]
        upper = fit.upper[i]
        if rival <= upper and not is_surely_nearer(fit.sketch, fit.panel, i, upper, rival):
            label = _settle(fit, desk, i)
        fit.moved[moves], fit.moved_from[moves], fit.moved_to[moves] = i, fit.labels[i], label
        moves += label != fit.labels[i]
        fit.labels[i] = label
    return moves - first


@helper
def _settle(fit: Fit, desk: Desk, i: int) -> int:
    """The nearest centre in float64, among those that the narrow distances cannot rule out."""
    sketch, panel, source, squares = fit.sketch, fit.panel, fit.source, desk.squares
    lower, upper, best, label = _lower_of(fit, i), fit.upper[i], np.inf, -1
    length, unit = length_and_unit(sketch, i)
    lengths, units = splat(length), splat(unit)
    prefetch_row(source, i)
    for group in range(fit.groups):
        if lower[group * WIDTH] > upper:
            continue
        end = min((group + 1) << fit.shift, fit.k)
        for first in range(group << fit.shift, end, WIDTH):
            count = min(end - first, WIDTH)
            desk.surcharge += count * (sketch.words // 12 + 10)
            for c in range(count):
                squares[c] = pair_square(sketch, panel, i, first + c)
            bounds = at_least(sketch, panel, load(squares, 0), lengths, units)
            for c in range(count):
                if lane(bounds, c) <= upper:
                    j = first + c
                    desk.surcharge += sketch.words + 100
                    square = exact_square(source, i, fit.centers + j * source.width) + fit.lifts[j]
                    limit = min(square, best)
                    if fit.is_spherical:
                        limit = tie_limit(limit, sphere_rounding(source.d))
                    is_tie = max(square, best) <= limit
                    if label < 0 or (fit.ranks[j] < fit.ranks[label] if is_tie else square < best):
                        label = j
                    best = min(square, best)
    return label
