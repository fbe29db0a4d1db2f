"""What is too large to load, found out before loading."""

from typing import Any

import psutil
from scipy.sparse import issparse

from kmx.core.arrays import Array
from kmx.core.errors import InputError

MOST_COLUMNS = 100_000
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


def require_room(file: str, rows: int, columns: int) -> None:
    what = f"{file}, with about {rows:,} rows of {columns:,} values,"
    require_memory(COPIES * 8 * rows * columns, what)


def require_narrow(file: str, columns: int) -> None:
    """Each column of a text file is judged by itself, which takes time and memory."""
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{file} has a row of {columns:,} values, and the limit is {MOST_COLUMNS:,}. Give each "
            "sample a line of its own, or save so wide a table as NPY."
        )
