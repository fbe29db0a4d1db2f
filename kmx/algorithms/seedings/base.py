"""A seeding is one function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from kmx.core.arrays import Matrix

Draw = Callable[[Any, int, Generator, Any], Matrix]
Cost = Callable[[int, int, Any], float]


@dataclass(frozen=True)
class Seeding:
    """A function `draw(rows, k, rng, params)` that gives k centres. `params` are the algorithm's.

    Attributes:
        is_random: Whether the seed plays a part.
        distances: `distances(n, k, params)` is how many its plain form would compute.
    """

    draw: Draw
    is_random: bool
    distances: Cost


def seeding(
    *, is_random: bool = True, distances: Cost = lambda n, k, params: 0
) -> Callable[[Draw], Seeding]:
    return lambda draw: Seeding(draw, is_random, distances)
