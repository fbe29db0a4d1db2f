"""What a worker is told, and what it answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from kmx.data.dataset import Dataset
from kmx.experiment.execution.environment import software_hash
from kmx.experiment.user_code.code import OwnCode
from kmx.experiment.user_code.reads import Reads
from kmx.model.budget import Budget
from kmx.store.codec import unpack_scores
from kmx.store.records import TrialRow


@dataclass(frozen=True)
class Method:
    """One algorithm setting.

    Attributes:
        code: The user's algorithm, or their seeding for a built-in one.
        given, params: The parameters as the config has them, and with their defaults.
    """

    name: str
    is_built_in: bool
    code: OwnCode | None
    given: dict[str, Any]
    params: dict[str, Any]
    takes_k: bool
    is_deterministic: bool
    threads: int | str
    budget: Budget | None

    @property
    def source(self) -> str:
        """Only a built-in's has no colon: a notebook's function may be called kmeans too."""
        if self.is_built_in or not self.code:
            return self.name
        return f"python:{self.code.name}" if self.code.pickled else self.code.target


@dataclass(frozen=True)
class Job:
    """Some trials of one cell.

    Attributes:
        items: Each is a seed to fit, or a stored trial that lacks a metric.
        metrics: What computes each from the labels, by the key that stores it.
        threads: The most that a trial may use.
        generator: The user's code that draws each seed's data.
        scores_start: The config lists `initial_sse`, which takes a pass over the rows.
        plan_id: Set if the plan has a user's code. No other plan gets its worker processes.
        losses: How often a worker was lost while it ran, perhaps by its fault.
        replays: By seed, the restarts that a stored trial made in its time, to be made again.
        software: The hash of kmx and its libraries, which the worker's must match.
    """

    cell: str
    task: str
    data: Dataset
    method: Method
    k: int | None
    items: Sequence[int | TrialRow]
    metrics: dict[str, str | OwnCode]
    timeout: float | None
    threads: int
    generator: OwnCode | None
    scores_start: bool
    plan_id: str = ""
    losses: int = 0
    replays: dict[int, int] = field(default_factory=dict)
    software: str = field(default_factory=software_hash)

    def __getstate__(self) -> dict[str, Any]:
        """It travels without its data, which each worker gets only once."""
        return vars(self) | {"data": None}

    @property
    def has_own_code(self) -> bool:
        sources = self.method.code, self.generator, *self.metrics.values()
        return any(isinstance(each, OwnCode) for each in sources)

    @property
    def is_isolated(self) -> bool:
        """Whether its trials must run in a process of their own, as they may hang or crash."""
        return self.losses > 0 or self.timeout is not None or self.has_own_code

    def replaying(self, stored: Iterable[TrialRow]) -> "Job":
        """A budget of time gives the same result again only with the same number of restarts."""
        if not (self.method.budget and self.method.budget.seconds):
            return self
        counts = {row.seed: unpack_scores(row.scores).get("restarts") for row in stored}
        return replace(self, replays={seed: int(n) for seed, n in counts.items() if n})


class Done(NamedTuple):
    """The first trials of a job, the time they took, and the files that they may depend on."""

    cell: str
    rows: list[TrialRow]
    seconds: float
    reads: Reads


def count_trials(jobs: Iterable[Job]) -> int:
    return sum(len(job.items) for job in jobs)


def uncached(data: Dataset) -> Dataset:
    """The data without what has been worked out from them, but for their hash."""
    copy = replace(data)
    vars(copy)["digest"] = data.digest
    return copy
