"""One trial, from a seed to the row that is stored. This runs in the workers."""

import math
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from numpy.random import PCG64, Generator

import kmx
from kmx.core.algorithm import Algorithm
from kmx.core.clustering import Clustering
from kmx.core.errors import InputError, Refused
from kmx.core.params import Params
from kmx.core.urls import without_secrets
from kmx.data.dataset import Dataset
from kmx.experiment.execution.job import Items, Job, as_row
from kmx.experiment.user_code.adapters import (
    OwnAlgorithm,
    OwnMetric,
    own_seeding,
    seed_global_generators,
)
from kmx.experiment.user_code.code import OwnCode
from kmx.experiment.user_code.fingerprint import fingerprint
from kmx.experiment.user_code.generator import draw
from kmx.experiment.user_code.sources import is_installed
from kmx.kernels.stopwatch import STOPWATCH
from kmx.model.budget import Budget, best_within
from kmx.store.codec import pack, pack_labels, pack_scores, unpack, unpack_labels, unpack_scores
from kmx.store.records import (
    ABRIDGED,
    FAILED,
    OK,
    OWN_MARK,
    PAST_TIMEOUT,
    REFUSED,
    TrialRow,
    is_own_metric,
)
from kmx.tasks import TASKS
from kmx.tasks.base import Outcome

WARM_UP_SECONDS = 0.5  # A slower fit hardly notices being the first.
WARM_UP_SECONDS_WITH_IMPORTS = 30
LARGE_OUTPUT_BYTES = 64_000
SCORED_OUTPUTS = ("centers", "history", "seconds", "folds")


class WorkerCache(threading.local):
    """What a worker keeps between batches: the latest data, and the code that it has loaded."""

    def __init__(self) -> None:
        self.on_fit: Callable[[], object] = lambda: None
        self._own: dict[tuple[str, str], Any] = {}
        self.use(None)

    def use(self, data: Any) -> None:
        self.data, self.problems, self.warm = data, dict[str, Any](), set[str]()

    def run(self, job: Job, items: Items) -> Iterator[TrialRow]:
        """Each item's row. Whatever goes wrong in a trial is recorded in its row."""
        return map(_CellTrials(self, job).row, items)

    def load(self, code: OwnCode, planned: str) -> Any:
        if (code.target, planned) not in self._own:
            loaded = code.load()
            if fingerprint(code) != planned:
                raise InputError(
                    f"A package that {code.target} uses has changed since the run began, or is "
                    "another version on this worker."
                )
            self._own[code.target, planned] = loaded
        return self._own[code.target, planned]


class _CellTrials:
    def __init__(self, cache: WorkerCache, job: Job) -> None:
        self.cache, self.job, self.task = cache, job, TASKS[job.task]
        self.lowest = math.inf

    def row(self, item: int | TrialRow) -> TrialRow:
        row = as_row(item)
        scores, stage = {} if row.labels is None else unpack_scores(row.scores), ""
        try:
            data, problem = self._problem(row.seed)
            if row.labels is None:
                outcome = self._fit(problem, row.seed)
                labels, outputs = pack_labels(outcome.labels), self._pack_outputs(outcome)
            else:
                labels, outputs = row.labels, row.outputs
                outcome = Outcome(unpack_labels(labels), scores, unpack(outputs) if outputs else {})
                self.cache.on_fit()
            # From here a fault keeps the fit, so that a broken metric costs no work.
            row, scores = TrialRow(row.seed, OK, None, "", labels, outputs), outcome.scores
            subject = self.task.subject(data, problem, self.job.k, outcome)
            for key, compute in self._metrics.items():
                if key not in scores:
                    stage = key
                    if is_own_metric(key):  # It may draw a sample.
                        seed_global_generators(row.seed)
                    scores[key] = compute(subject)
        except (Exception, SystemExit) as error:
            status = REFUSED if isinstance(error, Refused) and row.labels is None else FAILED
            prefix = f"Metric {stage.partition(OWN_MARK)[0]}: " if stage else ""
            row = row._replace(status=status, message=prefix + describe(error))
        return TrialRow(*row[:3], pack_scores(scores), *row[4:])

    def _problem(self, seed: int) -> tuple[Dataset, Any]:
        problems, data = self.cache.problems, self.cache.data
        if self.job.generator:
            generator = self.cache.load(self.job.generator, data.recipe["code"])
            data = draw(generator, data.recipe["params"], seed)
        else:
            data = data.for_seed(seed)
        if data is not self.cache.data or self.job.task not in problems:
            problems.clear()
            problems[self.job.task] = self.task.prepare(data)
        self.task.use_threads(problems[self.job.task], self.job.threads)
        return data, problems[self.job.task]

    @cached_property
    def _algorithm(self) -> tuple[Algorithm, Any]:
        """With its parameters."""
        job = self.job
        if not isinstance(job.method, OwnCode):
            algorithm = self.task.algorithms[job.method]
            return algorithm, algorithm.params.parse(job.params)
        own = self.cache.load(job.method, job.own_code)
        if job.timeout:  # Which leaves out imports.
            job.method.import_packages()
        if job.method.seeds:
            algorithm = self.task.algorithms[job.method.seeds]
            return algorithm, algorithm.params.parse(job.params | {"init": own_seeding(own)})
        own = OwnAlgorithm(own)
        return as_algorithm(lambda rows, k, rng, _: own.fit(rows, k, rng, job.params)), Params()

    def _fit(self, problem: Any, seed: int) -> Outcome:
        job, (algorithm, params) = self.job, self._algorithm

        def fit(**options: Any) -> Outcome:
            if job.own_code:
                seed_global_generators(seed)
            self.cache.on_fit()
            options |= {"scores_start": True} if job.scores_start else {}
            rng = Generator(PCG64(seed))
            return self.task.fit(problem, job.k, algorithm, params, rng, **options)

        # A first fit pays for imports and cold caches, so it is not the one that is timed.
        name = job.method_name + job.own_code
        modules, pauses, is_first = len(sys.modules), STOPWATCH.pauses, name not in self.cache.warm
        if is_first or not job.budget:
            outcome = fit()
            self.cache.warm.add(name)
        if job.budget:
            outcome = fit(restart=partial(self._restart, job.budget, job.replays.get(seed)))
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
                self.cache.on_fit()
            return fit(rng)

        return best_within(budget, fit_in_time, rng, replay or self.job.most_restarts, bool(replay))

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
                computes[key] = OwnMetric(self.cache.load(source, key.partition(OWN_MARK)[2]))
            else:
                metric = self.task.metrics[source]
                is_undefined = metric.needs_classes and self.cache.data.y is None
                computes[key] = (lambda _: None) if is_undefined else metric.compute
        return computes


def as_algorithm(fit: Callable[..., Any]) -> Algorithm:
    """A fit that checks its own parameters and takes any rows, as a user's does."""
    return Algorithm(fit, Params, takes_sparse=True)


def describe(error: BaseException) -> str:
    """An error in one line, with the place in the user's code that raised it."""
    if isinstance(error, InputError):
        return str(error)
    text = f"{type(error).__name__}: {error}"
    if isinstance(error, ValueError) and any(sign in text for sign in ("read-only", "WRITEABLE")):
        text = "X is read-only, as every trial shares it. Work on X.copy()"
    elif isinstance(error, MemoryError):
        text = f"It ran out of memory. {error}"
    frames = traceback.extract_tb(error.__traceback__)
    ours = str(Path(kmx.__file__).parent)
    with suppress(IndexError):
        theirs = [frame for frame in frames if not frame.filename.startswith((ours, "<"))]
        frame = [each for each in theirs if not is_installed(each.filename)][-1]
        text += f" ({Path(frame.filename).name}, line {frame.lineno})"
    return without_secrets(" ".join(text.split()))
