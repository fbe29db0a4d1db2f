"""Scores of how compact and how far apart the clusters are. Few are defined with noise."""

import numpy as np

from kmx.metrics.partition import Partition
from kmx.rows.centers import distances_between

_TABLE_VALUES = 2**22
_SAME = 0.005  # Per cent. Published values have five or six digits.


def gap(partition: Partition) -> float | None:
    best = partition.best_known
    return None if best is None else 100 * (partition.sse / best - 1)


def reached(partition: Partition) -> float | None:
    found = gap(partition)
    return None if found is None else float(found <= _SAME)


def jc(partition: Partition) -> float | None:
    if partition.has_noise:
        return None
    centers = partition.means if partition.centers is None else partition.centers
    return float(np.sqrt(partition.rows.nearest(centers)[1]).sum())


def calinski_harabasz(partition: Partition) -> float | None:
    n, sizes = len(partition.labels), partition.sizes
    k = len(sizes) - partition.has_noise
    if k in (0, 1, n) or not (within := partition.sse):
        return None
    if partition.has_noise:  # A bound, as the SSE is charged for those rows.
        between = partition.rows.sse(np.zeros_like(partition.labels)) - within
    else:
        offsets = partition.means - partition.means[0]  # Small, however far the origin is.
        between = sizes @ np.square(offsets - sizes @ offsets / n).sum(axis=1)
    return float(between / within * (n - k) / (k - 1))


def davies_bouldin(partition: Partition) -> float | None:
    if partition.is_trivial:
        return None
    labels, means = partition.gapless_labels, partition.means
    squares = partition.rows.own_squares(labels, means)
    radii = np.bincount(labels, np.sqrt(squares)) / partition.sizes
    worst = np.empty(len(radii))
    for part in np.array_split(np.arange(len(means)), len(means) ** 2 // _TABLE_VALUES + 1):
        distances = distances_between(means[part], means)
        distances[np.arange(len(part)), part] = np.inf
        if not distances.all():
            return None
        worst[part] = ((radii + radii[part, None]) / distances).max(axis=1)
    return float(worst.mean())
