"""What a worker is told, and what it answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from kmx.data.dataset import Dataset
from kmx.experiment.user_code.code import OwnCode
from kmx.experiment.user_code.reads import Reads
from kmx.model.budget import Budget
from kmx.store.codec import unpack_scores
from kmx.store.records import OK, TrialRow

Items = Sequence[int | TrialRow]
"""Trials to do: a seed to fit, or a stored trial that lacks a metric."""


@dataclass(frozen=True)
class Job:
    """Everything but the data that a cell's trials need.

    Attributes:
        method: A built-in algorithm's name, or the user's code.
        metrics: The metrics to compute from the labels, by the key that stores them.
        software: The hash of kmx and its libraries, which the worker's must match.
        own_code: The fingerprint of `method`, if that is the user's.
        generator: The user's code that draws each seed's data.
        plan_id: New for each plan. Workers outlive a run; what they loaded for it must not.
        is_suspect: It was running when a worker was lost, and may be the cause.
        scores_start: The config lists `initial_sse`, which takes a pass over the rows.
        most_restarts: Under a budget.
        replays: By seed, the restarts that a stored trial made in its time, to be made again.
    """

    cell: str
    task: str
    method: str | OwnCode
    params: dict[str, Any]
    k: int | None
    metrics: dict[str, str | OwnCode]
    software: str
    own_code: str
    plan_id: str
    threads: int
    timeout: float | None
    generator: OwnCode | None = None
    is_suspect: bool = False
    scores_start: bool = False
    budget: Budget | None = None
    most_restarts: int | None = None
    replays: dict[int, int] = field(default_factory=dict)

    @property
    def own_fit(self) -> OwnCode | None:
        """The user's code that its fit runs."""
        return self.method if isinstance(self.method, OwnCode) else None

    @property
    def has_own_code(self) -> bool:
        sources = self.own_fit, self.generator, *self.metrics.values()
        return any(isinstance(each, OwnCode) for each in sources)

    @property
    def is_isolated(self) -> bool:
        """Whether its trials must run in a process of their own, as they may hang or crash."""
        return self.is_suspect or self.timeout is not None or self.has_own_code

    @property
    def method_name(self) -> str:
        """Only a built-in's has no colon: a notebook's function may be called kmeans too."""
        if not isinstance(code := self.method, OwnCode):
            return code
        return code.seeds or (f"python:{code.name}" if code.pickled else code.target)


Parts = list[tuple[Job, Items]]
"""A batch of trials on one data set."""


@dataclass(frozen=True)
class Work:
    """Some trials of one cell."""

    job: Job
    data: Dataset
    items: Items

    def with_job(self, **changes: Any) -> "Work":
        return replace(self, job=replace(self.job, **changes))

    def replaying(self, stored: Iterable[TrialRow]) -> "Work":
        """A budget of time gives the same result again only with the same number of restarts."""
        if not (self.job.budget and self.job.budget.seconds):
            return self
        counts = {row.seed: unpack_scores(row.scores).get("restarts") for row in stored}
        return self.with_job(replays={seed: int(n) for seed, n in counts.items() if n})


class Done(NamedTuple):
    """The first trials of one part of a batch."""

    cell: str
    rows: list[TrialRow]
    seconds: float
    reads: Reads


def as_row(item: int | TrialRow) -> TrialRow:
    """The stored trial, or an empty one for a seed."""
    return item if isinstance(item, TrialRow) else TrialRow(item, OK, None, "{}", None, None)


def uncached(data: Dataset) -> Dataset:
    """The data without what has been worked out from them, but for their hash."""
    copy = replace(data)
    vars(copy)["digest"] = data.digest
    return copy
