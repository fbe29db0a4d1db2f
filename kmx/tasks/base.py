"""The form that every task has."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from kmx.core.algorithm import Algorithm
from kmx.core.arrays import Array
from kmx.core.metric import Metric
from kmx.data.dataset import Dataset
from kmx.data.spec import DataSpec

SECONDS = Metric("Time of the fit alone: no loading, compiling or scoring.", False)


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


@dataclass(frozen=True)
class Task:
    """A trial is `finish(problem, algorithm.fit(problem, k, rng, params))`, the fit being timed.

    Attributes:
        load: Reads and checks a data setting, before any trial.
        prepare: Turns the data into the `problem` that the algorithms take, once per worker.
        use_threads: Lets the fits on a problem use so many threads.
        default_k: The k to use where the config gives none.
        check_k: Raises InputError, before any trial, for a k that the problem cannot have.
        finish: Turns an algorithm's return value into what is stored.
        subject: `subject(data, problem, outcome)` is what each metric's `compute` receives.
    """

    algorithms: Mapping[str, Algorithm]
    metrics: Mapping[str, Metric]
    default_metrics: tuple[str, ...]
    load: Callable[[DataSpec], Dataset]
    prepare: Callable[[Dataset], Any]
    use_threads: Callable[[Any, int], object] = lambda problem, threads: None
    default_k: Callable[[Dataset], int | None] = lambda data: data.k
    check_k: Callable[[Any, int], object] = lambda problem, k: None
    finish: Callable[[Any, Any], Outcome] = lambda problem, outcome: outcome
    subject: Callable[[Dataset, Any, Outcome], Any] = lambda data, problem, outcome: outcome

    def metrics_with(self, algorithms: Iterable[str]) -> dict[str, Metric]:
        """Its own metrics, and those that the built-in ones among `algorithms` report."""
        metrics = dict(self.metrics)
        for name in algorithms:
            metrics |= self.algorithms[name].reports if name in self.algorithms else {}
        return metrics
