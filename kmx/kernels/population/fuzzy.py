"""A step of fuzzy c-means, whose objective is J = Σ_ij u_ij^m · d_ij².

With r_ij a row's least squared distance over d_ij², a_ij = r_ij^(1/(m-1)) and S_i = Σ_j a_ij, the
membership u_ij is a_ij / S_i. So u_ij^m = a_ij · r_ij / S_i^m, and no power can overflow.
"""

import numpy as np

from kmx.core.arrays import Array, Vector
from kmx.kernels.jit import kernel
from kmx.kernels.panels import CHUNK, fill_squares, lane_room, slot, square_room
from kmx.kernels.population.harmonic import add_influences
from kmx.kernels.population.powers import raise_ratios
from kmx.kernels.simd.lanes import WIDTH, lane_sum, load, maximum, minimum, splat, store


@kernel
def fuzzy_step(
    panels: Array, mass: Vector, position: Array, m: float, floor: float, moved: Array
) -> float:
    """Write the update of a 1 × k × d `position` to `moved`; return J before it."""
    _, k, d = position.shape
    ratios, powers = square_room(k, d), square_room(k, 0)
    nearest, inverses = lane_room(CHUNK * WIDTH), lane_room(CHUNK * WIDTH)
    factors, objective = lane_room(CHUNK * WIDTH), splat(0.0)
    moves, totals, spreads = np.zeros((k + 1, d + 1)), np.zeros(k), np.zeros(d + 1)
    for first in range(0, len(panels), CHUNK):
        count = fill_squares(panels, first, position, 0, k, ratios)
        for b in range(count):
            least = load(ratios, slot(b, 0, k))
            for j in range(1, k):
                least = minimum(least, load(ratios, slot(b, j, k)))
            store(nearest, b * WIDTH, least)
            for j in range(k):
                square = load(ratios, slot(b, j, k))
                store(ratios, slot(b, j, k), maximum(least, floor) / maximum(square, floor))
            store(ratios, slot(b, k, k), splat(1.0))
        raise_ratios(ratios, slot(count, 0, k), 1 / (m - 1), powers)
        for b in range(count):
            total = load(powers, slot(b, 0, k))
            for j in range(1, k):
                total += load(powers, slot(b, j, k))
            store(inverses, b * WIDTH, 1.0 / total)
        raise_ratios(inverses, count * WIDTH, m, factors)
        for b in range(count):
            factor = load(mass, (first + b) * WIDTH) * load(factors, b * WIDTH)
            objective += factor * load(nearest, b * WIDTH) / load(inverses, b * WIDTH)
            for j in range(k):
                at = slot(b, j, k)
                store(ratios, at, factor * load(powers, at) * load(ratios, at))
        add_influences(panels, first, count, position, ratios, 1.0, moves, totals, spreads)
    for j in range(k):
        for q in range(d):
            moved[0, j, q] = position[0, j, q] + (moves[j, q] / totals[j] if totals[j] else 0.0)
    return lane_sum(objective)
