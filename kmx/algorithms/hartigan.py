"""Hartigan's k-means (Hartigan, 1975), which moves one row at a time.

A move counts the row's pull on both means, so it can lower the SSE where Lloyd is at rest.
"""

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.init import check_init, draw_start, has_fixed_start
from kmx.algorithms.kmeans import StartParams, best_run
from kmx.algorithms.lloyd import first_labels
from kmx.algorithms.search.layout import lay_out, new_state
from kmx.core import progress
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Labels
from kmx.core.clustering import Clustering
from kmx.kernels.search.hartigan import sweep_rows
from kmx.kernels.subsets import rows_in_order
from kmx.kernels.threads import LONG_WORK, interruptible
from kmx.rows.dense import DenseRows

_LEAST_SWEEPS, _MOST_SWEEPS = 4, 32  # In one call, which begins with a full scan.


class HartiganParams(StartParams):
    max_iter: int = Field(1000, ge=1, description="Most sweeps over the rows in each run.")


@algorithm(deterministic=has_fixed_start, check=check_init, is_lloyd=True)
def hartigan(rows: DenseRows, k: int, rng: Generator, params: HartiganParams) -> Clustering:
    """Hartigan's k-means (1975): move single rows while any move lowers the SSE."""

    def run() -> Clustering:
        labels = first_labels(rows, draw_start(params.init, rows, k, rng, params))
        return _descend(rows, labels, k, params.max_iter)

    return best_run(run, rows, k, params)


def _descend(rows: DenseRows, labels: Labels, k: int, max_iter: int) -> Clustering:
    objectives, converged = [rows.sse(labels)], False
    while not converged and len(objectives) <= max_iter:
        before = objectives[-1]
        labels, converged = _move_rows(rows, labels, k, objectives, max_iter)
        objectives[-1] = rows.sse(labels)
        # A much better partition shows detail that float32 lost at the scale of the last one.
        converged &= objectives[-1] >= before / 1000
    sweeps, sse = np.arange(len(objectives), dtype=np.float64), objectives[-1]
    history = np.column_stack([sweeps, (sweeps + 1) * rows.n * k, np.maximum(objectives, sse)])
    return Clustering(labels, None, sse, int(sweeps[-1]), converged, sse, history)


def _move_rows(
    rows: DenseRows, labels: Labels, k: int, objectives: list[float], max_iter: int
) -> tuple[Labels, bool]:
    """The new labels, and whether no row gains by a move. Each sweep's SSE joins `objectives`."""
    order = rows_in_order(labels)  # Blocks of near rows can be ruled out whole.
    laid_out, scale = lay_out(rows, order, labels, k)
    state, converged = new_state(laid_out, labels[order], k), False
    sums = np.empty(state.slots * laid_out.d)
    work = rows.n * k * rows.d
    per_call = min(max(8 * LONG_WORK // work, _LEAST_SWEEPS), _MOST_SWEEPS)
    sweep = interruptible(sweep_rows, per_call * work)
    while not converged and (left := max_iter + 1 - len(objectives)):
        progress.report("Sweeps over the rows", len(objectives) - 1, max_iter)
        found = np.empty(min(left, per_call))
        count, converged = sweep(laid_out, state, sums, found)
        objectives += (scale * found[:count]).tolist()
    moved = np.empty_like(labels)
    moved[order] = state.labels[: rows.n]
    return moved, converged
