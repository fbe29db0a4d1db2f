from functools import lru_cache

import numpy as np
from numpy.random import Generator

from kmx.core.arrays import Matrix
from kmx.core.memory import dense
from kmx.data.dataset import Dataset
from kmx.data.recipe import Recipe, required


class Uniform(Recipe):
    """Rows with no clusters, drawn evenly from the box along the data's principal axes.

    This is the reference of the gap statistic (Tibshirani, Walther and Hastie, 2001).
    """

    def draw(self, base: Dataset | None, rng: Generator) -> Dataset:
        base = required(base)
        corner, edges = _box(base)
        values = corner + rng.random((base.values.shape[0], len(edges))) @ edges
        return Dataset(
            values, base.columns, base.name, scaling=base.scaling, k=base.k, sparse=base.sparse
        )


@lru_cache(maxsize=1)
def _box(base: Dataset) -> tuple[Matrix, Matrix]:
    """One corner of the box, and the edges that leave it."""
    X = dense(base.values, base.name, "The recipe `uniform` needs one.") / base.divisor
    mean = X.mean(axis=0, dtype=float)
    centred = X - mean
    axes = np.linalg.svd(centred, full_matrices=False)[2]
    positions = centred @ axes.T
    return mean + positions.min(axis=0) @ axes, np.ptp(positions, axis=0)[:, None] * axes


RECIPE = Uniform
