"""Filling gaps and cutting numbers into bins, as learnt from training rows."""

from typing import NamedTuple

import numpy as np

from kmx.core.arrays import Array, Matrix


class Coded(NamedTuple):
    """Attributes as level numbers. The code `sizes[q]` stands for a level unseen in training."""

    codes: Array
    sizes: Array


class Attributes:
    """What the training `columns` say of each attribute.

    An attribute is nominal if it is text, or if it has no more distinct values than `bins`.

    Attributes:
        levels: Each attribute's distinct values in order, or a 0 if it has none.
        distinct: How many each has.
        fills: Each attribute's mode if it is nominal, else its mean.
    """

    def __init__(self, columns: Matrix, is_text: Array, bins: int) -> None:
        self.bins = bins
        self.levels = []
        self.distinct = np.zeros(len(columns), np.int64)
        modes, means = np.zeros((2, len(columns)))
        for q, column in enumerate(columns):
            values = np.sort(column[~np.isnan(column)])
            levels, counts = np.unique(values, return_counts=True)
            self.levels.append(levels if len(levels) else np.zeros(1))
            if len(levels):
                self.distinct[q], modes[q] = len(levels), levels[counts.argmax()]
                means[q] = values.cumsum()[-1] / len(values)
        self.is_nominal = is_text | (self.distinct <= bins)
        self.fills = np.where(self.is_nominal, modes, means)

    def filled(self, columns: Matrix) -> Matrix:
        return np.where(np.isnan(columns), self.fills[:, None], columns)

    def coded(self, columns: Matrix) -> Coded:
        codes = np.empty(columns.shape, np.int32)
        for q, (values, levels) in enumerate(zip(self.filled(columns), self.levels, strict=True)):
            if self.is_nominal[q]:
                places = levels[:-1].searchsorted(values)
                codes[q] = np.where(levels[places] == values, places, self.distinct[q])
            else:
                bins = self.bins * (values - levels[0]) / (levels[-1] - levels[0])
                codes[q] = bins.clip(0, self.bins - 1)
        # An attribute with no value in training codes every row as 0: one level, and no evidence.
        return Coded(codes, np.where(self.is_nominal, np.maximum(self.distinct, 1), self.bins))
