"""K-harmonic means (Zhang, Hsu and Dayal, 1999), with and without learnt column weights."""

import math

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.init import INIT_HELP, Init, check_init, has_fixed_start, is_fixed
from kmx.algorithms.population import PositionSearch, with_weights
from kmx.core import progress
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Array, Matrix
from kmx.core.clustering import Clustering
from kmx.core.params import Params
from kmx.kernels.population.harmonic import harmonic_step
from kmx.kernels.threads import interruptible
from kmx.rows.dense import DenseRows

_START_NOISE = 0.001  # In standard deviations. For p > 2, a row on a centre has no pull on it.


class HarmonicParams(Params):
    init: Init = Field("random", description=INIT_HELP)
    p: float = Field(
        2.5,
        ge=2,
        le=1000,
        description="Exponent on distances. From about 3, the centres may swing and not settle. "
        "Where the objective K could leave float64's range, its p-th root is reported.",
    )
    max_iter: int = Field(100, ge=1, description="Most centre updates.")
    tol: float = Field(
        1e-8, ge=0, lt=1, description="Stop at this relative change in K. 0 never stops early."
    )


class WeightParams(Params):
    epsilon: float = Field(
        0.001, ge=0, description="Added per row to each column's spread, to even out the weights."
    )


class WeightedHarmonicParams(WeightParams, HarmonicParams):
    pass


@algorithm(deterministic=has_fixed_start, check=check_init)
def khm(rows: DenseRows, k: int, rng: Generator, params: HarmonicParams) -> Clustering:
    """K-harmonic means (Zhang, 2000): every row pulls on every centre."""
    return _descend(rows, k, rng, params)


@algorithm(deterministic=has_fixed_start, check=check_init)
def wkhm(rows: DenseRows, k: int, rng: Generator, params: WeightedHarmonicParams) -> Clustering:
    """K-harmonic means that learns a weight for each column; outputs `weights`."""
    return _descend(rows, k, rng, params)


def _descend(rows: DenseRows, k: int, rng: Generator, params: HarmonicParams) -> Clustering:
    search = HarmonicSearch(rows, k, params)
    position, _, converged = search.refine(search.starts(1, rng)[0])
    return search.result(position, converged)


class HarmonicSearch(PositionSearch):
    """The start, the iterations and the result that the four harmonic methods share."""

    def __init__(self, rows: DenseRows, k: int, params: HarmonicParams) -> None:
        super().__init__(rows, k, params.p)
        self.params, self.iterations = params, 0
        self.is_weighted = isinstance(params, WeightParams)
        self.epsilon = getattr(params, "epsilon", 0.0) * self.space.total_mass

    def starts(self, count: int, rng: Generator) -> Array:
        """Positions with equal weights. Drawn centres are moved a little off their rows."""
        k, space, init = self.k, self.space, self.params.init
        positions = np.empty((count, k + 1 if self.is_weighted else k, self.rows.d))
        positions[:, :k] = self.draw_starts(init, count, rng)
        drawn = positions[1:, :k] if is_fixed(init) else positions[:, :k]
        drawn += _START_NOISE * space.sd * rng.standard_normal(drawn.shape)
        if self.is_weighted:
            # A constant column has no spread, so it would take all the weight.
            counted = np.count_nonzero(space.varies)
            positions[:, k] = space.varies / counted if counted else 1 / self.rows.d
        return positions

    def refine(self, start: Matrix) -> tuple[Matrix, float, bool]:
        """Iterate from `start`. Returns the last position, its fitness and whether K settled."""
        space, k, p, tol = self.space, self.k, self.p, self.params.tol
        least_ratio, most_ratio = (1 - tol) ** (1 / p), (1 + tol) ** (1 / p)
        position, moved, previous = start[None].copy(), start[None].copy(), math.nan
        step = interruptible(harmonic_step, self.pass_work)
        for updates_left in range(self.params.max_iter, -1, -1):
            root = step(space.blocks, space.mass, position, k, p, space.floor, self.epsilon, moved)
            self.count_passes(1)
            self.record(self.iterations, root)
            progress.report("Iterations", self.params.max_iter - updates_left, self.params.max_iter)
            has_settled = least_ratio * previous <= root <= most_ratio * previous
            if (has_settled and tol) or not updates_left:
                break
            position, moved, previous = moved, position, root
            self.iterations += 1
        return position[0], root, has_settled

    def result(self, position: Matrix, converged: bool) -> Clustering:
        history, weights = self.history(), position[-1]
        # K itself where float64 holds it, else its root.
        # Decided by the data and p alone, so that every seed reports the same kind of figure.
        if self.p * (abs(math.log10(self.space.diagonal)) + 2) < 300:
            history[:, 2] **= self.p
        labels, centers, objective = self.labels(position), position[: self.k], history.item(-1)
        fit = Clustering(labels, centers, None, self.iterations, converged, objective, history)
        return with_weights(fit, weights, weights / weights.max()) if self.is_weighted else fit
