"""What a plan still needs, given what is stored."""

from array import array
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

from kmx.core.metric import INITIAL_SSE
from kmx.experiment.execution.job import Work
from kmx.experiment.plan import Plan
from kmx.experiment.recheck import Stale
from kmx.store.database import Database


@dataclass
class Pending:
    """Out of `total` trials.

    Attributes:
        fits: The trials to run.
        scorings: The stored trials that lack a metric.
    """

    fits: list[Work] = field(default_factory=list)
    scorings: list[Work] = field(default_factory=list)
    total: int = 0

    @property
    def work(self) -> list[Work]:
        return self.fits + self.scorings

    @property
    def to_fit(self) -> int:
        return sum(len(work.items) for work in self.fits)

    @property
    def to_score(self) -> int:
        return sum(len(work.items) for work in self.scorings)


class _StoredRows(Sequence[Any]):
    """A cell's stored trials, fetched only when a batch is sent, so that memory stays small."""

    def __init__(self, database: Database, cell: str, seeds: Any) -> None:
        self.database, self.cell, self.seeds = database, cell, memoryview(seeds)

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return _StoredRows(self.database, self.cell, self.seeds[at])
        return self.database.trial(self.cell, self.seeds[at])


def find_pending(plan: Plan, database: Database | None, stale: Stale) -> Pending:
    """Without a database, every trial."""
    study, pending = plan.study, Pending()
    # No trial has a score by an empty name, so a stale metric makes each one incomplete.
    needed = [key if key not in stale.metrics else "" for key in study.stored_as.values()]
    for cell in {cell.key: cell for cell in study.cells}.values():
        seeds, job, data = study.seeds_of(cell), plan.jobs[cell.key], plan.datasets[cell.data_key]
        pending.total += len(seeds)
        if database is None or cell.key in stale.cells:
            pending.fits.append(Work(job, data, seeds))
            continue
        is_scored = database.progress(cell.key, needed)
        planned = seeds if isinstance(seeds, range) else set(seeds)
        if not all(map(planned.__contains__, is_scored)):
            _forget_abridged_best(is_scored, database, cell.key, planned)
        if job.scores_start:  # A start is not stored, so only a new fit can score it.
            has_start = database.progress(cell.key, [INITIAL_SSE])
            is_scored = {seed: is_scored[seed] for seed in is_scored if has_start[seed]}
        if unfitted := [seed for seed in seeds if seed not in is_scored] if is_scored else seeds:
            pending.fits.append(Work(job, data, unfitted))
        if unscored := array("q", [seed for seed in seeds if not is_scored.get(seed, True)]):
            pending.scorings.append(Work(job, data, _StoredRows(database, cell.key, unscored)))
    return pending


def _forget_abridged_best(
    is_scored: dict[int, bool], database: Database, cell: str, planned: Container[int]
) -> None:
    """With fewer seeds, the best trial may be one that lost its large outputs to a better one."""
    for seed, is_abridged in database.by_objective(cell):
        if seed in planned:
            if is_abridged:
                del is_scored[seed]
            return
