"""One trial, from a seed to the row that is stored. This runs in the workers."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import starmap
from typing import Any

from numpy.random import PCG64, Generator

from kmx.core.clustering import Clustering
from kmx.core.errors import InputError, Refused
from kmx.core.params import Params
from kmx.data.dataset import Dataset
from kmx.experiment.execution.environment import software_hash
from kmx.experiment.execution.job import Job, uncached
from kmx.experiment.user_code.adapters import (
    OwnAlgorithm,
    OwnMetric,
    own_seeding,
    seed_global_generators,
)
from kmx.experiment.user_code.code import OwnCode, describe
from kmx.experiment.user_code.fingerprint import load_as_planned
from kmx.experiment.user_code.generator import draw
from kmx.kernels.stopwatch import STOPWATCH
from kmx.model.budget import Budget, best_within
from kmx.store.codec import pack, pack_labels, pack_scores, unpack, unpack_labels, unpack_scores
from kmx.store.records import ABRIDGED, FAILED, OK, OWN_MARK, PAST_TIMEOUT, REFUSED, TrialRow
from kmx.tasks import TASKS
from kmx.tasks.base import Outcome

DEADLINE_SECONDS = 1.0  # Bounds the work that a killed run loses.
# Fitting and scoring take turns of this length. Small trials are then a sixth quicker, as the code
# of each stays in the processor's cache.
TURN_SECONDS = 0.003
WARM_UP_SECONDS = 0.5  # A slower fit hardly notices being the first.
WARM_UP_SECONDS_WITH_IMPORTS = 30
LARGE_OUTPUT_BYTES = 64_000
SCORED_OUTPUTS = ("centers", "history", "seconds", "folds")

Fitted = tuple[Dataset, Any, Outcome | None]
"""A seed's data, the task's form of them, and the new fit unless one is stored."""


class _Held(threading.local):
    """Kept between batches: the latest data, each task's form of them, and what has fitted them."""

    data: Any = None

    def hold(self, data: Dataset) -> None:
        if self.data is None or identity(self.data) != identity(data):
            self.data, self.problems, self.warm = uncached(data), dict[str, Any](), set[Any]()

    def drop(self) -> None:
        vars(self).clear()


HELD = _Held()


def identity(data: Dataset) -> object:
    return data.digest, data.columns, list(data.levels)


def as_row(item: int | TrialRow) -> TrialRow:
    """The stored trial, or an empty one for a seed."""
    return item if isinstance(item, TrialRow) else TrialRow(item, OK, None, "{}", None, None)


def run_trials(job: Job, on_fit: Callable[[], object] = lambda: None) -> Iterator[TrialRow]:
    """Each item's row on the HELD data, until the deadline. A trial's faults go in its row.

    `on_fit` is called whenever the timeout should start anew.
    """
    if job.software != software_hash():
        raise InputError(
            "A worker has another version of kmx or its libraries than this command. Install the "
            "same everywhere, restart the workers and run the same command again."
        )
    trials, deadline = _Trials(job, on_fit), time.monotonic() + DEADLINE_SECONDS
    # A crash is blamed on the first trial without a row, so an isolated one is finished at once.
    turn, fitted, due = 0 if job.is_isolated else TURN_SECONDS, [], 0.0
    for item in job.items:
        fitted.append((stored := as_row(item), trials.fit(stored)))
        if time.monotonic() >= due:
            yield from starmap(trials.row, fitted)
            if (now := time.monotonic()) > deadline:
                return
            fitted, due = [], now + turn
    yield from starmap(trials.row, fitted)


class _Trials:
    def __init__(self, job: Job, on_fit: Callable[[], object]) -> None:
        self.job, self.task, self.on_fit = job, TASKS[job.task], on_fit
        self.lowest = math.inf

    def fit(self, stored: TrialRow) -> Fitted | BaseException:
        try:
            data, problem = self._problem(stored.seed)
            return data, problem, None if stored.labels else self._fit(problem, stored.seed)
        except (Exception, SystemExit) as error:
            return error

    def row(self, stored: TrialRow, fitted: Fitted | BaseException) -> TrialRow:
        seed, _, _, packed, labels, outputs = stored
        scores = {} if labels is None else unpack_scores(packed)
        status, message, stage = OK, None, ""
        try:
            if isinstance(fitted, BaseException):
                raise fitted
            data, problem, outcome = fitted
            if outcome:
                # From here a fault keeps the fit, so that a broken metric costs no work.
                labels, outputs = pack_labels(outcome.labels), self._pack_outputs(outcome)
                scores = outcome.scores
            else:
                outcome = Outcome(unpack_labels(labels or b""), scores, unpack(outputs or pack({})))
                self.on_fit()
            subject = self.task.subject(data, problem, self.job.k, outcome)
            for key, compute in self._metrics.items():
                if key not in scores:
                    stage = key
                    if isinstance(compute, OwnMetric):  # It may draw a sample.
                        seed_global_generators(seed)
                    scores[key] = compute(subject)
        except (Exception, SystemExit) as error:
            status = REFUSED if isinstance(error, Refused) and labels is None else FAILED
            message = f"Metric {stage.partition(OWN_MARK)[0]}: " * bool(stage) + describe(error)
        return TrialRow(seed, status, message, pack_scores(scores), labels, outputs)

    def _problem(self, seed: int) -> tuple[Dataset, Any]:
        job, problems, held = self.job, HELD.problems, HELD.data
        if job.generator:
            data = draw(load_as_planned(job.generator), held.recipe["params"], seed)
        else:
            data = held.for_seed(seed)
        if data is not held or job.task not in problems:
            problems.clear()
            problems[job.task] = self.task.prepare(data)
        self.task.use_threads(problems[job.task], job.threads)
        return data, problems[job.task]

    @cached_property
    def _fit_once(self) -> Callable[..., Outcome]:
        """A function of the problem and `rng`."""
        job, method = self.job, self.job.method
        if method.code:
            own = load_as_planned(method.code)
            if job.timeout:  # Which leaves out imports.
                method.code.import_packages()
        if method.is_built_in:
            algorithm = self.task.algorithms[method.name]
            seeding = {"init": own_seeding(own)} if method.code else {}
            params = algorithm.params.parse(method.given | seeding)
        else:
            algorithm, params = OwnAlgorithm(own).as_built_in(method.given), Params()
        options = {"scores_start": True} if job.scores_start and job.task == "cluster" else {}
        return self.task.fitter(job.k, algorithm, params, **options)

    def _fit(self, problem: Any, seed: int) -> Outcome:
        job, method, fit_once = self.job, self.job.method, self._fit_once

        def fit(**options: Any) -> Outcome:
            if method.code:
                seed_global_generators(seed)
            self.on_fit()
            return fit_once(problem, Generator(PCG64(seed)), **options)

        # A first fit pays for imports and cold caches, so it is not the one that is timed.
        name = method.name, method.code and method.code.fingerprint
        modules, pauses, is_first = len(sys.modules), STOPWATCH.pauses, name not in HELD.warm
        if is_first or not method.budget:
            outcome = fit()
            HELD.warm.add(name)
        if method.budget:
            outcome = fit(restart=partial(self._restart, method.budget, job.replays.get(seed)))
        elif (has_imported := len(sys.modules) > modules) or is_first or pauses < STOPWATCH.pauses:
            longest = WARM_UP_SECONDS_WITH_IMPORTS if has_imported else WARM_UP_SECONDS
            outcome = fit() if (outcome.scores["seconds"] or 0) < longest else outcome
        if job.timeout and (outcome.scores["seconds"] or 0) > job.timeout:
            raise InputError(PAST_TIMEOUT.format(job.timeout))
        return outcome

    def _restart(
        self, budget: Budget, replay: int | None, fit: Callable[..., Clustering], rng: Generator
    ) -> Clustering:
        def fit_in_time(rng: Generator) -> Clustering:
            if budget.seconds:  # That bounds them all, so the timeout need only catch a hung one.
                self.on_fit()
            return fit(rng)

        most = 1 if self.job.method.is_deterministic else replay
        return best_within(budget, fit_in_time, rng, most, bool(replay))

    def _pack_outputs(self, outcome: Outcome) -> bytes | None:
        """Large outputs are dropped from a trial that an earlier one has beaten."""
        if not outcome.outputs:
            return None
        packed, objective = pack(outcome.outputs), outcome.scores.get("objective")
        is_beaten = objective is not None and objective >= self.lowest
        self.lowest = min(self.lowest, math.inf if objective is None else objective)
        if not is_beaten or len(packed) <= LARGE_OUTPUT_BYTES:
            return packed
        small = {
            name: value
            for name, value in outcome.outputs.items()
            if name in SCORED_OUTPUTS or len(pack(value)) <= LARGE_OUTPUT_BYTES
        }
        if len(small) < len(outcome.outputs):
            outcome.scores[ABRIDGED] = 1
        return pack(small)

    @cached_property
    def _metrics(self) -> dict[str, Any]:
        computes: dict[str, Any] = {}
        for key, source in self.job.metrics.items():
            if isinstance(source, OwnCode):
                computes[key] = OwnMetric(load_as_planned(source))
            else:
                metric = self.task.metrics[source]
                is_undefined = metric.needs_classes and HELD.data.y is None
                computes[key] = (lambda _: None) if is_undefined else metric.compute
        return computes
