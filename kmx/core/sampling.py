"""Seeded draws: the sample that stands in for a long table, and a seed for another library."""

from typing import Any

import numpy as np
from numpy.random import Generator

from kmx.core.arrays import Array


def sample_rows(count: int, most: int) -> Array:
    """At most `most` of `count` rows, in their order, and the same on every call."""
    return np.sort(np.random.default_rng(0).choice(count, min(most, count), replace=False))


def whole_seed(rng: Generator) -> int:
    """A `random_state`: the seed that `rng` was made from or, once it has been used, a draw."""
    bits: Any = rng.bit_generator
    seed = getattr(bits.seed_seq, "entropy", None)
    is_unused = isinstance(seed, int) and bits.state == np.random.PCG64(seed).state
    drawn = int(rng.integers(2**32))
    return seed % 2**32 if isinstance(seed, int) and is_unused else drawn
