"""A random row, then each time the row farthest from those before (Gonzalez, 1985)."""

from typing import Any

import numpy as np
from numpy.random import Generator

from kmx.algorithms.seedings.base import seeding
from kmx.core import progress
from kmx.core.arrays import Matrix
from kmx.rows.base import Rows


@seeding(distances=lambda n, k, params: n * (k - 1))
def maxmin(rows: Rows, k: int, rng: Generator, params: Any) -> Matrix:
    chosen = [int(rng.choice(rows.n, p=rows.masses / rows.masses.sum()))]
    squares = np.full(rows.n, np.inf)
    while len(chosen) < k:
        progress.report("Drawing the centres", len(chosen), k)
        squares = rows.nearer_squares(squares, chosen[-1])
        chosen.append(rows.farthest(squares))
    return rows.take(chosen)
