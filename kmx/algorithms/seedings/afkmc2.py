"""AFK-MC² (Bachem, Lucic, Hassani and Krause, 2016): k-means++, with a Markov chain per draw."""

from typing import Any

import numpy as np
from numpy.random import Generator

from kmx.algorithms.seedings.base import seeding
from kmx.core.arrays import Matrix
from kmx.rows.base import Rows

CHAIN = 200  # The paper's m.


@seeding(distances=lambda n, k, params: n + CHAIN * k * (k - 1) / 2)
def afkmc2(rows: Rows, k: int, rng: Generator, params: Any) -> Matrix:
    shares = rows.masses / rows.masses.sum()
    first = rng.choice(rows.n, 1, p=shares)
    if k == 1:
        return rows.take(first)
    to_first = rows.squares_to_point(rows.take(first)[0])
    # A row is proposed with the chance of its share times its `boost`.
    boosts = 0.5 + 0.5 * to_first / (to_first @ shares)
    proposed = rng.choice(rows.n, (k - 1, CHAIN), p=shares * boosts)
    # The spare rows serve where a chain meets only rows that are centres already.
    members = np.union1d(proposed, rows.first_distinct(np.arange(rows.n), k))
    pool, squares, boosts = rows.subset(members), to_first[members], boosts[members]
    chosen = []
    for chain in members.searchsorted(proposed):
        row = chain[_last_accepted((squares[chain] / boosts[chain]).tolist(), rng)]
        chosen.append(row if squares[row] else pool.farthest(squares))
        squares = pool.nearer_squares(squares, chosen[-1])
    return rows.take(np.append(first, members[chosen]))


def _last_accepted(ratios: list[float], rng: Generator) -> int:
    """Metropolis-Hastings, given each proposal's wanted chance over its chance of being made."""
    current = 0
    for step, uniform in enumerate(rng.random(len(ratios)).tolist()):
        if ratios[step] > uniform * ratios[current]:
            current = step
    return current
