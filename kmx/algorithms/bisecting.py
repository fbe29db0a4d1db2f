"""Bisecting k-means (Steinbach, Karypis and Kumar, 2000)."""

from functools import partial
from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.init import Init
from kmx.algorithms.kmeans import LloydParams, best_of_starts, off_sphere
from kmx.algorithms.lloyd import row_costs
from kmx.core import progress
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Labels, Matrix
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
    labels, members = np.zeros(rows.n, np.int32), [np.arange(rows.n)]
    centers, (costs, masses, can_split) = np.empty((k, rows.d)), np.zeros((3, k))
    centers[0] = rows.means(labels, 1)
    costs[0], can_split[0] = row_costs(rows, labels, centers[:1]).sum(), 1
    history, converged, splits = [[0, 0, costs[0]]], True, []
    while len(members) < k:
        progress.report("Splitting clusters", len(members), k)
        j = int(np.where(can_split, costs if params.split == "sse" else masses, -1).argmax())
        part = rows if len(members) == 1 else rows.subset(members[j])
        if len(part.first_distinct(np.arange(part.n, dtype=np.int32), 2)) < 2:
            can_split[j] = 0
            continue
        fit, both = best_of_starts(part, 2, rng, params, params.tol), [j, len(members)]
        centers[both] = fit.centers if fit.centers_are_means else part.means(fit.labels, 2)
        costs[both] = np.bincount(fit.labels, row_costs(part, fit.labels, centers[both]))
        masses[both], can_split[both] = np.bincount(fit.labels, part.weights), 1
        members[j], second = (members[j].compress(fit.labels == half) for half in (0, 1))
        labels[second] = len(members)
        members.append(second)
        splits.append((j, np.asarray(fit.centers)))
        history.append([len(history), history[-1][1] + np.asarray(fit.history)[-1, 1], costs.sum()])
        converged &= bool(fit.converged)
    cost = float(costs.sum())
    fit = Clustering(labels, centers, cost, k - 1, converged, cost, np.array(history), True)
    fit.rule = partial(_follow_splits, splits)
    return off_sphere(fit) if rows.on_sphere else fit


def _follow_splits(splits: list[tuple[int, Matrix]], rows: Rows) -> Labels:
    """Each split's cluster gives a new one the rows that are nearer to its second centre."""
    labels = np.zeros(rows.n, np.int32)
    for new, (old, centers) in enumerate(splits, 1):
        if len(members := np.flatnonzero(labels == old)):
            labels[members[rows.subset(members).nearest_labels(centers) == 1]] = new
    return labels
