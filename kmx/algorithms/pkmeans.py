"""Pk-means: k-means on random parts of the rows, side by side, and then one merge."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.optimize import linear_sum_assignment

from kmx.algorithms.lloyd import lloyd
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Array, Labels, Matrix
from kmx.core.clustering import Clustering
from kmx.core.errors import Refused
from kmx.core.metric import Metric
from kmx.core.params import Params
from kmx.kernels.stopwatch import STOPWATCH
from kmx.kernels.threads import in_parallel
from kmx.rows.base import Rows
from kmx.rows.centers import distances_between
from kmx.rows.dense import DenseRows

REPORTS = {
    "seconds_critical_path": Metric(
        "Pk-means' slowest part plus its serial steps: an estimate for one free core per part.",
        higher_is_better=False,
    )
}


class PkmeansParams(Params):
    parts: int = Field(5, ge=1, description="Parts that the rows are dealt into.")
    reach: float = Field(
        1.2,
        ge=1,
        description="A row farther from its centre than this many mean distances is reassigned.",
    )
    max_iter: int = Field(300, ge=1, description="Most passes over the rows of each part.")


def check_pkmeans(rows: Rows, k: int, params: PkmeansParams) -> None:
    if params.parts * k > rows.n:
        raise Refused(
            f"{rows.n} rows cannot give each of {params.parts} parts k = {k} rows. "
            f"Set `parts` to at most {rows.n // k}."
        )


@algorithm(check=check_pkmeans, reports=REPORTS, takes_sparse=True)
def pkmeans(rows: Rows, k: int, rng: Generator, params: PkmeansParams) -> Clustering:
    """Pk-means: cluster random parts on threads, match their centres, and reassign far rows."""
    began = STOPWATCH.now()
    order = rng.permutation(rows.n)
    parts = [order[first :: params.parts] for first in range(params.parts)]
    # The parts are shuffled, so their first distinct rows are a random start.
    starts = [rows.first_distinct(members, k) for members in parts]
    if (fewest := min(map(len, starts))) < k:
        raise Refused(
            f"One of the {params.parts} parts holds only {fewest} distinct rows, fewer than "
            f"k = {k}. Lower `parts`."
        )
    fits, slowest, fitting = _fit_parts(rows, parts, starts, params.max_iter)
    merged = merge(rows, parts, fits, params.reach)
    merged.scores["seconds_critical_path"] = STOPWATCH.now() - began - fitting + slowest
    return merged


def _fit_parts(
    rows: Rows, parts: list[Array], starts: list[Array], max_iter: int
) -> tuple[list[Clustering], float, float]:
    """Each part's fit, the seconds that the slowest took, and the seconds that all took."""
    fits: list[Any] = [None] * len(parts)
    threads = min(rows.threads, len(parts))

    def fit_share(first: int) -> None:
        for part in range(first, len(parts), threads):
            began, own = STOPWATCH.now(), rows.subset(parts[part])
            own.threads = 1
            fits[part] = lloyd(own, rows.take(starts[part]), max_iter)
            fits[part].seconds = STOPWATCH.now() - began

    began = STOPWATCH.now()
    in_parallel([partial(fit_share, first) for first in range(threads)])
    return fits, max(fit.seconds for fit in fits), STOPWATCH.now() - began


def merge(rows: Rows, parts: list[Array], fits: list[Clustering], reach: float) -> Clustering:
    """Join the parts' clusters, then move each outlying row once, to its nearest centre."""
    labels, centers = _joined(rows, parts, fits)
    k, weights = len(centers), rows.masses
    squares = rows.own_squares(labels, centers)
    distances = np.sqrt(squares)
    mean_distances = np.bincount(labels, distances * weights) / np.bincount(labels, weights)
    outlying = np.flatnonzero(distances > reach * mean_distances[labels])
    before, sse = labels[outlying], float((squares * weights).sum())
    if len(outlying):
        labels[outlying] = rows.subset(outlying).nearest_labels(centers)
    if moved := int(np.count_nonzero(labels[outlying] != before)):
        centers = rows.means(labels, k)
        sse = rows.total_squares(labels, centers)
    iterations = max(fit.iterations or 0 for fit in fits)
    evaluations = sum(np.asarray(fit.history)[-1, 1] for fit in fits) + rows.n + k * len(outlying)
    return Clustering(
        labels,
        centers,
        sse,
        iterations=iterations,
        converged=all(fit.converged for fit in fits),
        history=np.array([[iterations, evaluations, sse]]),
        centers_are_means=True,
        outputs={"outlying_rows": len(outlying), "moved_rows": moved},
    )


def _joined(rows: Rows, parts: list[Array], fits: list[Clustering]) -> tuple[Labels, Matrix]:
    """Pair each part's clusters with the first part's. Returns all labels, and their means."""
    centers = np.concatenate([np.asarray(fit.centers) for fit in fits])
    k = len(centers) // len(fits)
    gaps = distances_between(centers, centers[:k]).reshape(-1, k, k)
    matches = np.concatenate([linear_sum_assignment(table)[1] for table in gaps])
    center_of_row = np.empty(rows.n, np.intp)
    for part, (members, fit) in enumerate(zip(parts, fits, strict=True)):
        center_of_row[members] = part * k + fit.labels
    labels = matches.astype(np.int32)[center_of_row]
    if not all(fit.centers_are_means for fit in fits):
        return labels, rows.means(labels, k)
    masses = np.bincount(center_of_row, rows.weights).astype(np.float64)
    return labels, DenseRows(centers, weights=masses).means(matches, k)
