"""The sample that stands in for a table too long to use whole."""

import numpy as np

from kmx.core.arrays import Array


def sample_rows(count: int, most: int) -> Array:
    """At most `most` of `count` rows, in their order, and the same on every call."""
    return np.sort(np.random.default_rng(0).choice(count, min(most, count), replace=False))
