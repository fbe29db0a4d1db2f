"""Distances between centres."""

import numpy as np

from kmx.core.arrays import Matrix
from kmx.rows.sparse import SparseRows

_MOST_DENSE_WORK, _SPARSE_SHARE = 2**26, 1 / 8


def distances_between(centers: Matrix, others: Matrix) -> Matrix:
    """Many means of sparse rows are mostly zeros themselves, and then cost only their non-zeros."""
    from scipy.spatial.distance import cdist  # Half of a first fit's start-up otherwise.

    is_large = centers.size * len(others) > _MOST_DENSE_WORK
    if is_large and np.count_nonzero(centers) < _SPARSE_SHARE * centers.size:
        return SparseRows(centers).distances(others)
    return cdist(centers, others)
