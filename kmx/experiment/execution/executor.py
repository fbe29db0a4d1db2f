"""Dealing jobs out in short batches: to this process, to workers beside it, or to a cluster."""

import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from kmx.core.errors import InputError
from kmx.core.files import scratch_folder
from kmx.core.memory import free_memory
from kmx.core.progress import listening
from kmx.data.dataset import Dataset
from kmx.experiment.execution.batch import run_batch, run_in_worker
from kmx.experiment.execution.dask_cluster import DaskCluster
from kmx.experiment.execution.environment import environment
from kmx.experiment.execution.job import Done, Job, count_trials, uncached
from kmx.experiment.execution.trial import HELD
from kmx.experiment.execution.worker import POLL_SECONDS, Lost, stop_those_with_own_code

BATCH_SECONDS = 0.25
FIRST_GUESS_SECONDS = 0.01
WORTH_WORKERS_SECONDS = 1.5  # Starting them takes about one.
MANY_TRIALS_EACH = 5
SMALL_PLAN_VALUES = 20_000_000  # Trials times their data's size. Above it, workers start at once.
SHARED_FROM_VALUES = 25_000
WORKER_BYTES = 250e6  # Python with the libraries loaded.
WORKER_BYTES_PER_VALUE = 8  # A fit's own copies of the shared data, and its bounds.
MAX_LOSSES = 4


class Executor(ExitStack):
    """Runs jobs on a Dask cluster, or on some `cores` of this machine. Use it in a `with`."""

    def __init__(
        self, cores: int | None, scheduler: str | None = None, note: Callable[[str], object] = print
    ) -> None:
        super().__init__()
        self._cores, self._scheduler, self._note = cores, scheduler, note
        self.callback(HELD.drop)
        self.callback(stop_those_with_own_code)

    @property
    def cpus(self) -> set[str]:
        """The kinds of CPU that the trials will run on."""
        return self._cluster.cpus if self._scheduler else {environment()["cpu"]}

    @cached_property
    def _cluster(self) -> DaskCluster:
        return self.enter_context(closing(DaskCluster(str(self._scheduler), self._note)))

    def run(self, jobs: list[Job]) -> Iterator[Done]:
        """Each batch of trials, as it is finished."""
        if not jobs:
            return
        if self._scheduler:
            yield from _deal(_Batches(jobs, self._cluster.workers, 1), self._cluster)
            return
        workers, threads = share_cores(jobs, self._cores)
        batches, may_start_alone = _Batches(jobs, workers, threads), _is_small(jobs, workers)
        self.enter_context(threadpool_limits(threads))
        while batches.waiting and (workers == 1 or (may_start_alone and batches.are_quick)):
            with listening(None):  # The progress to show is that of the trials, not of each fit.
                done = batches.settle(job := batches.take(), run_batch(job))
            yield done
        yield from _deal(batches, self.enter_context(closing(_Workers(workers))))


def share_cores(jobs: list[Job], cores: int | None) -> tuple[int, int]:
    """How many workers to run, and the most threads for each. By default, as many as fit."""
    most = cores or joblib.cpu_count()
    threads = min(most, max(job.threads for job in jobs))
    workers = min(most // threads, count_trials(jobs))
    if not cores:
        values = max(0 if job.data.is_in_parts else job.data.values.size for job in jobs)
        workers = min(workers, free_memory() // (WORKER_BYTES + WORKER_BYTES_PER_VALUE * values))
    return max(int(workers), 1), threads


def _is_small(jobs: list[Job], workers: int) -> bool:
    """A user's code may be slow on any data, so one of its trials must be a small part of all."""
    is_small = sum(len(job.items) * job.data.values.size for job in jobs) <= SMALL_PLAN_VALUES
    isolated = count_trials(job for job in jobs if job.is_isolated)
    return is_small and (isolated == 0 or isolated >= MANY_TRIALS_EACH * workers)


class _Batches:
    """Cuts jobs into pieces that each take about BATCH_SECONDS."""

    def __init__(self, jobs: list[Job], workers: int, threads: int) -> None:
        self.waiting = deque(replace(job, threads=min(job.threads, threads)) for job in jobs)
        self._workers, self._left = workers, count_trials(jobs)
        self._seconds: dict[tuple[Dataset, str], float] = {}  # Of one trial.
        self._latest = self._spent = 0.0

    @property
    def are_quick(self) -> bool:
        """Whether those done so far were, and those left are likely to be."""
        return max(self._spent, self._left * self._latest) <= WORTH_WORKERS_SECONDS

    def take(self) -> Job:
        job = self.waiting.popleft()
        guess = max(self._latest, FIRST_GUESS_SECONDS)
        size = BATCH_SECONDS / (self._seconds.get((job.data, job.method.source)) or guess)
        size = max(1, int(min(size, self._left / (2 * self._workers))))  # The last go evenly.
        self._left -= len(job.items)
        self.put_back(job, size)
        return replace(job, items=list(job.items[:size]))

    def put_back(self, job: Job, first: int = 0) -> None:
        if rest := job.items[first:]:
            self.waiting.appendleft(replace(job, items=rest))
            self._left += len(rest)

    def settle(self, job: Job, done: Done) -> Done:
        """Learn from a batch's time, and take back what it left undone."""
        self._seconds[job.data, job.method.source] = self._latest = done.seconds / len(done.rows)
        self._spent += done.seconds
        self.put_back(job, len(done.rows))
        return done


class _Workers:
    """Worker processes on this machine, each waited on by a thread. They start when needed."""

    losses: tuple[type[BaseException], ...] = (Lost,)

    def __init__(self, workers: int) -> None:
        self.slots = 2 * workers  # A worker's next batch is at hand while its last is stored.
        self._threads, self._cancelled = ThreadPoolExecutor(workers), threading.Event()
        self._files: dict[Dataset, Path] = {}

    def submit(self, job: Job) -> "Future[Done]":
        if job.data.values.size >= SHARED_FROM_VALUES and job.data not in self._files:
            self._files[job.data] = scratch_folder() / uuid.uuid4().hex
            try:
                joblib.dump(uncached(job.data), self._files[job.data])
            except OSError as error:
                raise InputError(
                    f"Cannot share the data with the workers: {error.strerror}. Set "
                    "JOBLIB_TEMP_FOLDER to a folder with more space. The finished trials are kept."
                ) from None
        return self._threads.submit(run_in_worker, job, self._files.get(job.data), self._cancelled)

    def recover(self) -> None:
        """The next batch starts a process in place of a lost one."""

    def close(self) -> None:
        self._cancelled.set()
        self._threads.shutdown(cancel_futures=True)
        for file in self._files.values():
            with suppress(OSError):  # Windows keeps a file that an idle worker has mapped.
                file.unlink()


def _deal(batches: _Batches, pool: _Workers | DaskCluster) -> Iterator[Done]:
    """Keep the pool's `slots` full. One of its `losses` means that a worker was lost."""
    submitted: dict[Any, Job] = {}
    finished: SimpleQueue[Any] = SimpleQueue()
    while submitted or batches.waiting:
        if batches.waiting and len(submitted) < pool.slots and finished.empty():
            job = batches.take()
            submitted[future := pool.submit(job)] = job
            future.add_done_callback(finished.put)
            continue
        try:
            job = submitted.pop(future := finished.get(timeout=POLL_SECONDS))
            done = future.result()
        except Empty:
            continue
        except pool.losses:
            if job.losses == MAX_LOSSES:
                raise InputError(
                    "Workers keep dying before they finish a trial, as when they are short of "
                    "memory. The finished trials are kept."
                ) from None
            batches.put_back(replace(job, losses=job.losses + 1))
            pool.recover()
        else:
            yield batches.settle(job, done)
