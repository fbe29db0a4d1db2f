"""K-harmonic means in turns with a particle swarm (Yang, Sun and Zhang, 2009)."""

import math

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.harmonic import HarmonicParams, HarmonicSearch, WeightParams
from kmx.algorithms.init import INIT_HELP, Init, check_init
from kmx.algorithms.population import Space, check_size
from kmx.core import progress
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Array
from kmx.core.clustering import Clustering
from kmx.rows.dense import DenseRows

_LEAST_GAIN, _LEAST_WEIGHT = 1e-4, 1e-6


class SwarmParams(HarmonicParams):
    init: Init = Field("random", description=f"{INIT_HELP} A fixed one starts one particle.")
    max_iter: int = Field(10, ge=1, description="Most centre updates in each round.")
    particles: int = Field(18, ge=1, description="Size of the swarm.")
    rounds: int = Field(5, ge=1, description="Turns of swarm steps and centre updates.")
    swarm_steps: int = Field(8, ge=1, description="Swarm steps in each round.")
    inertia: float = Field(0.7298, ge=0, le=1, description="Share of its velocity that is kept.")
    c1: float = Field(1.496, ge=0, le=4, description="Pull towards a particle's own best.")
    c2: float = Field(1.496, ge=0, le=4, description="Pull towards the swarm's best.")
    early_stop: bool = Field(
        False, description="End a round's swarm steps at one that lowers K by less than 0.0001."
    )


class WeightedSwarmParams(WeightParams, SwarmParams):
    pass


def _check(rows: DenseRows, k: int, params: SwarmParams) -> None:
    check_init(rows, k, params)
    check_size(params.particles, rows, k, "particles")


@algorithm(check=_check)
def psokhm(rows: DenseRows, k: int, rng: Generator, params: SwarmParams) -> Clustering:
    """A particle swarm whose best set of centres is refined by khm."""
    return _alternate(rows, k, rng, params)


@algorithm(check=_check)
def psowkhm(rows: DenseRows, k: int, rng: Generator, params: WeightedSwarmParams) -> Clustering:
    """A particle swarm whose best centres and weights are refined by wkhm; outputs `weights`."""
    return _alternate(rows, k, rng, params)


def _alternate(rows: DenseRows, k: int, rng: Generator, params: SwarmParams) -> Clustering:
    """In each round the swarm flies some steps, and then its best position is refined."""
    search = HarmonicSearch(rows, k, params)
    positions = search.starts(params.particles, rng)
    velocities, bests = np.zeros_like(positions), positions.copy()
    best_fitness, uniforms = search.fitness(positions), np.empty((2, *positions.shape))
    search.record(0, best_fitness.min())
    for done in range(params.rounds):
        leader = int(best_fitness.argmin())
        for _ in range(params.swarm_steps):
            progress.report("Rounds of the swarm", done, params.rounds)
            before = best_fitness.item(leader)
            rng.random(out=uniforms)
            velocities *= params.inertia
            velocities += params.c1 * uniforms[0] * (bests - positions)
            velocities += params.c2 * uniforms[1] * (bests[leader] - positions)
            _move(positions, positions + velocities, k, search.space)
            fitness = search.fitness(positions, best_fitness)
            is_better = fitness < best_fitness
            bests[is_better], best_fitness[is_better] = positions[is_better], fitness[is_better]
            leader = int(best_fitness.argmin())
            after = best_fitness.item(leader)
            search.iterations += 1
            search.record(search.iterations, after)
            if params.early_stop and _gains_little(before, after, params.p):
                break
        refined, best_fitness[leader], converged = search.refine(bests[leader])
        positions[leader] = bests[leader] = refined
    return search.result(refined, converged)


def _move(positions: Array, targets: Array, k: int, space: Space) -> None:
    """Centres stay within the data's range. Weights add up to 1, and a constant column's is 0."""
    positions[:, :k] = targets[:, :k].clip(space.low, space.high)
    if positions.shape[1] > k:
        weights = np.maximum(targets[:, k], _LEAST_WEIGHT) * (positions[:, k] != 0)
        positions[:, k] = weights / weights.cumsum(axis=1)[:, -1:]


def _gains_little(before: float, after: float, p: float) -> bool:
    """Is before**p − after**p below the least gain? In logarithms, as the powers may overflow."""
    share = 1 - (after / before) ** p
    return share <= 0 or p * math.log(before) + math.log(share) < math.log(_LEAST_GAIN)
