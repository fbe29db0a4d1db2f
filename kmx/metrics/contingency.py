"""Counts and entropies of the table of classes against clusters."""

import numpy as np

from kmx.core.arrays import Array


def cross_table(classes: Array, labels: Array) -> Array:
    """How many rows of each class (down) are in each cluster (across)."""
    height, width = int(classes.max()) + 1, int(labels.max()) + 1
    cells = classes.astype(np.intp) * width + labels
    return np.bincount(cells, minlength=height * width).reshape(height, width)


def pair_counts(table: Array) -> list[int]:
    """Pairs of rows that share class and cluster, that share a class, that share a cluster."""
    return [int(counts @ (counts - 1)) // 2 for counts in _cells_and_margins(table)]


def entropies(table: Array, n: int) -> list[float]:
    """The entropy of the cells, of the classes and of the clusters."""
    return [float(-(counts / n) @ np.log(counts / n)) for counts in _cells_and_margins(table)]


def best_f_total(table: Array) -> float:
    """The sum, over classes, of the class's size times its best F1 score with any cluster."""
    classes, clusters = table.sum(axis=1), table.sum(axis=0)
    return float(classes @ (2 * table / np.maximum(classes[:, None] + clusters, 1)).max(axis=1))


def _cells_and_margins(table: Array) -> list[Array]:
    """Those that are not 0."""
    return [counts[counts > 0] for counts in (table, table.sum(axis=1), table.sum(axis=0))]
