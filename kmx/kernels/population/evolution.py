"""The operators of differential evolution. A population is an individuals × k × d array."""

import numpy as np

from kmx.core.arrays import Array, Matrix, Vector
from kmx.kernels.jit import kernel
from kmx.kernels.population.panel_lloyd import move_to_means, partition_rows
from kmx.kernels.simd.helpers import inline_helper

CHOICES = 4
"""Uniform numbers that an individual needs besides one per coordinate: donors and a position."""


@kernel
def crossed_mutants(
    population: Array, uniforms: Matrix, factors: Vector, rate: float, low: Vector, high: Vector
) -> Array:
    """Each individual's trial: a + factor · (b − c) in some coordinates, clipped to the range."""
    size, k, d = population.shape
    trials = np.empty((size, k, d))
    for i in range(size):
        # Each donor is drawn from the individuals that are left, by stepping over those taken.
        a, b = int(uniforms[i, 0] * (size - 1)), int(uniforms[i, 1] * (size - 2))
        c, forced = int(uniforms[i, 2] * (size - 3)), int(uniforms[i, 3] * k * d)
        c = _past(_past(_past(c, b), a), i)
        b = _past(_past(b, a), i)
        a = _past(a, i)
        for j in range(k):
            for q in range(d):
                value = population[i, j, q]
                if uniforms[i, CHOICES + j * d + q] < rate or j * d + q == forced:
                    gap = population[b, j, q] - population[c, j, q]
                    value = population[a, j, q] + factors[i] * gap
                trials[i, j, q] = min(max(value, low[q]), high[q])
    return trials


@inline_helper
def _past(drawn: int, taken: int) -> int:
    return drawn + 1 if drawn >= taken else drawn


@kernel
def chaotic_candidates(
    origins: Array, z: Array, spare: float, steps: int, reach: float, low: Vector, high: Vector
) -> Array:
    """`steps` blends of each origin with the logistic map's next iterate of `z`, in the range."""
    size, k, d = origins.shape
    candidates = np.empty((size * steps, k, d))
    for i in range(size):
        for step in range(steps):
            for j in range(k):
                for q in range(d):
                    value = 4 * z[i, j, q] * (1 - z[i, j, q])
                    if (value <= 0) | (value >= 1) | (value == 0.75):  # The map would stick.
                        value = spare
                    z[i, j, q] = value
                    far = low[q] + value * (high[q] - low[q])
                    near = origins[i, j, q]
                    candidates[i * steps + step, j, q] = (1 - reach) * near + reach * far
    return candidates


@kernel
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
    for rival in range(len(rivals)):
        i = challenged[rival // each]
        if rival_fitness[rival] < fitness[i] or (ties_win and rival_fitness[rival] == fitness[i]):
            fitness[i], is_moving[i] = rival_fitness[rival], True
            for j in range(population.shape[1]):
                for q in range(population.shape[2]):
                    population[i, j, q] = rivals[rival, j, q]


@kernel
def lloyd_steps(X: Matrix, panels: Array, mass: Vector, population: Array, is_moving: Array) -> int:
    """One Lloyd step for each individual that is not known to be at rest. Returns their number."""
    labels, k, steps = np.empty(len(mass), np.int32), population.shape[1], 0
    for i in range(len(population)):
        if is_moving[i]:
            partition_rows(panels, len(X), population, i, k, labels)
            is_moving[i] = move_to_means(X, mass, population, i, k, labels)
            steps += 1
    return steps
