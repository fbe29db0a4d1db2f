"""Cluster an array."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.random import Generator

from kmx.algorithms import ALGORITHMS
from kmx.algorithms.kmeans import kmeans, kmeans_plus_plus
from kmx.algorithms.starts import check_start, draw_start, is_fixed
from kmx.api.arrays import as_values, as_weights
from kmx.core.algorithm import Algorithm
from kmx.core.arrays import Array
from kmx.core.clustering import Clustering
from kmx.core.errors import BadRow, InputError
from kmx.kernels.partition import as_measured, cluster_means, nearest_labels, partition_sse
from kmx.kernels.sphere import directions
from kmx.kernels.threads import all_cores
from kmx.rows.dense import DenseRows

_UNUSED_STREAM = np.random.default_rng(0)  # Making one takes as long as a small fit.


def cluster(
    X: Any,
    k: int,
    algorithm: str = "kmeans++",
    *,
    seed: int | Generator | None = 0,
    threads: int | None = None,
    sample_weight: Any = None,
    **params: Any,
) -> Clustering:
    """Cluster the rows of `X` into `k` groups. `X` is left as it is.

    Args:
        X: A table of real numbers, in any type and layout.
        algorithm: A name from `kmx list algorithms`, which also lists its `params`.
        seed: The same seed gives the same result as in a run. None draws a new one.
        threads: The most to use; by default, all cores. The result does not depend on it.
        sample_weight: How much each row counts. Rows of weight 0 are only labelled.

    Returns:
        A Clustering with `labels`, `centers`, `sse`, `objective` and `iterations`.

    Raises:
        InputError: A ValueError that names what is wrong with the input.
    """
    method = ALGORITHMS[algorithm]
    for key, value in params.items():
        if isinstance(value, np.generic):
            params[key] = value.item()
    settings: Any = method.params.parse(params)
    k = _whole("k", k, 1)
    threads = all_cores() if threads is None else _whole("threads", threads, 1)
    if seed is not None and type(seed) is not Generator:
        seed = _whole("seed", seed, 0)
    rng = _UNUSED_STREAM if method.is_deterministic(settings) else np.random.default_rng(seed)
    values = as_values(X)
    weights = None if sample_weight is None else as_weights(sample_weight, len(values))
    if weights is None or weights.all():
        return _fit(method, DenseRows(values, 1.0, weights, threads), k, rng, settings)
    return _fit_weighted_rows(method, DenseRows(values, threads=threads), weights, k, rng, settings)


def _whole(name: str, given: Any, least: int) -> int:
    is_whole = type(given) is int or (isinstance(given, Integral) and type(given) is not bool)
    if not is_whole or given < least:
        raise InputError(f"{name} should be a whole number of at least {least}, but is {given!r}.")
    return int(given)


def _fit(method: Algorithm, points: DenseRows, k: int, rng: Generator, settings: Any) -> Clustering:
    if (method is kmeans or method is kmeans_plus_plus) and settings.distance == "euclidean":
        _ = points.sketch  # It checks the values in a pass that these fits need anyway.
    else:
        points.require_finite()
    points.require_distinct(k)
    if method.check:
        method.check(points, k, settings)
    fit: Clustering = method.fit(points, k, rng, settings)
    if fit.centers is None:
        fit.centers = cluster_means(points, fit.labels, int(fit.labels.max()) + 1)
        fit.centers_are_means = True
    if fit.sse is None:
        fit.sse = partition_sse(points, fit.labels)
    if fit.objective is None:
        fit.objective = fit.sse
    if fit.iterations is None:
        fit.iterations = 0
    return fit


def _fit_weighted_rows(
    method: Algorithm, every: DenseRows, weights: Array, k: int, rng: Generator, settings: Any
) -> Clustering:
    """Fit the rows that have weight, then give the others their nearest centres."""
    every.require_finite()
    if is_fixed(init := getattr(settings, "init", "random")):  # Row numbers count all rows.
        check_start(init, every, k)
        settings = settings.model_copy(update={"init": draw_start(init, every, k, rng)})
    kept = weights > 0
    try:
        fit = _fit(method, every.subset(np.flatnonzero(kept), weights[kept]), k, rng, settings)
    except BadRow as error:
        raise BadRow(int(np.flatnonzero(kept)[error.index]), error.problem) from None
    assert fit.centers is not None
    distance: Any = getattr(settings, "distance", "euclidean")
    others = directions(every.subset(np.flatnonzero(~kept)), distance)
    rows, centers = as_measured(others, fit.centers, fit.outputs.get("distance_scales", []))
    labels = np.empty(every.n, np.int32)
    labels[kept], labels[~kept] = fit.labels, nearest_labels(rows, centers, distance != "euclidean")
    fit.labels = labels
    return fit
