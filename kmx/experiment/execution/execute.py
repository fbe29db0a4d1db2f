"""Fanning trials out over joblib workers."""

import errno
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import joblib
from joblib.externals.loky import BrokenProcessPool
from threadpoolctl import threadpool_limits

from kmx.core.errors import InputError
from kmx.experiment.execution.batches import Batches, Work
from kmx.experiment.execution.environment import environment
from kmx.experiment.execution.processes import follow, starting_children
from kmx.experiment.execution.worker import Done, release, run_batch

MAX_LOSSES_IN_A_ROW = 4
SHARED_FROM_BYTES = "200K"
WORTH_WORKERS_SECONDS = 1.5  # Starting them takes about one.
MANY_TRIALS_EACH = 5
SMALL_PLAN_VALUES = 20_000_000  # Trials times their data's size. Above it, workers start at once.

Record = Callable[[list[Done]], object]


@dataclass(frozen=True)
class Pool:
    """Somewhere to run batches.

    Attributes:
        backend: Sets joblib up for one round of batches.
        losses: The errors that mean a worker was lost, and that another round may succeed.
        cpus: The kinds of CPU that the workers have.
    """

    workers: int
    threads: int
    backend: Callable[[], AbstractContextManager[Any]]
    losses: tuple[type[BaseException], ...]
    cpus: set[str]
    is_local: bool = False


@contextmanager
def workers_for(
    work: list[Work],
    jobs: int | None = None,
    scheduler: str | None = None,
    note: Callable[[str], object] = lambda text: None,
) -> Iterator[Pool]:
    """A pool on `jobs` cores (all by default) or on a Dask cluster."""
    try:
        if scheduler and work:
            from kmx.experiment.execution.dask_cluster import dask_pool

            with dask_pool(scheduler, note) as pool:
                yield pool
        else:
            workers, threads = share_cores(work, jobs or joblib.cpu_count())
            backend = partial(
                joblib.parallel_config,
                "loky",
                inner_max_num_threads=threads,
                max_nbytes=SHARED_FROM_BYTES,
                initializer=_start_worker,
                initargs=(os.getpid(), [Path.cwd(), *sys.path]),
            )
            cpus = {environment()["cpu"]}
            yield Pool(workers, threads, backend, (BrokenProcessPool,), cpus, is_local=True)
    finally:
        release()


def share_cores(work: list[Work], cores: int) -> tuple[int, int]:
    """How many workers to run, and the most threads for each."""
    threads = min(cores, max((each.job.threads for each in work), default=1))
    return min(cores // threads, sum(len(each.items) for each in work)), threads


def _start_worker(parent: int, import_paths: list[Any]) -> None:
    """joblib keeps its workers for the next run only while these arguments stay the same."""
    follow(parent)


def execute(work: list[Work], pool: Pool, record: Record) -> None:
    """Run `work`, and pass each batch to `record` as it arrives."""
    work = [
        replace(each, job=replace(each.job, threads=min(each.job.threads, pool.threads)))
        for each in work
    ]
    batches = Batches(work, pool.workers)
    if pool.workers == 1 or (pool.is_local and _may_start_alone(work, pool.workers)):
        _run_here(batches, pool, record)
    _fan_out(batches, pool, record)


def _may_start_alone(work: list[Work], workers: int) -> bool:
    """A user's code may be slow on any data, so one of its trials must be a small part of all."""
    is_small = sum(len(each.items) * each.data.values.size for each in work) <= SMALL_PLAN_VALUES
    guarded = sum(len(each.items) for each in work if each.job.is_guarded)
    return is_small and (guarded == 0 or guarded >= MANY_TRIALS_EACH * workers)


def _run_here(batches: Batches, pool: Pool, record: Record) -> None:
    """All batches if there is one worker. Otherwise, for as long as starting more would not pay."""
    with threadpool_limits(pool.threads):
        for batch in batches.deal():
            number, done = run_batch(*batch)
            batches.settle(number, done)
            record(done)
            is_slow = max(batches.seconds_left(), batches.spent) > WORTH_WORKERS_SECONDS
            if is_slow and pool.workers > 1:
                return


def _fan_out(batches: Batches, pool: Pool, record: Record) -> None:
    losses = 0
    while batches.waiting:
        try:
            with pool.backend(), warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="joblib")  # On batches that we abandon.
                parallel = joblib.Parallel(
                    pool.workers, batch_size=1, return_as="generator_unordered"
                )
                calls = (joblib.delayed(run_batch)(*batch) for batch in batches.deal())
                with starting_children():
                    results = parallel(calls)
                with closing(results):
                    for number, done in results:
                        batches.settle(number, done)
                        record(done)
                        losses = 0
        except pool.losses as error:
            losses += 1
            if losses == MAX_LOSSES_IN_A_ROW:
                raise InputError(
                    f"Workers keep dying before they finish a trial ({type(error).__name__}). If "
                    "memory is short, use fewer --jobs. The finished trials are kept."
                ) from None
            batches.recall()
        except Exception as error:
            is_full = os.strerror(errno.ENOSPC) in f"{error} {error.__cause__}"
            if not is_full or isinstance(error, InputError):
                raise
            raise InputError(
                "No room is left to share the data with the workers. Set JOBLIB_TEMP_FOLDER to a "
                "folder with more space. The finished trials are kept."
            ) from None
