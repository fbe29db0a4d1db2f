"""A round: compare rows with nearby clusters, dissolve the least useful, and move rows."""

import math

import numpy as np
from numpy.random import Generator

from kmx.algorithms.fast.partition import MovingPartition
from kmx.core.arrays import Array, Labels, Vector
from kmx.kernels.dense.quantized import best_kind
from kmx.kernels.dense.quantizer import quantize
from kmx.kernels.fast.shortlists import DEPTH, Candidates, Scan, shortlist
from kmx.rows.dense import DenseRows

_SLACK = 1.1  # Means move meanwhile, so a row also tries clusters that cost a little too much.
_RELIANCE = 0.25  # A cluster needs another if more than this share of its rows would go there.
_FEW_COLUMNS = 12  # With fewer, a row's nearest centres are among its cluster's neighbours.
_MAX_ERROR = 0.02  # Of the SSE, when it is summed from quantised distances.
_MISFIT_WORK = 1.5  # Distances for the rows that fit worst, per distance to a neighbour.
_MOST_MISFITS, _FADING = 0.15, 0.9  # Their share of the rows, and the handicap for each turn had.


class Rounds:
    """Improves a partition, with about so many neighbours for each cluster."""

    def __init__(self, partition: MovingPartition, neighbours: int, rng: Generator) -> None:
        self.partition, self.rng, self.buckets = partition, rng, -(-neighbours // DEPTH)
        rows = partition.rows
        self.urgency = np.ones(rows.n, np.float32)
        self.qrows, self.is_exact = rows.quantized, False
        if self.qrows.kind != (kind := best_kind(rows.source)):  # An earlier fit must not matter.
            self.qrows, _ = quantize(rows.source, kind, rows.threads, self.qrows.scale)

    def run(self, k: int, with_misfits: bool = True) -> None:
        """Dissolve some or all of the clusters beyond k, and move rows."""
        partition = self.partition
        order, starts = partition.by_cluster()
        weights, homes = partition.weights[order], partition.labels[order]
        found = self._scan(Candidates(order, starts, self._neighbours(), weights))

        def totals(values: Array) -> Array:
            return np.bincount(homes, values / np.float64(found.unit) * weights, partition.slots)

        errors = np.abs(totals(found.squares) - partition.sse)[partition.sizes > 1]
        if not (self.is_exact or errors.sum() <= _MAX_ERROR * partition.sse.sum()):
            self.is_exact = True  # The clusters are tiny beside the gaps between them.
            return self.run(k, with_misfits)
        if (surplus := partition.k - k) > 0:
            # A mean that follows one row cannot follow them all, so none is counted on to move.
            costs = found.costs * (1 + weights / partition.masses[found.choices])
            losses = totals(costs.min(axis=0)) - partition.objectives()
            goes = _least_useful(losses, partition.sizes, homes, found.choices, surplus)
            at = np.flatnonzero(goes[homes])
            rank = goes[found.choices[:, at]].argmin(axis=0)
            partition.move(order[at], found.choices[rank, at], is_forced=True)
        self._try_moves(found, found.savings, 2)
        if with_misfits and partition.rows.d >= _FEW_COLUMNS and k > self.buckets * DEPTH:
            self._move_misfits(order, found)

    def _move_misfits(self, order: Array, found: Scan) -> None:
        """Compare the rows that fit worst with all clusters, as theirs is no guide to a better."""
        partition, used = self.partition, np.flatnonzero(self.partition.sizes)
        share = min(_MISFIT_WORK * self.buckets * DEPTH / len(used), _MOST_MISFITS)
        count = math.ceil(share * len(order))
        at = np.sort(np.argpartition(found.savings * self.urgency[order], -count)[-count:])
        which, starts = order[at], np.array([0, count])
        self.urgency[which] *= _FADING
        weights = partition.weights[which]
        wide = self._scan(Candidates(which, starts, used[None], weights, np.zeros(count)))
        self._try_moves(wide, found.savings[at] * (wide.unit / found.unit), 3)

    def _try_moves(self, found: Scan, savings: Array, ranks: int) -> None:
        partition = self.partition
        at, rank = np.nonzero((found.costs[:ranks] < _SLACK * savings).T)
        which, targets = found.order[at], found.choices[rank, at]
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
        weights: Array = partition.masses[used] / partition.sizes[used]
        order, weights, variances = (
            np.tile(each, buckets) for each in (np.arange(k), weights, partition.variances()[used])
        )
        candidates = Candidates(order, k * np.arange(buckets + 1), drawn, weights, variances)
        lists[used, 1:] = self._scan(candidates, means).choices.reshape(-1, k).T
        return lists

    def _scan(self, candidates: Candidates, means: DenseRows | None = None) -> Scan:
        """Of the partition's rows, unless given others."""
        partition, rows = self.partition, means or self.partition.rows
        partition.evaluations += len(candidates.order) * candidates.lists.shape[1]
        qrows, clusters = means.quantized if means else self.qrows, partition.clusters
        return shortlist(rows.source, qrows, clusters, candidates, self.is_exact, rows.threads)


def _least_useful(losses: Vector, sizes: Array, homes: Labels, choices: Array, count: int) -> Array:
    """Which clusters to dissolve: from 1 to `count`, whose rows all have somewhere else to go.

    Of two that stand in for each other, each looks useless alone, so the costlier is spared.
    """
    ranking = np.argsort(np.where(sizes > 0, losses, np.inf), kind="stable")
    ranks, pool = ranking.argsort(), ranking[: min(2 * count, np.count_nonzero(sizes))]
    last = losses[pool[count - 1]]
    pool = pool[losses[pool] <= last + abs(last)]  # Better to wait a round than lose a good one.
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
