"""A task queue that threads share inside compiled code, for jobs of many short parallel phases.

In each phase a thread claims the same share of the tasks, whose rows are then still in its cache,
and after that any that are left. Whichever finishes last starts the next phase. So there is no
return to Python between phases, and no thread waits for one that the system has not scheduled. Each
thread returns every fraction of a second, so that Ctrl-C is seen.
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

# The queue's fields, of which ROUNDS and ACCUMULATOR are the job's own. A phase's stamp has its
# serial number above its count of tasks. A task's claim is the stamp that it last ran under.
_STAMP, _FINISHED, _STATUS, PHASE, ROUNDS, ACCUMULATOR = range(6)
_CLAIMS, _TASKS = 16, 2**28 - 1
_RUNNING, _ABANDONED = 0, -1  # Any other status is the job's reason for a pause.
_MAX_SPINS = 2**17


def new_queue(most_tasks: int) -> Array:
    return np.zeros(_CLAIMS + most_tasks, np.int64)


def run_until_paused(
    work: Callable[..., int], job: Any, scratches: Sequence[Any], report: Callable[[Any, int], None]
) -> int:
    """Run a kernel that calls `run_tasks`, on a thread per scratch. Returns why the job paused.

    Now and then, `report` is given the job and the number of its phase's tasks that are done.
    """
    job.queue[_STATUS] = _RUNNING
    helpers = [pool().submit(_help, work, job, scratches[at], at) for at in range(1, job.threads)]
    try:
        reason = work(job, scratches[0], 0, True)
        while reason == _RUNNING:
            report(job, job.queue.item(_FINISHED))
            if helpers:
                time.sleep(0)  # As in `_help`.
            reason = work(job, scratches[0], 0, False)
    except BaseException:
        job.queue[_STATUS] = _ABANDONED
        raise
    if helpers:
        wait([helper for helper in helpers if not helper.cancel()])
    return reason


def _help(work: Callable[..., int], job: Any, scratch: Any, thread: int) -> None:
    while work(job, scratch, thread, False) == _RUNNING:
        time.sleep(0)  # It may be waiting for a thread that needs this core.


@inline_helper
def run_tasks(
    job: Any, scratch: Any, thread: int, starts_phase: bool, do_task: Any, start_next: Any
) -> int:
    """Do tasks for a while, and return the job's status.

    `do_task(job, scratch, task, tasks)` returns about how many multiply-adds it took.
    `start_next(job)` ends with `start_phase` or `pause`; with `starts_phase`, it is called first.
    """
    queue, work, spins, seen = job.queue, 0, 0, 0
    while True:
        if starts_phase:
            start_next(job)
        status, stamp = simd.atomic_read(queue + _STATUS), simd.atomic_read(queue + _STAMP)
        if status != _RUNNING or work > LONG_WORK or spins > _MAX_SPINS:
            return status
        starts_phase, spins = False, spins + 1
        if stamp != seen:
            tasks, done, seen = stamp & _TASKS, 0, stamp
            first, end = tasks * thread // job.threads, tasks * (thread + 1) // job.threads
            for step in range(tasks):  # Its own share, then the others' from their far end.
                task = first + step if first + step < end else (end - 1 - step) % tasks
                claim = queue + (_CLAIMS + task)
                before = simd.atomic_read(claim)
                is_free = before < stamp and work <= LONG_WORK
                if is_free and simd.atomic_replace(claim, before, stamp):
                    work, done, spins = work + do_task(job, scratch, task, tasks), done + 1, 0
            starts_phase = done > 0 and simd.atomic_add(queue + _FINISHED, done) + done == tasks


@inline_helper
def start_phase(queue: I64Ptr, phase: int, tasks: int) -> None:
    queue[PHASE], queue[_FINISHED] = phase, 0
    simd.atomic_replace(queue + _STAMP, queue[_STAMP], (queue[_STAMP] | _TASKS) + 1 + tasks)


@inline_helper
def pause(queue: I64Ptr, phase: int, reason: int) -> None:
    queue[PHASE] = phase
    simd.atomic_replace(queue + _STATUS, _RUNNING, reason)
