"""kmeans-search: Lloyd, then annealing on a summary and on all rows."""

from dataclasses import replace
from typing import cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.fast.fast import fast_fit
from kmx.algorithms.init import INIT_HELP, Init, check_init
from kmx.algorithms.kmeans import KMeansParams, best_of_starts, off_sphere
from kmx.algorithms.lloyd import lloyd
from kmx.algorithms.search.annealing import SearchBudget, anneal
from kmx.algorithms.search.summary import summarize
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Array, Labels
from kmx.core.clustering import Clustering
from kmx.kernels.subsets import rows_in_order
from kmx.rows.dense import DenseRows
from kmx.rows.distance import DISTANCES

_CELLS, _COLUMNS = 4096, 64  # Data beyond either size is summarised.
_FEW_COLUMNS = 16
_PASSES_PER_FINALIST, _PASSES_PER_RUN = 4, 300
_FEW_VALUES, _SMALL_CLUSTER = 1 << 23, 1000  # Within either, all rows are searched after that.
_SHARE_FOR_ALL_ROWS = 0.4  # Of the effort.
_LARGE_K = 100  # Beyond it, kmeans-fast does the most on long rows, with this effort for each unit.
_FAST_EFFORT, _SHARE_AFTER_FAST = 300, 0.1
_LONG_K, _LONG_WORK, _LONG_WIDE_WORK = 50, 3e9, 3e8


class SearchParams(KMeansParams):
    init: Init = Field("kmeans++", description=INIT_HELP)
    max_iter: int = Field(
        10_000, ge=1, description="Most Lloyd passes on the result. Other runs stop after 300."
    )
    effort: float = Field(
        1, ge=1e-3, le=1e6, description="Work to spend on the search. 10 is ten times the default."
    )


@algorithm(check=check_init, takes_parts=True, is_lloyd=True)
def kmeans_search(rows: DenseRows, k: int, rng: Generator, params: SearchParams) -> Clustering:
    """k-means, then a search that moves centres to where they lower the SSE most."""
    search = _Search(rows, k, rng, params)
    if k > 1 and len(search.rows.first_distinct(np.arange(rows.n), k + 1)) > k:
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
    return off_sphere(fit) if search.rows.on_sphere else fit


def search_takes_long(n: int, d: int, k: int) -> bool:
    """Whether it takes so long that kmeans-fast should stand in. On long rows, that loses least."""
    most = _LONG_WIDE_WORK if d > _COLUMNS else _LONG_WORK
    return k >= _LONG_K and _budget(n, d, k, 1).work > most


def _objective(fit: Clustering) -> float:
    return fit.objective or 0.0


def _summary_size(n: int, d: int, k: int, effort: float) -> tuple[int, int]:
    """The most cells and columns. They take few values, so that one summary serves many k."""
    cells = max(_CELLS, 16 * k)
    if k <= 20 and n > cells and d <= _COLUMNS:  # Here more swaps gain more than finer cells.
        cells = 512 if k <= 4 else 1024 if k <= 8 else 2048
    detail = max(effort, 1) ** 0.5
    return int(cells * detail), int(max(_COLUMNS, 2 * k) * detail)


def _is_worth_all_rows(rows: DenseRows, k: int) -> bool:
    """Single-row moves gain by a row's pull on its own mean, which fades as clusters grow."""
    return rows.n * rows.d <= _FEW_VALUES or rows.n <= _SMALL_CLUSTER * k


def _budget(n: int, d: int, k: int, effort: float) -> SearchBudget:
    """Work in step with that of k-means itself, but no more swaps than k clusters can use."""
    per_row = 32 + min(d, 48 + d / 4)  # In k-means, long rows cost less per column.
    if d <= _FEW_COLUMNS and n > _CELLS:  # The summary loses little there, and its search is quick.
        n = (n + _CELLS) // 2
    swaps = 200 + k * min(10 * k, 150)
    work = 1.5e6 + k * (1.5e5 + 6 * n * per_row)
    return SearchBudget(float(effort * swaps), effort * work)


class _Search:
    """The best Lloyd run so far, and the steps that led to it."""

    def __init__(self, rows: DenseRows, k: int, rng: Generator, params: SearchParams) -> None:
        self.k, self.rng, self.params = k, rng, params
        self.rows = cast(DenseRows, DISTANCES[params.distance].prepare(rows))
        self.passes = min(params.max_iter, _PASSES_PER_RUN)
        self.best = best_of_starts(
            rows, k, rng, params.model_copy(update={"max_iter": self.passes})
        )
        self.history = np.asarray(self.best.history).tolist()

    def improve(self) -> None:
        """Anneal on the summary, then on all rows, and keep whatever Lloyd finds better."""
        rows, k, effort = self.rows, self.k, self.params.effort
        if k > _LARGE_K and rows.d > _COLUMNS:
            return self._improve_many_clusters()
        cells, cell_of_row, is_exact = rows.derived(
            summarize, *_summary_size(rows.n, rows.d, k, effort)
        )
        if cells.n <= k:
            return
        labels = np.empty(cells.n, np.int32)
        labels[cell_of_row] = self.best.labels
        if not is_exact or np.bincount(labels, minlength=k).min() == 0:
            start = lloyd(cells, cells.means(labels, k), 1)
            labels = self._counted(start).labels
        finalists = self._anneal(cells, np.arange(cells.n), labels, effort, is_exact)
        self._polish([labels[cell_of_row] for labels in finalists])
        if not is_exact and _is_worth_all_rows(rows, k):
            order, share = rows_in_order(cell_of_row), effort * _SHARE_FOR_ALL_ROWS
            self._polish(self._anneal(rows, order, self.best.labels, share, is_exact=True))

    def _improve_many_clusters(self) -> None:
        """Every swap reads all the long rows, where kmeans-fast moves many centres at once."""
        rows, effort = self.rows, self.params.effort
        fast = self._counted(fast_fit(rows, self.k, self.rng, effort * _FAST_EFFORT))
        self._polish([fast.labels])
        if _is_worth_all_rows(rows, self.k):
            labels, share = self.best.labels, effort * _SHARE_AFTER_FAST
            self._polish(self._anneal(rows, rows_in_order(labels), labels, share, is_exact=True))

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
        budget = _budget(self.rows.n, rows.d, self.k, effort)
        finalists, stages = anneal(rows, order, labels, self.k, self.rng, budget)
        spent = self.history[-1][1]
        if self.rows.on_sphere or not is_exact:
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
        start = self.rows.means(labels, self.k)
        return self._counted(lloyd(self.rows, start, passes))

    def _counted(self, fit: Clustering) -> Clustering:
        """`fit`, once its distances are in the history."""
        self._record(self.history[-1][1] + np.asarray(fit.history)[-1, 1])
        return fit

    def _record(self, distances: float, objective: float = np.inf) -> None:
        iteration, _, least = self.history[-1]
        self.history.append([iteration + 1, distances, min(least, objective)])
