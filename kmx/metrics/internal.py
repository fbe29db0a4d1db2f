"""Scores of how compact and how far apart the clusters are."""

import numpy as np

from kmx.metrics.partition import Partition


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
    worst = np.empty(len(radii))
    for j, mean in enumerate(partition.means):
        distances = np.linalg.norm(partition.means - mean, axis=1)
        distances[j] = np.inf
        if not distances.all():
            return None
        worst[j] = ((radii + radii[j]) / distances).max()
    return float(worst.mean())
