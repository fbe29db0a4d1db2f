"""Orders in which to visit the rows: by label, and in chunks."""

import numpy as np

from kmx.core.arrays import Array, Labels
from kmx.kernels.source import padded

_VALUES_PER_CHUNK = 1 << 15
_ROW_STEP = 128  # A chunk holds whole blocks, and enough rows for a matrix product.


def rows_in_order(labels: Labels) -> Array:
    """The rows by label, and then by number."""
    small = labels.astype(np.min_scalar_type(labels.max()))  # NumPy sorts these in linear time.
    return small.argsort(kind="stable")


def chunks(n: int, d: int) -> list[slice]:
    """Slices of n rows of d values, whose copies are small enough to stay in cache."""
    step = padded(_VALUES_PER_CHUNK // d + 1, _ROW_STEP)
    return [slice(first, min(first + step, n)) for first in range(0, n, step)]
