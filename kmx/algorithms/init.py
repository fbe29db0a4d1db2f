"""The parameter `init`: a seeding's name, row numbers, the centres themselves, or a function."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import PlainValidator
from scipy.sparse import issparse

from kmx.algorithms.seedings import SEEDINGS
from kmx.core.arrays import Array, Matrix
from kmx.core.errors import InputError, unknown
from kmx.kernels.source import LARGEST
from kmx.rows.base import Rows

_STARTS: ContextVar[list[Matrix] | None] = ContextVar("starts", default=None)


def is_own(init: Any) -> bool:
    """Is it a user's function, or the text that names one? Only the function can be drawn from."""
    return ":" in init if isinstance(init, str) else callable(init)


def _parse_init(given: Any) -> Any:
    if is_own(given):
        return given
    if isinstance(given, str):
        if given.endswith(".py"):
            raise InputError(f"'init' should name the function too, as in {given}:my_seeding.")
        if given not in SEEDINGS:
            raise unknown("init", given, SEEDINGS)
        return given
    array = _as_array(given)
    if array.ndim == 2 and array.dtype.kind in "biuf":
        return given if isinstance(given, list) else array
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise InputError(
            f"'init' should be {', '.join(SEEDINGS)}, file.py:function, a list of row numbers or "
            f"a table with one centre per row, but is {given!r:.80}."
        )
    if array.min() < 1:
        raise InputError(
            f"'init' names row {array.min()}, but rows count from 1. "
            "In Python, init=X[rows] takes rows counted from 0."
        )
    return array.tolist()


def _as_array(given: Any) -> Array:
    """Rows of unequal length give an array of no numbers."""
    try:
        if isinstance(given, list) and given and all(map(issparse, given)):
            return np.vstack([row.toarray() for row in given])
        is_sparse = type(given) is not np.ndarray and issparse(given)
        return np.asarray(given.toarray() if is_sparse else given)
    except ValueError:
        return np.empty((), object)


Init = Annotated[Any, PlainValidator(_parse_init)]
"""One of SEEDINGS, a list of row numbers from 1, the centres themselves, or `f(X, k, rng)`."""

INIT_HELP = f"The start: {', '.join(SEEDINGS)}, file.py:function, row numbers, or the centres."


def is_fixed(init: Init) -> bool:
    """Is the start the same for every seed?"""
    if isinstance(init, str):
        return init in SEEDINGS and not SEEDINGS[init].is_random
    return not callable(init)


def has_fixed_start(params: Any) -> bool:
    return is_fixed(params.init)


def check_init(rows: Rows, k: int, params: Any) -> None:
    if isinstance(init := params.init, str) or callable(init):
        return
    given = np.asarray(init)
    if given.ndim == 2:
        if given.shape != (k, rows.d):
            raise InputError(
                f"'init' has shape {given.shape}, but k = {k} centres of {rows.d} columns are "
                f"needed. Give it shape ({k}, {rows.d}).",
                ("init",),
            )
        if not _largest(given) <= LARGEST:
            raise InputError(
                "'init' holds NaN, infinity or a value too large to square. Give finite centres.",
                ("init",),
            )
    elif len(given) != k:
        raise InputError(
            f"'init' lists {len(given)} rows, but k = {k}. List one row per cluster.", ("init",)
        )
    elif given.max() > rows.n:
        raise InputError(
            f"'init' names row {given.max()}, but the data has {rows.n} rows. "
            f"Choose rows from 1 to {rows.n}.",
            ("init",),
        )


def _largest(table: Array) -> float:
    """NaN if any value is. `table.max()` takes microseconds to start, which a small fit feels."""
    return max(table.item(table.argmax()), -table.item(table.argmin()))


def draw_start(init: Init, rows: Rows, k: int, rng: Generator, params: Any = None) -> Matrix:
    """k × d centres, which must not be written to. A seeding may read the algorithm's `params`."""
    if isinstance(init, str):
        start = SEEDINGS[init].draw(rows, k, rng, params)
    elif callable(init):
        start = _own_start(init, rows, k, rng)
    elif (start := np.asarray(init)).ndim == 1:
        start = rows.take(start - 1)
    note_start(start)
    return start


def _own_start(function: Any, rows: Rows, k: int, rng: Generator) -> Matrix:
    returned = function(rows.X, k, rng)
    start = _as_array(returned)
    if start.dtype.kind not in "biuf":
        found = f"{returned!r:.40}"
    elif start.shape != (k, rows.d):
        found = f"shape {start.shape}"
    elif not _largest(start := start.astype(np.float64)) <= LARGEST:
        found = "NaN, infinity or a value too large to square"
    else:
        return start
    raise InputError(
        f"The seeding {getattr(function, '__name__', 'function')} returned {found}. Return "
        f"k = {k} centres as finite numbers in shape ({k}, {rows.d}), such as X[chosen]."
    )


@contextmanager
def first_start() -> Iterator[list[Matrix]]:
    """Gives a list, which comes to hold a copy of the first start that is drawn inside.

    A fit does not return its start: for wide rows, keeping it would double the fit's memory.
    """
    token = _STARTS.set(starts := [])  # type: ignore[var-annotated]
    try:
        yield starts
    finally:
        _STARTS.reset(token)


def note_start(start: Matrix) -> None:
    """For `first_start`. Only a start that does not come from `draw_start` needs this call."""
    if (starts := _STARTS.get()) is not None and not starts:
        starts.append(np.array(start, np.float64))


def start_cost(init: Init, rows: Rows, k: int, params: Any) -> float:
    """The row-to-centre distances that it stands for; NaN for a function that does not say."""
    if isinstance(init, str):
        return SEEDINGS[init].distances(rows.n, k, params)
    if not callable(init):
        return 0
    return float(init.evaluations(rows.n, k)) if hasattr(init, "evaluations") else math.nan


def with_rows_taken(params: Any, rows: Rows) -> Any:
    """Row numbers as the centres that they name, since they count rows that a fit sets aside."""
    if np.ndim(init := getattr(params, "init", "")) != 1:
        return params
    return params.model_copy(update={"init": rows.take(np.asarray(init) - 1)})
