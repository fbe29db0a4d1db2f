"""Running kernels on several threads, in steps short enough for Ctrl-C.

A long job is a series of phases, each a number of tasks, posted on a board. Threads take tickets
for the tasks, and whichever ends the last one opens the next phase. So there is no return to Python
between phases, and no thread waits for one that the system has not started.
"""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import numba
import numpy as np

from kmx.core.arrays import Array
from kmx.kernels.simd.helpers import inline_helper
from kmx.kernels.simd.machine import atomic_add, atomic_read, atomic_replace
from kmx.kernels.simd.structs import Longs

# The board. A job counts its own rounds in the last two places.
_TICKET, _TICKETS, _FINISHED, _FIRST_TICKET, _PAUSE, PHASE, ROUNDS, TALLY = range(8)
RUNNING, _ABANDONED = 0, -1

_EFFORT = 2**31  # Products that one call may stand for: a fraction of a second on any CPU.
_MOST_WAITS = 2**18
_LEAST_STEP, _MOST_STEP = 2**19, 2**26  # Values that one call of `over_ranges` reads.


@cache
def all_cores() -> int:
    """The cores that this process may use: fewer in a container, or in a joblib worker."""
    import joblib

    return min(joblib.cpu_count(), numba.config.NUMBA_NUM_THREADS)


@cache
def pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "kmx")


if hasattr(os, "register_at_fork"):  # A forked child has the pool, but not its threads.
    os.register_at_fork(after_in_child=pool.cache_clear)


def _submit(job: Callable[..., Any], *args: Any) -> Future[Any]:
    """Once Python has begun to exit, the pool takes no work: the future is never started."""
    try:
        return pool().submit(job, *args)
    except RuntimeError:
        return Future()


def over_ranges(job: Callable[..., Any], n: int, d: int, threads: int, *args: Any) -> list[Any]:
    """The results of `job(*args, first, end)` on ranges that cover n rows of d values."""
    size = n * (d + 8)
    if size < 2 * _LEAST_STEP:
        return [job(*args, 0, n)]
    threads = min(threads, size // _LEAST_STEP)
    step = -(-n // (threads * -(-size // (threads * _MOST_STEP))))
    ranges = [(first, min(first + step, n)) for first in range(0, n, step)]
    results = []
    for turn in range(0, len(ranges), threads):
        own, *others = ranges[turn : turn + threads]
        futures = [_submit(job, *args, *rows) for rows in others]
        results.append(job(*args, *own))
        for future, rows in zip(futures, others, strict=True):
            results.append(job(*args, *rows) if future.cancel() else future.result())
    return results


def new_board() -> Array:
    return np.zeros(8, np.int64)


def work_until_paused(work: Callable[..., int], job: Any, desks: Sequence[Any]) -> int:
    """Call a kernel that calls `serve`, on a thread per desk. Returns why the job paused."""
    job.board[_PAUSE] = RUNNING
    helpers = [_submit(_help, work, job, desk) for desk in desks[1:]] if len(desks) > 1 else []
    try:
        reason = work(job, desks[0], True)
        while reason == RUNNING:
            reason = work(job, desks[0], False)
    except BaseException:
        job.board[_PAUSE] = _ABANDONED
        raise
    if helpers:
        wait([helper for helper in helpers if not helper.cancel()])
    return reason


def _help(work: Callable[..., int], job: Any, desk: Any) -> None:
    while work(job, desk, False) == RUNNING:
        time.sleep(0)  # It may be waiting for a thread that needs this core.


@inline_helper
def serve(job: Any, desk: Any, opens: bool, do_task: Any, open_next_phase: Any) -> int:
    """Do tasks for a while, and return why the job has paused, or RUNNING.

    `do_task(job, desk, task, tasks)` returns its effort. `open_next_phase(job)` ends with `post`
    or `pause`; with `opens`, it is called first.
    """
    board, effort, waits = job.board, 0, 0
    while True:
        if opens:
            open_next_phase(job)
        reason, ticket = atomic_read(board + _PAUSE), atomic_read(board + _TICKET)
        if reason != RUNNING or effort > _EFFORT or waits > _MOST_WAITS:
            return reason
        opens, waits, tickets = False, waits + 1, atomic_read(board + _TICKETS)
        if ticket < tickets and atomic_replace(board + _TICKET, ticket, ticket + 1):
            first = board[_FIRST_TICKET]
            effort += do_task(job, desk, ticket - first, tickets - first)
            opens, waits = atomic_add(board + _FINISHED, 1) + 1 == tickets, 0


@inline_helper
def post(board: Longs, phase: int, tasks: int) -> None:
    board[PHASE], board[_FIRST_TICKET] = phase, board[_TICKETS]
    atomic_add(board + _TICKETS, tasks)


@inline_helper
def pause(board: Longs, phase: int, reason: int) -> None:
    board[PHASE] = phase
    atomic_replace(board + _PAUSE, RUNNING, reason)
