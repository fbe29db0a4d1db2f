"""A user's own recipe: `f(rng, **keys)` returns X, or X and y."""

import inspect
from typing import Any

import numpy as np

from kmx.core.errors import InputError
from kmx.data.dataset import Dataset, recipe_rng, simulated
from kmx.experiment.user_code.adapters import seed_global_generators

WANTED = "Return X, an array of numbers with one row per point, or (X, y) with one class per row"


def first_draw(keys: dict[str, Any], ks: list[int], target: Any) -> tuple[Dataset, dict[str, Any]]:
    """The data of seed 0, and the keys that the generator takes.

    These data are in every trial's key, so a generator that has changed in any way is noticed.
    """
    try:
        signature = inspect.signature(target)
        if ks and "k" in signature.parameters:
            keys = keys | {"k": ks[0]}
        signature.bind("rng", **keys)
    except TypeError as error:
        raise InputError(
            f"Expected a function f(rng, ...) of this entry's keys: {error}."
        ) from None
    if "k" in keys and len(ks) > 1:
        raise InputError("It takes k, so give each k an entry of its own.", ("k",))
    data = draw(target, keys, 0)
    if data.digest != draw(target, keys, 0).digest:
        raise InputError(
            "It drew two data sets for one seed, so the algorithms would not meet the same data. "
            "Take every random number from `rng`."
        )
    return data, keys


def draw(target: Any, keys: dict[str, Any], seed: int) -> Dataset:
    seed_global_generators(seed)
    returned = target(recipe_rng(seed), **keys)
    is_pair = isinstance(returned, tuple) and len(returned) == 2
    rows, y = returned if is_pair else (returned, None)
    try:
        X = np.asarray(rows)
    except ValueError:  # Its parts differ in shape.
        X = np.array(None)
    if X.ndim != 2 or not X.size or X.dtype.kind not in "biuf":
        found = f"{X.dtype} of shape {X.shape}" if X.ndim else type(rows).__name__
        raise InputError(f"{WANTED}; got {found}.")
    if not (is_finite := np.isfinite(X).all(axis=1)).all():
        raise InputError(f"Row {is_finite.argmin() + 1} of the X returned is not all finite.")
    if y is not None:
        if (y := np.asarray(y)).shape != (len(X),):
            raise InputError(f"{WANTED}; got {len(X):,} rows, and y of shape {y.shape}.")
        is_whole = y.dtype.kind in "biuf" and (y == np.floor(y)).all()
        y = y.astype(np.int64 if is_whole else str)
    return simulated(np.array(X, np.float64, order="C"), y)
