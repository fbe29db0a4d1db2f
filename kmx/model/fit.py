"""The one fit: check, fit and finish. Every front door and every trial goes through it."""

from typing import Any

import numpy as np
from numpy.random import Generator

from kmx.algorithms import ALGORITHMS
from kmx.algorithms.init import first_start, with_rows_taken
from kmx.core.algorithm import Algorithm
from kmx.core.arrays import Array
from kmx.core.clustering import Clustering
from kmx.core.errors import BadRow, InputError, Refused
from kmx.core.wording import counted, listed
from kmx.kernels.stopwatch import STOPWATCH
from kmx.model.model import Model
from kmx.model.parts import check_parts, has_own_start, lloyd_on_parts
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows
from kmx.rows.distance import DISTANCES, EUCLIDEAN, Distance
from kmx.rows.noise import charged_sse
from kmx.rows.parts.rows import PartRows


def fit(rows: Rows, k: Any, algorithm: Algorithm, params: Any, rng: Generator) -> Clustering:
    """Cluster the rows. Those with no weight or no direction are labelled only at the end."""
    rows, fitted, kept, distance = _checked(rows, k, algorithm, params)
    if kept is not None:
        params = with_rows_taken(params, rows)
    began = STOPWATCH.now()
    found: Clustering
    if type(rows) is PartRows:  # A start from a sample unless one is given, then Lloyd on all.
        sample = None if has_own_start(params) else rows.sample_for(k)
        start = fit(sample, k, algorithm, params, rng) if sample else None
        found = lloyd_on_parts(rows, k, params, rng, start)
        found.notes = _empty_row_notes(rows.count_empty(distance))
    else:
        found = algorithm.fit(fitted, k, rng, params)
    found.seconds = STOPWATCH.now() - began

    if found.sse is None and found.labels.min() < 0:
        _finish_with_noise(fitted, found)
    elif found.centers is None:
        found.centers = fitted.means(found.labels, int(found.labels.max()) + 1)
        found.centers_are_means = True
    found.model = Model(np.asarray(found.centers), found.distance or distance, found.rule)
    if kept is not None:
        _extend_to_all_rows(found, rows, kept)
    for name, output in found.outputs.items():
        if callable(output):
            found.outputs[name] = output(rows)
    if found.sse is None:
        found.sse = rows.sse(found.labels)
    if found.objective is None:
        found.objective = found.sse
    return found


def fit_and_score_start(
    rows: Rows, k: Any, algorithm: Algorithm, params: Any, rng: Generator
) -> Clustering:
    """`fit`, with the score `initial_sse` if it had a start. That takes a pass outside its time."""
    with first_start() as starts:
        found = fit(rows, k, algorithm, params, rng)
    if starts and not isinstance(rows, PartRows) and starts[0].shape == (k, rows.d):
        _, fitted, _, distance = _checked(rows, k, algorithm, params)
        found.scores["initial_sse"] = Model(starts[0], distance).inertia(fitted)
    return found


def _extend_to_all_rows(found: Clustering, rows: Rows, kept: Array) -> None:
    """Label the rows that were set aside."""
    model, labels = found.model, np.full(rows.n, -1, np.int32)
    labels[kept] = found.labels
    if len(model.centers):  # Otherwise all is noise.
        labels[~kept] = model.predict(rows.subset(np.flatnonzero(~kept)))
    found.labels = labels
    if notes := _empty_row_notes(model.distance.count_empty(rows)):
        found.notes, found.sse, found.centers_are_means = notes, None, False


def _finish_with_noise(rows: Rows, found: Clustering) -> None:
    """Rows labelled -1 have no centre. The SSE is charged for them, as every score is."""
    k = int(found.labels.max()) + 1
    labels = np.where(found.labels < 0, k, found.labels).astype(np.int32)
    found.sse = charged_sse(rows, labels)
    if found.centers is None:
        found.centers, found.centers_are_means = rows.means(labels, k + 1)[:k], True


def check(rows: Rows, k: Any, algorithm: Algorithm, params: Any) -> list[str]:
    """Raise what `fit` would before it starts, and return the notes that it would make."""
    rows, _, _, distance = _checked(rows, k, algorithm, params)
    if isinstance(rows, PartRows):
        return _empty_row_notes(rows.count_empty(distance))
    return _empty_row_notes(distance.count_empty(rows))


def _checked(
    rows: Rows, k: Any, algorithm: Algorithm, params: Any
) -> tuple[Rows, Rows, Any, Distance]:
    """The rows as the algorithm takes them, those it fits, which those are unless all; distance."""
    distance = DISTANCES[vars(params).get("distance", "euclidean")]
    if type(rows) is PartRows:
        check_parts(rows, k, algorithm, params)
        return rows, rows, None, distance
    if not algorithm.takes_sparse and not isinstance(rows, DenseRows):
        rows = _dense(rows)
    rows.require_finite(algorithm.is_lloyd and distance is EUCLIDEAN and rows.weights is None)
    if algorithm.check:
        algorithm.check(rows, k, params)
    fitted, kept = rows, None
    if distance is not EUCLIDEAN or rows.weights is not None:
        fitted, kept = rows.derived(_fitted_rows, distance) or (rows, None)
        fitted.threads = rows.threads
    if k is not None:
        distance.prepare(fitted).require_distinct(k)
    return rows, fitted, kept, distance


def _dense(rows: Rows) -> Rows:
    try:
        return rows.dense("")
    except InputError as error:
        names = listed([name for name in ALGORITHMS if ALGORITHMS[name].takes_sparse])
        raise Refused(
            f"This algorithm takes dense rows only. {error}These take sparse rows: {names}."
        ) from None


def _fitted_rows(rows: Rows, distance: Distance) -> tuple[Rows, Array] | None:
    takes_part = rows.masses > 0
    takes_part[distance.empty_rows(rows)] = False
    if takes_part.all():
        distance.require_defined(rows)
        return None
    if not takes_part.any():
        raise InputError("Every row is all zeros, so none has a cosine distance.")
    fitted = rows.subset(np.flatnonzero(takes_part))
    try:
        distance.require_defined(fitted)
    except BadRow as error:
        raise BadRow(int(np.flatnonzero(takes_part)[error.index]), error.problem) from None
    return fitted, takes_part


def _empty_row_notes(count: int) -> list[str]:
    if not count:
        return []
    return [
        f"All zeros, as an empty document is: {counted(count, 'row')}. Under the cosine distance "
        "such a row is equally far from every centre, so it goes to the first and moves none."
    ]
