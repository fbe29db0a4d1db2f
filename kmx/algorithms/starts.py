"""Start centres."""

from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import PlainValidator

from kmx.core.arrays import Array, Matrix
from kmx.core.errors import InputError, unknown
from kmx.kernels.seeding.rounds import spread_rows
from kmx.kernels.source import LARGEST
from kmx.rows.dense import DenseRows

START_NAMES = ("random", "kmeans++", "first")


def _parse_init(given: Any) -> Any:
    if isinstance(given, str):
        if given not in START_NAMES:
            raise unknown("init", given, START_NAMES)
        return given
    try:
        array = np.asarray(given)
    except ValueError:
        array = np.empty(0)
    if array.ndim == 2 and array.dtype.kind in "biuf":
        return given if isinstance(given, list) else array
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise InputError(
            f"'init' should be {', '.join(START_NAMES)}, a list of row numbers or a table with "
            f"one centre per row, but is {given!r:.80}."
        )
    if array.min() < 1:
        raise InputError(
            f"'init' names row {array.min()}, but rows count from 1. "
            "In Python, init=X[rows] takes rows counted from 0."
        )
    return array.tolist()


Init = Annotated[Any, PlainValidator(_parse_init)]
"""One of START_NAMES, a list of row numbers from 1, or the centres themselves."""

INIT_HELP = "The start: random, kmeans++, first, a list of row numbers, or the centres."


def is_fixed(init: Init) -> bool:
    """Is the start the same for every seed?"""
    return not isinstance(init, str) or init == "first"


def has_fixed_start(params: Any) -> bool:
    return is_fixed(params.init)


def check_start(init: Init, points: DenseRows, k: int) -> None:
    if isinstance(init, str):
        return
    given = np.asarray(init)
    if given.ndim == 2:
        if given.shape != (k, points.d):
            raise InputError(
                f"'init' has shape {given.shape}, but k = {k} centres of {points.d} columns are "
                f"needed. Give it shape ({k}, {points.d}).",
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
    elif given.max() > points.n:
        raise InputError(
            f"'init' names row {given.max()}, but the data has {points.n} rows. "
            f"Choose rows from 1 to {points.n}.",
            ("init",),
        )


def _largest(table: Array) -> float:
    """NaN if any value is. `table.max()` takes microseconds to start, which a small fit feels."""
    return max(table.item(table.argmax()), -table.item(table.argmin()))


def draw_start(
    init: Init, points: DenseRows, k: int, rng: Generator, power: float = 2, candidates: int = 1
) -> Matrix:
    """A new k × d array of centres. `power` and `candidates` are those of k-means++."""
    if not isinstance(init, str):
        given = np.asarray(init)
        return points.rows(given - 1) if given.ndim == 1 else given.astype(np.float64, order="C")
    if init == "first":
        return points.rows(np.arange(k))
    if init == "random":
        return points.rows(random_rows(points, k, rng))
    return points.rows(spread_rows(points, rng.random((k, candidates)), power))


def random_rows(points: DenseRows, k: int, rng: Generator) -> Array:
    """k rows of distinct value, each drawn in proportion to its weight."""
    if points.weights is None:
        rows = points.first_distinct(rng.random(2 * k + 8) * points.n, k)
        if len(rows) == k:
            return rows
    waits = rng.exponential(1 if points.weights is None else 1 / points.weights, points.n)
    return points.first_distinct(waits.argsort(), k)
