"""k rows of distinct value, each drawn in proportion to its weight (Forgy, 1965)."""

from typing import Any

from numpy.random import Generator

from kmx.algorithms.seedings.base import seeding
from kmx.core.arrays import Matrix
from kmx.rows.base import Rows


@seeding()
def random(rows: Rows, k: int, rng: Generator, params: Any) -> Matrix:
    if rows.weights is None:
        chosen = rows.first_distinct(rng.random(2 * k + 8) * rows.n, k)
        if len(chosen) == k:
            return rows.take(chosen)
    waits = rng.exponential(1 if rows.weights is None else 1 / rows.weights, rows.n)
    return rows.take(rows.first_distinct(waits.argsort(), k))
