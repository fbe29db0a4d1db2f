"""The fitness of a whole population, in one pass over the rows."""

import numpy as np

from kmx.core.arrays import Array, Vector
from kmx.kernels.jit import kernel
from kmx.kernels.panels import CHUNK, fill_squares, slot, square_room
from kmx.kernels.population.harmonic import harmonic_terms, in_common_unit, objective_root
from kmx.kernels.simd.lanes import WIDTH, add_product, lane_sum, load, minimum, splat, sqrt


@kernel
def fill_fitness(
    panels: Array,
    mass: Vector,
    n: int,
    positions: Array,
    k: int,
    p: float,
    floor: float,
    limits: Vector,
    fitness: Vector,
) -> int:
    """Each position's root of K or, if p is 0, its sum of distances to the nearest centre.

    A sum is broken off once it is over its limit. Returns the number of rows measured in all.
    """
    squares, powers = square_room(k, panels.shape[1]), square_room(k, 0)
    units, totals, rows = np.zeros(len(positions)), np.zeros(len(positions)), 0
    for first in range(0, len(panels), CHUNK):
        for i in range(len(positions)):
            if first and fitness[i] > limits[i]:
                continue
            count = fill_squares(panels, first, positions, i, k, squares)
            rows += min(count * WIDTH, n - first * WIDTH)
            if p:
                unit, part = harmonic_terms(squares, powers, mass, first, count, k, p, floor, False)
                units[i], old, new = in_common_unit(units[i], unit, p)
                totals[i] = old * totals[i] + new * part
                fitness[i] = objective_root(units[i], totals[i], k, p)
            else:
                total = splat(0.0)
                for b in range(count):
                    least = load(squares, slot(b, 0, k))
                    for j in range(1, k):
                        least = minimum(least, load(squares, slot(b, j, k)))
                    total = add_product(total, sqrt(least), load(mass, (first + b) * WIDTH))
                totals[i] += lane_sum(total)
                fitness[i] = totals[i]
    return rows
