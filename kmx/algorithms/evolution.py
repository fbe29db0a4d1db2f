"""Differential evolution (Storn and Price, 1997) over sets of centres, with Lloyd steps."""

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.init import INIT_HELP, Init, check_init
from kmx.algorithms.operators import CHOICES, chaotic_candidates, crossed_mutants
from kmx.algorithms.population import MOST_COORDINATES, PositionSearch, check_size
from kmx.core import progress
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Array, Vector
from kmx.core.clustering import Clustering
from kmx.core.metric import Metric
from kmx.core.params import Params
from kmx.kernels.population.lloyd import lloyd_steps
from kmx.kernels.stopwatch import STOPWATCH
from kmx.kernels.threads import interruptible
from kmx.rows.dense import DenseRows

_MOST_BY_DEFAULT = 500  # On wide data, 10 individuals per column would take hours.
_NEAR_FINAL = 1.001
_UNTIL = "until the best Jc is within 0.1% of the run's final one."
REPORTS = {
    "generations_to_converge": Metric(f"Generations {_UNTIL}", False),
    "evaluations_to_converge": Metric(f"Evaluations {_UNTIL}", False),
    "seconds_to_converge": Metric(f"Seconds {_UNTIL}", False),
}


class EvolutionParams(Params):
    init: Init = Field("random", description=f"{INIT_HELP} A fixed one starts one individual.")
    population: int | None = Field(
        None, ge=4, description=f"Default: 10 per column, up to {_MOST_BY_DEFAULT} or what fits."
    )
    max_iter: int = Field(50, ge=1, description="Generations.")
    factor: float = Field(0.5, gt=0, le=2, description="F, the weight of the donors' difference.")
    crossover: float = Field(0.1, ge=0, le=1, description="CR, the mutant's share of a trial.")

    def size(self, rows: DenseRows, k: int) -> int:
        most = MOST_COORDINATES // (getattr(self, "chaos_steps", 1) * k * rows.d)
        return self.population or max(min(10 * rows.d, _MOST_BY_DEFAULT, most), 4)


class ImprovedEvolutionParams(EvolutionParams):
    factor: float = Field(0.5, gt=0, le=2, description="Mean of |F|, a Laplace random number.")
    stagnation: float = Field(
        0.8,
        ge=0,
        le=1,
        description="Search around individuals below this, from the best (0) to the worst (1).",
    )
    chaos_steps: int = Field(10, ge=1, description="Candidates in each chaotic search.")


def _check(rows: DenseRows, k: int, params: EvolutionParams) -> None:
    check_init(rows, k, params)
    check_size(params.size(rows, k) * getattr(params, "chaos_steps", 1), rows, k, "population")


@algorithm(check=_check, reports=REPORTS)
def de_kmeans(rows: DenseRows, k: int, rng: Generator, params: EvolutionParams) -> Clustering:
    """Differential evolution with a Lloyd step per generation; minimises Jc."""
    evolution = _Evolution(rows, k, rng, params)
    factors = np.full(params.size(rows, k), params.factor)
    for generation in range(1, params.max_iter + 1):
        evolution.breed(factors, params.crossover)
        progress.report("Generations", generation, params.max_iter)
        evolution.record(generation)
    return evolution.result()


@algorithm(check=_check, reports=REPORTS)
def ide_kmeans(
    rows: DenseRows, k: int, rng: Generator, params: ImprovedEvolutionParams
) -> Clustering:
    """de-kmeans with Laplace mutation, and a chaotic search that narrows; minimises Jc."""
    evolution = _Evolution(rows, k, rng, params)
    for generation in range(1, params.max_iter + 1):
        evolution.breed(rng.laplace(0, params.factor, params.size(rows, k)), params.crossover)
        reach = (params.max_iter - generation + 1) / params.max_iter
        evolution.search_chaotically(params.stagnation, params.chaos_steps, reach)
        progress.report("Generations", generation, params.max_iter)
        evolution.record(generation)
    return evolution.result()


class _Evolution:
    """A population, and the best individual ever measured: a Lloyd step can raise Jc."""

    def __init__(self, rows: DenseRows, k: int, rng: Generator, params: EvolutionParams) -> None:
        self.times = [STOPWATCH.now()]
        self.search, self.rng = PositionSearch(rows, k), rng
        self.everyone = np.arange(params.size(rows, k))
        self.population = self.search.draw_starts(params.init, len(self.everyone), rng)
        self.best, self.least = self.population[0], np.inf
        self.fitness = self.measure(self.population)
        # Lloyd steps are skipped for an individual that the last one left where it was.
        self.is_moving = np.ones(len(self.everyone), bool)
        self.record(0)

    def measure(self, individuals: Array, limits: Vector | None = None) -> Vector:
        """Their fitness. The best of them is kept, if it is the best so far."""
        fitness = self.search.fitness(individuals, limits)
        if fitness[best := fitness.argmin()] < self.least:
            self.best, self.least = individuals[best].copy(), float(fitness[best])
        return fitness

    def challenge(self, who: Array, rivals: Array, ties_win: bool) -> None:
        """Each individual in `who` gives way to the best of its own rivals, if that is better."""
        each = len(rivals) // len(who)
        scores = self.measure(rivals, limits=self.fitness[who].repeat(each))
        best = scores.reshape(-1, each).argmin(axis=1) + np.arange(0, len(rivals), each)
        wins = (np.less_equal if ties_win else np.less)(scores[best], self.fitness[who])
        losers, winners = who[wins], best[wins]
        self.population[losers], self.fitness[losers] = rivals[winners], scores[winners]
        self.is_moving[losers] = True

    def breed(self, factors: Vector, crossover: float) -> None:
        """Each individual meets one trial, and the winner takes a Lloyd step."""
        space, (size, k, d) = self.search.space, self.population.shape
        uniforms = self.rng.random((size, CHOICES + k * d))
        trials = crossed_mutants(
            self.population, uniforms, factors, crossover, space.low, space.high
        )
        self.challenge(self.everyone, trials, ties_win=True)
        step = interruptible(lloyd_steps, self.search.pass_work)
        for part in self.search.batches(size):
            step(space.X, space.blocks, space.mass, self.population[part], self.is_moving[part])
        moved = self.is_moving.nonzero()[0]
        self.search.count_passes(2 * size - len(moved))  # The plain form steps and measures all.
        if len(moved):
            self.fitness[moved] = self.measure(self.population.take(moved, axis=0))

    def search_chaotically(self, stagnation: float, steps: int, reach: float) -> None:
        """Challenge the better individuals with points that are `reach` parts chaotic."""
        space, least = self.search.space, self.fitness.min()
        gap = self.fitness.max() - least
        are_alike = gap <= 1e-12 * least
        standings = np.zeros(len(self.fitness)) if are_alike else (self.fitness - least) / gap
        if len(who := (standings < stagnation).nonzero()[0]):
            origins = self.population.take(who, axis=0)
            z, spare = self.rng.random(origins.shape), self.rng.random()
            rivals = chaotic_candidates(origins, z, spare, steps, reach, space.low, space.high)
            self.challenge(who, rivals, ties_win=False)

    def record(self, generation: int) -> None:
        self.search.record(generation, self.least)
        self.times.append(STOPWATCH.now())

    def result(self) -> Clustering:
        history = self.search.history()
        reached = int((history[:, 2] <= _NEAR_FINAL * self.least).argmax())
        return Clustering(
            self.search.labels(self.best),
            self.best,
            iterations=len(history) - 1,
            objective=self.least,
            history=history,
            scores={
                "generations_to_converge": reached,
                "evaluations_to_converge": history.item(reached, 1),
                "seconds_to_converge": self.times[reached + 1] - self.times[0],
            },
        )
