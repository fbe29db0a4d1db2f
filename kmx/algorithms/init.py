"""The parameter `init`: a seeding's name, row numbers, or the centres themselves."""

from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import PlainValidator

from kmx.algorithms.seedings import SEEDINGS
from kmx.core.arrays import Array, Matrix
from kmx.core.errors import InputError, unknown
from kmx.kernels.source import LARGEST
from kmx.rows.base import Rows


def _parse_init(given: Any) -> Any:
    if isinstance(given, str):
        if given not in SEEDINGS:
            raise unknown("init", given, SEEDINGS)
        return given
    try:
        array = np.asarray(given)
    except ValueError:
        array = np.empty(0)
    if array.ndim == 2 and array.dtype.kind in "biuf":
        return given if isinstance(given, list) else array
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise InputError(
            f"'init' should be {', '.join(SEEDINGS)}, a list of row numbers or a table with "
            f"one centre per row, but is {given!r:.80}."
        )
    if array.min() < 1:
        raise InputError(
            f"'init' names row {array.min()}, but rows count from 1. "
            "In Python, init=X[rows] takes rows counted from 0."
        )
    return array.tolist()


Init = Annotated[Any, PlainValidator(_parse_init)]
"""One of SEEDINGS, a list of row numbers from 1, or the centres themselves."""

INIT_HELP = f"The start: {', '.join(SEEDINGS)}, a list of row numbers, or the centres."


def is_fixed(init: Init) -> bool:
    """Is the start the same for every seed?"""
    return not isinstance(init, str) or not SEEDINGS[init].is_random


def has_fixed_start(params: Any) -> bool:
    return is_fixed(params.init)


def check_init(rows: Rows, k: int, params: Any) -> None:
    if isinstance(init := params.init, str):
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
        return SEEDINGS[init].draw(rows, k, rng, params)
    given = np.asarray(init)
    return rows.take(given - 1) if given.ndim == 1 else given


def start_cost(init: Init, rows: Rows, k: int, params: Any) -> float:
    """The row-to-centre distances that it stands for."""
    return rows.n * SEEDINGS[init].distances_per_row(k, params) if isinstance(init, str) else 0


def with_rows_taken(params: Any, rows: Rows) -> Any:
    """Row numbers as the centres that they name, since they count rows that a fit sets aside."""
    if np.ndim(init := getattr(params, "init", "")) != 1:
        return params
    return params.model_copy(update={"init": rows.take(np.asarray(init) - 1)})
