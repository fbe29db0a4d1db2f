"""A step of fuzzy c-means, whose objective is J = Σ_ij u_ij^m · d_ij².

With r_ij a row's least squared distance over d_ij², a_ij = r_ij^(1/(m-1)) and S_i = Σ_j a_ij, the
membership u_ij is a_ij / S_i. So u_ij^m = a_ij · r_ij / S_i^m, and no power can overflow.
"""

import numpy as np

from kmx.core.arrays import Matrices, Vector
from kmx.kernels import simd
from kmx.kernels.blocks import CHUNK, aligned_buffer, distance_buffer, fill_squares, slot
from kmx.kernels.population.harmonic import add_moments, to_ratios
from kmx.kernels.population.powers import raise_ratios
from kmx.kernels.simd import WIDTH, kernel


@kernel
def fuzzy_step(
    blocks: Matrices, mass: Vector, position: Matrices, m: float, min_square: float, moved: Matrices
) -> float:
    """Write the update of a 1 × k × d `position` to `moved`; return J before it."""
    _, k, d = position.shape
    ratios, powers = distance_buffer(k, d), distance_buffer(k, np.intp(0))
    nearest, inverses = aligned_buffer(CHUNK * WIDTH), aligned_buffer(CHUNK * WIDTH)
    factors, objective = aligned_buffer(CHUNK * WIDTH), simd.splat(0.0)
    moves, totals, spreads = np.zeros((k + 1, d + 1)), np.zeros(k), np.zeros(d + 1)
    for first in range(0, len(blocks), CHUNK):
        count = fill_squares(blocks, first, position, np.intp(0), k, ratios)
        for b in range(count):
            simd.store(nearest, b * WIDTH, to_ratios(ratios, b, k, min_square))
            simd.store(ratios, slot(b, k, k), simd.splat(1.0))
        raise_ratios(ratios, slot(count, 0, k), 1 / (m - 1), powers)
        for b in range(count):
            total = simd.load(powers, slot(b, 0, k))
            for j in range(1, k):
                total += simd.load(powers, slot(b, j, k))
            simd.store(inverses, b * WIDTH, 1.0 / total)
        raise_ratios(inverses, count * WIDTH, m, factors)
        for b in range(count):
            factor = simd.load(mass, (first + b) * WIDTH) * simd.load(factors, b * WIDTH)
            objective += factor * simd.load(nearest, b * WIDTH) / simd.load(inverses, b * WIDTH)
            for j in range(k):
                at = slot(b, j, k)
                simd.store(ratios, at, factor * simd.load(powers, at) * simd.load(ratios, at))
        add_moments(blocks, first, count, position, ratios, 1.0, moves, totals, spreads)
    for j in range(k):
        for q in range(d):
            moved[0, j, q] = position[0, j, q] + (moves[j, q] / totals[j] if totals[j] else 0.0)
    return simd.lane_sum(objective)
