"""Fuzzy c-means (Dunn, 1973; Bezdek, 1981)."""

import math
from functools import partial

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.init import check_init, draw_start, has_fixed_start
from kmx.algorithms.kmeans import StartParams, best_run
from kmx.algorithms.population import PositionSearch
from kmx.core import progress
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Matrix
from kmx.core.clustering import Clustering
from kmx.kernels.population.fuzzy import fuzzy_step
from kmx.kernels.threads import interruptible
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows


class FuzzyParams(StartParams):
    m: float = Field(2, gt=1, le=20, description="Exponent on memberships. Near 1 it is k-means.")
    tol: float = Field(
        1e-8, ge=0, lt=1, description="Stop at this relative change in the objective."
    )
    memberships: bool = Field(False, description="Output `memberships`, a table of rows × k.")


@algorithm(deterministic=has_fixed_start, check=check_init)
def fuzzy(rows: DenseRows, k: int, rng: Generator, params: FuzzyParams) -> Clustering:
    """Fuzzy c-means (Bezdek, 1981): each row belongs to every cluster in part."""

    def run() -> Clustering:
        return _descend(rows, draw_start(params.init, rows, k, rng, params), params)

    fit = best_run(run, rows, k, params)
    if params.memberships:
        fit.outputs["memberships"] = partial(_memberships, np.asarray(fit.centers), params.m)
    return fit


def _memberships(centers: Matrix, m: float, rows: Rows) -> Matrix:
    """Each row's share in each cluster. A row that lies on some centres belongs to those alone."""
    distances = rows.distances(centers)
    least = distances.min(axis=1, keepdims=True)
    ratios = np.divide(least, distances, out=np.ones_like(distances), where=distances > 0)
    shares = ratios ** (2 / (m - 1))
    return shares / shares.sum(axis=1, keepdims=True)


def _descend(rows: DenseRows, start: Matrix, params: FuzzyParams) -> Clustering:
    search = PositionSearch(rows, len(start))
    space, step = search.space, interruptible(fuzzy_step, search.pass_work)
    position, moved = np.array([[start], [start]], np.float64)
    previous = math.nan
    for iteration in range(params.max_iter + 1):
        objective = step(space.blocks, space.mass, position, float(params.m), space.floor, moved)
        search.count_passes(1)
        search.record(iteration, objective)
        progress.report("Iterations", iteration, params.max_iter)
        converged = abs(previous - objective) <= params.tol * objective
        if converged or iteration == params.max_iter:
            break
        position, moved, previous = moved, position, objective
    labels, history = search.labels(position[0]), search.history()
    return Clustering(labels, position[0], None, iteration, converged, objective, history)
