"""What a plan still needs, given what is stored."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kmx.core.metric import INITIAL_SSE
from kmx.core.wording import counted
from kmx.experiment.execution.job import Job, count_trials
from kmx.experiment.plan import Plan
from kmx.experiment.recheck import Stale
from kmx.store.database import Database


@dataclass
class Pending:
    """Out of `total` trials, those to fit, and the stored ones that lack a metric."""

    total: int
    fits: list[Job] = field(default_factory=list)
    scorings: list[Job] = field(default_factory=list)

    def __str__(self) -> str:
        to_fit, to_score = count_trials(self.fits), count_trials(self.scorings)
        stored = f"{self.total - to_fit:,} stored"
        stored += f" ({to_score:,} to score again)" if to_score else ""
        return f"{counted(self.total, 'trial')}: {stored}, {to_fit:,} to run."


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


def find_pending(plan: Plan, database: Database, stale: Stale) -> Pending:
    pending = Pending(count_trials(plan.jobs.values()))
    # No trial has a score by an empty name, so a stale metric makes each one incomplete.
    needed = [key if key not in stale.metrics else "" for key in plan.study.stored_as.values()]
    for cell, job in plan.jobs.items():
        seeds: Any = job.items
        is_scored = {} if cell in stale.cells else database.progress(cell, needed)
        planned = seeds if isinstance(seeds, range) else set(seeds)
        if not all(map(planned.__contains__, is_scored)):
            # With fewer seeds, the best may be one that lost its large outputs to a better one.
            ranked = (pair for pair in database.by_objective(cell) if pair[0] in planned)
            best, is_abridged = next(ranked, (0, False))
            if is_abridged:
                del is_scored[best]
        if job.scores_start:  # A start is not stored, so only a new fit can score it.
            has_start = database.progress(cell, [INITIAL_SSE])
            is_scored = {seed: is_scored[seed] for seed in is_scored if has_start[seed]}
        if unfitted := [seed for seed in seeds if seed not in is_scored] if is_scored else seeds:
            pending.fits.append(replace(job, items=unfitted))
        if unscored := array("q", [seed for seed in seeds if not is_scored.get(seed, True)]):
            pending.scorings.append(replace(job, items=_StoredRows(database, cell, unscored)))
    return pending
