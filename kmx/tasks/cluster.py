"""The `cluster` task: partition the rows, and score the partition."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from kmx.algorithms import ALGORITHMS
from kmx.core.algorithm import Algorithm
from kmx.core.clustering import Clustering
from kmx.core.metric import INITIAL_SSE, Metric
from kmx.data.dataset import Dataset
from kmx.data.load import load
from kmx.metrics import METRICS
from kmx.metrics.partition import Partition
from kmx.model.fit import check, fit, fit_and_score_start
from kmx.rows.base import Rows
from kmx.tasks.base import SECONDS, SECONDS_CPU, Outcome, Task

REPORTED = {
    "sse": Metric("Sum of the rows' squared Euclidean distances to their cluster means.", False),
    INITIAL_SSE: Metric(
        "Sum of the rows' squared distances to the nearest centre of the (first) start.", False
    ),
    "objective": Metric("What the algorithm itself minimises; not comparable across them.", None),
    "clusters": Metric("How many clusters have rows. Noise is not one.", None),
    "noise": Metric("Share of the rows that the algorithm left out of every cluster.", None),
    "iterations": Metric("Passes, centre updates or generations, as the algorithm counts.", False),
    "converged": Metric("1 if the fit settled before its limit of iterations, else 0.", True),
    "evaluations": Metric(
        "Distances that the method's plain form would compute: its effort.", False
    ),
    "restarts": Metric("Under a budget, how many runs ended within it.", None),
    "seconds": SECONDS,
    "seconds_cpu": SECONDS_CPU,
}


def fitter(
    k: int | None, algorithm: Algorithm, params: Any, scores_start: bool = False
) -> Callable[..., Outcome]:
    unprepared: dict[Rows, Rows] = {}

    def fit_anew(checked: Rows, *how: Any) -> Clustering:
        """Another trial's quantised rows or summary would be time that this one did not pay."""
        began = time.process_time()
        if checked not in unprepared:
            unprepared.clear()
            unprepared[checked] = checked.unprepared()
        found: Clustering = algorithm.fit(unprepared[checked], *how)
        found.scores["seconds_cpu"] = time.process_time() - began
        return found

    timed = replace(algorithm, fit=fit_anew, is_lloyd=False)

    def trial(rows: Rows, rng: Generator, restart: Any = None) -> Outcome:
        """`restart(fit, rng)` may call the fit several times, and returns the run to keep."""
        start: dict[str, float | None] = {}
        unprepared.clear()

        def fit_once(rng: Generator) -> Clustering:
            if start or not scores_start:  # The first is scored: the best run's is no fair sample.
                return fit(rows, k, timed, params, rng)
            found = fit_and_score_start(rows, k, timed, params, rng)
            start[INITIAL_SSE] = found.scores.get(INITIAL_SSE)
            return found

        outcome = _as_stored(restart(fit_once, rng) if restart else fit_once(rng))
        outcome.scores |= start
        return outcome

    return trial


def _as_stored(found: Clustering) -> Outcome:
    """Rows labelled -1 are noise. They are stored under the highest label."""
    labels = np.asarray(found.labels)
    sizes = np.bincount(labels + 1)
    if sizes[0]:
        labels = np.where(labels < 0, len(sizes) - 1, labels).astype(labels.dtype)
    scores: dict[str, float | None] = {
        "sse": found.sse,
        "objective": found.objective,
        "clusters": int(np.count_nonzero(sizes[1:])),
        "noise": int(sizes[0]) / len(labels),
        "iterations": found.iterations,
        "converged": None if found.converged is None else int(found.converged),
        **found.scores,
        "seconds": found.seconds,
    }
    outputs = dict(found.outputs)
    if found.history is not None and len(found.history):
        outputs["history"] = found.history
        scores["evaluations"] = found.history.item(-1, 1)
    if found.centers is not None and not found.centers_are_means:
        outputs["centers"] = found.centers
    return Outcome(labels, scores, outputs)


def partition(data: Dataset, rows: Rows, k: int | None, outcome: Outcome) -> Partition:
    # Centres of length 1 say nothing of the rows' own distances, so the means stand in for them.
    centers = None if outcome.outputs.get("centers_on_sphere") else outcome.outputs.get("centers")
    known, has_noise = data.best_known_sse(k), bool(outcome.scores.get("noise"))
    return Partition(rows, outcome.labels, data.classes, centers, known, data.has_class, has_noise)


TASK = Task(
    algorithms=ALGORITHMS,
    metrics=REPORTED | METRICS,
    default_metrics=("sse", "accuracy", "ari", "iterations", "seconds"),
    load=load,
    prepare=lambda data: data.rows,
    use_threads=lambda rows, threads: setattr(rows, "threads", threads),
    check=check,
    fitter=fitter,
    subject=partition,
)
