"""Simulated annealing over swaps: begin one cluster, dissolve another, and let the rows settle."""

from typing import Any

import numpy as np

from kmx.core.arrays import Matrix, Vector
from kmx.kernels.search.layout import (
    SWAPS,
    Rows,
    State,
)
from kmx.kernels.search.moves import (
    begin_cluster,
    center_start,
    cheapest_cluster,
    dissolve,
    refresh,
    sweep,
)
from kmx.kernels.simd.helpers import entry, helper, inline_helper
from kmx.kernels.simd.lanes import WIDTH, lane_sum, load, store
from kmx.kernels.simd.structs import Doubles, Integers, struct

_HEAT = 0.03
"""The rise in SSE that is accepted at first, on average, as a share of one cluster's SSE."""

_HOPE = 8
"""A swap is given up unless this many more sweeps like its last would make it acceptable."""

_SAME_CLUSTER, _NEXT_CLUSTER, _FEW_CLUSTERS = 0.15, 0.3, 0.9
"""By a uniform draw, a swap dissolves the row's own cluster, its neighbour, or the cheapest to
merge among three others. Above the last, it is the cheapest among a quarter of all."""

_SWAPS_PER_REFRESH = 16
DRAWS = 6  # Uniform numbers per swap: the rise allowed, the row, the kind and three clusters.
_MOST_SWEEPS = 300


@struct
class Chain:
    """What the annealing keeps between swaps.

    Attributes:
        saved: `State.memory` as the last accepted swap left it.
        best: The labels with the least SSE so far.
        sse: That of `saved`, then that of `best`.
        shares: Running sums, by block, of what the rows save by leaving their clusters.
        sums: Room for `refresh`.
        prices: The share of the budget's work that each of `State.counts` stands for.
        swaps: The budget's swaps.
    """

    saved: Integers
    best: Integers
    sse: Doubles
    shares: Doubles
    sums: Doubles
    prices: Doubles
    swaps: float


@helper
def _settle(rows: Rows, state: State, sums: Doubles) -> float:
    """Move rows until none gains. Return the SSE."""
    sse = refresh(rows, state, sums)
    for _ in range(_MOST_SWEEPS):
        gain = sweep(rows, state)
        sse -= gain
        if gain == 0:
            break
    return sse


@inline_helper
def _copy(source: Integers, target: Integers, count: int) -> None:
    for i in range(0, count, WIDTH):
        store(target, i, load(source, i))


@inline_helper
def _add_up_shares(rows: Rows, state: State, shares: Doubles) -> None:
    total = 0.0
    for block in range(rows.groups * WIDTH):
        total += lane_sum(load(state.leave, block * WIDTH) * load(rows.weights, block * WIDTH))
        shares[block] = total


@inline_helper
def _draw_row(rows: Rows, state: State, shares: Doubles, uniform: float) -> int:
    """A row, in proportion to what its leaving saves."""
    block, last = 0, (rows.n - 1) >> 4
    target = uniform * shares[last]
    while block < last:
        middle = (block + last) >> 1
        block, last = (block, middle) if shares[middle] > target else (middle + 1, last)
    rest, i = shares[block] - target, min((block + 1) * WIDTH, rows.n) - 1
    while i > block * WIDTH and (rest := rest - state.leave[i] * rows.weights[i]) > 0:
        i -= 1
    return i


@inline_helper
def _draw_cluster(rows: Rows, state: State, i: int, spare: int, draws: Vector) -> Any:
    """The cluster to dissolve, when one is to begin at row i."""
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
        merging = mass * cheapest_cluster(state, state.panel, center, WIDTH, d, mass, j)[1]
        if merging < least:
            least, chosen = merging, np.int64(j)
    return chosen


@helper
def _try_swap(
    rows: Rows, state: State, i: int, draws: Vector, allowed: float, tiny: float
) -> float:
    """Begin a cluster at row i and dissolve another. Return the change in SSE.

    It is infinite for a swap that is given up, as unlikely to end below `allowed`.
    """
    if state.sizes[state.labels[i]] == 1:
        return np.inf
    spare = 0
    while state.sizes[spare]:
        spare += 1
    removed = _draw_cluster(rows, state, i, spare, draws)
    change = -begin_cluster(rows, state, i, spare)
    change -= sweep(rows, state)
    change += dissolve(rows, state, removed)
    for sweeps in range(_MOST_SWEEPS):
        gain = sweep(rows, state)
        change -= gain
        if gain <= tiny:
            return change
        if change - (_HOPE + sweeps) * gain > allowed:
            break
    return np.inf


@helper
def _accept(rows: Rows, state: State, chain: Chain, sse: float) -> None:
    _add_up_shares(rows, state, chain.shares)
    _copy(state.memory, chain.saved, state.size)
    chain.sse[0] = sse
    if sse < chain.sse[1]:
        chain.sse[1] = sse
        _copy(state.labels, chain.best, rows.n)


@entry
def run_stage(rows: Rows, state: State, chain: Chain, draws: Matrix, until: float) -> float:
    """Try a swap per row of `draws`, until a share of the budget is spent. Return that share."""
    if until == 0:
        _accept(rows, state, chain, _settle(rows, state, chain.sums))
    done, accepted = 0.0, 0
    for step in range(len(draws)):
        spent = 0.0
        for kind in range(SWAPS + 1):
            spent += chain.prices[kind] * state.counts[kind]
        done = max(spent, state.counts[SWAPS] / chain.swaps)
        if done >= until:
            break
        state.counts[SWAPS] += 1
        per_cluster = chain.sse[0] / state.k
        allowed = -np.log1p(-draws[step, 0]) * _HEAT * (1 - done) * per_cluster
        i = _draw_row(rows, state, chain.shares, draws[step, 1])
        change = _try_swap(rows, state, i, draws[step], allowed, 1e-7 * per_cluster)
        is_new = abs(change) > 1e-5 * per_cluster  # Many swaps settle back to where they began.
        if not (is_new and change < allowed):
            _copy(chain.saved, state.memory, state.size)
            continue
        accepted, sse = accepted + 1, chain.sse[0] + change
        if accepted % _SWAPS_PER_REFRESH == 0 or sse < -change:
            sse = _settle(rows, state, chain.sums)
        _accept(rows, state, chain, sse)
    return done
