"""k-means and k-means++: the best of some Lloyd runs."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.init import (
    INIT_HELP,
    Init,
    check_init,
    draw_start,
    has_fixed_start,
    is_fixed,
    start_cost,
)
from kmx.algorithms.lloyd import Stop, lloyd
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Matrix
from kmx.core.clustering import Clustering
from kmx.core.params import Params
from kmx.rows.base import Rows
from kmx.rows.distance import DISTANCES, DistanceName

_SAME_OBJECTIVE = 1e-11  # Two ways to one partition differ by less than this, from rounding.

Candidates = Annotated[int, Field(ge=1, le=1000)] | Literal["auto"]


class StartParams(Params):
    init: Init = Field("random", description=INIT_HELP)
    n_init: int = Field(1, ge=1, description="Starts to try. The lowest objective wins.")
    max_iter: int = Field(300, ge=1, description="Most passes over the rows in each run.")


class KMeansParams(StartParams):
    max_iter: int = Field(
        300, ge=0, description="Most passes over the rows in each run. 0 keeps the start as it is."
    )
    distance: DistanceName = Field("euclidean", description="euclidean, cosine or correlation.")


class LloydParams(KMeansParams):
    tol: float = Field(
        0,
        ge=0,
        description="Also stop once the centres' squared moves add up to at most this times the "
        "mean variance of the columns, as scikit-learn does.",
    )


class KMeansPlusPlusParams(LloydParams):
    init: Init = Field("kmeans++", description=INIT_HELP)
    power: float = Field(2, gt=0, le=8, description="Rows are drawn by distance to this power.")
    candidates: Candidates = Field(
        1,
        description="Rows drawn per centre. The one that lowers SSE most is kept. "
        "auto is 2 + ln k, as in scikit-learn.",
    )


_lloyd_from_a_start = algorithm(
    deterministic=has_fixed_start,
    check=check_init,
    takes_sparse=True,
    takes_parts=True,
    is_lloyd=True,
)


@_lloyd_from_a_start
def kmeans(rows: Rows, k: int, rng: Generator, params: LloydParams) -> Clustering:
    """Lloyd's k-means (1982), by default from random rows."""
    return best_of_starts(rows, k, rng, params, params.tol)


@_lloyd_from_a_start
def kmeans_plus_plus(
    rows: Rows, k: int, rng: Generator, params: KMeansPlusPlusParams
) -> Clustering:
    """Lloyd's k-means, by default from rows drawn far apart (Arthur and Vassilvitskii, 2007)."""
    return best_of_starts(rows, k, rng, params, params.tol)


def best_of_starts(
    rows: Rows, k: int, rng: Generator, params: KMeansParams, tol: float = 0
) -> Clustering:
    """The best of `n_init` Lloyd runs, under the distance that `params` name."""
    init, distance = params.init, DISTANCES[params.distance]
    prepared = distance.prepare(rows)
    if prepared is not rows and np.ndim(init) == 2:
        init = distance.prepare_start(np.asarray(init))

    def run() -> Clustering:
        if not tol:  # No name holds the start, so that Lloyd can free it.
            return lloyd(prepared, draw_start(init, prepared, k, rng, params), params.max_iter)
        start = draw_start(init, prepared, k, rng, params)
        stop = _is_within(tol * prepared.derived(type(prepared).mean_variance), start)
        return lloyd(prepared, start, params.max_iter, stop)

    best = best_run(run, rows, k, params)
    return best if prepared is rows else off_sphere(best)


def best_run(run: Callable[[], Clustering], rows: Rows, k: int, params: StartParams) -> Clustering:
    """The best of `n_init` runs that each draw a start: by objective, the earliest on a tie.

    Its history runs through all the starts, with the least objective so far and the whole effort.
    """
    best: Any = run()
    history, seeding = best.history, start_cost(params.init, rows, k, params)
    if seeding:
        history[:, 1] += seeding
    if params.n_init > 1 and not is_fixed(params.init):
        histories = [history]
        for _ in range(params.n_init - 1):
            fit: Any = run()
            histories.append(fit.history)
            fit.history[:, 1] += histories[-2][-1, 1] + seeding
            if fit.objective < best.objective * (1 - _SAME_OBJECTIVE):
                best = fit
        best.history = history = np.concatenate(histories)
        history[:, 0] = np.arange(len(history)) + 1
        history[:, 2] = np.minimum.accumulate(history[:, 2])
    return best


def off_sphere(fit: Clustering) -> Clustering:
    """Mark a fit of the rows' directions, whose centres are no means of the rows themselves."""
    fit.sse, fit.centers_are_means = None, False
    fit.outputs["centers_on_sphere"] = 1
    return fit


def _is_within(limit: float, latest: Matrix) -> Stop:
    def has_settled(centers: Matrix) -> bool:
        nonlocal latest
        moves, latest = centers - latest, centers
        return bool(np.einsum("ij,ij", moves, moves) <= limit)

    return has_settled
