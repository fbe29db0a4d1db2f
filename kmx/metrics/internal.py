"""Scores of how compact and how far apart the clusters are."""

import numpy as np

from kmx.metrics.partition import Partition
from kmx.rows.centers import distances_between

_TABLE_VALUES = 2**22


def jc(partition: Partition) -> float:
    centers = partition.means if partition.centers is None else partition.centers
    return float(np.sqrt(partition.rows.nearest(centers)[1]).sum())


def calinski_harabasz(partition: Partition) -> float | None:
    if partition.is_trivial or not (within := partition.squares.sum()):
        return None
    n, sizes = len(partition.labels), partition.sizes
    offsets = partition.means - partition.means[0]  # Small numbers, however far the origin is.
    between = sizes @ np.square(offsets - sizes @ offsets / n).sum(axis=1)
    return float(between / within * (n - len(sizes)) / (len(sizes) - 1))


def davies_bouldin(partition: Partition) -> float | None:
    if partition.is_trivial:
        return None
    radii = np.bincount(partition.gapless_labels, np.sqrt(partition.squares)) / partition.sizes
    means, worst = partition.means, np.empty(len(radii))
    for part in np.array_split(np.arange(len(means)), len(means) ** 2 // _TABLE_VALUES + 1):
        distances = distances_between(means[part], means)
        distances[np.arange(len(part)), part] = np.inf
        if not distances.all():
            return None
        worst[part] = ((radii + radii[part, None]) / distances).max(axis=1)
    return float(worst.mean())
