"""k-means|| (Bahmani, Moseley, Vattani, Kumar and Vassilvitskii, 2012).

A few rounds each draw many rows at once. These are then clustered, each weighted by the rows that
it is nearest to.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from kmx.algorithms.lloyd import lloyd
from kmx.algorithms.seedings.base import seeding
from kmx.algorithms.seedings.kmeans_plus_plus import kmeans_plus_plus
from kmx.core.arrays import Matrix
from kmx.rows.base import Rows

ROUNDS, OVERSAMPLING = 5, 2  # The paper's r, and its l / k.
_PASSES = 10  # Of Lloyd, on the drawn rows.


def _expected_distances(n: int, k: int, params: Any) -> float:
    drawn = min(1 + ROUNDS * OVERSAMPLING * k, n)
    return n * drawn + kmeans_plus_plus.distances(drawn, k, params) + _PASSES * drawn * k


@seeding(distances=_expected_distances)
def kmeans_parallel(rows: Rows, k: int, rng: Generator, params: Any) -> Matrix:
    drawn = draw_rows(rows, k, rng)
    return np.asarray(lloyd(drawn, kmeans_plus_plus.draw(drawn, k, rng, params), _PASSES).centers)


def draw_rows(rows: Rows, k: int, rng: Generator) -> Rows:
    """At least k rows, which carry the weight of all. More rounds are made if that takes them."""
    masses = rows.masses
    chosen = rng.choice(rows.n, 1, p=masses / masses.sum())
    owners, squares = np.zeros(rows.n, np.intp), rows.squares_to_point(rows.take(chosen)[0])
    rounds = 0
    while rounds < ROUNDS or np.count_nonzero(np.bincount(owners)) < k:
        if not (shares := squares * masses).any():
            break
        rounds += 1
        new = np.flatnonzero(rng.random(rows.n) * shares.sum() < OVERSAMPLING * k * shares)
        if len(new):
            labels, to_new = rows.nearest(rows.take(new))
            owners = np.where(to_new < squares, len(chosen) + labels, owners)
            chosen, squares = np.append(chosen, new), np.minimum(squares, to_new)
            squares[new] = 0
    weights: Any = np.bincount(owners, masses, len(chosen))  # 0 for the second of two equal rows.
    return rows.subset(chosen[weights > 0], weights[weights > 0])
