"""Filling gaps and cutting numbers into bins, as learnt from training rows."""

from typing import NamedTuple

import numpy as np

from kmx.core.arrays import Array, Matrix
from kmx.kernels.attributes import encode, summarise


class Coded(NamedTuple):
    """Attributes as level numbers. The code `sizes[q]` stands for a level unseen in training."""

    codes: Array
    sizes: Array


class Attributes:
    """What the training `columns` say of each attribute.

    An attribute is nominal if it is text, or if it has no more distinct values than `bins`.

    Attributes:
        levels: Each attribute's distinct values in order; only the first `distinct[q]` count.
        fills: Each attribute's mode if it is nominal, else its mean.
    """

    def __init__(self, columns: Matrix, is_text: Array, bins: int) -> None:
        self.bins = bins
        self.levels = np.sort(columns, axis=1)
        self.distinct = np.empty(len(columns), np.int64)
        modes, means = np.zeros((2, len(columns)))
        summarise(self.levels, self.distinct, modes, means)
        self.is_nominal = is_text | (self.distinct <= bins)
        self.fills = np.where(self.is_nominal, modes, means)

    def filled(self, columns: Matrix) -> Matrix:
        return np.where(np.isnan(columns), self.fills[:, None], columns)

    def coded(self, columns: Matrix) -> Coded:
        codes = np.empty(columns.shape, np.int32)
        encode(self.filled(columns), self.levels, self.distinct, self.is_nominal, self.bins, codes)
        # An attribute with no value in training codes every row as 0: one level, and no evidence.
        return Coded(codes, np.where(self.is_nominal, np.maximum(self.distinct, 1), self.bins))
