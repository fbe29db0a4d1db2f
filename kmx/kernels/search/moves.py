"""Single-row moves (Hartigan, 1975) that look only where the partition has changed.

A row of weight w at squared distance s from a centre of mass m costs w·s·m / (m + w) to add to
that cluster, and saves w·s·m / (m - w) when it leaves.

Row i is in block `i >> 4` and superblock `i >> 8`. Centre j is lane `j & 15` of block `j >> 4`.
"""

from typing import Any

import numpy as np
from numpy import float32

from kmx.kernels import simd
from kmx.kernels.distances import squares_to_point
from kmx.kernels.search.layout import BLOCKS, MOVES, ROWS, SCANS, SWEEPS, SearchRows, SearchState
from kmx.kernels.simd import WIDTH, F32Ptr, F64Ptr, helper, inline_helper

_FORBIDDEN = float32(np.inf)  # The cost of a move that is ruled out.
_FAR = float32(1e17)  # Where the centre of an empty cluster lies.
_MARGIN = float32(1 - 2e-5)  # A smaller gain may be rounding.


@inline_helper
def center_start(j: int, d: int) -> int:
    """Where a centre's first column lies in `centers`. The others follow WIDTH apart."""
    return (j >> 4) * d * WIDTH + (j & 15)


@inline_helper
def cheapest_cluster(
    state: SearchState, point: F32Ptr, start: int, step: int, d: int, weight: Any, own: int
) -> Any:
    """The cluster, other than `own`, that a point can join at the least cost.

    Also returns that cost and the next least, per unit of weight, and the point's squared distance
    to its own centre. Its columns lie `step` apart from `point[start]` on.
    """
    best = second = simd.splat(_FORBIDDEN)
    which = numbers = simd.lane_numbers()
    to_own = simd.zeros()
    for first in range(0, state.slots, WIDTH):
        squares = squares_to_point(state.centers, first * d, WIDTH, point, start, step, d)
        mass = simd.load(state.mass, first)
        to_own = simd.where(numbers == own, squares, to_own)
        cost = simd.where(numbers == own, _FORBIDDEN, squares * (mass / (mass + weight)))
        which = simd.where(cost < best, numbers, which)
        best, second = simd.minimum(best, cost), simd.minimum(second, simd.maximum(best, cost))
        numbers += WIDTH
    least, place, runner_up = simd.two_least(best)
    state.counts[ROWS] += 1
    runner_up = min(runner_up, simd.lane(second, place))
    return np.int64(simd.lane(which, place)), least, runner_up, simd.lane(to_own, own & 15)


@inline_helper
def _update_mean(rows: SearchRows, state: SearchState, i: int, j: int, sign: int) -> None:
    """Add row i to the mean of cluster j, or take it out."""
    d, weight = rows.d, rows.weights[i] * float32(sign)
    state.sizes[j] += sign
    state.exact_mass[j] += weight
    state.mass[j] = mass = float32(state.exact_mass[j])
    state.moved[j >> 4] |= 1 << (j & 15)
    # Whole vectors are stored, since a vector load would have to wait for a narrower store.
    share = simd.where(simd.lane_numbers() == (j & 15), simd.splat(weight / mass), 0)
    for f in range(d):
        column = ((j >> 4) * d + f) * WIDTH
        centers = simd.load(state.centers, column)
        gaps = simd.broadcast(rows.values, i * d + f) - centers
        simd.store(state.centers, column, simd.add_product(centers, gaps, share))


@inline_helper
def _insert(rows: SearchRows, state: SearchState, i: int, j: int) -> None:
    _update_mean(rows, state, i, j, 1)
    state.labels[i] = j
    state.member_blocks[j * rows.superblocks + (i >> 8)] |= 1 << ((i >> 4) & 15)
    state.counts[MOVES] += 1


@inline_helper
def _store_costs(state: SearchState, i: int, saving: Any, cost: Any) -> None:
    state.removal_gain[i], state.insertion_cost[i] = saving, cost
    state.max_insertion[i >> 4] = max(state.max_insertion[i >> 4], cost)


@inline_helper
def _empty(state: SearchState, j: int, d: int) -> None:
    state.centers[center_start(j, d)] = _FAR
    state.sizes[j], state.exact_mass[j], state.mass[j] = 0, 0, 1


@inline_helper
def _scan(rows: SearchRows, state: SearchState, j: int, superblock: int) -> None:
    """Bring the costs of a superblock's rows up to date with centre j."""
    d, mass, first = rows.d, state.mass[j], superblock * WIDTH
    center, staying = center_start(j, d), mass if state.sizes[j] > 1 else float32(0)
    squares = squares_to_point(rows.block_means, first * d, WIDTH, state.centers, center, WIDTH, d)
    gaps = simd.maximum(simd.sqrt(squares) - simd.load(rows.radii, first), 0)
    limits = simd.load(state.max_insertion, first) * (simd.load(rows.max_weights, first) + mass)
    blocks = simd.mask_bits(gaps * gaps * mass < limits)
    blocks |= state.member_blocks[j * rows.superblocks + superblock]
    member_blocks = active_blocks = count = 0
    while blocks:
        bit = simd.lowest_bit(blocks)
        blocks &= blocks - 1
        i = (first + bit) * WIDTH
        squares = squares_to_point(rows.blocks, i * d, WIDTH, state.centers, center, WIDTH, d)
        is_own, weights = simd.load(state.labels, i) == j, simd.load(rows.weights, i)
        without = simd.maximum(mass - weights, mass * float32(1e-6))
        after = simd.where(is_own, without, mass + weights)
        change = squares * simd.where(is_own, staying, simd.splat(mass)) / after
        saving = simd.where(is_own, change, simd.load(state.removal_gain, i))
        cost = simd.load(state.insertion_cost, i)
        cost = simd.where(is_own, cost, simd.minimum(cost, change))
        simd.store(state.removal_gain, i, saving)
        simd.store(state.insertion_cost, i, cost)
        member_blocks |= np.int64(simd.mask_bits(is_own) != 0) << bit
        active_blocks |= np.int64(simd.mask_bits(cost < saving * _MARGIN) != 0) << bit
        count += 1
    state.member_blocks[j * rows.superblocks + superblock] = member_blocks
    state.active_blocks[superblock] |= active_blocks
    state.counts[SCANS] += 1
    state.counts[BLOCKS] += count


@helper
def _scan_moved(rows: SearchRows, state: SearchState) -> None:
    """Bring all rows' costs up to date with the centres that have moved."""
    for superblock in range(rows.superblocks):
        for word in range(state.slots // WIDTH):
            clusters = np.int64(state.moved[word])
            while clusters:
                j = word * WIDTH + simd.lowest_bit(clusters)
                clusters &= clusters - 1
                if state.sizes[j]:
                    _scan(rows, state, j, superblock)
    for word in range(state.slots // WIDTH):
        state.moved[word] = 0


@helper
def sweep(rows: SearchRows, state: SearchState) -> float:
    """Move the rows that gain by the latest changes. Return the fall in SSE."""
    state.counts[SWEEPS] += 1
    _scan_moved(rows, state)
    d, gain = rows.d, 0.0
    for superblock in range(rows.superblocks):
        blocks, state.active_blocks[superblock] = np.int64(state.active_blocks[superblock]), 0
        while blocks:
            first = (superblock * WIDTH + simd.lowest_bit(blocks)) * WIDTH
            blocks &= blocks - 1
            savings = simd.load(state.removal_gain, first)
            movers = simd.mask_bits(simd.load(state.insertion_cost, first) < savings * _MARGIN)
            while movers:
                i = first + simd.lowest_bit(movers)
                movers &= movers - 1
                old, weight = np.int64(state.labels[i]), rows.weights[i]
                new, cost, second, square = cheapest_cluster(
                    state, rows.values, i * d, 1, d, weight, old
                )
                saving, mass = float32(0), state.exact_mass[old]
                if state.sizes[old] > 1:
                    saving = square * float32(mass / (mass - weight))
                if cost < saving * _MARGIN:
                    gain += weight * (saving - cost)
                    _update_mean(rows, state, i, old, -1)
                    _insert(rows, state, i, new)
                    saving, cost = cost, second
                _store_costs(state, i, saving, cost)
    return gain


@inline_helper
def _own_square(rows: SearchRows, state: SearchState, i: int) -> float32:
    d, square = rows.d, float32(0)
    center = center_start(np.int64(state.labels[i]), d)
    for f in range(d):
        square += (rows.values[i * d + f] - state.centers[center + f * WIDTH]) ** 2
    return square


@helper
def add_cluster(rows: SearchRows, state: SearchState, i: int, j: int) -> float:
    """Start the empty cluster j with row i, which must not be alone. Return the fall in SSE."""
    d, old, weight = rows.d, np.int64(state.labels[i]), rows.weights[i]
    mass = state.exact_mass[old]
    gain = weight * _own_square(rows, state, i) * mass / (mass - weight)
    _update_mean(rows, state, i, old, -1)
    state.centers[center_start(j, d)] = 0
    _insert(rows, state, i, j)
    return gain


@helper
def remove_cluster(rows: SearchRows, state: SearchState, j: int) -> float:
    """Move the rows of cluster j to the others. Return the rise in SSE."""
    d, loss = rows.d, 0.0
    for superblock in range(rows.superblocks):
        blocks = np.int64(state.member_blocks[j * rows.superblocks + superblock])
        while blocks:
            first = (superblock * WIDTH + simd.lowest_bit(blocks)) * WIDTH
            blocks &= blocks - 1
            members = simd.mask_bits(simd.load(state.labels, first) == j)
            while members:
                i = first + simd.lowest_bit(members)
                members &= members - 1
                weight = rows.weights[i]
                new, cost, second, square = cheapest_cluster(
                    state, rows.values, i * d, 1, d, weight, j
                )
                loss += weight * (cost - square)
                _insert(rows, state, i, new)
                _store_costs(state, i, cost, second)
    _empty(state, j, d)
    return loss


@helper
def refresh(rows: SearchRows, state: SearchState, sums: F64Ptr) -> float:
    """Recompute everything from the labels, free of accumulated rounding. Return the SSE."""
    n, d = rows.n, rows.d
    for j in range(state.slots):
        _empty(state, j, d)
        for f in range(d):
            sums[j * d + f] = 0
    for i in range(n):
        own, weight = np.int64(state.labels[i]), np.float64(rows.weights[i])
        state.sizes[own] += 1
        state.exact_mass[own] += weight
        state.member_blocks[own * rows.superblocks + (i >> 8)] |= 1 << ((i >> 4) & 15)
        state.insertion_cost[i] = state.max_insertion[i >> 4] = _FORBIDDEN
        for f in range(d):
            sums[own * d + f] += weight * rows.values[i * d + f]
    for j in range(state.slots):
        if state.sizes[j]:
            state.mass[j] = state.exact_mass[j]
            state.moved[j >> 4] |= 1 << (j & 15)
            for f in range(d):
                mean = sums[j * d + f] / state.exact_mass[j]
                state.centers[center_start(j, d) + f * WIDTH] = mean
    _scan_moved(rows, state)
    for block in range(rows.superblocks * WIDTH):
        costs = simd.load(state.insertion_cost, block * WIDTH)
        state.max_insertion[block] = -simd.lane_min(0 - costs)
    sse = 0.0
    for i in range(n):
        sse += rows.weights[i] * _own_square(rows, state, i)
    state.counts[BLOCKS] += rows.superblocks * WIDTH
    return sse
