"""The fitness of a whole population, in one pass over the rows."""

import numpy as np

from kmx.core.arrays import Matrices, Vector
from kmx.kernels import simd
from kmx.kernels.blocks import CHUNK, distance_buffer, fill_squares
from kmx.kernels.population.harmonic import harmonic_terms, in_common_unit, least_of, objective_root
from kmx.kernels.simd import WIDTH, kernel


@kernel
def fill_fitness(
    blocks: Matrices,
    mass: Vector,
    positions: Matrices,
    k: int,
    p: float,
    min_square: float,
    limits: Vector,
    fitness: Vector,
) -> None:
    """Each position's root of K or, if p is 0, its sum of distances to the nearest centre.

    A sum is abandoned once it is over its limit.
    """
    squares, powers = distance_buffer(k, blocks.shape[1]), distance_buffer(k, np.intp(0))
    units, totals = np.zeros(len(positions)), np.zeros(len(positions))
    for first in range(0, len(blocks), CHUNK):
        for i in range(len(positions)):
            if first and fitness[i] > limits[i]:
                continue
            count = fill_squares(blocks, first, positions, i, k, squares)
            if p:
                unit, part = harmonic_terms(
                    squares, powers, mass, first, count, k, p, min_square, np.bool_(False)
                )
                units[i], old, new = in_common_unit(units[i], unit, p)
                totals[i] = old * totals[i] + new * part
                fitness[i] = objective_root(units[i], totals[i], k, p)
            else:
                total = simd.splat(0.0)
                for b in range(count):
                    distances = simd.sqrt(least_of(squares, b, k))
                    total = simd.add_product(total, distances, simd.load(mass, (first + b) * WIDTH))
                totals[i] += simd.lane_sum(total)
                fitness[i] = totals[i]
