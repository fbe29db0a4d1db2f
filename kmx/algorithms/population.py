"""What the methods that search among whole sets of centres share: data, starts and effort.

A *position* is k centres and, for a weighted method, a last line of column weights.
"""

import sys

import numpy as np
from numpy.random import Generator

from kmx.algorithms.init import Init, draw_start, is_fixed, start_cost
from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.core.clustering import Clustering
from kmx.core.errors import InputError
from kmx.kernels.blocks import aligned_zeros, to_blocks
from kmx.kernels.population.fitness import fill_fitness
from kmx.kernels.population.lloyd import assign_rows
from kmx.kernels.simd import WIDTH
from kmx.kernels.threads import LONG_WORK, interruptible
from kmx.rows.dense import DenseRows
from kmx.rows.distance import WeightedDistance

MOST_COORDINATES = 50_000_000


class Space:
    """The rows as the kernels take them, and their extent. Get it from `rows.derived(Space)`.

    Attributes:
        blocks, mass: The rows and their weights, as `kernels/blocks.py` lays them out.
        floor: Squared distances count as at least this, which is lost in the data's rounding.
    """

    def __init__(self, rows: DenseRows) -> None:
        self.X, self.n = rows.X, rows.n
        self.blocks = to_blocks(self.X)
        self.mass = aligned_zeros(len(self.blocks) * WIDTH)
        self.mass[: self.n] = rows.masses
        self.total_mass = float(self.mass.sum())
        self.low, self.high = self.X.min(axis=0), self.X.max(axis=0)
        self.varies = self.low < self.high
        self.sd = (self.X - self.low).std(axis=0, ddof=min(1, self.n - 1))
        self.diagonal = float(np.linalg.norm(self.high - self.low)) or 1.0
        self.floor = max((1e-15 * self.diagonal) ** 2, sys.float_info.min)


class PositionSearch:
    """One fit's measurements of positions, and its history of effort and progress.

    Fitness is the p-th root of the harmonic objective or, if `p` is 0, the sum of distances.

    Attributes:
        pass_work: About the multiply-adds that it takes to measure one position.
    """

    def __init__(self, rows: DenseRows, k: int, p: float = 0.0) -> None:
        self.space, self.k, self.p = rows.derived(Space), k, float(p)
        self.rows, self.evaluations = rows, 0.0
        self.pass_work = rows.n * k * (rows.d + 10)
        self._batch = max(1, LONG_WORK // self.pass_work)
        self._fill_fitness = interruptible(fill_fitness, self.pass_work)
        self._records: list[float] = []

    def count_passes(self, count: int) -> None:
        """Each counts as all its distances, whatever is skipped or broken off."""
        self.evaluations += count * self.space.n * self.k

    def draw_starts(self, init: Init, count: int, rng: Generator) -> Array:
        """`count` sets of centres. Only the first takes a start that is the same for every seed."""
        inits = [init] + ["random" if is_fixed(init) else init] * (count - 1)
        self.evaluations += sum(start_cost(each, self.rows, self.k, None) for each in inits)
        return np.array([draw_start(each, self.rows, self.k, rng) for each in inits], np.float64)

    def batches(self, count: int) -> list[slice]:
        """As many positions at a time as take well under a second, so that Ctrl-C ends the work."""
        return [slice(first, first + self._batch) for first in range(0, count, self._batch)]

    def fitness(self, positions: Array, limits: Vector | None = None) -> Vector:
        """Where a fitness is over its limit, the value given is only some figure over it too."""
        space, count = self.space, len(positions)
        if limits is None:
            limits = np.full(count, np.inf)
        if count > self._batch:
            parts = self.batches(count)
            return np.concatenate([self.fitness(positions[part], limits[part]) for part in parts])
        found = np.empty(count)
        self.count_passes(count)
        self._fill_fitness(
            space.blocks, space.mass, positions, self.k, self.p, space.floor, limits, found
        )
        return found

    def labels(self, position: Matrix) -> Labels:
        labels = np.empty(len(self.space.mass), np.int32)
        assign = interruptible(assign_rows, self.pass_work)
        assign(self.space.blocks, position[None], 0, self.k, labels)
        return labels[: self.space.n]

    def record(self, iteration: int, objective: float) -> None:
        self._records += (iteration, self.evaluations, objective)

    def history(self) -> Matrix:
        return np.array(self._records).reshape(-1, 3)


def with_weights(fit: Clustering, weights: Vector, scales: Vector) -> Clustering:
    """Each row's centre is the nearest once the columns are multiplied by `scales`."""
    fit.outputs |= {"weights": weights, "distance_scales": scales}
    fit.distance = WeightedDistance(scales)
    return fit


def check_size(positions: int, rows: DenseRows, k: int, key: str) -> None:
    if (coordinates := positions * k * rows.d) > MOST_COORDINATES:
        raise InputError(
            f"{positions:,} sets of {k} centres in {rows.d} columns are {coordinates:,} numbers, "
            f"and the limit is {MOST_COORDINATES:,}. Set {key!r} lower.",
            (key,),
        )
