"""The SSE of a partition that leaves some rows out."""

from functools import reduce

import numpy as np

from kmx.core.arrays import Labels
from kmx.rows.base import Rows


def charged_sse(rows: Rows, labels: Labels) -> float:
    """A row of the highest label is noise, and counts with its distance to the farthest mean.

    The result is at most the SSE of one cluster.
    """
    k, total = int(labels.max()), rows.sse(np.zeros_like(labels))
    if (is_noise := labels == k).all():
        return total
    means, noise = rows.means(labels, k + 1), rows.subset(np.flatnonzero(is_noise))
    squares = rows.own_squares(labels, means)
    used = means[np.flatnonzero(np.bincount(labels)[:k])]
    squares[is_noise] = reduce(np.maximum, map(noise.squares_to_point, used))
    return min(float((squares * rows.masses).sum()), total)
