"""How much memory kmx may use, and refusing what would not fit before it is made."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from scipy.sparse import issparse

from kmx.core.arrays import Array
from kmx.core.errors import InputError

COPIES = 3  # The values as read, as prepared, and the kernels' working copy.
_DEFAULT_SHARE = 0.5
_UNITS = {"k": 1, "m": 2, "g": 3, "t": 4}
_CONTAINER = Path("/sys/fs/cgroup")


def default_memory(limit: float | None = None) -> float:
    """A share of `limit`, or else of what this machine or container has."""
    return _DEFAULT_SHARE * (limit or min(psutil.virtual_memory().total, _container()[0]))


def free_memory() -> float:
    limit, used = _container()
    return min(psutil.virtual_memory().available, max(limit - used, 0))


def _container() -> tuple[float, float]:
    """Its limit, and what it uses besides cached files. psutil sees only the whole machine."""
    with suppress(OSError, ValueError):  # No limit is written "max".
        limit = int((_CONTAINER / "memory.max").read_bytes())
        used = re.findall(rb"(?m)^(?:anon|shmem) (\d+)", (_CONTAINER / "memory.stat").read_bytes())
        return limit, sum(map(int, used))
    return math.inf, 0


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
