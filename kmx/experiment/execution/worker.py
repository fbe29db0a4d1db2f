"""What a joblib worker does: a batch of trials on one data set."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kmx.core.errors import InputError
from kmx.data.dataset import Dataset
from kmx.experiment.execution.environment import software_hash
from kmx.experiment.execution.isolation import PAUSED, RUNNING, Guard, Lost, Signal, mapped_from
from kmx.experiment.execution.job import Items, Job, as_row
from kmx.experiment.user_code.reads import Reads, file_watch
from kmx.store.records import FAILED, TrialRow

if TYPE_CHECKING:
    from kmx.experiment.execution.trial import Bench

BATCH_DEADLINE_SECONDS = 1.0  # Bounds the work that a killed run loses.


class Done(NamedTuple):
    """The first trials of one part of a batch."""

    cell: str
    rows: list[TrialRow]
    seconds: float
    reads: Reads


class _PerThread(threading.local):
    """A Dask worker may run batches on several threads."""

    def __init__(self) -> None:
        self.guard = Guard()
        self.bench: Bench | None = None


_mine = _PerThread()


def run_batch(number: int, data: Dataset, parts: list[tuple[Job, Items]]) -> tuple[int, list[Done]]:
    """Run trials in order until the deadline; the parent hands out again what is left."""
    if parts[0][0].software != software_hash():
        raise InputError(
            "A worker has another version of kmx or its libraries than this command. Install the "
            "same everywhere, restart the workers and run the same command again."
        )
    done: list[Done] = []
    deadline = time.monotonic() + BATCH_DEADLINE_SECONDS
    for job, items in parts:
        run = _run_guarded if job.is_guarded else _run_here
        done.append(run(job, data, items, deadline - time.monotonic()))
        if len(done[-1].rows) < len(items) or time.monotonic() > deadline:
            break
    return number, done


def own_guard() -> Guard:
    return _mine.guard


def release() -> None:
    """Let go of the data and the child process that this thread holds."""
    _mine.guard.stop()
    _mine.bench = None


def _run_here(job: Job, data: Dataset, items: Items, seconds: float) -> Done:
    from kmx.kernels.stopwatch import STOPWATCH

    _mine.bench = _mine.bench or _new_bench()
    if _mine.bench.data is None or _identity(_mine.bench.data) != _identity(data):
        # Were we to keep joblib's own maps, it would wait a second for them as a run ends.
        for name, value in vars(data).items():
            vars(data)[name] = np.memmap(*where) if (where := mapped_from(value)) else value
        _mine.bench.use(data)
    rows, began = _mine.bench.run(job, items), STOPWATCH.now()
    return Done(job.cell, list(_until(rows, seconds)), STOPWATCH.now() - began, {})


def _run_guarded(job: Job, data: Dataset, items: Items, seconds: float) -> Done:
    guard = _mine.guard
    if guard.holds.get("plan", job.plan_id) != job.plan_id:
        guard.stop()
    guard.start(job.threads)
    news = None if guard.holds.get("data") == _identity(data) else data
    guard.holds |= {"plan": job.plan_id, "data": _identity(data)}
    began = time.monotonic()
    rows: list[TrialRow] = []
    reads: Reads = {}
    try:
        for row, read in guard.stream(_in_guard, job, news, items, seconds, timeout=job.timeout):
            rows.append(row)
            reads |= read
    except Lost as cause:
        if len(rows) < len(items):
            row = as_row(items[len(rows)])
            rows.append(row._replace(status=FAILED, message=str(cause)))
    return Done(job.cell, rows, time.monotonic() - began, reads)


def _identity(data: Dataset) -> object:
    return data.digest, data.columns, list(data.levels)


def _in_guard(
    signal: Signal, job: Job, data: Dataset | None, items: Items, seconds: float
) -> Iterator[tuple[TrialRow, Reads]]:
    """Each row, with the files that it may depend on. With no `data`, on those of the last call."""
    from kmx.kernels.stopwatch import STOPWATCH

    bench, imports = _guard_state()
    if data is not None:
        bench.use(data)
    is_fitting, here = False, (os.getpid(), threading.get_ident())

    def restart_clock(is_paused: bool = False) -> None:
        # The user's own threads and processes must not write to our pipe.
        if job.timeout and is_fitting and here == (os.getpid(), threading.get_ident()):
            signal(PAUSED if is_paused else RUNNING)

    def on_fit() -> None:
        nonlocal is_fitting
        is_fitting = True
        restart_clock()

    # Compiling and importing happen once a process, so they do not count against a trial.
    bench.on_fit, STOPWATCH.on_pause, imports.on_new = on_fit, restart_clock, restart_clock
    reads = file_watch().reads if job.has_own_code else {}
    for row in _until(bench.run(job, items), seconds):
        is_fitting = False
        yield row, reads


class _ImportWatch:
    """Finds no module, but tells when one is first looked for."""

    def __init__(self) -> None:
        self.on_new: Callable[[], object] = lambda: None
        self._seen: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name not in self._seen:
            self._seen.add(name)
            self.on_new()


@cache
def _guard_state() -> "tuple[Bench, _ImportWatch]":
    bench, imports = _new_bench(), _ImportWatch()
    sys.meta_path.insert(0, imports)
    return bench, imports


def _until(rows: Iterator[TrialRow], seconds: float) -> Iterator[TrialRow]:
    deadline = time.monotonic() + seconds
    for row in rows:
        yield row
        if time.monotonic() > deadline:
            return


def _new_bench() -> "Bench":
    from kmx.experiment.execution.trial import (
        Bench,  # A worker that only guards need not import numba.
    )

    return Bench()
