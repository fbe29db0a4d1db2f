"""The k-harmonic-means objective K = Σ_i k / Σ_j d_ij^-p, and the step that lowers it.

Only ratios of at most 1 are raised to a power, so that nothing overflows at any p: a row's least
distance over each of its others, and over the largest such distance, which is called the unit.
"""

from typing import Any

import numpy as np

from kmx.core.arrays import Array, Matrix, Vector
from kmx.kernels.jit import kernel
from kmx.kernels.panels import CHUNK, fill_squares, slot, square_room
from kmx.kernels.population.powers import raise_ratios
from kmx.kernels.simd.helpers import inline_helper
from kmx.kernels.simd.lanes import (
    WIDTH,
    add_product,
    lane_min,
    lane_sum,
    load,
    maximum,
    minimum,
    splat,
    store,
)


@kernel
def harmonic_terms(
    squares: Vector,
    powers: Vector,
    mass: Vector,
    first: int,
    count: int,
    k: int,
    p: float,
    floor: float,
    wants_pulls: bool,
) -> tuple[float, float]:
    """A chunk's squared unit, and its part of K / k in that unit.

    With `wants_pulls`, the squares give way to each row's pull on each centre, in that unit.
    """
    largest = splat(0.0)
    for b in range(count):
        least = load(squares, slot(b, 0, k))
        for j in range(1, k):
            least = minimum(least, load(squares, slot(b, j, k)))
        least = maximum(least, floor)
        largest = maximum(largest, least)
        for j in range(k):
            store(squares, slot(b, j, k), least / maximum(load(squares, slot(b, j, k)), floor))
        store(squares, slot(b, k, k), least)
    unit = -lane_min(0.0 - largest)
    for b in range(count):
        store(squares, slot(b, k, k), load(squares, slot(b, k, k)) * (1 / unit))
    raise_ratios(squares, slot(count, 0, k), p / 2, powers)
    total = splat(0.0)
    for b in range(count):
        shares = load(powers, slot(b, 0, k))
        for j in range(1, k):
            shares += load(powers, slot(b, j, k))
        term = load(mass, (first + b) * WIDTH) * load(powers, slot(b, k, k)) / shares
        total += term
        if wants_pulls:
            pull = term / (shares * load(squares, slot(b, k, k)))
            for j in range(k):
                at = slot(b, j, k)
                store(squares, at, pull * load(powers, at) * load(squares, at))
            store(squares, slot(b, k, k), splat(0.0))
    return unit, lane_sum(total)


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
    panels: Array,
    mass: Vector,
    position: Array,
    k: int,
    p: float,
    floor: float,
    epsilon: float,
    moved: Array,
) -> float:
    """Write the update of a 1 × lines × d `position` to `moved`; return K's root before it.

    `epsilon` is added to each column's spread. A column of weight 0 keeps that weight.
    """
    d = panels.shape[1]
    pulls, powers = square_room(k, d), square_room(k, 0)
    moves, totals, spreads = np.zeros((k + 1, d + 1)), np.zeros(k), np.zeros(d + 1)
    unit = total = 0.0
    for first in range(0, len(panels), CHUNK):
        count = fill_squares(panels, first, position, 0, k, pulls)
        own_unit, part = harmonic_terms(pulls, powers, mass, first, count, k, p, floor, True)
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
        _add_pulls(panels, first, count, position, pulls, new, moves, totals, spreads)
    for j in range(k):
        for q in range(d):
            shift = moves[j, q] / totals[j] if totals[j] else 0.0
            moved[0, j, q] = position[0, j, q] + shift
            spreads[q] -= shift * moves[j, q]  # The spread is now about the new centre.
    if position.shape[1] > k:
        _set_weights(spreads, unit ** (p / 2 - 1), epsilon, position[0, k], moved[0, k])
    return objective_root(unit, total, k, p)


@kernel
def _add_pulls(
    panels: Array,
    first: int,
    count: int,
    position: Array,
    pulls: Vector,
    factor: float,
    moves: Matrix,
    totals: Vector,
    spreads: Vector,
) -> None:
    """Add a chunk's Σ pull, Σ pull · (x − centre) and, if weighted, Σ pull · (x − centre)².

    Two centres and two columns go together; `moves` and `spreads` have room for an odd one out.
    """
    k, d = len(totals), panels.shape[1]
    is_weighted = position.shape[1] > k
    for j in range(k):
        total = splat(0.0)
        for b in range(count):
            total += load(pulls, slot(b, j, k))
        totals[j] += factor * lane_sum(total)
    for q in range(0, d, 2):
        s0 = s1 = splat(0.0)
        for j in range(0, k, 2):
            j1, q1 = min(j + 1, k - 1), min(q + 1, d - 1)
            c00, c01 = position[0, j, q], position[0, j, q1]
            c10, c11 = position[0, j1, q], position[0, j1, q1]
            t00 = t01 = t10 = t11 = splat(0.0)
            for b in range(count):
                at = (first + b) * d
                x0, x1 = load(panels, (at + q) * WIDTH), load(panels, (at + q1) * WIDTH)
                pull0, pull1 = load(pulls, slot(b, j, k)), load(pulls, slot(b, j + 1, k))
                t00, s0 = _add_pull(t00, s0, x0 - c00, pull0, is_weighted)
                t01, s1 = _add_pull(t01, s1, x1 - c01, pull0, is_weighted)
                t10, s0 = _add_pull(t10, s0, x0 - c10, pull1, is_weighted)
                t11, s1 = _add_pull(t11, s1, x1 - c11, pull1, is_weighted)
            moves[j, q] += factor * lane_sum(t00)
            moves[j, q + 1] += factor * lane_sum(t01)
            moves[j + 1, q] += factor * lane_sum(t10)
            moves[j + 1, q + 1] += factor * lane_sum(t11)
        spreads[q] += factor * lane_sum(s0)
        spreads[q + 1] += factor * lane_sum(s1)


@inline_helper
def _add_pull(move: Any, spread: Any, gap: Any, pull: Any, is_weighted: bool) -> tuple[Any, Any]:
    if is_weighted:
        return move + gap * pull, add_product(spread, gap * pull, gap)
    return add_product(move, gap, pull), spread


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
