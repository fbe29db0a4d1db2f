"""How long the pending trials are likely to take."""

from dataclasses import replace
from statistics import fmean

import joblib

from kmx.core.groups import grouped
from kmx.experiment.execution.batch import run_batch
from kmx.experiment.execution.executor import share_cores
from kmx.experiment.execution.job import Job
from kmx.store.codec import unpack_scores
from kmx.store.database import Database
from kmx.store.records import OK, PAST_TIMEOUT

PILOT_SECONDS = 3.0
OVERHEAD_SECONDS = 1e-4  # To score and store a trial.


def estimate_time(jobs: list[Job], database: Database, cores: int | None) -> str:
    """From stored times, else from one trial of each algorithm, scaled by the data's size and k."""
    if not jobs:
        return "Estimated time: seconds at most, as nothing needs fitting."
    seconds = {job.cell: _known_seconds(job, database) for job in jobs}
    total, roughly, unknown = 0.0, "about", []
    for method, cells in grouped(jobs, lambda job: job.method.source).items():
        if not (known := [job for job in cells if seconds[job.cell]]):
            if any(job.method.code or job.generator for job in cells):
                unknown.append(method)  # A dry run fits none of the user's code.
                continue
            known = [pilot := sorted(cells, key=_size)[len(cells) * 3 // 4]]
            seconds[pilot.cell] = _pilot_seconds(pilot)
            roughly = "at least" if seconds[pilot.cell] == PILOT_SECONDS else roughly
        rate = sum(seconds[job.cell] for job in known) / sum(map(_size, known))
        for job in cells:
            total += len(job.items) * ((seconds[job.cell] or rate * _size(job)) + OVERHEAD_SECONDS)
    spoken = _spoken(total / share_cores(jobs, cores)[0])
    rest = f", plus that of {', '.join(unknown)}, which has not run yet" if unknown else ""
    return f"Estimated time: {roughly} {spoken} with --jobs {cores or joblib.cpu_count()}{rest}."


def _size(job: Job) -> int:
    return job.data.values.size * (job.k or 1)


def _known_seconds(job: Job, database: Database) -> float:
    """Of one trial, from its budget or those stored; or 0. A deterministic method runs once."""
    if (budget := job.method.budget) and budget.seconds and not job.method.is_deterministic:
        return budget.seconds
    rows = database.scores(job.cell, limit=100)
    return fmean([unpack_scores(row[3])["seconds"] for row in rows if row[1] == OK] or [0])


def _pilot_seconds(job: Job) -> float:
    pilot = replace(job, items=job.items[:1], metrics={}, threads=1, timeout=PILOT_SECONDS)
    [row] = run_batch(pilot).rows
    if row.message == PAST_TIMEOUT.format(PILOT_SECONDS):
        return PILOT_SECONDS
    return unpack_scores(row.scores).get("seconds", 0.0)


def _spoken(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
