"""Simulated annealing over swaps: begin one cluster, dissolve another, and let the rows settle."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.kernels.interruptible import interruptible
from kmx.kernels.panels import aligned_zeros
from kmx.kernels.search.layout import (
    BLOCKS,
    MOVES,
    ROWS,
    SCANS,
    SWAPS,
    Rows,
    State,
    lay_out,
    new_state,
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
from kmx.rows.dense import DenseRows

_HEAT = 0.03
"""The rise in SSE that is accepted at first, on average, as a share of one cluster's SSE."""

_HOPE = 8
"""A swap is given up unless this many more sweeps like its last would make it acceptable."""

_SAME_CLUSTER, _NEXT_CLUSTER, _FEW_CLUSTERS = 0.15, 0.3, 0.9
"""By a uniform draw, a swap dissolves the row's own cluster, its neighbour, or the cheapest to
merge among three others. Above the last, it is the cheapest among a quarter of all."""

_SWAPS_PER_REFRESH = 16
_DRAWS = 6  # Uniform numbers per swap: the rise allowed, the row, the kind and three clusters.
_STAGES = 12
_MOST_WORK_PER_STAGE = 1e9  # Ctrl-C is noticed between stages.
_MOST_SWAPS_PER_STAGE = 4096
_MOST_FINALISTS = 6
_MOST_SWEEPS = 300


class Budget(NamedTuple):
    """The search ends with whichever runs out first. A unit of work is roughly a CPU cycle."""

    swaps: float
    work: float


class Annealed(NamedTuple):
    """The outcome of a search.

    Attributes:
        finalists: The best partition met, then others that came close, in order of SSE.
        stages: After each stage, the distances computed so far and the least SSE.
    """

    finalists: list[Labels]
    stages: list[tuple[int, float]]


@struct
class _Chain:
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


def anneal(
    points: DenseRows, order: Array, labels: Labels, k: int, rng: Generator, budget: Budget
) -> Annealed:
    """Improve a partition with no empty cluster. Rows near in `order` should be near in space."""
    rows, scale = lay_out(points, order, labels, k)
    state, places = new_state(rows, labels[order], k), np.empty_like(order)
    places[order] = np.arange(points.n)
    chain = _Chain(
        saved=aligned_zeros(state.size, np.int32),
        best=np.empty_like(state.labels),
        sse=np.full(2, np.inf),
        shares=np.empty(len(state.reach)),
        sums=np.empty(state.slots * rows.d),
        prices=_prices(rows, state) / budget.work,
        swaps=float(budget.swaps),
    )
    counts, sse, until = state.counts, chain.sse, 0.0
    step = min(1 / _STAGES, _MOST_WORK_PER_STAGE / budget.work)
    tries = int(min(budget.swaps / _STAGES, _MOST_SWAPS_PER_STAGE)) + 1
    stages: list[tuple[int, float]] = []
    met: dict[float, Labels] = {}
    # Settling the rows takes some tens of sweeps, and cannot be split into stages.
    run_stage = interruptible(_run_stage, 50 * points.n * k * points.d)
    while True:
        done = run_stage(rows, state, chain, rng.random((tries, _DRAWS)), until)
        distances = int(WIDTH * (counts[SCANS] + counts[BLOCKS]) + (k + 1) * counts[ROWS])
        stages.append((distances, scale * sse[1]))
        met |= {sse[0]: state.labels[: points.n].copy(), sse[1]: chain.best[: points.n].copy()}
        met = _close_but_distinct(met, k)
        if done >= 1:
            return Annealed([_without_gap(labels[places], k) for labels in met.values()], stages)
        until = min(done + step, 2 * done + 0.01, 1.0)  # The SSE falls fastest at first.


def _close_but_distinct(met: dict[float, Labels], k: int) -> dict[float, Labels]:
    """The best few partitions. Of two with nearly the same SSE, one is likely a mere variant."""
    kept = [min(met)]
    per_cluster = kept[0] / k
    for sse in sorted(met):
        if kept[-1] + 0.002 * per_cluster < sse < kept[0] + 0.1 * per_cluster:
            kept.append(sse)
    return {sse: met[sse] for sse in kept[:_MOST_FINALISTS]}


def _without_gap(labels: Labels, k: int) -> Labels:
    """Number the clusters 0 to k − 1, leaving out the one that the search keeps empty."""
    return labels - (labels > np.bincount(labels, minlength=k + 1).argmin())


def _prices(rows: Rows, state: State) -> Vector:
    """The work that each of `state.counts` stands for."""
    d, prices = rows.d, np.empty(len(state.counts))
    prices[SCANS] = 12 + 0.8 * d
    prices[BLOCKS] = 5 + 0.8 * d
    prices[ROWS] = 90 + 0.7 * (d + 4) * state.slots / WIDTH
    prices[MOVES] = 10 + 2 * d
    prices[SWAPS] = 300 + state.size / 8
    return prices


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
def _accept(rows: Rows, state: State, chain: _Chain, sse: float) -> None:
    _add_up_shares(rows, state, chain.shares)
    _copy(state.memory, chain.saved, state.size)
    chain.sse[0] = sse
    if sse < chain.sse[1]:
        chain.sse[1] = sse
        _copy(state.labels, chain.best, rows.n)


@entry
def _run_stage(rows: Rows, state: State, chain: _Chain, draws: Matrix, until: float) -> float:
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
