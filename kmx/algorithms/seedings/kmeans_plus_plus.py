"""Rows drawn by their distance from those before (Arthur and Vassilvitskii, 2007)."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from kmx.algorithms.seedings.base import seeding
from kmx.core import progress
from kmx.core.arrays import Array, Matrix
from kmx.kernels.seeding.kmeans_plus_plus import plus_plus_rows
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows


def _candidates(k: int, params: Any) -> int:
    given: Any = getattr(params, "candidates", 1)
    return 2 + int(math.log(k)) if given == "auto" else given


@seeding(distances=lambda n, k, params: n * (k - 1) * _candidates(k, params))
def kmeans_plus_plus(rows: Rows, k: int, rng: Generator, params: Any) -> Matrix:
    uniforms = rng.random((k, _candidates(k, params)))
    return rows.take(chosen_rows(rows, uniforms, getattr(params, "power", 2)))


def chosen_rows(rows: Rows, uniforms: Matrix, power: float) -> Array:
    """The rows that it picks, given a uniform number per centre and candidate."""
    if isinstance(rows, DenseRows):
        spare = rows.spare_bytes()
        return plus_plus_rows(rows.source, rows.quantized, uniforms, power, spare, rows.threads)
    weights, squares = rows.weights, np.full(rows.n, np.inf)
    chosen, shares = list[int](), rows.masses
    for draws in [uniforms[0, :1], *uniforms[1:]]:
        progress.report("Drawing the centres", len(chosen), len(uniforms))
        running, least = shares.cumsum(), np.inf
        last = running.searchsorted(running[-1])  # Rounding never picks a share of 0.
        for row in np.minimum(running.searchsorted(draws * running[-1], side="right"), last):
            nearer = rows.nearer_squares(squares, row)
            sse = (nearer if weights is None else nearer * weights).sum()
            if rows.tie_limit(sse) < least or least == np.inf:
                best, least = (row, nearer), sse
        chosen.append(best[0])
        shares = squares = best[1]
        if power != 2:
            shares = (squares / (squares.max() or 1)) ** (power / 2)
        if weights is not None:
            shares = shares * weights
    return np.array(chosen)
