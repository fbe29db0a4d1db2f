"""Handing batches of trials to an executor, and taking in what comes back."""

import math
from collections.abc import Callable
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from kmx.core.errors import InputError
from kmx.experiment.execution.batches import Batches
from kmx.experiment.execution.dask_cluster import DaskCluster
from kmx.experiment.execution.executors import Executor, LocalProcesses
from kmx.experiment.execution.job import Done, Work

MAX_LOSSES_IN_A_ROW = 4
WORTH_WORKERS_SECONDS = 1.5  # Starting them takes about one.
MANY_TRIALS_EACH = 5
SMALL_PLAN_VALUES = 20_000_000  # Trials times their data's size. Above it, workers start at once.

Record = Callable[[list[Done]], object]


def executor_for(
    work: list[Work],
    jobs: int | None = None,
    scheduler: str | None = None,
    note: Callable[[str], object] = lambda text: None,
) -> "closing[Executor]":
    """One on a Dask cluster, or on `jobs` cores of this machine (all by default)."""
    if scheduler and work:
        return closing(DaskCluster(scheduler, note))
    workers, threads = share_cores(work, jobs or joblib.cpu_count())
    return closing(LocalProcesses(workers, threads) if workers > 1 else Executor(1, threads))


def share_cores(work: list[Work], cores: int) -> tuple[int, int]:
    """How many workers to run, and the most threads for each."""
    threads = min(cores, max((each.job.threads for each in work), default=1))
    return min(cores // threads, sum(len(each.items) for each in work)), threads


def execute(work: list[Work], executor: Executor, record: Record) -> None:
    """Run `work`, and pass each batch to `record` as it arrives."""
    work = [each.with_job(threads=min(each.job.threads, executor.threads)) for each in work]
    batches = Batches(work, executor.workers)
    with threadpool_limits(executor.threads):
        if isinstance(executor, LocalProcesses) and _may_start_alone(work, executor.workers):
            _run(batches, Executor(), record, WORTH_WORKERS_SECONDS)
        losses = 0
        while batches.waiting:
            if losses == MAX_LOSSES_IN_A_ROW:
                raise InputError(
                    "Workers keep dying before they finish a trial, as when they are short of "
                    "memory. The finished trials are kept."
                )
            losses = 0 if _run(batches, executor, record) else losses + 1
            if batches.waiting:
                executor.recover()


def _may_start_alone(work: list[Work], workers: int) -> bool:
    """A user's code may be slow on any data, so one of its trials must be a small part of all."""
    is_small = sum(len(each.items) * each.data.values.size for each in work) <= SMALL_PLAN_VALUES
    isolated = sum(len(each.items) for each in work if each.job.is_isolated)
    return is_small and (isolated == 0 or isolated >= MANY_TRIALS_EACH * workers)


def _run(batches: Batches, executor: Executor, record: Record, seconds: float = math.inf) -> bool:
    """Until all is done, a worker is lost or it proves to take over `seconds`. Did any finish?"""
    submitted: dict[Any, list[Work]] = {}
    finished: SimpleQueue[Any] = SimpleQueue()
    is_dealing, has_finished_any = True, False
    while submitted or (is_dealing and batches.waiting):
        while is_dealing and batches.waiting and len(submitted) < executor.slots:
            batch = batches.take()
            future = executor.submit(batch[0].data, [(work.job, work.items) for work in batch])
            submitted[future] = batch
            future.add_done_callback(finished.put)
            if future.done():  # It may be a loss, which the next batch would only repeat.
                break
        batch = submitted.pop(future := _wait(finished))
        try:
            done = future.result()
        except executor.losses:
            batches.put_back([work.with_job(is_suspect=True) for work in batch])
            is_dealing = False
            continue
        batches.settle(batch, done)
        record(done)
        has_finished_any = True
        is_dealing = is_dealing and not batches.take_longer_than(seconds)
    return has_finished_any


def _wait(finished: "SimpleQueue[Any]") -> Any:
    while True:  # On Windows, Ctrl-C cannot interrupt a wait, so each is short.
        with suppress(Empty):
            return finished.get(timeout=0.1)
