"""Simulated annealing over swaps: add one cluster, remove another, then move single rows."""

from typing import Any

import numpy as np

from kmx.core.arrays import Matrix, Vector
from kmx.kernels import simd
from kmx.kernels.search.layout import SWAPS, SearchRows, SearchState
from kmx.kernels.search.moves import (
    add_cluster,
    center_start,
    cheapest_cluster,
    refresh,
    remove_cluster,
    sweep,
)
from kmx.kernels.simd import WIDTH, F64Ptr, I32Ptr, entry, helper, inline_helper, struct

_TEMPERATURE = 0.03
"""The rise in SSE that is accepted at first, on average, as a share of one cluster's SSE."""

_LOOKAHEAD_SWEEPS = 8
"""A swap is given up unless this many more sweeps like its last would make it acceptable."""

_SAME_CLUSTER, _NEXT_CLUSTER, _FEW_CLUSTERS = 0.15, 0.3, 0.9
"""By a uniform draw, a swap removes the row's own cluster, its neighbour, or the cheapest to
merge among three others. Above the last, it is the cheapest among a quarter of all."""

_SWAPS_PER_REFRESH = 16
DRAWS = 6  # Uniform numbers per swap: the rise allowed, the row, the kind and three clusters.
_MAX_SWEEPS = 300


@struct
class AnnealingState:
    """What the annealing keeps between swaps.

    Attributes:
        saved: `SearchState.memory` as the last accepted swap left it.
        best: The labels with the least SSE so far.
        sse: That of `saved`, then that of `best`.
        cumulative_gains: Running sums, by block, of what the rows save by leaving their clusters.
        sums: Scratch for `refresh`.
        unit_costs: The share of the budget's work that each of `SearchState.counts` stands for.
        swaps: The budget's swaps.
    """

    saved: I32Ptr
    best: I32Ptr
    sse: F64Ptr
    cumulative_gains: F64Ptr
    sums: F64Ptr
    unit_costs: F64Ptr
    swaps: float


@helper
def _local_search(rows: SearchRows, state: SearchState, sums: F64Ptr) -> float:
    """Move rows until none gains. Return the SSE."""
    sse = refresh(rows, state, sums)
    for _ in range(_MAX_SWEEPS):
        gain = sweep(rows, state)
        sse -= gain
        if gain == 0:
            break
    return sse


@inline_helper
def _copy(source: I32Ptr, target: I32Ptr, count: int) -> None:
    for i in range(0, count, WIDTH):
        simd.store(target, i, simd.load(source, i))


@inline_helper
def _accumulate_gains(rows: SearchRows, state: SearchState, cumulative_gains: F64Ptr) -> None:
    total = 0.0
    for block in range(rows.superblocks * WIDTH):
        gains = simd.load(state.removal_gain, block * WIDTH)
        total += simd.lane_sum(gains * simd.load(rows.weights, block * WIDTH))
        cumulative_gains[block] = total


@inline_helper
def _draw_row(
    rows: SearchRows, state: SearchState, cumulative_gains: F64Ptr, uniform: float
) -> int:
    """A row, in proportion to what its leaving saves."""
    block, last = 0, (rows.n - 1) >> 4
    target = uniform * cumulative_gains[last]
    while block < last:
        middle = (block + last) >> 1
        block, last = (block, middle) if cumulative_gains[middle] > target else (middle + 1, last)
    rest, i = cumulative_gains[block] - target, min((block + 1) * WIDTH, rows.n) - 1
    while i > block * WIDTH and (rest := rest - state.removal_gain[i] * rows.weights[i]) > 0:
        i -= 1
    return i


@inline_helper
def _draw_cluster(rows: SearchRows, state: SearchState, i: int, spare: int, draws: Vector) -> Any:
    """The cluster to remove, when one is to be added at row i."""
    d, k, chosen = rows.d, state.k, np.int64(state.labels[i])
    if draws[2] < _SAME_CLUSTER:
        return chosen
    if draws[2] < _NEXT_CLUSTER:
        return cheapest_cluster(state, rows.values, i * d, 1, d, rows.weights[i], chosen)[0]
    least = np.inf
    for step in range(3 if draws[2] < _FEW_CLUSTERS else 3 + k // 4):
        j = int(draws[3 + step % 3] * k + step // 3) % k
        j += j >= spare
        center, mass = center_start(j, d), state.mass[j]
        merging = mass * cheapest_cluster(state, state.centers, center, WIDTH, d, mass, j)[1]
        if merging < least:
            least, chosen = merging, np.int64(j)
    return chosen


@helper
def _try_swap(
    rows: SearchRows, state: SearchState, i: int, draws: Vector, allowed: float, tiny: float
) -> float:
    """Add a cluster at row i and remove another. Return the change in SSE.

    It is infinite for a swap that is given up, as unlikely to end below `allowed`.
    """
    if state.sizes[state.labels[i]] == 1:
        return np.inf
    spare = 0
    while state.sizes[spare]:
        spare += 1
    removed = _draw_cluster(rows, state, i, spare, draws)
    change = -add_cluster(rows, state, i, spare)
    change -= sweep(rows, state)
    change += remove_cluster(rows, state, removed)
    for sweeps in range(_MAX_SWEEPS):
        gain = sweep(rows, state)
        change -= gain
        if gain <= tiny:
            return change
        if change - (_LOOKAHEAD_SWEEPS + sweeps) * gain > allowed:
            break
    return np.inf


@helper
def _accept(rows: SearchRows, state: SearchState, annealing: AnnealingState, sse: float) -> None:
    _accumulate_gains(rows, state, annealing.cumulative_gains)
    _copy(state.memory, annealing.saved, state.size)
    annealing.sse[0] = sse
    if sse < annealing.sse[1]:
        annealing.sse[1] = sse
        _copy(state.labels, annealing.best, rows.n)


@entry
def run_stage(
    rows: SearchRows, state: SearchState, annealing: AnnealingState, draws: Matrix, until: float
) -> float:
    """Try a swap per row of `draws`, until a share of the budget is spent. Return that share."""
    if until == 0:
        _accept(rows, state, annealing, _local_search(rows, state, annealing.sums))
    done, accepted = 0.0, 0
    for step in range(len(draws)):
        spent = 0.0
        for kind in range(SWAPS + 1):
            spent += annealing.unit_costs[kind] * state.counts[kind]
        done = max(spent, state.counts[SWAPS] / annealing.swaps)
        if done >= until:
            break
        state.counts[SWAPS] += 1
        per_cluster = annealing.sse[0] / state.k
        allowed = -np.log1p(-draws[step, 0]) * _TEMPERATURE * (1 - done) * per_cluster
        i = _draw_row(rows, state, annealing.cumulative_gains, draws[step, 1])
        change = _try_swap(rows, state, i, draws[step], allowed, 1e-7 * per_cluster)
        is_new = abs(change) > 1e-5 * per_cluster  # Many swaps lead back to where they began.
        if not (is_new and change < allowed):
            _copy(annealing.saved, state.memory, state.size)
            continue
        accepted, sse = accepted + 1, annealing.sse[0] + change
        if accepted % _SWAPS_PER_REFRESH == 0 or sse < -change:
            sse = _local_search(rows, state, annealing.sums)
        _accept(rows, state, annealing, sse)
    return done
