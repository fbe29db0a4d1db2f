"""Whether rows thin out between clusters, as they do not between the slices of one cloud."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import betainc, ndtr

from kmx.core.arrays import Array, Labels, Matrix

HALF_WIDTH = 1 / 6  # Of the stretch in which rows are counted, as a share of the way between.
TUBE = 0.9  # The share of each cluster's rows that the tube around the line holds.


@dataclass(frozen=True)
class Valleys:
    """For each cluster and its nearest neighbour, the rows halfway and at the sparser centre."""

    halfway: Array
    at_center: Array

    @property
    def density(self) -> float:
        """The density halfway, as a share of that at the centres. One cloud has 1 or more."""
        return float(self.halfway.sum() / max(self.at_center.sum(), 1))

    @property
    def p(self) -> float:
        """The chance of so few rows halfway, were the rows evenly spread."""
        return float(_binomial_p(self.halfway.sum(), self.at_center.sum()))

    @property
    def worst_p(self) -> float:
        """The same for the two clusters that are least apart."""
        return float(_binomial_p(self.halfway, self.at_center).max())


def _binomial_p(fewer: Array, more: Array) -> Array:
    """The one-sided sign test, for counts that need not be whole."""
    return betainc(more + 1e-9, fewer + 1, 0.5)


def steps(X: Matrix) -> Matrix:
    """For each cell, the distance from one value of its column to the next.

    That is the column's usual one, which is next to 0 if it is continuous; or the least of those
    around the value if that is more, as it is among the logarithms of small counts.
    """
    found = np.zeros(X.shape)
    for column, own in zip(X.T, found.T, strict=True):
        values, codes = np.unique(column, return_inverse=True)
        if len(rises := np.diff(values)):
            around = sliding_window_view(np.pad(rises, 2, "edge"), 4).min(axis=1)
            own[:] = np.maximum(around, np.median(rises))[codes]
    return found


def find_valleys(X: Matrix, labels: Labels, centers: Matrix, blur: Matrix) -> Valleys:
    """Count rows along a tube from each centre to the nearest other.

    Rows of every cluster count, since a log-concave cloud then has no valley along any tube.
    Each cell is spread by the sd `blur`, so that the space between two ratings is no valley.
    """
    apart = np.array([np.square(centers - center).sum(axis=1) for center in centers])
    np.fill_diagonal(apart, np.inf)
    # A row draws its own centre towards itself, and in many columns that alone opens a valley.
    sizes = np.maximum(np.bincount(labels), 2)[labels]
    pull = np.square(X - centers[labels]).sum(axis=1) * ((sizes / (sizes - 1)) ** 2 - 1) / 2
    counts = []
    for a, b in {(min(pair), max(pair)) for pair in enumerate(apart.argmin(axis=1).tolist())}:
        rows, line = X - centers[a], (centers[b] - centers[a]) / apart[a, b]
        along = rows @ line
        across = np.einsum("ij,ij->i", rows, rows) / apart[a, b] - along**2
        radius = max(np.quantile(across[labels == own], TUBE) for own in (a, b))
        along += pull * (1.0 * (labels == a) - (labels == b)) / apart[a, b]
        is_inside = across <= radius + 1e-9
        offsets = along[is_inside] - np.array([[0], [0.5], [1]])
        sd = np.linalg.norm(blur[is_inside] * line, axis=1) + 1e-9
        shares = ndtr((offsets + HALF_WIDTH) / sd) - ndtr((offsets - HALF_WIDTH) / sd)
        first, halfway, second = shares.sum(axis=1)
        counts.append((halfway, min(first, second)))
    return Valleys(*np.array(counts).T)
