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
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Matrix, Vector
from kmx.core.clustering import Clustering
from kmx.kernels.sparse.minibatch import absorb_rows
from kmx.rows.base import Rows
from kmx.rows.sparse import SparseRows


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
    """Centres that are the means of all the rows they were given, whose weights are `counts`."""

    def __init__(self, centers: Matrix, counts: Vector) -> None:
        self._centers, self.counts = np.array(centers, np.float64), np.array(counts, np.float64)

    def centers(self) -> Matrix:
        return self._centers.copy()

    def absorb(self, batch: Any) -> float:
        """Give each row to its nearest centre. Returns their SSE before the centres move."""
        centers = self._centers
        labels = batch.nearest_labels(centers)
        sse, masses = batch.total_squares(labels, centers), np.bincount(labels, batch.weights)
        moved = np.flatnonzero(masses)
        self.counts[moved] += masses[moved]
        gaps = batch.means(labels, len(centers))[moved] - centers[moved]
        centers[moved] += gaps * (masses[moved] / self.counts[moved])[:, None]
        return sse

    def reassign(self, batch: Rows, ratio: float, rng: Generator) -> None:
        """Move the centres that few rows reach to rows of the batch, half of them at most."""
        counts = self.counts
        if count := min(np.count_nonzero(counts < ratio * counts.max()), batch.n // 2):
            weak, strong = np.split(counts.argsort(kind="stable"), [min(count, len(counts) - 1)])
            counts[weak] = counts[strong[0]]  # So that they are not moved again at once.
            self._place(weak, batch.take(rng.choice(batch.n, len(weak), replace=False)))

    def _place(self, which: Any, centers: Matrix) -> None:
        self._centers[which] = centers


class _SparseMeans(RunningMeans):
    """Keeps sums and not means, so that a step costs nothing for the columns that it lacks."""

    def __init__(self, centers: Matrix, counts: Vector) -> None:
        self.counts = np.array(counts, np.float64)
        self._columns = np.multiply(centers.T, self._divisors(), order="C")
        self._lengths = np.einsum("fj,fj->j", self._columns, self._columns)

    def _divisors(self) -> Vector:
        return np.where(self.counts > 0, self.counts, 1)

    def centers(self) -> Matrix:
        return np.divide(self._columns.T, self._divisors()[:, None], order="C")

    def absorb(self, batch: Any) -> float:
        return absorb_rows(batch.csr, self._columns, self._lengths, self.counts)

    def _place(self, which: Any, centers: Matrix) -> None:
        sums = centers * self._divisors()[which, None]
        self._columns[:, which], self._lengths[which] = sums.T, np.einsum("jf,jf->j", sums, sums)


def running_means(rows: Rows, centers: Matrix, counts: Vector) -> RunningMeans:
    return (_SparseMeans if isinstance(rows, SparseRows) else RunningMeans)(centers, counts)


@algorithm(check=check_init, takes_sparse=True)
def minibatch(rows: Rows, k: int, rng: Generator, params: MiniBatchParams) -> Clustering:
    """Mini-batch k-means (Sculley, 2010): each step moves the centres by a few random rows."""
    start = begin(rows, k, rng, params)
    means = running_means(rows, np.asarray(start.centers), start.outputs["counts"])
    size, mass = min(params.batch_size, rows.n), rows.masses.sum()
    least_move = params.tol and params.tol * rows.mean_variance()
    spent, rate = np.asarray(start.history)[-1, 1], min(2 * size / (rows.n + 1), 1)
    history, least, idle, converged = [], math.inf, 0, False
    steps = range(1, params.max_iter * rows.n // size + 1)
    for step, batch in zip(steps, _batches(rows, size, rng), strict=False):
        before = means.centers() if least_move else 0
        sse = means.absorb(batch) * mass / batch.masses.sum()
        if is_time_to_reassign(step, size, means.counts):
            means.reassign(batch, params.reassignment_ratio, rng)
        smoothed = sse if step <= 2 else history[-1][2] + rate * (sse - history[-1][2])
        history.append([step, spent + step * size * k, smoothed])
        if step > 1:  # The first batch measures the start.
            least, idle = (smoothed, 0) if smoothed < least else (least, idle + 1)
            converged = params.max_no_improvement is not None and idle >= params.max_no_improvement
        if least_move and np.square(means.centers() - before).sum() <= least_move:
            converged = True
        if converged:
            break
    centers = means.centers()
    labels = np.concatenate(rows.by_block(lambda block: block.nearest_labels(centers)))
    objective = rows.total_squares(labels, centers)
    history.append([step, history[-1][1] + rows.n * k, objective])
    fit = Clustering(labels, centers, None, step, converged, objective, np.array(history))
    fit.outputs["counts"] = means.counts
    return fit


def begin(rows: Rows, k: int, rng: Generator, params: MiniBatchParams) -> Clustering:
    """The best start on a sample. Its output `counts` has the weight that each centre has seen."""
    size = params.init_size or 3 * params.batch_size
    sample = next(_batches(rows, size if size >= k else 3 * k, rng))
    if len(sample.first_distinct(np.arange(sample.n), k)) < k:
        sample = rows
    init = with_rows_taken(params, rows).init
    passes = 0 if np.ndim(init) else params.init_passes
    fit = best_run(
        lambda: lloyd(sample, draw_start(init, sample, k, rng, params), passes), sample, k, params
    )
    fit.outputs["counts"] = np.bincount(fit.labels, sample.weights, k) * bool(passes)
    return fit


def is_time_to_reassign(step: int, size: int, counts: Vector) -> bool:
    """After ten rows per centre, and whenever one has had none."""
    return step % math.ceil(10 * len(counts) / size) == 0 or not counts.all()


def _batches(rows: Rows, size: int, rng: Generator) -> Iterator[Rows]:
    """Rows drawn by weight, each with the mean weight; or all, if there are no more than `size`."""
    while size >= rows.n:
        yield rows
    while rows.weights is None:
        yield rows.subset(rng.integers(rows.n, size=size))
    running = rows.weights.cumsum()
    weights = np.full(size, running[-1] / rows.n)
    while True:
        yield rows.subset(running.searchsorted(rng.random(size) * running[-1]), weights)
