"""Trimmed k-means (Cuesta-Albertos, Gordaliza and Matrán, 1997).

Each pass labels the rows, leaves out the farthest, and moves the centres to the means of the rest.
"""

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.init import check_init, draw_start, has_fixed_start
from kmx.algorithms.kmeans import StartParams, best_run
from kmx.algorithms.lloyd import refills
from kmx.core import progress
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Array, Matrix, Vector
from kmx.core.clustering import Clustering
from kmx.rows.base import Rows

_ROUNDING = 1 + 1e-12  # 0.29 × 100 is just under 29 in float64.


class TrimmedParams(StartParams):
    trim: float = Field(
        0.05, ge=0, lt=1, description="Share of the rows, or of their weight, to leave out."
    )


@algorithm(deterministic=has_fixed_start, check=check_init, takes_sparse=True, is_lloyd=True)
def trimmed(rows: Rows, k: int, rng: Generator, params: TrimmedParams) -> Clustering:
    """Trimmed k-means (Cuesta-Albertos et al., 1997): the farthest rows are noise, labelled -1."""

    def run() -> Clustering:
        return _concentrate(rows, draw_start(params.init, rows, k, rng, params), params)

    return best_run(run, rows, k, params)


def _concentrate(rows: Rows, centers: Matrix, params: TrimmedParams) -> Clustering:
    k, masses, before, history = len(centers), rows.masses, None, []
    labels_for = rows.labeller(rows.nbytes)
    for iteration in range(1, params.max_iter + 1):
        progress.report("Iterations", iteration - 1, params.max_iter)
        squares = rows.own_squares(labels := labels_for(centers), centers)
        left_out = _farthest(rows, squares, params.trim, most=rows.n - k)
        labels[left_out], squares[left_out] = k, 0
        if not np.bincount(labels, minlength=k)[:k].all():
            kept = np.flatnonzero(labels < k)
            taken, empty = refills(
                rows, labels[kept], squares[kept], np.bincount(labels[kept], minlength=k)
            )
            labels[kept[taken]], squares[kept[taken]] = empty, 0
        history.append([iteration, iteration * rows.n * k, (squares * masses).sum()])
        means = rows.means(labels, k + 1)  # The rows left out are one more cluster for now.
        if converged := before is not None and np.array_equal(labels, before):
            break
        centers, before = means[:k], labels
    objective = float((rows.own_squares(labels, means) * masses)[labels < k].sum())
    history[-1][2], labels[left_out] = objective, -1
    return Clustering(
        labels, means[:k], None, iteration, converged, objective, np.array(history), True
    )


def _farthest(rows: Rows, squares: Vector, share: float, most: int) -> Array:
    """As many of the farthest rows as stay within this share of the weight; on a tie, the last."""
    if rows.weights is not None:
        order = squares.argsort(kind="stable")[::-1]
        running = rows.weights[order].cumsum()
        return order[: min(running.searchsorted(share * running[-1] * _ROUNDING, "right"), most)]
    if not (count := min(int(share * rows.n * _ROUNDING), most)):
        return np.empty(0, np.intp)
    far = np.flatnonzero(squares >= (edge := np.partition(squares, -count)[-count]))
    return np.delete(far, np.flatnonzero(squares[far] == edge)[: len(far) - count])
