"""Round Gaussian clusters, set just so far apart as to overlap by a given share."""

from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from kmx.core.arrays import Array, Matrix
from kmx.core.errors import InputError
from kmx.core.memory import require_memory
from kmx.data.dataset import Dataset, simulated
from kmx.data.recipe import Recipe
from kmx.data.recipes.outliers import Outliers

CANDIDATES = 10


class Mixture(Recipe):
    """Every class has variance 1 in each column."""

    takes_data = False

    n: int = Field(1000, ge=2, description="Rows, without the outliers.")
    d: int = Field(2, ge=1, description="Columns.")
    k: int = Field(10, ge=2, le=10_000, description="True classes.")
    overlap: float = Field(
        0.05, ge=0, le=0.4, description="Share of rows nearer to another class's centre."
    )
    imbalance: float = Field(1.0, ge=1, description="The largest class's size over the smallest's.")
    outliers: float = Field(0.0, ge=0, le=1, description="Outliers to add, as a share of n.")

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        shares = self._shares()
        cells = self.n * (3 * self.d + self.k * shares[0])
        require_memory(8 * cells, f"A mixture of {self.n:,} rows and {self.d:,} columns")
        if self.n < (least := np.ceil(1 / shares[-1] - 1e-9)):
            raise InputError(
                f"{self.n:,} rows leave the smallest of {self.k} classes without one. Give at "
                f"least {least:,.0f}, or lower `k` or `imbalance`.",
                ("n",),
            )
        return self

    def _shares(self) -> Array:
        sizes = np.geomspace(1, 1 / self.imbalance, self.k)
        return sizes / sizes.sum()

    def draw(self, base: Dataset | None, rng: Generator) -> Dataset:
        centers, y, offsets = self.parts(rng)
        data = simulated(centers[y] + offsets, y + 1, is_sparse=bool(base and base.sparse))
        return Outliers(share=self.outliers).draw(data, rng) if self.outliers else data

    def parts(self, rng: Generator) -> tuple[Matrix, Array, Matrix]:
        """The true centres, each row's class, and each row's offset from its centre."""
        ends = np.rint(self._shares().cumsum() * self.n).astype(int)
        y = rng.permutation(np.arange(self.k).repeat(np.diff(ends, prepend=0)))
        centers, offsets = _spread_out(self.k, self.d, rng), rng.standard_normal((self.n, self.d))
        # With the centres times s, a row at offset z is nearer to the centre that lies a step v
        # from its own if s < 2 z.v / v.v. So the scale is a quantile of each row's largest such s.
        limits = np.empty(self.n)
        for own in range(self.k):
            steps = np.delete(centers, own, axis=0) - centers[own]
            steps *= 2 / (steps**2).sum(axis=1, keepdims=True)
            limits[y == own] = (offsets[y == own] @ steps.T).max(axis=1)
        last_inside = np.sort(limits)[-1 - round(self.overlap * self.n)]
        return centers * max(last_inside * (1 + 1e-9), 1e-9), y, offsets


def _spread_out(k: int, d: int, rng: Generator) -> Matrix:
    """Each is the loneliest of some points in a cube, lest one close pair be all the overlap."""
    centers = rng.random((k, d))
    for count in range(1, k):
        tried, placed = rng.random((CANDIDATES, d)), centers[:count]
        nearest = [((placed - point) ** 2).sum(axis=1).min() for point in tried]
        centers[count] = tried[np.argmax(nearest)]
    return centers


RECIPE = Mixture
