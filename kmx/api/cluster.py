"""Cluster an array."""

import runpy
from importlib import import_module
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from kmx.algorithms import ALGORITHMS
from kmx.algorithms.init import is_own
from kmx.core.clustering import Clustering
from kmx.core.errors import InputError, unknown
from kmx.core.memory import parse_memory
from kmx.core.progress import TerminalLine
from kmx.data.dataset import Dataset
from kmx.model.fit import fit
from kmx.rows.parts.collections import as_any_rows, labels_like
from kmx.rows.parts.labels import PartLabels

_UNUSED_STREAM = np.random.default_rng(0)  # Making one takes as long as a small fit.


def cluster(
    X: Any,
    k: int | None = None,
    algorithm: str = "kmeans++",
    *,
    seed: int | Generator | None = 0,
    threads: int | None = None,
    sample_weight: Any = None,
    memory: str | float | None = None,
    **params: Any,
) -> Clustering:
    """Cluster the rows of `X` into `k` groups. `X` is left as it is.

    Args:
        X: A table of real numbers, in any type and layout, a SciPy sparse matrix, a memory map,
            or a Dask array or DataFrame, whose labels are a Dask array.
        k: Left out for an algorithm that finds it, as dbscan does.
        algorithm: A name from `kmx list algorithms`, which also lists its `params`.
        seed: The same seed gives the same result as in a run. None draws a new one.
        threads: The most to use; by default, all cores. The result does not depend on it.
        sample_weight: How much each row counts. Rows of weight 0 are only labelled.
        memory: For a memory map or Dask collection, what to keep between passes, such as "2GB".

    Returns:
        A Clustering with `labels`, `centers`, `sse`, `objective`, `iterations` and `predict`.

    Raises:
        InputError: A ValueError that names what is wrong with the input.
    """
    method = ALGORITHMS[algorithm]
    for key, value in params.items():
        if isinstance(value, np.generic):
            params[key] = value.item()
    if isinstance(init := params.get("init"), str) and is_own(init):
        params["init"] = _function(init)
    settings: Any = method.params.parse(params)
    if method.takes_k:
        if k is None or isinstance(k, str):
            raise InputError(
                f"k should be a whole number, but is {k!r}. To have it chosen, call kmx.segment(X)."
            )
        k = _whole("k", k, 1)
    elif k is not None:
        raise InputError(f"{algorithm} finds the number of clusters itself. Leave out k.")
    threads = None if threads is None else _whole("threads", threads, 1)
    if seed is not None and type(seed) is not Generator:
        seed = _whole("seed", seed, 0)
    rng = _UNUSED_STREAM if method.is_deterministic(settings) else np.random.default_rng(seed)
    if isinstance(X, Dataset):
        X = X.values if X.divisor == 1 else X.X
    rows = as_any_rows(X, sample_weight, threads, None if memory is None else parse_memory(memory))
    with TerminalLine():
        found = fit(rows, k, method, settings, rng)
    if isinstance(found.labels, PartLabels):
        found.labels = labels_like(X, found.labels)
    found.iterations = found.iterations or 0
    return found


def _function(target: str) -> Any:
    """What "file.py:function" or "module:function" names. The file is run anew each time."""
    home, _, name = target.rpartition(":")
    if not (Path(home).is_file() if home.endswith(".py") else _is_module(home)):
        raise InputError(f"'init' names {home!r}, which is not found from {Path.cwd()}.")
    names = runpy.run_path(home) if home.endswith(".py") else vars(import_module(home))
    if not callable(names.get(name)):
        raise unknown("function", name, [each for each in names if callable(names[each])])
    return names[name]


def _is_module(name: str) -> bool:
    try:
        return find_spec(name) is not None
    except (ImportError, ValueError):  # Its package is missing, or it is no name.
        return False


def _whole(name: str, given: Any, least: int) -> int:
    is_whole = type(given) is int or (isinstance(given, Integral) and type(given) is not bool)
    if not is_whole or given < least:
        raise InputError(f"{name} should be a whole number of at least {least}, but is {given!r}.")
    return int(given)
