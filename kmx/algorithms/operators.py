"""The operators of differential evolution.

A population is an array of individuals × k × d. `low` and `high` are each column's range.
"""

import numpy as np

from kmx.core.arrays import Array, Matrix, Vector

CHOICES = 4
"""Uniform numbers that an individual needs besides one per coordinate: donors and a position."""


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
