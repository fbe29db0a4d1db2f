"""How much memory kmx may use, and refusing what would not fit before it is made."""

import re
from pathlib import Path
from typing import Any

import psutil
from scipy.sparse import issparse

from kmx.core.arrays import Array
from kmx.core.errors import InputError

COPIES = 3  # The values as read, as prepared, and the kernels' working copy.
_DEFAULT_SHARE = 0.5
_UNITS = {"k": 1, "m": 2, "g": 3, "t": 4}
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def default_memory(limit: float | None = None) -> float:
    """A share of `limit`, or else of what this machine or container has."""
    if not limit:
        limit = psutil.virtual_memory().total
        if _CONTAINER_LIMIT.exists() and (own := _CONTAINER_LIMIT.read_bytes().strip()).isdigit():
            limit = min(limit, int(own))
    return _DEFAULT_SHARE * limit


def free_memory() -> float:
    return psutil.virtual_memory().available


def parse_memory(given: Any) -> float:
    """Bytes, from a size such as 500MB or 1.5 GiB, or from a number of bytes."""
    found = re.fullmatch(
        r"([\d_]+\.?\d*(?:e\+?\d+)?) *(?:([kmgt])(i?))?b?", str(given).strip().lower()
    )
    size = found and float(found[1]) * (1024 if found[3] else 1000) ** _UNITS.get(found[2], 0)
    if not size or size < 1e6:
        raise InputError(
            f"`memory` should be a size of at least 1MB, such as 500MB or 8GB, but is {given!r}.",
            ("memory",),
        )
    return size


def require_memory(
    size: float, what: str, remedy: str = "Save fewer rows or columns, or use a larger machine."
) -> None:
    """Refuse `what` unless `size` bytes are free. Asking takes longer than using a few MB."""
    if size > 2**22 and size > (free := free_memory()):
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
