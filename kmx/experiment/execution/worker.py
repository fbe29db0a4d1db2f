"""Running one batch of trials on one data set, in this process or in a child."""

import os
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import joblib

from kmx.core.errors import InputError
from kmx.data.dataset import Dataset
from kmx.experiment.execution.environment import software_hash
from kmx.experiment.execution.isolation import PAUSED, RUNNING, Lost, Signal, borrowed, stop_idle
from kmx.experiment.execution.job import Done, Items, Job, Parts, as_row, uncached
from kmx.experiment.execution.trial import WorkerCache
from kmx.experiment.user_code.reads import Reads, file_watch
from kmx.kernels.stopwatch import STOPWATCH
from kmx.store.records import FAILED, TrialRow

BATCH_DEADLINE_SECONDS = 1.0  # Bounds the work that a killed run loses.

_cache = WorkerCache()


def run_batch(
    data: Dataset,
    parts: Parts,
    *,
    in_child: bool = False,
    file: Path | None = None,
    cancelled: threading.Event | None = None,
) -> list[Done]:
    """Run trials in order until the deadline; the caller hands out again what is left.

    `file` holds the data too, for a child to map into its memory.
    """
    done: list[Done] = []
    deadline = time.monotonic() + BATCH_DEADLINE_SECONDS
    for job, items in parts:
        seconds = deadline - time.monotonic()
        if in_child or job.is_isolated:
            done.append(_run_in_child(job, data, items, seconds, file, cancelled))
        else:
            _prepare(job, data)
            began, rows = STOPWATCH.now(), list(_until(_cache.run(job, items), seconds))
            done.append(Done(job.cell, rows, STOPWATCH.now() - began, {}))
        if len(done[-1].rows) < len(items) or time.monotonic() > deadline:
            break
    return done


def release() -> None:
    """Let go of the data that this thread holds, and of the processes that hold a user's code."""
    stop_idle(keep_plain=True)
    _cache.use(None)


def _run_in_child(
    job: Job,
    data: Dataset,
    items: Items,
    seconds: float,
    file: Path | None,
    cancelled: threading.Event | None,
) -> Done:
    began, rows, reads = time.monotonic(), list[TrialRow](), Reads()
    try:
        with borrowed(job.threads, job.plan_id) as child:
            news = None if child.data == _identity(data) else file or uncached(data)
            child.data = _identity(data)
            child.plan = job.plan_id if job.has_own_code else child.plan
            for some, read in child.stream(
                _in_child, job, news, items, seconds, timeout=job.timeout, cancelled=cancelled
            ):
                rows += some
                reads |= read
    except Lost as cause:
        if not job.is_isolated:  # Its rows come all at once, so no trial can be blamed yet.
            suspect = replace(job, is_suspect=True)
            return _run_in_child(suspect, data, items, seconds, file, cancelled)
        if not child.is_ready:
            raise InputError(
                f"A trial could not start. {cause} If memory is short, use fewer --jobs. The "
                "finished trials are kept."
            ) from None
        if len(rows) < len(items):
            rows.append(as_row(items[len(rows)])._replace(status=FAILED, message=str(cause)))
    return Done(job.cell, rows, time.monotonic() - began, reads)


def _in_child(
    signal: Signal, job: Job, data: Dataset | Path | None, items: Items, seconds: float
) -> Iterator[tuple[list[TrialRow], Reads]]:
    """Rows, with the files that they may depend on. With no `data`, on those of the last call."""
    _prepare(job, joblib.load(data, mmap_mode="r") if isinstance(data, Path) else data)
    rows = _until(_cache.run(job, items), seconds)
    is_fitting, here = False, (os.getpid(), threading.get_ident())

    def restart_clock(is_paused: bool = False) -> None:
        # The user's own threads and processes must not write to our pipe.
        if job.timeout and is_fitting and here == (os.getpid(), threading.get_ident()):
            signal(PAUSED if is_paused else RUNNING)

    def on_fit() -> None:
        nonlocal is_fitting
        is_fitting = True
        restart_clock()

    # Compiling happens once a process, so it does not count against a trial.
    _cache.on_fit, STOPWATCH.on_pause = on_fit, restart_clock
    if not job.is_isolated:
        yield list(rows), {}
    for row in rows:
        is_fitting = False
        yield [row], file_watch().reads if job.has_own_code else {}


def _prepare(job: Job, data: Dataset | None) -> None:
    if job.software != software_hash():
        raise InputError(
            "A worker has another version of kmx or its libraries than this command. Install the "
            "same everywhere, restart the workers and run the same command again."
        )
    if data is not None and (_cache.data is None or _identity(_cache.data) != _identity(data)):
        _cache.use(uncached(data))


def _identity(data: Dataset) -> object:
    return data.digest, data.columns, list(data.levels)


def _until(rows: Iterator[TrialRow], seconds: float) -> Iterator[TrialRow]:
    deadline = time.monotonic() + seconds
    for row in rows:
        yield row
        if time.monotonic() > deadline:
            return
