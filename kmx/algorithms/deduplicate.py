"""Equal rows merged into one weighted row, as pays for the pixels of a photo."""

import math
from typing import NamedTuple

import numpy as np

from kmx.core.arrays import Array
from kmx.kernels.duplicates import find_distinct
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows


class Distinct(NamedTuple):
    """The distinct rows in their order, how many copies each has, and each row's place there."""

    rows: DenseRows
    copies: Array
    places: Array


def deduplicated(rows: Rows, k: int) -> Distinct | None:
    """None unless it halves the rows, and a fit is likely to cost much more than hashing them."""
    if rows.n < 8192 or rows.d > 16 or k < 6 or not isinstance(rows, DenseRows):
        return None
    if distinct := rows.derived(_merge_copies):
        distinct.rows.threads = rows.threads
    return distinct


def _merge_copies(rows: DenseRows) -> Distinct | None:
    n, size = rows.n, 8 * math.isqrt(rows.n)
    sample = np.arange(size) * 2654435761 % n  # A prime, so no row comes twice.
    if size - len(rows.first_distinct(sample, size)) < 16:
        return None
    places, firsts = np.arange(n, dtype=np.int32), np.empty(n // 2, np.int32)
    count = find_distinct(rows.source, places, np.zeros(1 << n.bit_length(), np.int32), firsts)
    if count == len(firsts):
        return None
    copies = np.bincount(places).astype(np.float64)
    weights: Array = copies if rows.weights is None else np.bincount(places, rows.weights)
    return Distinct(rows.subset(firsts[:count], weights), copies, places)
