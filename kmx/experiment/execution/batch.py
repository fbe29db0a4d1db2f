"""Running the first trials of a job, in this process or in a worker process."""

import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import joblib

from kmx.core.errors import InputError
from kmx.data.dataset import Dataset
from kmx.experiment.execution.job import Done, Job, uncached
from kmx.experiment.execution.processes import PAUSED, RUNNING
from kmx.experiment.execution.trial import HELD, as_row, identity, run_trials
from kmx.experiment.execution.worker import Lost, borrowed
from kmx.experiment.user_code.reads import Reads, file_watch
from kmx.kernels.stopwatch import STOPWATCH
from kmx.store.records import FAILED, TrialRow


def run_batch(job: Job) -> Done:
    """In this process, unless the trials may hang or crash."""
    if job.is_isolated:
        return run_in_worker(job)
    HELD.hold(job.data)
    began, rows = STOPWATCH.now(), list(run_trials(job))
    return Done(job.cell, rows, STOPWATCH.now() - began, {})


def run_in_worker(
    job: Job, file: Path | None = None, cancelled: threading.Event | None = None
) -> Done:
    """`file` holds the data too, to be mapped into memory. Raises Lost if no trial is to blame."""
    began, rows, reads = STOPWATCH.now(), list[TrialRow](), Reads()
    try:
        with borrowed(job.threads, job.plan_id) as worker:
            news = None if worker.data == identity(job.data) else file or uncached(job.data)
            worker.data = identity(job.data)
            answers = worker.stream(_answer, job, news, timeout=job.timeout, cancelled=cancelled)
            for some, reads in answers:  # noqa: B007 (The last has all the files.)
                rows += some
    except Lost as cause:
        if not job.is_isolated:
            raise
        if not worker.is_ready:
            raise InputError(
                f"A trial could not start. {cause} If memory is short, use fewer --jobs. The "
                "finished trials are kept."
            ) from None
        if len(rows) < len(job.items):
            rows.append(as_row(job.items[len(rows)])._replace(status=FAILED, message=str(cause)))
    return Done(job.cell, rows, STOPWATCH.now() - began, reads)


def _answer(
    signal: Callable[[str], object], job: Job, data: Dataset | Path | None
) -> Iterator[tuple[list[TrialRow], Reads]]:
    """Rows, with the files that they may depend on. With no `data`, on those of the last call."""
    if data is not None:
        HELD.hold(joblib.load(data, mmap_mode="r") if isinstance(data, Path) else data)
    is_fitting, here = False, (os.getpid(), threading.get_ident())

    def restart_clock(is_paused: bool = False) -> None:
        # The user's own threads and processes must not write to our pipe.
        if job.timeout and is_fitting and here == (os.getpid(), threading.get_ident()):
            signal(PAUSED if is_paused else RUNNING)

    def on_fit() -> None:
        nonlocal is_fitting
        is_fitting = True
        restart_clock()

    STOPWATCH.on_pause = restart_clock  # Compiling happens once, so it counts against no trial.
    rows = run_trials(job, on_fit)
    if not job.is_isolated:  # A message for each would cost much of a small trial's time.
        yield list(rows), {}
    for row in rows:
        is_fitting = False
        yield [row], file_watch().reads if job.has_own_code else {}
