"""kmeans-fast: grow the clusters by splitting, then move rows among nearby ones."""

import math
from typing import cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.fast.partition import MovingPartition
from kmx.algorithms.fast.rounds import Rounds
from kmx.algorithms.kmeans import off_sphere
from kmx.algorithms.lloyd import lloyd
from kmx.core import progress
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Labels, Matrix
from kmx.core.clustering import Clustering
from kmx.core.params import Params
from kmx.rows.dense import DenseRows
from kmx.rows.distance import DISTANCES, DistanceName

_SAMPLE_PER_CLUSTER, _SAMPLE_PASSES, _FEW_ROWS = 16, 3, 4
_CHEAP_START = 250  # Clusters. The least efforts start with fewer than usual, down to these.
_SURPLUS, _BREATHING = 0.35, 0.8  # The extra clusters at first, and the share of rounds with any.
_MIN_NEIGHBOURS, _MAX_NEIGHBOURS = 8, 256
_MAX_REFILLS = 8


class FastParams(Params):
    effort: float = Field(
        1,
        gt=0,
        allow_inf_nan=False,
        description="Work to spend. Below 1, a row's label may not be its nearest centre.",
    )
    distance: DistanceName = Field("euclidean", description="euclidean, cosine or correlation.")


@algorithm(is_lloyd=True, takes_parts=True)
def kmeans_fast(rows: DenseRows, k: int, rng: Generator, params: FastParams) -> Clustering:
    """A low SSE in little time at large k, by splitting clusters and moving single rows."""
    prepared = cast(DenseRows, DISTANCES[params.distance].prepare(rows))
    fit = fast_fit(prepared, k, rng, params.effort)
    return off_sphere(fit) if prepared.on_sphere else fit


def fast_fit(rows: DenseRows, k: int, rng: Generator, effort: float) -> Clustering:
    """The fit of rows that a distance has prepared."""
    partition, history = _search(rows, k, rng, effort)
    centers, used = partition.means(), np.flatnonzero(partition.sizes)
    if effort >= 1:
        nearest = used[_nearest_labels(rows, centers)]
        which = np.flatnonzero(nearest != partition.labels)
        partition.move(which, nearest[which], is_forced=True)
        partition.evaluations += rows.n * k
    # A row that outweighs all others of its cluster leaves the mean wrong when it is forced out.
    partition.measure(keeps_means=rows.weights is None)
    objective = float(partition.objectives().sum())
    history.append((partition.evaluations, objective))
    return Clustering(
        (np.cumsum(partition.sizes > 0, dtype=np.int32) - 1)[partition.labels],
        centers if effort >= 1 else partition.means(),
        sse=float(partition.sse.sum()),
        iterations=len(history),
        objective=objective,
        history=np.column_stack([np.arange(len(history)) + 1.0, history]),
        centers_are_means=effort < 1,
    )


def _search(
    rows: DenseRows, k: int, rng: Generator, effort: float
) -> tuple[MovingPartition, list[tuple[int, float]]]:
    """k clusters, and the distances so far and the objective after each round."""
    count, neighbours = _plan(rows.n, rows.d, k, effort)
    surplus = min(int(_SURPLUS * k), rows.n - k) if count > 1 else 0
    partition = MovingPartition(rows, _coarse_labels(rows, k, rng, effort), k + surplus)
    partition.evaluations = rows.n * partition.k
    rounds, history, done = Rounds(partition, neighbours, rng), [], 0
    while done < count or partition.k > k:
        left = max(1 - done / (_BREATHING * max(count - 1, 1)), 0)
        partition.grow(k + int(surplus * math.sqrt(left)), rng)
        progress.report("Rounds of kmeans-fast", min(done + 1, count), count)
        rounds.run(k, with_misfits=effort < 1 or done + 1 < count)  # Or the exact pass is next.
        if partition.k == k:
            history.append((partition.evaluations, float(partition.objectives().sum())))
        done += 1
    partition.grow(k, rng)
    return partition, history


def _plan(n: int, d: int, k: int, effort: float) -> tuple[int, int]:
    """The rounds, and each cluster's neighbours. Short rows need fewer, and make rounds cheap."""
    size = max(k / 1000, 1)
    rounds = min(2 * size**0.5 * min(max(256 / d, 1), 4), 2 + n / k, 8) * effort**0.6
    neighbours = min(24 * size**0.6 * effort**0.4, 16 + 4 * d, _MAX_NEIGHBOURS)
    return int(rounds + 0.75), round(max(neighbours, _MIN_NEIGHBOURS))


def _coarse_labels(rows: DenseRows, k: int, rng: Generator, effort: float) -> Labels:
    """A tenth to a quarter of the clusters, by Lloyd on a sample. Large ones are slow to split."""
    count = math.ceil(min(max(rows.n / 400, k / 10), k / 4))
    count = min(count, max(int(10 * min(effort, 1) * count), _CHEAP_START))
    drawn = rng.choice(rows.n, min(_SAMPLE_PER_CLUSTER * count, rows.n), replace=False)
    sample = rows.subset(drawn)
    start = sample.take(sample.first_distinct(np.arange(sample.n), count))
    fit = lloyd(sample, start, _SAMPLE_PASSES)
    sizes = np.bincount(fit.labels)  # A centre that has stayed on its row is no use to others.
    return rows.nearest_labels(np.asarray(fit.centers)[sizes >= min(_FEW_ROWS, sizes.max())])


def _nearest_labels(rows: DenseRows, centers: Matrix) -> Labels:
    """Each row's nearest centre, once any centre without a row has been moved onto a far one."""
    labels = rows.nearest_labels(centers)
    for _ in range(_MAX_REFILLS):
        empty = np.flatnonzero(np.bincount(labels, minlength=len(centers)) == 0)
        if not len(empty):
            return labels
        measured = DISTANCES["cosine"].prepare_centers(centers) if rows.on_sphere else centers
        squares = rows.own_squares(labels, measured)
        farthest = rows.first_distinct(np.argsort(-squares, kind="stable"), len(empty))
        centers[empty] = rows.take(farthest)
        drawn = np.flatnonzero(rows.nearest(centers[empty])[1] <= rows.tie_limit(squares))
        labels[drawn] = rows.subset(drawn).nearest_labels(centers)
    return lloyd(rows, centers, 1).labels
