"""A round: compare rows with nearby clusters, dissolve the least useful, and move rows."""

import numpy as np
from numpy.random import Generator

from kmx.algorithms.fast.partition import Partition
from kmx.core.arrays import Array, Labels, Vector
from kmx.kernels.dense.quantized import QuantizedRows, best_kind
from kmx.kernels.dense.quantizer import quantize
from kmx.kernels.fast.shortlists import DEPTH, Candidates, Centers, Shortlists, shortlist
from kmx.kernels.source import RowSource
from kmx.rows.dense import DenseRows

_TRIED, _SLACK = 2, 1.1  # A row tries its best clusters that cost under this times its own.
_RELIANCE = 0.25  # A cluster needs another if more than this share of its rows would go there.
_MAX_ERROR = 0.02  # Of the SSE, when it is summed from quantised distances.


class Rounds:
    def __init__(self, partition: Partition, neighbours: int, rng: Generator) -> None:
        self.partition, self.rng, self.buckets = partition, rng, -(-neighbours // DEPTH)
        self.mean_weight, rows = partition.weights.mean(), partition.rows
        self.qrows, self.is_exact = rows.quantized, False
        if self.qrows.kind != (kind := best_kind(rows.source)):  # An earlier fit must not matter.
            self.qrows, _ = quantize(rows.source, kind, rows.threads, self.qrows.scale)

    def run(self, k: int) -> None:
        """Dissolve some or all of the clusters beyond k, and move rows."""
        partition = self.partition
        order, starts = partition.by_cluster()
        weights, homes = partition.weights[order], partition.labels[order]
        candidates = Candidates(order, starts, self._neighbours(), weights / self.mean_weight, None)
        found = self._shortlist(partition.rows.source, self.qrows, candidates)

        def totals(values: Array) -> Vector:
            return np.bincount(homes, values / np.float64(found.unit) * weights, partition.slots)

        errors = np.abs(totals(found.squares) - partition.sse)[partition.sizes > 1]
        if not (self.is_exact or errors.sum() <= _MAX_ERROR * partition.sse.sum()):
            self.is_exact = True  # The clusters are tiny beside the gaps between them.
            return self.run(k)
        if (surplus := partition.k - k) > 0:
            losses = totals(found.costs[0]) - partition.objectives()
            goes = _least_useful(losses, partition.sizes, homes, found.clusters, surplus)
            at = np.flatnonzero(goes[homes])
            rank = goes[found.clusters[:, at]].argmin(axis=0)
            partition.move(order[at], found.clusters[rank, at], is_forced=True)
        at, rank = np.nonzero((found.costs[:_TRIED] < _SLACK * found.savings).T)
        which, targets = order[at], found.clusters[rank, at]
        is_open = (partition.sizes[targets] > 0) & (partition.labels[which] != targets)
        partition.move(which[is_open], targets[is_open], is_forced=False)

    def _neighbours(self) -> Array:
        """For each cluster, itself and those that a typical row of it could join at least cost.

        Taking the best few from each of some random buckets needs no sorting, misses hardly any
        of the nearest, and tries different ones of the rest in each round.
        """
        partition, buckets = self.partition, self.buckets
        used = np.flatnonzero(partition.sizes)
        k = len(used)
        lists = np.empty((partition.slots, 1 + min(k, buckets * DEPTH)), np.int32)
        lists[:, 0] = np.arange(partition.slots)
        if k <= buckets * DEPTH:
            lists[:, 1:] = used
            return lists
        means = DenseRows(partition.means(), threads=partition.rows.threads)
        drawn = np.resize(self.rng.permutation(used), (-(-k // buckets), buckets)).T
        weights = partition.masses[used] / partition.sizes[used] / self.mean_weight
        order, weights, variances = (
            np.tile(each, buckets) for each in (np.arange(k), weights, partition.variances()[used])
        )
        candidates = Candidates(order, k * np.arange(buckets + 1), drawn, weights, variances)
        lists[used, 1:] = (
            self._shortlist(means.source, means.quantized, candidates).clusters.reshape(-1, k).T
        )
        return lists

    def _shortlist(
        self, source: RowSource, qrows: QuantizedRows, candidates: Candidates
    ) -> Shortlists:
        partition, rows = self.partition, self.partition.rows
        partition.evaluations += len(candidates.order) * candidates.lists.shape[1]
        masses, variances = partition.masses / self.mean_weight, partition.variances()
        centers = Centers(partition.centers, masses, variances, rows.on_sphere)
        return shortlist(source, qrows, centers, candidates, self.is_exact, rows.threads)


def _least_useful(losses: Vector, sizes: Array, homes: Labels, choices: Array, count: int) -> Array:
    """Which clusters to dissolve: from 1 to `count`, whose rows all have somewhere else to go.

    Of two that stand in for each other, each looks useless alone, so the costlier is spared.
    """
    ranking = np.argsort(np.where(sizes > 0, losses, np.inf), kind="stable")
    ranks, pool = ranking.argsort(), ranking[: min(2 * count, np.count_nonzero(sizes))]
    at = np.flatnonzero(ranks[homes] < len(pool))
    homes, choices = homes[at], choices[:, at]
    pairs = homes * np.int64(len(sizes)) + choices[0]
    _, pair, votes = np.unique(pairs, return_inverse=True, return_counts=True)
    relies = votes[pair] > _RELIANCE * sizes[homes]
    while True:
        goes = np.zeros(len(sizes), bool)
        goes[pool[:count]] = True
        lost = goes[choices]
        clashes = goes[homes] & (relies & lost[0] | lost.all(axis=0))
        if not clashes.any():
            return goes
        spared = ranking[np.maximum(ranks[homes[clashes]], ranks[choices[0, clashes]])]
        pool = pool[~np.isin(pool, spared)]
