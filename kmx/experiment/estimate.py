"""How long the pending trials are likely to take."""

from dataclasses import replace
from statistics import fmean

import joblib

from kmx.core.groups import grouped
from kmx.experiment.execution.execute import share_cores
from kmx.experiment.execution.job import Work
from kmx.experiment.execution.worker import release, run_batch
from kmx.experiment.pending import Pending
from kmx.store.codec import unpack_scores
from kmx.store.database import Database
from kmx.store.records import OK, PAST_TIMEOUT

PILOT_SECONDS = 3.0
OVERHEAD_SECONDS = 1e-4  # To score and store a trial.


def estimate_time(pending: Pending, database: Database | None, jobs: int | None) -> str:
    """From stored times, else from one trial of each algorithm, scaled by the data's size and k."""
    if not pending.fits:
        return "Estimated time: seconds at most, as nothing needs fitting."
    timed = {work.job.cell: seconds for work in pending.fits if (seconds := _time_given(work))}
    total = sum(len(work.items) * timed.get(work.job.cell, 0) for work in pending.fits)
    untimed = [work for work in pending.fits if work.job.cell not in timed]
    by_method = grouped(untimed, lambda work: work.job.method_name)
    is_lower_bound, unknown = False, []
    for method, cells in by_method.items():
        stored = {work.job.cell: _stored_seconds(work, database) for work in cells}
        known = [(work, seconds) for work in cells if (seconds := stored[work.job.cell])]
        if not known and any(work.job.own_fit or work.job.generator for work in cells):
            unknown.append(method)  # A dry run fits none of the user's code.
            continue
        if not known:
            middle = sorted(cells, key=_size)[len(cells) * 3 // 4]
            known = [(middle, _pilot_seconds(middle))]
            is_lower_bound |= known[0][1] == PILOT_SECONDS
        rate = sum(seconds for _, seconds in known) / sum(_size(work) for work, _ in known)
        for work in cells:
            each = stored[work.job.cell] or rate * _size(work)
            total += len(work.items) * (each + OVERHEAD_SECONDS)
    release()
    cores = jobs or joblib.cpu_count()
    workers, _ = share_cores(pending.fits, cores)
    roughly = "at least" if is_lower_bound else "about"
    text = f"Estimated time: {roughly} {_spoken(total / workers)} with --jobs {cores}"
    if unknown:
        text += f", plus that of {', '.join(unknown)}, which has not run yet"
    return f"{text}."


def _time_given(work: Work) -> float | None:
    """A deterministic method runs once, whatever its budget."""
    return work.job.budget.seconds if work.job.budget and not work.job.most_restarts else None


def _size(work: Work) -> int:
    return work.data.values.size * (work.job.k or 1)


def _stored_seconds(work: Work, database: Database | None) -> float | None:
    rows = database.scores(work.job.cell, limit=100) if database else []
    times = [unpack_scores(scores)["seconds"] for _, status, _, scores in rows if status == OK]
    return fmean(times) if times else None


def _pilot_seconds(work: Work) -> float:
    job = replace(work.job, metrics={}, threads=1, timeout=PILOT_SECONDS)
    [done] = run_batch(work.data, [(job, work.items[:1])])
    [row] = done.rows
    if row.message == PAST_TIMEOUT.format(PILOT_SECONDS):
        return PILOT_SECONDS
    return unpack_scores(row.scores).get("seconds", 0.0)


def _spoken(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
