"""Scores that compare the clusters with the true classes.

Leaving the hard rows out would improve most scores, so each noise row is charged as if it were in
the cluster that suits it least. Each score is then a bound: no way of putting those rows into the
clusters would score worse. A score with no such bound is undefined where there is noise.
"""

import math

import numpy as np

from kmx.core.arrays import Array
from kmx.metrics.partition import Partition
from kmx.rows.dense import DenseRows


def accuracy(partition: Partition) -> float:
    table, _, n = partition.counts
    return int(table.max(axis=0).sum()) / n


def matched_accuracy(partition: Partition) -> float:
    from scipy.optimize import linear_sum_assignment

    table, _, n = partition.counts
    return int(table[linear_sum_assignment(table, maximize=True)].sum()) / n


def baseline_accuracy(partition: Partition) -> float:
    table, noise, n = partition.counts
    return int((table.sum(axis=1) + noise).max()) / n


def f_measure(partition: Partition) -> float:
    table, noise, n = partition.counts
    sizes, of_other_classes = table.sum(axis=1) + noise, noise.sum() - noise
    scores = 2 * table / ((sizes + of_other_classes)[:, None] + table.sum(axis=0))
    return float(sizes @ scores.max(axis=1)) / n


def rand(partition: Partition) -> float:
    pairs, both, by_class, by_cluster = _pair_counts(*partition.counts)
    return (pairs + 2 * both - by_class - by_cluster) / pairs if pairs else 1.0


def ari(partition: Partition) -> float:
    # Python's integers keep these products exact; int64 would overflow at 100,000 rows.
    pairs, both, by_class, by_cluster = _pair_counts(*partition.counts)
    chance = 2 * by_class * by_cluster
    most = pairs * (by_class + by_cluster) - chance
    return max((2 * pairs * both - chance) / most, -0.5) if most else 1.0


def _pair_counts(table: Array, noise: Array, n: int) -> tuple[int, int, int, int]:
    """Pairs of rows: all, in one class and cluster, in one class, and in one cluster.

    A noise row is apart from all of its class, and together with as many others as it could be.
    """
    sizes, joined = table.sum(axis=0), 0
    if np.count_nonzero(noise):
        joined = int(noise @ (sizes - table).max(axis=1)) + _pairs(noise.sum()) - _pairs(noise)
    return math.comb(n, 2), _pairs(table), _pairs(table.sum(axis=1) + noise), _pairs(sizes) + joined


def _pairs(counts: Array) -> int:
    return int(np.vdot(counts, counts - 1)) // 2


def nmi(partition: Partition) -> float:
    table, noise, _ = partition.counts
    of_classes = _most_entropy((table.sum(axis=1) + noise)[:, None], 0 * noise, axis=0)
    of_clusters = _most_entropy(table.sum(axis=0)[None], noise.sum(keepdims=True), axis=1)
    if not of_classes or not of_clusters:
        return float(of_classes == of_clusters and not noise.any())
    shared = of_classes - _most_entropy(table, noise, axis=0)
    return min(max(shared / math.sqrt(of_classes * of_clusters), 0.0), 1.0)


def _most_entropy(table: Array, noise: Array, axis: int) -> float:
    """n times the entropy along `axis`; with noise, a bound, whichever columns that is added to.

    Any code is at least as long as the entropy. This one is made for evenly spread noise.
    """
    spread = table + noise[:, None] / table.shape[1]
    lengths = -np.log(np.where(spread > 0, spread / spread.sum(axis=axis, keepdims=True), 1))
    return float((table * lengths).sum() + noise @ lengths.max(axis=1))


def ami(partition: Partition) -> float | None:
    from sklearn.metrics import adjusted_mutual_info_score  # A second of start-up otherwise.

    part = partition.classified
    return None if part.has_noise else float(adjusted_mutual_info_score(part.classes, part.labels))


def centroid_index(partition: Partition) -> float | None:
    """Fränti, Rezaei and Zhao (2014): the more orphans of the two directions."""
    if (part := partition.classified).has_noise or part.classes is None:
        return None
    found, true = part.means, Partition(part.rows, part.classes, None).means
    return max(
        len(targets) - len(np.unique(DenseRows(sources).nearest_labels(targets)))
        for sources, targets in ((found, true), (true, found))
    )
