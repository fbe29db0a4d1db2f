"""Bisecting k-means (Steinbach, Karypis and Kumar, 2000)."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.init import Init
from kmx.algorithms.kmeans import LloydParams, best_of_starts, off_sphere
from kmx.algorithms.lloyd import row_costs
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Array
from kmx.core.clustering import Clustering
from kmx.core.errors import InputError
from kmx.rows.base import Rows
from kmx.rows.distance import DISTANCES


class BisectingParams(LloydParams):
    init: Init = Field("random", description="The seeding of each split, as for kmeans.")
    n_init: int = Field(1, ge=1, description="Starts to try in each split.")
    max_iter: int = Field(300, ge=1, description="Most passes in each split.")
    split: Literal["sse", "size"] = Field(
        "sse", description="Split the cluster with the largest sse, or of the largest size."
    )


class _Cluster(NamedTuple):
    members: Array
    cost: float
    mass: float


def _check(rows: Rows, k: int, params: BisectingParams) -> None:
    if np.ndim(params.init):
        raise InputError(
            "bisecting draws a new start for each split. Give 'init' a seeding, such as kmeans++.",
            ("init",),
        )


@algorithm(check=_check, takes_sparse=True)
def bisecting(rows: Rows, k: int, rng: Generator, params: BisectingParams) -> Clustering:
    """Bisecting k-means (Steinbach et al., 2000): split one cluster in two until there are k."""
    rows = DISTANCES[params.distance].prepare(rows)
    labels = np.zeros(rows.n, np.int32)
    cost = row_costs(rows, labels, rows.means(labels, 1)).sum()
    clusters = [_Cluster(np.arange(rows.n), cost, rows.masses.sum())]
    history, converged = [[0, 0, cost]], True
    while len(clusters) < k:
        j = max(range(len(clusters)), key=lambda j: clusters[j][1 if params.split == "sse" else 2])
        members, cost, _ = clusters[j]
        part = rows if len(clusters) == 1 else rows.subset(members)
        if not _has_two_values(part):
            clusters[j] = _Cluster(members, -1, -1)
            continue
        fit = best_of_starts(part, 2, rng, params, params.tol)
        costs = np.bincount(fit.labels, row_costs(part, fit.labels, part.means(fit.labels, 2)))
        masses = np.bincount(fit.labels, part.weights)
        first, second = (_Cluster(members[fit.labels == h], costs[h], masses[h]) for h in (0, 1))
        clusters[j], labels[second.members] = first, len(clusters)
        clusters.append(second)
        spent = history[-1][1] + np.asarray(fit.history)[-1, 1]
        history.append([len(history), spent, sum(max(each.cost, 0) for each in clusters)])
        converged &= bool(fit.converged)
    objective, centers = float(history[-1][2]), rows.means(labels, k)
    fit = Clustering(
        labels, centers, objective, k - 1, converged, objective, np.array(history), True
    )
    return off_sphere(fit) if rows.on_sphere else fit


def _has_two_values(rows: Rows) -> bool:
    return len(rows.first_distinct(np.arange(rows.n), 2)) == 2
