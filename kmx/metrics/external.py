"""Scores that compare the clusters with the true classes."""

import math

import numpy as np

from kmx.core.arrays import Array
from kmx.metrics.contingency import best_f_total, entropies, pair_counts
from kmx.metrics.partition import Partition
from kmx.rows.dense import DenseRows


def accuracy(partition: Partition) -> float:
    return int(partition.table.max(axis=0).sum()) / len(partition.labels)


def matched_accuracy(partition: Partition) -> float:
    return matched_rows(partition.table) / len(partition.labels)


def matched_rows(table: Array) -> int:
    from scipy.optimize import linear_sum_assignment

    return int(table[linear_sum_assignment(table, maximize=True)].sum())


def baseline_accuracy(partition: Partition) -> float:
    return int(partition.table.sum(axis=1).max()) / len(partition.labels)


def rand(partition: Partition) -> float:
    both, by_class, by_cluster = pair_counts(partition.table)
    pairs = math.comb(len(partition.labels), 2)
    return (pairs + 2 * both - by_class - by_cluster) / pairs if pairs else 1.0


def ari(partition: Partition) -> float:
    return adjusted_rand(len(partition.labels), *pair_counts(partition.table))


def adjusted_rand(n: int, both: int, by_class: int, by_cluster: int) -> float:
    # Python's integers keep these products exact; int64 would overflow at 100,000 rows.
    pairs, chance = math.comb(n, 2), 2 * by_class * by_cluster
    most = pairs * (by_class + by_cluster) - chance
    return (2 * pairs * both - chance) / most if most else 1.0


def nmi(partition: Partition) -> float:
    joint, of_classes, of_clusters = entropies(partition.table, len(partition.labels))
    if not of_classes or not of_clusters:
        return float(of_classes == of_clusters)
    shared = of_classes + of_clusters - joint
    return min(max(shared / math.sqrt(of_classes * of_clusters), 0.0), 1.0)


def f_measure(partition: Partition) -> float:
    return best_f_total(partition.table) / len(partition.labels)


def ami(partition: Partition) -> float:
    from sklearn.metrics import adjusted_mutual_info_score  # A second of start-up otherwise.

    return float(adjusted_mutual_info_score(partition.classes, partition.labels))


def centroid_index(partition: Partition) -> float:
    """Fränti, Rezaei and Zhao (2014): the more orphans of the two directions."""
    assert partition.classes is not None
    found, true = partition.means, Partition(partition.rows, partition.classes, None).means
    return max(
        len(targets) - len(np.unique(DenseRows(sources).nearest_labels(targets)))
        for sources, targets in ((found, true), (true, found))
    )
