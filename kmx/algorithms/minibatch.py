"""Mini-batch k-means (Sculley, 2010), with scikit-learn's rules for stopping and reassigning."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.init import INIT_HELP, Init, check_init, draw_start, with_rows_taken
from kmx.algorithms.kmeans import Candidates, StartParams, best_run
from kmx.algorithms.lloyd import lloyd
from kmx.core import progress
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.core.clustering import Clustering
from kmx.kernels.minibatch import absorb_dense, absorb_sparse
from kmx.kernels.source import padded_rows
from kmx.rows.base import Rows
from kmx.rows.sparse import SparseRows

# Where a batch is all the rows, no noise would end the ever smaller gains.
_GAIN = 1 - 1e-4
_FEW_BATCHES = 8  # Up to so many rows, all of them with bounds are labelled sooner than a batch.


class MiniBatchParams(StartParams):
    init: Init = Field("kmeans++", description=INIT_HELP)
    n_init: int = Field(1, ge=1, description="Starts to try on the sample. The best is kept.")
    max_iter: int = Field(100, ge=1, description="Most passes' worth of batches.")
    candidates: Candidates = Field("auto", description="As for kmeans++.")
    batch_size: int = Field(1024, ge=1, description="Rows drawn for each step.")
    init_size: int | None = Field(
        None, ge=1, description="Rows in the sample for the start; by default three batches."
    )
    init_passes: int = Field(
        10, ge=0, description="Lloyd passes on that sample, unless the centres are given."
    )
    max_no_improvement: int | None = Field(
        10, ge=0, description="Stop after this many steps that do not lower the smoothed SSE."
    )
    tol: float = Field(0, ge=0, description="Also stop at moves this small, as for kmeans.")
    reassignment_ratio: float = Field(
        0.01, ge=0, description="Move a centre with less than this share of the most rows seen."
    )


class RunningMeans:
    """Centres that are the means of all the rows they were given, whose weights are `counts`.

    A batch is some row numbers, which each count with the mean weight; or None for all the rows.
    """

    def __init__(self, rows: Any, centers: Matrix, counts: Vector, batch_size: int) -> None:
        self.rows, self.counts = rows, np.array(counts, np.float64)
        self._even = np.full(batch_size, 1.0 if rows.weights is None else rows.weights.mean())
        is_small = rows.n <= _FEW_BATCHES * batch_size
        self._label_all = rows.labeller(rows.nbytes) if is_small else None
        self._hold(centers)

    def _hold(self, centers: Matrix) -> None:
        self._padded = padded_rows(centers, self.rows.source.width)
        self._centers = self._padded[:, : self.rows.d]

    def centers(self) -> Matrix:
        return self._centers.copy()

    def labels(self, centers: Matrix) -> Labels:
        """Of all the rows."""
        if self._label_all:
            return self._label_all(centers)
        return np.concatenate(self.rows.by_block(lambda block: block.nearest_labels(centers)))

    def absorb(self, batch: Array | None) -> float:
        """Give each row to its nearest centre. Returns their SSE before the centres move."""
        which, weights = self._weighted(batch)
        if self._label_all:
            labels = self._label_all(self._centers).take(which)
        else:
            labels = self.rows.subset(which).nearest_labels(self._centers)
        return absorb_dense(self.rows.source, which, weights, labels, self._padded, self.counts)

    def _weighted(self, batch: Array | None) -> tuple[Array, Vector]:
        if batch is None:
            return np.arange(self.rows.n), np.array(self.rows.masses)
        return batch, self._even

    def reassign(self, batch: Array | None, step: int, ratio: float, rng: Generator) -> None:
        """Move the centres that few rows reach to rows of the batch, half of them at most.

        That is due after ten rows per centre, and whenever a centre has had none.
        """
        counts, size = self.counts, self.rows.n if batch is None else len(batch)
        if step % math.ceil(10 * len(counts) / size) and counts.all():
            return
        starved = np.count_nonzero(counts < ratio * counts.max())
        if count := min(starved, size // 2, len(counts) - 1):
            weak, strong = np.split(counts.argsort(kind="stable"), [count])
            counts[weak] = counts[strong[0]]  # So that they are not moved again at once.
            chosen = rng.choice(size if batch is None else batch, len(weak), replace=False)
            self._place(weak, self.rows.take(chosen))

    def _place(self, which: Array, centers: Matrix) -> None:
        self._centers[which] = centers


class _SparseMeans(RunningMeans):
    """Keeps sums and not means, so that a step costs nothing for the columns that it lacks."""

    def _hold(self, centers: Matrix) -> None:
        self._sums = np.multiply(centers.T, self._divisors(), order="C")
        self._lengths = np.einsum("fj,fj->j", self._sums, self._sums)

    def centers(self) -> Matrix:
        return np.divide(self._sums.T, self._divisors()[:, None], order="C")

    def absorb(self, batch: Array | None) -> float:
        state = self._sums, self._lengths, self.counts
        return absorb_sparse(self.rows.csr, *self._weighted(batch), *state)

    def _place(self, which: Array, centers: Matrix) -> None:
        sums = centers * self._divisors()[which, None]
        self._sums[:, which], self._lengths[which] = sums.T, np.einsum("jf,jf->j", sums, sums)

    def _divisors(self) -> Vector:
        return np.where(self.counts > 0, self.counts, 1)


def running_means(rows: Rows, *state: Any) -> RunningMeans:
    return (_SparseMeans if isinstance(rows, SparseRows) else RunningMeans)(rows, *state)


@algorithm(check=check_init, takes_sparse=True)
def minibatch(rows: Rows, k: int, rng: Generator, params: MiniBatchParams) -> Clustering:
    """Mini-batch k-means (Sculley, 2010): each step moves the centres by a few random rows."""
    start = begin(rows, k, rng, params)
    size, patience = min(params.batch_size, rows.n), params.max_no_improvement
    means = running_means(rows, start.centers, start.outputs["counts"], size)
    least_move = params.tol and params.tol * rows.derived(type(rows).mean_variance)
    spent, rate = np.asarray(start.history)[-1, 1], min(2 * size / (rows.n + 1), 1)
    history, smoothed, least, idle = [], 0.0, math.inf, 0
    steps = range(1, params.max_iter * rows.n // size + 1)
    for step, batch in zip(steps, _batches(rows, size, rng), strict=False):
        before = means.centers() if least_move else 0
        sse = means.absorb(batch) * rows.n / size
        means.reassign(batch, step, params.reassignment_ratio, rng)
        smoothed += (sse - smoothed) * (rate if step > 2 else 1)
        history.append([step, spent + step * size * k, smoothed])
        progress.report("Batches", step, len(steps))
        if step > 1:  # The first batch measures the start.
            least, idle = (smoothed, 0) if smoothed < least * _GAIN else (least, idle + 1)
        has_stalled = step > 1 and patience is not None and idle >= patience
        is_still = least_move and np.square(means.centers() - before).sum() <= least_move
        if converged := bool(has_stalled or is_still):
            break
    centers = means.centers()
    objective = rows.total_squares(labels := means.labels(centers), centers)
    history.append([step, history[-1][1] + rows.n * k, objective])
    fit = Clustering(labels, centers, None, step, converged, objective, np.array(history))
    fit.outputs["counts"] = means.counts
    return fit


def begin(rows: Rows, k: int, rng: Generator, params: MiniBatchParams) -> Clustering:
    """The best start on a sample. Its output `counts` has the weight that each centre has seen."""
    size = params.init_size or 3 * params.batch_size
    size = size if size >= k else 3 * k
    batch = next(_batches(rows, size, rng))
    even = None if rows.weights is None else np.full(size, rows.weights.mean())
    sample = rows if batch is None else rows.subset(batch, even)
    if len(sample.first_distinct(np.arange(sample.n), k)) < k:
        sample = rows
    init = with_rows_taken(params, rows).init
    passes = 0 if np.ndim(init) else params.init_passes
    fit = best_run(
        lambda: lloyd(sample, draw_start(init, sample, k, rng, params), passes), sample, k, params
    )
    fit.outputs["counts"] = np.bincount(fit.labels, sample.weights, k) * bool(passes)
    return fit


def _batches(rows: Rows, size: int, rng: Generator) -> Iterator[Array | None]:
    """Rows drawn by weight; or all, if there are no more than `size`."""
    while size >= rows.n:
        yield None
    while rows.weights is None:
        yield rng.integers(rows.n, size=size)
    running = rows.weights.cumsum()
    while True:
        yield running.searchsorted(rng.random(size) * running[-1])
