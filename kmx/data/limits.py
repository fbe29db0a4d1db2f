"""What is too large to load, found out before loading."""

from kmx.core.errors import InputError
from kmx.core.memory import COPIES, require_memory

MOST_COLUMNS = 100_000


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
