"""Whether a user's code still gives its stored trials. Only running it can show that."""

import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

from kmx.analysis.names import data_name
from kmx.core.groups import grouped
from kmx.experiment.differences import LABELS, differences
from kmx.experiment.execution.job import Work
from kmx.experiment.plan import Plan
from kmx.experiment.user_code.code import OwnCode
from kmx.experiment.user_code.reads import content_hash
from kmx.store.codec import pack_scores, unpack_scores
from kmx.store.database import Database
from kmx.store.records import OWN_MARK, Cell, TrialRow

MOST_SECONDS = 60  # To recheck every setting of one entry.

RunTrials = Callable[[list[Work]], dict[str, TrialRow]]
"""Runs one trial of each of some cells, and returns it by the cell's key."""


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


def find_stale(plan: Plan, database: Database, run: RunTrials | None = None) -> Stale:
    """From the files that the code read and, given `run`, by trying it."""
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
    if run:
        _try_again(plan, database, run, stale)
    return stale


def _try_again(plan: Plan, database: Database, run: RunTrials, stale: Stale) -> None:
    entries = grouped(plan.study.cells, lambda cell: cell.algorithm)
    stored, work = {}, {}
    for cells in entries.values():
        for cell, row in _probes(plan, database, [c for c in cells if c.key not in stale.cells]):
            stored[cell.key], work[cell.key] = (cell, row), _work(plan, cell, row)
    first = run(list(work.values()))
    found = {key: _compare(stored[key][1], first[key], work[key]) for key in work}
    # A new plan gets new processes, in which code may also draw other numbers when imported.
    plan_id = uuid.uuid4().hex
    second = run([work[key].with_job(plan_id=plan_id) for key in work if found[key]])
    notes: dict[str, str] = {}
    for key, again in second.items():
        (cell, row), unsteady = stored[key], _compare(first[key], again, work[key])
        where = f"on {data_name(cell, plan.study)}, seed {row.seed}"
        for part, how in found[key].items():
            is_metric = part in work[key].job.metrics
            name = f"The metric {part.partition(OWN_MARK)[0]}" if is_metric else cell.algorithm
            if part in unsteady or LABELS in unsteady:
                if part == LABELS or (is_metric and LABELS not in unsteady):
                    notes.setdefault(
                        name,
                        f"{name} gave two results in two runs {where}, so kmx cannot tell whether "
                        "it has changed. Its stored trials are reused; --fresh runs them again.",
                    )
            elif is_metric:
                if LABELS not in found[key]:
                    stale.metrics.add(part)
                    notes[name] = f"{name} has changed ({where}: {how}), so it is computed again."
            elif cell.key not in stale.cells:
                stale.cells |= {each.key for each in entries[cell.algorithm]}
                notes[name] = (
                    f"{name} no longer gives its stored result ({where}: {how}). "
                    "Something that it reads has changed, so all its trials are run again."
                )
    stale.notes += notes.values()


def _probes(plan: Plan, database: Database, cells: list[Cell]) -> list[tuple[Cell, TrialRow]]:
    """One stored trial of each of an entry's cells, or the quickest if all would take too long.

    Its seed need not be planned: new trials must never be stored beside stale ones.
    """
    probes = []
    for cell in cells:
        job = plan.jobs[cell.key]
        if not any(map(_is_rechecked, (job.own_fit, *job.metrics.values()))):
            continue
        if row := database.first_fit(cell.key, job.timeout or math.inf):
            is_fit = _is_rechecked(job.own_fit)
            if is_fit or _work(plan, cell, row).job.metrics:
                probes.append((unpack_scores(row.scores).get("seconds", 0) * is_fit, cell, row))
    if sum(seconds for seconds, *_ in probes) > MOST_SECONDS:
        probes = [min(probes, key=lambda probe: probe[0])]
    return [(cell, row) for _, cell, row in probes]


def _work(plan: Plan, cell: Cell, row: TrialRow) -> Work:
    """To do again whatever part of a stored trial is the user's code."""
    job, scores = plan.jobs[cell.key], unpack_scores(row.scores)
    metrics = {k: code for k, code in job.metrics.items() if k in scores and _is_rechecked(code)}
    unscored = row._replace(scores=pack_scores({k: scores[k] for k in scores.keys() - metrics}))
    # A trial that only just met its timeout must not be taken for a changed one.
    job = replace(job, metrics=metrics, timeout=job.timeout and 2 * job.timeout)
    item = row.seed if _is_rechecked(job.own_fit) else unscored
    return Work(job, plan.datasets[cell.data_key], [item]).replaying([row])


def _compare(then: TrialRow, now: TrialRow, work: Work) -> dict[str, str]:
    return differences(then, now, {key: key for key in work.job.metrics})


def _is_rechecked(code: str | OwnCode | None) -> bool:
    return isinstance(code, OwnCode) and code.recheck
