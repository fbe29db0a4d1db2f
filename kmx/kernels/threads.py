"""Calling kernels, which release the GIL, on several threads and without holding up Ctrl-C."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache, partial
from queue import SimpleQueue
from threading import Semaphore, Thread
from typing import Any

import numba

LONG_WORK = 2_000_000_000
"""Multiply-adds that take well under a second."""

_MIN_STEP, _MAX_STEP = 2**19, 2**26  # Values that one call of `over_ranges` reads.


@cache
def all_cores() -> int:
    """The cores that this process may use: fewer in a container, or in a joblib worker."""
    import joblib

    return min(joblib.cpu_count(), numba.config.NUMBA_NUM_THREADS)


class _Pool:
    """Daemon threads. ThreadPoolExecutor's would keep the process alive after Ctrl-C."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[Any] = SimpleQueue()
        self._idle = Semaphore(0)

    def submit(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        """If no thread can be started, as while Python exits, the future comes back cancelled."""
        future: Future[Any] = Future()
        try:
            if not self._idle.acquire(blocking=False):
                Thread(target=self._serve, name="kmx", daemon=True).start()
            self._calls.put((future, partial(function, *args)))
        except RuntimeError:
            future.cancel()
        return future

    def _serve(self) -> None:
        while True:
            self._call(*self._calls.get())
            self._idle.release()

    def _call(self, future: Future[Any], function: Callable[[], Any]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)


pool = cache(_Pool)
if sys.platform != "win32":  # A forked child has the pool, but not its threads.
    os.register_at_fork(after_in_child=pool.cache_clear)


def in_parallel(calls: list[Callable[[], Any]], work: float = 0) -> list[Any]:
    """The results of the calls, each made on a thread of its own.

    This thread makes the first call, and any that no other has begun. But Python sees Ctrl-C only
    between compiled calls, so if `work` is long this thread only waits.
    """
    own = 0 if work >= LONG_WORK else 1
    futures = [pool().submit(call) for call in calls[own:]]
    results = [call() for call in calls[:own]]
    for call, future in zip(calls[own:], futures, strict=True):
        is_left = future.cancel() if own else future.cancelled()
        while not (is_left or future.done()):  # An endless wait can miss Ctrl-C.
            wait([future], timeout=0.1)
        results.append(call() if is_left else future.result())
    return results


def interruptible(function: Callable[..., Any], work: float) -> Callable[..., Any]:
    """`function`, for calls of that much work. After Ctrl-C a long call runs on unheeded."""
    if work < LONG_WORK:
        return function
    return lambda *args: in_parallel([partial(function, *args)], work)[0]


def over_ranges(job: Callable[..., Any], n: int, d: int, threads: int, *args: Any) -> list[Any]:
    """The results of `job(*args, first, end)` on short ranges that cover n rows of d values."""
    size = n * (d + 8)
    if size < 2 * _MIN_STEP:
        return [job(*args, 0, n)]
    threads = min(threads, size // _MIN_STEP)
    step = -(-n // (threads * -(-size // (threads * _MAX_STEP))))
    calls: Any = [partial(job, *args, first, min(first + step, n)) for first in range(0, n, step)]
    turns = range(0, len(calls), threads)
    return [result for turn in turns for result in in_parallel(calls[turn : turn + threads])]
