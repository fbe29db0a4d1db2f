"""A search for the partition with the least SSE. docs/search.md describes the method."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.kmeans import KMeansParams, best_of_starts, check_kmeans, off_sphere
from kmx.algorithms.lloyd import lloyd
from kmx.algorithms.starts import INIT_HELP, Init
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Array, Labels
from kmx.core.clustering import Clustering
from kmx.kernels.partition import cluster_means
from kmx.kernels.search.summary import summarize
from kmx.kernels.search.swaps import Budget, anneal
from kmx.kernels.sphere import on_sphere
from kmx.kernels.subsets import rows_in_order
from kmx.rows.dense import DenseRows

_CELLS, _COLUMNS = 4096, 64  # Data beyond either size is summarised.
_PASSES_PER_FINALIST, _PASSES_PER_RUN = 4, 300
_FEW_VALUES, _SMALL_CLUSTER = 1 << 23, 1000  # Within either, all rows are searched after that.
_SHARE_FOR_ALL_ROWS = 0.4  # Of the effort.


class SearchParams(KMeansParams):
    init: Init = Field("kmeans++", description=INIT_HELP)
    max_iter: int = Field(
        10_000, ge=1, description="Most Lloyd passes on the result. Other runs stop after 300."
    )
    effort: float = Field(
        1, ge=1e-3, le=1e6, description="Work to spend on the search. 10 is ten times the default."
    )


@algorithm(check=check_kmeans)
def kmeans_search(points: DenseRows, k: int, rng: Generator, params: SearchParams) -> Clustering:
    """k-means, then a search that moves centres to where they lower the SSE most."""
    search = _Search(points, k, rng, params)
    if k > 1 and len(search.points.first_distinct(np.arange(points.n), k + 1)) > k:
        # A much better partition shows detail that float32 lost at the scale of the last one.
        while (before := _objective(search.best)) > 0:
            search.improve()
            if _objective(search.best) > before / 1000:
                break
    search.converge()
    history = np.array(search.history)
    least = history[-1, 2] = _objective(search.best)
    history[:, 2] = np.maximum(history[:, 2], least)  # The stages' figures come from float32.
    fit = replace(search.best, iterations=len(history), history=history)
    return off_sphere(fit, points) if search.is_spherical else fit


def _objective(fit: Clustering) -> float:
    return fit.objective or 0.0


def _summary_size(n: int, d: int, k: int, effort: float) -> tuple[int, int]:
    """The most cells and columns. They take few values, so that one summary serves many k."""
    cells = max(_CELLS, 16 * k)
    if k <= 20 and n > cells and d <= _COLUMNS:  # Here more swaps gain more than finer cells.
        cells = 512 if k <= 4 else 1024 if k <= 8 else 2048
    detail = max(effort, 1) ** 0.5
    return int(cells * detail), int(max(_COLUMNS, 2 * k) * detail)


def _is_worth_all_rows(points: DenseRows, k: int) -> bool:
    """Single-row moves gain by a row's pull on its own mean, which fades as clusters grow."""
    return points.n * points.d <= _FEW_VALUES or points.n <= _SMALL_CLUSTER * k


def _budget(n: int, d: int, k: int, effort: float) -> Budget:
    """Work in step with that of k-means itself, but no more swaps than k clusters can use."""
    per_row = 32 + min(d, 48 + d / 4)  # In k-means, long rows cost less per column.
    swaps = 200 + k * min(10 * k, 150)
    work = 1.5e6 + k * (1.5e5 + 6 * n * per_row)
    return Budget(float(effort * swaps), effort * work)


class _Search:
    """The best Lloyd run so far, and the steps that led to it."""

    def __init__(self, points: DenseRows, k: int, rng: Generator, params: SearchParams) -> None:
        self.k, self.rng, self.params = k, rng, params
        self.points = on_sphere(points, params.distance)
        self.is_spherical = self.points is not points
        self.passes = min(params.max_iter, _PASSES_PER_RUN)
        self.best = best_of_starts(
            points, k, rng, params.model_copy(update={"max_iter": self.passes})
        )
        self.history = np.asarray(self.best.history).tolist()

    def improve(self) -> None:
        """Anneal on the summary, then on all rows, and keep whatever Lloyd finds better."""
        points, k, effort = self.points, self.k, self.params.effort
        cells, cell_of_row, is_exact = points.derived(
            summarize, *_summary_size(points.n, points.d, k, effort)
        )
        if cells.n <= k:
            return
        labels = np.empty(cells.n, np.int32)
        labels[cell_of_row] = self.best.labels
        if not is_exact or np.bincount(labels, minlength=k).min() == 0:
            start = lloyd(cells, cluster_means(cells, labels, k), 1)
            labels = self._counted(start).labels
        finalists = self._anneal(cells, np.arange(cells.n), labels, effort, is_exact)
        self._polish([labels[cell_of_row] for labels in finalists])
        if not is_exact and _is_worth_all_rows(points, k):
            order, share = rows_in_order(cell_of_row), effort * _SHARE_FOR_ALL_ROWS
            self._polish(self._anneal(points, order, self.best.labels, share, is_exact=True))

    def converge(self) -> None:
        """Very many rows can take thousands of passes, which only the winner is worth."""
        for left in range(self.params.max_iter - self.passes, 0, -self.passes):
            if self.best.converged:
                return
            fit = self._lloyd(self.best.labels, min(left, self.passes))
            if _objective(fit) >= _objective(self.best) * (1 + 1e-12 if fit.converged else 1):
                return  # Rounding keeps it going in circles.
            self.best = fit

    def _anneal(
        self, rows: DenseRows, order: Array, labels: Labels, effort: float, is_exact: bool
    ) -> list[Labels]:
        """The partitions of `rows` that may be the best for the true objective."""
        budget = _budget(self.points.n, rows.d, self.k, effort)
        finalists, stages = anneal(rows, order, labels, self.k, self.rng, budget)
        spent = self.history[-1][1]
        if self.is_spherical or not is_exact:
            self._record(spent + stages[-1][0])
            return finalists
        for distances, sse in stages:
            self._record(spent + distances, sse)
        return finalists[:1]

    def _polish(self, finalists: list[Labels]) -> None:
        """Run Lloyd to its end from the finalist that leads after a few passes."""
        if len(finalists) > 1:
            tried = (self._lloyd(labels, _PASSES_PER_FINALIST) for labels in finalists)
            finalists = [min(tried, key=_objective).labels]
        self.best = min(self.best, self._lloyd(finalists[0], self.passes), key=_objective)
        self.history[-1][2] = min(self.history[-1][2], _objective(self.best))

    def _lloyd(self, labels: Labels, passes: int) -> Clustering:
        start = cluster_means(self.points, labels, self.k)
        return self._counted(lloyd(self.points, start, passes, self.is_spherical))

    def _counted(self, fit: Clustering) -> Clustering:
        """`fit`, once its distances are in the history."""
        self._record(self.history[-1][1] + np.asarray(fit.history)[-1, 1])
        return fit

    def _record(self, distances: float, objective: float = np.inf) -> None:
        iteration, _, least = self.history[-1]
        self.history.append([iteration + 1, distances, min(least, objective)])
