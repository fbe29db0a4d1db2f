"""Whether a user's code still gives its stored trials. Only running it can show that."""

import math
import uuid
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

from kmx.analysis.names import data_name
from kmx.core.groups import grouped
from kmx.experiment.differences import LABELS, differences
from kmx.experiment.execution.executor import Executor
from kmx.experiment.execution.job import Job
from kmx.experiment.plan import Plan
from kmx.experiment.user_code.code import OwnCode
from kmx.experiment.user_code.reads import content_hash
from kmx.store.codec import pack_scores, unpack_scores
from kmx.store.database import Database
from kmx.store.records import OWN_MARK, Cell, TrialRow

MOST_SECONDS = 60  # To recheck every setting of one entry.


class _Probe(NamedTuple):
    """A stored trial, and the job that does again whatever part of it is the user's code."""

    cell: Cell
    row: TrialRow
    job: Job
    seconds: float

    def compare(self, then: TrialRow, now: TrialRow) -> dict[str, str]:
        return differences(then, now, {key: key for key in self.job.metrics})


@dataclass
class Stale:
    """What is stored and no longer counts.

    Attributes:
        cells: The keys of those whose trials must be fitted again.
        metrics: The keys of those that must be computed again.
        notes: Why.
    """

    cells: set[str] = field(default_factory=set)
    metrics: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def find_stale(plan: Plan, database: Database, executor: Executor | None = None) -> Stale:
    """From the files that the code read and, given an executor, by trying it."""
    hash_now = cache(content_hash)
    changed = [
        (cell, path)
        for cell, path, hash_then in database.reads()
        # A file that is not here, such as one on a worker's own disk, has not changed.
        if cell in plan.jobs and hash_now(plan.folder / path) not in (hash_then, "")
    ]
    stale = Stale({cell for cell, _ in changed})
    for path in dict.fromkeys(path for _, path in changed):
        stale.notes.append(f"{path} has changed, so the trials that read it are run again.")
    if executor:
        _try_again(plan, database, executor, stale)
    return stale


def _try_again(plan: Plan, database: Database, executor: Executor, stale: Stale) -> None:
    entries, probes = grouped(plan.study.cells, lambda cell: cell.algorithm), dict[str, _Probe]()
    for cells in entries.values():
        found = [_probe(cell, plan.jobs[cell.key], database) for cell in cells]
        of_entry = [probe for probe in found if probe and probe.cell.key not in stale.cells]
        if sum(probe.seconds for probe in of_entry) > MOST_SECONDS:
            of_entry = [min(of_entry, key=lambda probe: probe.seconds)]
        probes |= {probe.cell.key: probe for probe in of_entry}
    first = {done.cell: done.rows[0] for done in executor.run([p.job for p in probes.values()])}
    changes = {key: probe.compare(probe.row, first[key]) for key, probe in probes.items()}
    # A new plan gets new processes, in which code may also draw other numbers when imported.
    plan_id, notes = uuid.uuid4().hex, dict[str, str]()
    doubted = [replace(probes[key].job, plan_id=plan_id) for key in probes if changes[key]]
    for key, [second], *_ in executor.run(doubted):
        (cell, row, job, _), unsteady = probes[key], probes[key].compare(first[key], second)
        where = f"on {data_name(cell, plan.study)}, seed {row.seed}"
        for part, how in changes[key].items():
            is_metric = part in job.metrics
            name = f"The metric {part.partition(OWN_MARK)[0]}" if is_metric else cell.algorithm
            if part in unsteady or LABELS in unsteady:
                if part == LABELS or (is_metric and LABELS not in unsteady):
                    notes.setdefault(
                        name,
                        f"{name} gave two results in two runs {where}, so kmx cannot tell whether "
                        "it has changed. Its stored trials are reused; --fresh runs them again.",
                    )
            elif is_metric and LABELS not in changes[key]:
                stale.metrics.add(part)
                notes[name] = f"{name} has changed ({where}: {how}), so it is computed again."
            elif not is_metric and key not in stale.cells:
                stale.cells |= {each.key for each in entries[cell.algorithm]}
                notes[name] = (
                    f"{name} no longer gives its stored result ({where}: {how}). "
                    "Something that it reads has changed, so all its trials are run again."
                )
    stale.notes += notes.values()


def _probe(cell: Cell, job: Job, database: Database) -> _Probe | None:
    """Its seed need not be planned: new trials must never be stored beside stale ones."""
    if not (job.has_own_code and (row := database.first_fit(cell.key, job.timeout or math.inf))):
        return None
    scores, is_fit = unpack_scores(row.scores), _is_rechecked(job.method.code)
    metrics = {k: code for k, code in job.metrics.items() if k in scores and _is_rechecked(code)}
    if not (is_fit or metrics):
        return None
    unscored = row._replace(scores=pack_scores({k: scores[k] for k in scores.keys() - metrics}))
    # A trial that only just met its timeout must not be taken for a changed one.
    job = replace(job, metrics=metrics, timeout=job.timeout and 2 * job.timeout)
    job = replace(job.replaying([row]), items=[row.seed if is_fit else unscored])
    return _Probe(cell, row, job, scores.get("seconds", 0) * is_fit)


def _is_rechecked(code: str | OwnCode | None) -> bool:
    return isinstance(code, OwnCode) and code.recheck
