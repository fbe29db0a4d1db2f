"""Gaps, filled from the rows that are most alike. A column's median may lie between its groups."""

import numpy as np

from kmx.algorithms import ALGORITHMS
from kmx.core.arrays import Matrix
from kmx.model.fit import fit
from kmx.rows.dense import DenseRows

MOST_PROTOTYPES = 30
ROWS_PER_PROTOTYPE = 6


def learn_prototypes(sample: Matrix) -> Matrix:
    """The medians of some small clusters of the rows with the fewest gaps."""
    gaps = np.isnan(sample)
    medians = _medians(np.where(gaps.all(axis=0), 0.0, sample))
    counts = gaps.sum(axis=1)
    X = np.where(gaps, medians, sample)[counts <= np.quantile(counts, 0.25)]
    rows, most = DenseRows(X), min(max(len(X) // ROWS_PER_PROTOTYPE, 3), MOST_PROTOTYPES)
    k = len(rows.first_distinct(np.arange(rows.n), most))
    method = ALGORITHMS["kmeans++"]
    labels = fit(rows, k, method, method.params.parse({}), np.random.default_rng(0)).labels
    return np.array([_medians(X[labels == label]) for label in range(k)])


def _medians(X: Matrix) -> Matrix:
    """Values that occur, so that a rating stays a rating."""
    places = (np.count_nonzero(~np.isnan(X), axis=0) - 1) // 2
    return np.sort(X, axis=0)[places, np.arange(X.shape[1])]


def fill_gaps(X: Matrix, prototypes: Matrix) -> None:
    """Give each NaN the value of the prototype that is nearest by the row's other values."""
    gaps = np.isnan(X)
    rows = np.flatnonzero(gaps.any(axis=1))
    gaps, origin = gaps[rows], prototypes[0]  # Small numbers, however far the true origin is.
    known, offsets = np.where(gaps, 0.0, X[rows] - origin), prototypes - origin
    nearest = (~gaps @ np.square(offsets).T - 2 * known @ offsets.T).argmin(axis=1)
    X[rows] = np.where(gaps, prototypes[nearest], X[rows])
