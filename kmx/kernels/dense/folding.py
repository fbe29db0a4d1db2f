"""Equal rows folded into one weighted row, as pays for the pixels of a photo."""

import math
from typing import NamedTuple

import numpy as np

from kmx.core.arrays import Array
from kmx.kernels.duplicates import find_distinct
from kmx.rows.dense import DenseRows


class Folded(NamedTuple):
    """The distinct rows in their order, how many copies each has, and each row's place there."""

    points: DenseRows
    copies: Array
    places: Array


def may_fold(points: DenseRows, k: int) -> bool:
    """Is a fit likely to cost much more than hashing the rows?"""
    return points.n >= 8192 and points.d <= 16 and k >= 6


def fold(points: DenseRows) -> Folded | None:
    """None unless it halves the rows. A sample without twins shows that early."""
    n, size = points.n, 8 * math.isqrt(points.n)
    sample = np.arange(size) * 2654435761 % n  # A prime, so no row comes twice.
    if size - len(points.first_distinct(sample, size)) < 16:
        return None
    places, firsts = np.arange(n, dtype=np.int32), np.empty(n // 2, np.int32)
    count = find_distinct(points.source, places, np.zeros(1 << n.bit_length(), np.int32), firsts)
    if count == len(firsts):
        return None
    copies = np.bincount(places).astype(np.float64)
    weights: Array = copies if points.weights is None else np.bincount(places, points.weights)
    return Folded(points.subset(firsts[:count], weights), copies, places)
