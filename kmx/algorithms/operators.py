"""The operators of differential evolution and of particle swarms.

A population is an array of individuals × k × d. `low` and `high` are each column's range.
"""

import numpy as np

from kmx.core.arrays import Array, Matrix, Vector

CHOICES = 4
"""Uniform numbers that an individual needs besides one per coordinate: donors and a position."""

_LEAST_WEIGHT = 1e-6


def crossed_mutants(
    population: Array, uniforms: Matrix, factors: Vector, rate: float, low: Vector, high: Vector
) -> Array:
    """Each individual's trial: a + factor · (b − c) in some coordinates, clipped to the range."""
    size, k, d = population.shape
    own = np.arange(size)
    a, b, c = (uniforms[:, :3] * (size - 1, size - 2, size - 3)).astype(np.intp).T
    # Each donor is drawn from the individuals that are left, by stepping over those taken.
    for drawn, taken in ((c, b), (c, a), (c, own), (b, a), (b, own), (a, own)):
        drawn += drawn >= taken
    is_crossed = uniforms[:, CHOICES:] < rate
    is_crossed[own, (uniforms[:, 3] * k * d).astype(np.intp)] = True
    mutants = population[a] + factors[:, None, None] * (population[b] - population[c])
    return np.where(is_crossed.reshape(size, k, d), mutants, population).clip(low, high)


def chaotic_candidates(
    origins: Array, z: Array, spare: float, steps: int, reach: float, low: Vector, high: Vector
) -> Array:
    """`steps` blends of each origin with the logistic map's next iterate of `z`, in the range."""
    size, k, d = origins.shape
    iterates = np.empty((size, steps, k, d))
    for step in range(steps):
        z = 4 * z * (1 - z)
        z[(z <= 0) | (z >= 1) | (z == 0.75)] = spare  # The map would stick.
        iterates[:, step] = z
    blends = (1 - reach) * origins[:, None] + reach * (low + iterates * (high - low))
    return blends.reshape(-1, k, d)


def replace_by_rivals(
    population: Array,
    fitness: Vector,
    is_moving: Array,
    challenged: Array,
    rivals: Array,
    rival_fitness: Vector,
    ties_win: bool,
) -> None:
    """The challenged individuals have equally many rivals each; the best takes over if better."""
    each = len(rivals) // len(challenged)
    best = rival_fitness.reshape(-1, each).argmin(axis=1) + np.arange(0, len(rivals), each)
    wins = (np.less_equal if ties_win else np.less)(rival_fitness[best], fitness[challenged])
    losers, winners = challenged[wins], best[wins]
    population[losers], fitness[losers] = rivals[winners], rival_fitness[winners]
    is_moving[losers] = True


def fly(
    positions: Array,
    velocities: Array,
    bests: Array,
    leader: int,
    uniforms: Array,
    rates: tuple[float, float, float],
    k: int,
    low: Vector,
    high: Vector,
) -> None:
    """Draw each particle towards its own best and the leader's. `rates` are ω, c1 and c2."""
    velocities *= rates[0]
    velocities += rates[1] * uniforms[0] * (bests - positions)
    velocities += rates[2] * uniforms[1] * (bests[leader] - positions)
    moved = positions + velocities
    positions[:, :k] = moved[:, :k].clip(low, high)
    if positions.shape[1] > k:  # Column weights. That of a constant column stays 0.
        weights = np.maximum(moved[:, k], _LEAST_WEIGHT) * (positions[:, k] != 0)
        positions[:, k] = weights / weights.cumsum(axis=1)[:, -1:]


def keep_bests(positions: Array, fitness: Vector, bests: Array, best_fitness: Vector) -> int:
    """Update each particle's own best; return the leader, the first on a tie."""
    is_better = fitness < best_fitness
    bests[is_better], best_fitness[is_better] = positions[is_better], fitness[is_better]
    return int(best_fitness.argmin())
