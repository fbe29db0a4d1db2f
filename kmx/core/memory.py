"""Refusing what would not fit in memory, before it is made."""

from typing import Any

import psutil
from scipy.sparse import issparse

from kmx.core.arrays import Array
from kmx.core.errors import InputError

COPIES = 3  # The values as read, as prepared, and the kernels' working copy.


def require_memory(
    size: float, what: str, remedy: str = "Save fewer rows or columns, or use a larger machine."
) -> None:
    """Refuse `what` unless `size` bytes are free."""
    free = psutil.virtual_memory().available
    if size > free:
        raise InputError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            + remedy
        )


def dense(values: Any, name: str, remedy: str) -> Array:
    """Rows as a NumPy array, unless they are sparse and that would be too large."""
    if not issparse(values):
        return values
    rows, columns = values.shape
    what = f"A dense copy of {name or 'the data'}, with {rows:,} rows of {columns:,} values,"
    require_memory(COPIES * 8 * rows * columns, what, remedy)
    return values.toarray()
