"""The k-harmonic-means objective K = Σ_i k / Σ_j d_ij^-p, and the step that lowers it.

Only ratios of at most 1 are raised to a power, so that nothing overflows at any p: a row's least
distance over each of its others, and over the largest such distance, which serves as the unit.
"""

from typing import Any

import numpy as np

from kmx.core.arrays import Matrices, Matrix, Vector
from kmx.kernels import simd
from kmx.kernels.blocks import CHUNK, distance_buffer, fill_squares, slot
from kmx.kernels.population.powers import raise_ratios
from kmx.kernels.simd import WIDTH, inline_helper, kernel


@inline_helper
def least_of(table: Vector, b: int, k: int) -> Any:
    """For each row of block b, over the centres."""
    least = simd.load(table, slot(b, 0, k))
    for j in range(1, k):
        least = simd.minimum(least, simd.load(table, slot(b, j, k)))
    return least


@inline_helper
def to_ratios(squares: Vector, b: int, k: int, min_square: float) -> Any:
    """Replace each of block b's squares by its row's least over it. Returns those least."""
    least = least_of(squares, b, k)
    for j in range(k):
        square = simd.maximum(simd.load(squares, slot(b, j, k)), min_square)
        simd.store(squares, slot(b, j, k), simd.maximum(least, min_square) / square)
    return least


@kernel
def harmonic_terms(
    squares: Vector,
    powers: Vector,
    mass: Vector,
    first: int,
    count: int,
    k: int,
    p: float,
    min_square: float,
    wants_influences: bool,
) -> tuple[float, float]:
    """A chunk's squared unit, and its part of K / k in that unit.

    With `wants_influences`, the squares are replaced by each row's influence on each centre.
    """
    largest = simd.splat(0.0)
    for b in range(count):
        least = simd.maximum(to_ratios(squares, b, k, min_square), min_square)
        largest = simd.maximum(largest, least)
        simd.store(squares, slot(b, k, k), least)
    unit = -simd.lane_min(0.0 - largest)
    for b in range(count):
        simd.store(squares, slot(b, k, k), simd.load(squares, slot(b, k, k)) * (1 / unit))
    raise_ratios(squares, slot(count, 0, k), p / 2, powers)
    total = simd.splat(0.0)
    for b in range(count):
        power_sum = simd.load(powers, slot(b, 0, k))
        for j in range(1, k):
            power_sum += simd.load(powers, slot(b, j, k))
        term = simd.load(mass, (first + b) * WIDTH) * simd.load(powers, slot(b, k, k)) / power_sum
        total += term
        if wants_influences:
            influence = term / (power_sum * simd.load(squares, slot(b, k, k)))
            for j in range(k):
                at = slot(b, j, k)
                simd.store(squares, at, influence * simd.load(powers, at) * simd.load(squares, at))
            simd.store(squares, slot(b, k, k), simd.splat(0.0))
    return unit, simd.lane_sum(total)


@inline_helper
def in_common_unit(unit: float, other: float, p: float) -> tuple[float, float, float]:
    """The larger of two squared units, and what converts p-th powers in each of them to it."""
    factor = (min(unit, other) / max(unit, other)) ** (p / 2) if unit else 0.0
    return (unit, 1.0, factor) if unit > other else (other, factor, 1.0)


@inline_helper
def objective_root(unit: float, total: float, k: int, p: float) -> float:
    """The p-th root of K, which stays within float64 where K does not."""
    return np.sqrt(unit) * (k * total) ** (1 / p)


@kernel
def harmonic_step(
    blocks: Matrices,
    mass: Vector,
    position: Matrices,
    k: int,
    p: float,
    min_square: float,
    epsilon: float,
    moved: Matrices,
) -> float:
    """Write the update of one `position` to `moved`; return K's root before it.

    `epsilon` is added to each column's spread. A column of weight 0 keeps that weight.
    """
    d = blocks.shape[1]
    influences, powers = distance_buffer(k, d), distance_buffer(k, np.intp(0))
    moves, totals, spreads = np.zeros((k + 1, d + 1)), np.zeros(k), np.zeros(d + 1)
    unit = total = 0.0
    for first in range(0, len(blocks), CHUNK):
        count = fill_squares(blocks, first, position, np.intp(0), k, influences)
        own_unit, part = harmonic_terms(
            influences, powers, mass, first, count, k, p, min_square, np.bool_(True)
        )
        common, old, new = in_common_unit(unit, own_unit, p - 2)
        total = total * old * (unit / common) + part * new * (own_unit / common)
        unit = common
        if old != 1:
            for j in range(k):
                totals[j] *= old
                for q in range(d):
                    moves[j, q] *= old
            for q in range(d):
                spreads[q] *= old
        add_moments(blocks, first, count, position, influences, new, moves, totals, spreads)
    for j in range(k):
        for q in range(d):
            shift = moves[j, q] / totals[j] if totals[j] else 0.0
            moved[0, j, q] = position[0, j, q] + shift
            spreads[q] -= shift * moves[j, q]  # The spread is now about the new centre.
    if position.shape[1] > k:
        _set_weights(spreads, unit ** (p / 2 - 1), epsilon, position[0, k], moved[0, k])
    return objective_root(unit, total, k, p)


@kernel
def add_moments(
    blocks: Matrices,
    first: int,
    count: int,
    position: Matrices,
    influences: Vector,
    factor: float,
    moves: Matrix,
    totals: Vector,
    spreads: Vector,
) -> None:
    """Add a chunk's Σ w, Σ w (x − centre) and, if weighted, Σ w (x − centre)², for influences w.

    Two centres and two columns go together; `moves` and `spreads` are padded for an odd k or d.
    """
    k, d = len(totals), blocks.shape[1]
    is_weighted = position.shape[1] > k
    for j in range(k):
        total = simd.splat(0.0)
        for b in range(count):
            total += simd.load(influences, slot(b, j, k))
        totals[j] += factor * simd.lane_sum(total)
    for q in range(0, d, 2):
        s0 = s1 = simd.splat(0.0)
        for j in range(0, k, 2):
            j1, q1 = min(j + 1, k - 1), min(q + 1, d - 1)
            c00, c01 = position[0, j, q], position[0, j, q1]
            c10, c11 = position[0, j1, q], position[0, j1, q1]
            t00 = t01 = t10 = t11 = simd.splat(0.0)
            for b in range(count):
                at = (first + b) * d
                x0, x1 = simd.load(blocks, (at + q) * WIDTH), simd.load(blocks, (at + q1) * WIDTH)
                w0 = simd.load(influences, slot(b, j, k))
                w1 = simd.load(influences, slot(b, j + 1, k))
                t00, s0 = _add_moment(t00, s0, x0 - c00, w0, is_weighted)
                t01, s1 = _add_moment(t01, s1, x1 - c01, w0, is_weighted)
                t10, s0 = _add_moment(t10, s0, x0 - c10, w1, is_weighted)
                t11, s1 = _add_moment(t11, s1, x1 - c11, w1, is_weighted)
            moves[j, q] += factor * simd.lane_sum(t00)
            moves[j, q + 1] += factor * simd.lane_sum(t01)
            moves[j + 1, q] += factor * simd.lane_sum(t10)
            moves[j + 1, q + 1] += factor * simd.lane_sum(t11)
        spreads[q] += factor * simd.lane_sum(s0)
        spreads[q + 1] += factor * simd.lane_sum(s1)


@inline_helper
def _add_moment(
    move: Any, spread: Any, gap: Any, influence: Any, is_weighted: bool
) -> tuple[Any, Any]:
    if is_weighted:
        return move + gap * influence, simd.add_product(spread, gap * influence, gap)
    return simd.add_product(move, gap, influence), spread


@kernel
def _set_weights(spreads: Vector, unit: float, epsilon: float, old: Vector, new: Vector) -> None:
    """Weights in inverse proportion to spread · unit + epsilon. `unit` may be 0 or infinite."""
    least, total = np.inf, 0.0
    for q in range(len(old)):
        spread = max(spreads[q], 0.0)
        if epsilon:
            spread = spread + epsilon / unit if unit > 1 else spread * unit + epsilon
        new[q] = spread if old[q] else np.inf
        least = min(least, new[q])
    for q in range(len(old)):
        # A weight never quite reaches 0, which would mark a constant column.
        new[q] = max(least / new[q] if new[q] > least else 1.0, 1e-150) if old[q] else 0.0
        total += new[q]
    for q in range(len(old)):
        new[q] /= total
