"""The first k rows (MacQueen, 1967)."""

from typing import Any

import numpy as np
from numpy.random import Generator

from kmx.algorithms.seedings.base import seeding
from kmx.core.arrays import Matrix
from kmx.rows.base import Rows


@seeding(is_random=False)
def first(rows: Rows, k: int, rng: Generator, params: Any) -> Matrix:
    return rows.take(np.arange(k))
