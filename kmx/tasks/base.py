"""The form that every task has."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.random import Generator

from kmx.core.algorithm import Algorithm
from kmx.core.arrays import Array
from kmx.core.metric import Metric
from kmx.data.dataset import Dataset
from kmx.data.spec import DataSpec
from kmx.kernels.stopwatch import STOPWATCH

SECONDS = Metric(
    "Time of the fit and its own preparation: no loading, compiling or scoring.", False
)
SECONDS_CPU = Metric("The same in processor time, over all threads.", False)


@dataclass(slots=True)
class Outcome:
    """What is stored of one trial, and all that a metric added later may use.

    Attributes:
        labels: A whole number per row: its cluster, predicted class or group.
        scores: Figures that the fit reports. The lowest `objective` marks a cell's best trial.
        outputs: Named arrays, small tables (dicts of columns), numbers or text.
    """

    labels: Array
    scores: dict[str, float | None] = field(default_factory=dict)
    outputs: dict[str, Any] = field(default_factory=dict)


def check_algorithm(problem: Any, k: int | None, algorithm: Algorithm, params: Any) -> list[str]:
    if algorithm.check:
        algorithm.check(problem, k, params)
    return []


def timed_fitter(
    k: int | None,
    algorithm: Algorithm,
    params: Any,
    finish: Callable[[Any, Any], Outcome] = lambda problem, outcome: outcome,
) -> Callable[..., Outcome]:
    """`finish` turns what the algorithm returns into what is stored."""

    def fit(problem: Any, rng: Generator) -> Outcome:
        check_algorithm(problem, k, algorithm, params)
        began, cpu = STOPWATCH.now(), time.process_time()
        result = algorithm.fit(problem, k, rng, params)
        times = {"seconds": STOPWATCH.now() - began, "seconds_cpu": time.process_time() - cpu}
        outcome = finish(problem, result)
        outcome.scores.update(times)
        return outcome

    return fit


@dataclass(frozen=True)
class Task:
    """A trial is `fitter(k, algorithm, params)(problem, rng)`, which checks, fits and times.

    Attributes:
        load: Reads and checks a data setting, before any trial.
        prepare: Turns the data into the `problem` that the algorithms take, once per worker.
        use_threads: Lets the fits on a problem use so many threads.
        default_k: The k to use where the config gives none.
        check: `check(problem, k, algorithm, params)` raises InputError, before any trial, for
            what cannot be fitted, and returns what the user should know.
        subject: `subject(data, problem, k, outcome)` is what each metric's `compute` receives.
    """

    algorithms: Mapping[str, Algorithm]
    metrics: Mapping[str, Metric]
    default_metrics: tuple[str, ...]
    load: Callable[[DataSpec], Dataset]
    prepare: Callable[[Dataset], Any]
    use_threads: Callable[[Any, int], object] = lambda problem, threads: None
    default_k: Callable[[Dataset], int | None] = lambda data: data.k
    check: Callable[[Any, Any, Algorithm, Any], list[str]] = check_algorithm
    fitter: Callable[..., Callable[..., Outcome]] = timed_fitter
    subject: Callable[[Dataset, Any, Any, Outcome], Any] = lambda data, problem, k, outcome: outcome

    def metrics_with(self, algorithms: Iterable[str]) -> dict[str, Metric]:
        """Its own metrics, and those that the built-in ones among `algorithms` report."""
        metrics = dict(self.metrics)
        for name in algorithms:
            metrics |= self.algorithms[name].reports if name in self.algorithms else {}
        return metrics
