"""A task queue that threads share inside compiled code, for jobs of many short parallel phases.

Threads claim tasks with an atomic counter, and whichever finishes the last task of a phase starts
the next phase. So there is no return to Python between phases, and no thread waits for one that the
system has not scheduled. Each thread returns every fraction of a second, so that Ctrl-C is seen.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import Any

import numpy as np

from kmx.core.arrays import Array
from kmx.kernels import simd
from kmx.kernels.simd import I64Ptr, inline_helper
from kmx.kernels.threads import LONG_WORK, pool

# The queue's fields. Tasks are numbered on from phase to phase. The last two are the job's own.
_NEXT_TASK, _TASKS, _FINISHED, _FIRST_TASK, _STATUS, PHASE, ROUNDS, ACCUMULATOR = range(8)
_RUNNING, _ABANDONED = 0, -1  # Any other status is the job's reason for a pause.
_MAX_SPINS = 2**18


def new_queue() -> Array:
    return np.zeros(8, np.int64)


def run_until_paused(
    work: Callable[..., int], job: Any, scratches: Sequence[Any], report: Callable[[Any, int], None]
) -> int:
    """Run a kernel that calls `run_tasks`, on a thread per scratch. Returns why the job paused.

    Now and then, `report` is given the job and the number of its phase's tasks that are done.
    """
    job.queue[_STATUS] = _RUNNING
    helpers = [pool().submit(_help, work, job, scratch) for scratch in scratches[1:]]
    try:
        reason = work(job, scratches[0], True)
        while reason == _RUNNING:
            report(job, max(job.queue.item(_FINISHED) - job.queue.item(_FIRST_TASK), 0))
            reason = work(job, scratches[0], False)
    except BaseException:
        job.queue[_STATUS] = _ABANDONED
        raise
    if helpers:
        wait([helper for helper in helpers if not helper.cancel()])
    return reason


def _help(work: Callable[..., int], job: Any, scratch: Any) -> None:
    while work(job, scratch, False) == _RUNNING:
        time.sleep(0)  # It may be waiting for a thread that needs this core.


@inline_helper
def run_tasks(job: Any, scratch: Any, starts_phase: bool, do_task: Any, start_next: Any) -> int:
    """Do tasks for a while, and return the job's status.

    `do_task(job, scratch, task, tasks)` returns about how many multiply-adds it took.
    `start_next(job)` ends with `start_phase` or `pause`; with `starts_phase`, it is called first.
    """
    queue, work, spins = job.queue, 0, 0
    while True:
        if starts_phase:
            start_next(job)
        status, task = simd.atomic_read(queue + _STATUS), simd.atomic_read(queue + _NEXT_TASK)
        if status != _RUNNING or work > LONG_WORK or spins > _MAX_SPINS:
            return status
        starts_phase, spins, tasks = False, spins + 1, simd.atomic_read(queue + _TASKS)
        if task < tasks and simd.atomic_replace(queue + _NEXT_TASK, task, task + 1):
            first = queue[_FIRST_TASK]
            work += do_task(job, scratch, task - first, tasks - first)
            starts_phase, spins = simd.atomic_add(queue + _FINISHED, 1) + 1 == tasks, 0


@inline_helper
def start_phase(queue: I64Ptr, phase: int, tasks: int) -> None:
    queue[PHASE], queue[_FIRST_TASK] = phase, queue[_TASKS]
    simd.atomic_add(queue + _TASKS, tasks)


@inline_helper
def pause(queue: I64Ptr, phase: int, reason: int) -> None:
    queue[PHASE] = phase
    simd.atomic_replace(queue + _STATUS, _RUNNING, reason)
