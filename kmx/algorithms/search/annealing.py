"""The annealing, stage by stage, within a budget."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from kmx.algorithms.search.layout import lay_out, new_state
from kmx.core import progress
from kmx.core.arrays import Array, Labels, Vector
from kmx.kernels.blocks import aligned_zeros
from kmx.kernels.search.layout import (
    BLOCKS,
    MOVES,
    ROWS,
    SCANS,
    SWAPS,
    SWEEPS,
    SearchRows,
    SearchState,
)
from kmx.kernels.search.swaps import DRAWS, AnnealingState, run_stage
from kmx.kernels.simd import WIDTH
from kmx.kernels.threads import interruptible
from kmx.rows.dense import DenseRows

_STAGES = 12
_MOST_WORK_PER_STAGE = 1e9  # Ctrl-C is noticed between stages.
_MOST_SWAPS_PER_STAGE = 4096
_MOST_FINALISTS = 6


class SearchBudget(NamedTuple):
    """The search ends with whichever runs out first. A unit of work is roughly a CPU cycle."""

    swaps: float
    work: float


class Annealed(NamedTuple):
    """The outcome of a search.

    Attributes:
        finalists: The best partition met, then others that came close, in order of SSE.
        stages: After each stage, the evaluations so far and the least SSE.
    """

    finalists: list[Labels]
    stages: list[tuple[int, float]]


def anneal(
    rows: DenseRows, order: Array, labels: Labels, k: int, rng: Generator, budget: SearchBudget
) -> Annealed:
    """Improve a partition with no empty cluster. Rows near in `order` should be near in space."""
    laid_out, scale = lay_out(rows, order, labels, k)
    state, places = new_state(laid_out, labels[order], k), np.empty_like(order)
    places[order] = np.arange(rows.n)
    annealing = AnnealingState(
        saved=aligned_zeros(state.size, np.int32),
        best=np.empty_like(state.labels),
        sse=np.full(2, np.inf),
        cumulative_gains=np.empty(len(state.max_insertion)),
        sums=np.empty(state.slots * laid_out.d),
        unit_costs=_unit_costs(laid_out, state) / budget.work,
        swaps=float(budget.swaps),
    )
    counts, sse, until = state.counts, annealing.sse, 0.0
    step = min(1 / _STAGES, _MOST_WORK_PER_STAGE / budget.work)
    tries = int(min(budget.swaps / _STAGES, _MOST_SWAPS_PER_STAGE)) + 1
    stages: list[tuple[int, float]] = []
    found: dict[float, Labels] = {}
    # Settling the rows takes some tens of sweeps, and cannot be split into stages.
    stage = interruptible(run_stage, 50 * rows.n * k * rows.d)
    while True:
        progress.report("Searching for a lower SSE, percent", int(100 * until), 100)
        done = stage(laid_out, state, annealing, rng.random((tries, DRAWS)), until)
        distances = int(counts[SWEEPS]) * rows.n * k  # However many a sweep has skipped.
        stages.append((distances, scale * sse[1]))
        found |= {sse[0]: state.labels[: rows.n].copy(), sse[1]: annealing.best[: rows.n].copy()}
        found = _close_but_distinct(found, k)
        if done >= 1:
            return Annealed([_without_gap(labels[places], k) for labels in found.values()], stages)
        until = min(done + step, 2 * done + 0.01, 1.0)  # The SSE falls fastest at first.


def _close_but_distinct(found: dict[float, Labels], k: int) -> dict[float, Labels]:
    """The best few partitions. Of two with nearly the same SSE, one is likely a mere variant."""
    kept = [min(found)]
    per_cluster = kept[0] / k
    for sse in sorted(found):
        if kept[-1] + 0.002 * per_cluster < sse < kept[0] + 0.1 * per_cluster:
            kept.append(sse)
    return {sse: found[sse] for sse in kept[:_MOST_FINALISTS]}


def _without_gap(labels: Labels, k: int) -> Labels:
    """Number the clusters 0 to k − 1, leaving out the one that the search keeps empty."""
    return labels - (labels > np.bincount(labels, minlength=k + 1).argmin())


def _unit_costs(rows: SearchRows, state: SearchState) -> Vector:
    """The work that each of `state.counts` stands for."""
    d, unit_costs = rows.d, np.zeros(len(state.counts))
    unit_costs[SCANS] = 12 + 0.8 * d
    unit_costs[BLOCKS] = 5 + 0.8 * d
    unit_costs[ROWS] = 90 + 0.7 * (d + 4) * state.slots / WIDTH
    unit_costs[MOVES] = 10 + 2 * d
    unit_costs[SWAPS] = 300 + state.size / 8
    return unit_costs
