"""Single-row moves (Hartigan, 1975) that look only where the partition has changed.

A row of weight w at squared distance s from a centre of mass m costs w·s·m / (m + w) to add to
that cluster, and saves w·s·m / (m - w) when it leaves.

Row i is in block `i >> 4` and group `i >> 8`. Cluster j is lane `j & 15` of run `j >> 4`.
"""

from typing import Any

import numpy as np
from numpy import float32

from kmx.kernels.search.layout import BLOCKS, MOVES, ROWS, SCANS, Rows, State
from kmx.kernels.simd.helpers import helper, inline_helper
from kmx.kernels.simd.lanes import (
    WIDTH,
    add_product,
    add_square,
    broadcast,
    lane,
    lane_min,
    lane_numbers,
    load,
    mask_bits,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    two_least,
    where,
    zeros,
)
from kmx.kernels.simd.machine import lowest_bit
from kmx.kernels.simd.structs import Doubles, Singles

_NEVER = float32(np.inf)  # The cost of a move that is ruled out.
_FAR = float32(1e17)  # Where the centre of an empty cluster lies.
_SURE = float32(1 - 2e-5)  # A smaller gain may be rounding.


@inline_helper
def _squares(panel: Singles, first: int, point: Singles, start: int, step: int, d: int) -> Any:
    """Squared distances from sixteen points, held by column, to one point."""
    even = odd = zeros()
    for f in range(0, d, 2):
        column, value = first + f * WIDTH, start + f * step
        even = add_square(even, load(panel, column), broadcast(point, value))
        odd = add_square(odd, load(panel, column + WIDTH), broadcast(point, value + step))
    return even + odd


@inline_helper
def center_start(j: int, d: int) -> int:
    """Where a centre's first column lies in the panel. The others follow WIDTH apart."""
    return (j >> 4) * d * WIDTH + (j & 15)


@inline_helper
def cheapest_cluster(
    state: State, point: Singles, start: int, step: int, d: int, weight: Any, own: int
) -> Any:
    """The cluster, other than `own`, that a point can join at the least cost.

    Also returns that cost and the next least, per unit of weight, and the point's squared distance
    to its own centre. Its columns lie `step` apart from `point[start]` on.
    """
    best = second = splat(_NEVER)
    which = numbers = lane_numbers()
    to_own = zeros()
    for first in range(0, state.slots, WIDTH):
        squares = _squares(state.panel, first * d, point, start, step, d)
        mass = load(state.mass, first)
        to_own = where(numbers == own, squares, to_own)
        cost = where(numbers == own, _NEVER, squares * (mass / (mass + weight)))
        which = where(cost < best, numbers, which)
        best, second = minimum(best, cost), minimum(second, maximum(best, cost))
        numbers += WIDTH
    least, place, runner_up = two_least(best)
    state.counts[ROWS] += 1
    runner_up = min(runner_up, lane(second, place))
    return np.int64(lane(which, place)), least, runner_up, lane(to_own, own & 15)


@inline_helper
def _shift(rows: Rows, state: State, i: int, j: int, sign: int) -> None:
    """Add row i to the mean of cluster j, or take it out."""
    d, weight = rows.d, rows.weights[i] * float32(sign)
    state.sizes[j] += sign
    state.exact_mass[j] += weight
    state.mass[j] = mass = float32(state.exact_mass[j])
    state.moved[j >> 4] |= 1 << (j & 15)
    # Whole lanes are stored, since a load of lanes would have to wait for a narrower store.
    share = where(lane_numbers() == (j & 15), splat(weight / mass), 0)
    for f in range(d):
        column = ((j >> 4) * d + f) * WIDTH
        centers = load(state.panel, column)
        pull = broadcast(rows.values, i * d + f) - centers
        store(state.panel, column, add_product(centers, pull, share))


@inline_helper
def _enter(rows: Rows, state: State, i: int, j: int) -> None:
    _shift(rows, state, i, j, 1)
    state.labels[i] = j
    state.holds[j * rows.groups + (i >> 8)] |= 1 << ((i >> 4) & 15)
    state.counts[MOVES] += 1


@inline_helper
def _note_costs(state: State, i: int, leave: Any, join: Any) -> None:
    state.leave[i], state.join[i] = leave, join
    state.reach[i >> 4] = max(state.reach[i >> 4], join)


@inline_helper
def _empty(state: State, j: int, d: int) -> None:
    state.panel[center_start(j, d)] = _FAR
    state.sizes[j], state.exact_mass[j], state.mass[j] = 0, 0, 1


@inline_helper
def _scan(rows: Rows, state: State, j: int, group: int) -> None:
    """Bring the costs of a group's rows up to date with centre j."""
    d, mass, first = rows.d, state.mass[j], group * WIDTH
    center, staying = center_start(j, d), mass if state.sizes[j] > 1 else float32(0)
    to_middles = sqrt(_squares(rows.balls, first * d, state.panel, center, WIDTH, d))
    gaps = maximum(to_middles - load(rows.radii, first), 0)
    in_reach = gaps * gaps * mass < load(state.reach, first) * (load(rows.heaviest, first) + mass)
    blocks = mask_bits(in_reach) | state.holds[j * rows.groups + group]
    holds = unsettled = count = 0
    while blocks:
        bit = lowest_bit(blocks)
        blocks &= blocks - 1
        i = (first + bit) * WIDTH
        squares = _squares(rows.blocks, i * d, state.panel, center, WIDTH, d)
        is_own, weights = load(state.labels, i) == j, load(rows.weights, i)
        after = where(is_own, maximum(mass - weights, mass * float32(1e-6)), mass + weights)
        cost = squares * where(is_own, staying, splat(mass)) / after
        leave, join = where(is_own, cost, load(state.leave, i)), load(state.join, i)
        join = where(is_own, join, minimum(join, cost))
        store(state.leave, i, leave)
        store(state.join, i, join)
        holds |= np.int64(mask_bits(is_own) != 0) << bit
        unsettled |= np.int64(mask_bits(join < leave * _SURE) != 0) << bit
        count += 1
    state.holds[j * rows.groups + group] = holds
    state.unsettled[group] |= unsettled
    state.counts[SCANS] += 1
    state.counts[BLOCKS] += count


@helper
def _scan_moved(rows: Rows, state: State) -> None:
    """Bring all rows' costs up to date with the centres that have moved."""
    for group in range(rows.groups):
        for word in range(state.slots // WIDTH):
            clusters = np.int64(state.moved[word])
            while clusters:
                j = word * WIDTH + lowest_bit(clusters)
                clusters &= clusters - 1
                if state.sizes[j]:
                    _scan(rows, state, j, group)
    for word in range(state.slots // WIDTH):
        state.moved[word] = 0


@helper
def sweep(rows: Rows, state: State) -> float:
    """Move the rows that gain by the latest changes. Return the fall in SSE."""
    _scan_moved(rows, state)
    d, gain = rows.d, 0.0
    for group in range(rows.groups):
        blocks, state.unsettled[group] = np.int64(state.unsettled[group]), 0
        while blocks:
            first = (group * WIDTH + lowest_bit(blocks)) * WIDTH
            blocks &= blocks - 1
            movers = mask_bits(load(state.join, first) < load(state.leave, first) * _SURE)
            while movers:
                i = first + lowest_bit(movers)
                movers &= movers - 1
                old, weight = np.int64(state.labels[i]), rows.weights[i]
                new, join, second, square = cheapest_cluster(
                    state, rows.values, i * d, 1, d, weight, old
                )
                leave, mass = float32(0), state.exact_mass[old]
                if state.sizes[old] > 1:
                    leave = square * float32(mass / (mass - weight))
                if join < leave * _SURE:
                    gain += weight * (leave - join)
                    _shift(rows, state, i, old, -1)
                    _enter(rows, state, i, new)
                    leave, join = join, second
                _note_costs(state, i, leave, join)
    return gain


@inline_helper
def _own_square(rows: Rows, state: State, i: int) -> float32:
    d, square = rows.d, float32(0)
    center = center_start(np.int64(state.labels[i]), d)
    for f in range(d):
        square += (rows.values[i * d + f] - state.panel[center + f * WIDTH]) ** 2
    return square


@helper
def begin_cluster(rows: Rows, state: State, i: int, j: int) -> float:
    """Begin the empty cluster j with row i, which must not be alone. Return the fall in SSE."""
    d, old, weight = rows.d, np.int64(state.labels[i]), rows.weights[i]
    mass = state.exact_mass[old]
    gain = weight * _own_square(rows, state, i) * mass / (mass - weight)
    _shift(rows, state, i, old, -1)
    state.panel[center_start(j, d)] = 0
    _enter(rows, state, i, j)
    return gain


@helper
def dissolve(rows: Rows, state: State, j: int) -> float:
    """Hand the rows of cluster j to the others. Return the rise in SSE."""
    d, loss = rows.d, 0.0
    for group in range(rows.groups):
        blocks = np.int64(state.holds[j * rows.groups + group])
        while blocks:
            first = (group * WIDTH + lowest_bit(blocks)) * WIDTH
            blocks &= blocks - 1
            members = mask_bits(load(state.labels, first) == j)
            while members:
                i = first + lowest_bit(members)
                members &= members - 1
                weight = rows.weights[i]
                new, join, second, square = cheapest_cluster(
                    state, rows.values, i * d, 1, d, weight, j
                )
                loss += weight * (join - square)
                _enter(rows, state, i, new)
                _note_costs(state, i, join, second)
    _empty(state, j, d)
    return loss


@helper
def refresh(rows: Rows, state: State, sums: Doubles) -> float:
    """Work out everything from the labels, free of gathered rounding. Return the SSE."""
    n, d = rows.n, rows.d
    for j in range(state.slots):
        _empty(state, j, d)
        for f in range(d):
            sums[j * d + f] = 0
    for i in range(n):
        own, weight = np.int64(state.labels[i]), np.float64(rows.weights[i])
        state.sizes[own] += 1
        state.exact_mass[own] += weight
        state.holds[own * rows.groups + (i >> 8)] |= 1 << ((i >> 4) & 15)
        state.join[i] = state.reach[i >> 4] = _NEVER
        for f in range(d):
            sums[own * d + f] += weight * rows.values[i * d + f]
    for j in range(state.slots):
        if state.sizes[j]:
            state.mass[j] = state.exact_mass[j]
            state.moved[j >> 4] |= 1 << (j & 15)
            for f in range(d):
                state.panel[center_start(j, d) + f * WIDTH] = sums[j * d + f] / state.exact_mass[j]
    _scan_moved(rows, state)
    for block in range(rows.groups * WIDTH):
        state.reach[block] = -lane_min(0 - load(state.join, block * WIDTH))
    sse = 0.0
    for i in range(n):
        sse += rows.weights[i] * _own_square(rows, state, i)
    state.counts[BLOCKS] += rows.groups * WIDTH
    return sse
