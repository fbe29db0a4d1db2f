"""Scores of a partition that leaves some rows out as noise.

Leaving the hard rows out would improve most scores, so each noise row is charged as if it were in
the cluster that suits it least. Each score is a bound: no way of putting those rows into the
clusters would score worse. A metric with no such bound is undefined where there is noise.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, wraps

import numpy as np

from kmx.core.arrays import Array, Matrix, Vector
from kmx.core.metric import Metric
from kmx.metrics.best_known import gap, reached
from kmx.metrics.external import adjusted_rand, matched_rows
from kmx.metrics.partition import Partition
from kmx.rows.noise import charged_sse


class Noisy(Partition):
    """A partition whose highest label stands for noise."""

    @cached_property
    def is_noise(self) -> Array:
        return self.labels == self.labels.max()

    @cached_property
    def sse(self) -> float:
        return charged_sse(self.rows, self.labels)

    @cached_property
    def counts(self) -> tuple[Matrix, Vector]:
        """The rows of each class in each cluster (an empty one, if all is noise), and in noise."""
        table = self.table[:, self.table.any(axis=0)].astype(float)
        return table[:, :-1] if table.shape[1] > 1 else 0 * table, table[:, -1]


def charging(metric: Metric, name: str) -> Metric:
    """The metric, with its bound or else no value where there is noise."""
    clean, bound = metric.compute, BOUNDS.get(name, lambda partition: None)
    if clean is None:
        return metric
    is_ranked, needs_classes = metric.higher_is_better is not None, metric.needs_classes

    @wraps(clean)
    def compute(partition: Partition) -> float | None:
        partition = partition.classified if needs_classes else partition
        return bound(partition) if is_ranked and isinstance(partition, Noisy) else clean(partition)

    return replace(metric, compute=compute)


def calinski_harabasz(partition: Noisy) -> float | None:
    n, k = len(partition.labels), len(partition.sizes) - 1
    if k < 2 or not (within := partition.sse):
        return None
    total = partition.rows.sse(np.zeros_like(partition.labels))
    return (total - within) / within * (n - k) / (k - 1)


def accuracy(partition: Noisy) -> float:
    return float(partition.counts[0].max(axis=0).sum()) / len(partition.labels)


def matched_accuracy(partition: Noisy) -> float:
    return matched_rows(partition.counts[0]) / len(partition.labels)


def f_measure(partition: Noisy) -> float:
    table, noise = partition.counts
    sizes = table.sum(axis=1) + noise
    of_other_classes = noise.sum() - noise
    scores = 2 * table / ((sizes + of_other_classes)[:, None] + table.sum(axis=0))
    return float(sizes @ scores.max(axis=1)) / len(partition.labels)


def rand(partition: Noisy) -> float:
    both, by_class, by_cluster = _pair_counts(partition)
    return 1 - (by_class + by_cluster - 2 * both) / max(math.comb(len(partition.labels), 2), 1)


def ari(partition: Noisy) -> float:
    return max(adjusted_rand(len(partition.labels), *_pair_counts(partition)), -0.5)


def nmi(partition: Noisy) -> float:
    table, noise = partition.counts
    n = len(partition.labels)
    of_classes = _most_entropy((table.sum(axis=1) + noise)[:, None], 0 * noise, axis=0) / n
    shared = of_classes - _most_entropy(table, noise, axis=0) / n
    of_clusters = _most_entropy(table.sum(axis=0)[None], noise.sum(keepdims=True), axis=1) / n
    return shared / math.sqrt(of_classes * of_clusters) if shared > 0 and of_clusters else 0.0


def _pair_counts(partition: Noisy) -> tuple[int, int, int]:
    """Pairs in one class and cluster, in one class, and in one cluster.

    A noise row is apart from all of its class, and together with as many others as it could be.
    """
    table, noise = partition.counts
    sizes = table.sum(axis=0)
    joined = noise @ (sizes - table).max(axis=1) + _pairs(noise.sum()) - _pairs(noise)
    return _pairs(table), _pairs(table.sum(axis=1) + noise), _pairs(sizes) + int(joined)


def _pairs(counts: Array) -> int:
    return int((counts * (counts - 1) / 2).sum())


def _most_entropy(table: Matrix, noise: Vector, axis: int) -> float:
    """A bound on n times the entropy along `axis`, whichever columns the noise is added to.

    Any code is at least as long as the entropy. This one is made for evenly spread noise.
    """
    spread = table + noise[:, None] / table.shape[1]
    lengths = -np.log(np.where(spread > 0, spread / spread.sum(axis=axis, keepdims=True), 1))
    return float((table * lengths).sum() + noise @ lengths.max(axis=1))


BOUNDS: dict[str, Callable[[Noisy], float | None]] = {
    bound.__name__: bound
    for bound in (
        accuracy,
        matched_accuracy,
        f_measure,
        rand,
        ari,
        nmi,
        calinski_harabasz,
        gap,
        reached,
    )
}
