"""Worker processes. Each is watched by itself, so a hang or a crash costs one trial at most."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

import cloudpickle
from loky.backend import get_context

from kmx.core.errors import InputError
from kmx.core.files import SCRATCH_VARIABLE, scratch_folder
from kmx.experiment.execution import processes
from kmx.experiment.execution.processes import DONE, IDLE_SECONDS, READY, RUNNING
from kmx.store.records import PAST_TIMEOUT

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
GRACE_SECONDS = 1.0  # A new process may need this for its first steps, on a busy machine.
POLL_SECONDS = 0.1  # On Windows, Ctrl-C cannot interrupt a wait, so each is short.


class Lost(Exception):
    """The process died or ran out of time. The message says which."""


class Worker:
    """A process of loky, joblib's own kind, that runs generator functions.

    A pool would not do: it fails all its tasks when one crashes, and cannot end one that hangs.

    Attributes:
        plan_id: The plan whose users' code it may load. Another plan may have edited that since.
        data: What identifies the data that it holds.
        is_ready: It has finished starting.
    """

    def __init__(self, threads: int, plan_id: str = "") -> None:
        self.threads, self.plan_id, self.is_ready = threads, plan_id, False
        self.data: object = None
        self._last_used = time.monotonic()
        # Unlike Python's own contexts, loky's does not run the user's main script again.
        context, settings = get_context("loky"), dict.fromkeys(THREAD_VARIABLES, str(threads))
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(
            target=processes.serve,
            args=(far_end, os.getpid()),
            env=settings | {SCRATCH_VARIABLE: str(scratch_folder())},
            daemon=True,
        )
        # A daemon, such as a Dask worker, may have no children. Ours end with their parent.
        multiprocessing.current_process().daemon = False
        with processes.starting_children():
            self._process.start()
        far_end.close()

    def stream(
        self,
        function: Callable[..., Iterator[Any]],
        *arguments: Any,
        timeout: float | None = None,
        cancelled: threading.Event | None = None,
    ) -> Iterator[Any]:
        """What `function(signal, *arguments)` yields. Read it to its end, or stop the process.

        `signal(RUNNING)` starts the clock of the `timeout` anew, and `signal(PAUSED)` stops it.
        """
        call, deadline = cloudpickle.dumps((function, arguments)), None
        try:
            if not self.is_ready:  # Sending much to a process that does not yet read would block.
                self.is_ready = self._receive(None, cancelled) == READY
            self._pipe.send_bytes(call)
            while (message := self._receive(deadline, cancelled)) != DONE:
                if message is None:
                    raise Lost(PAST_TIMEOUT.format(timeout))
                if isinstance(message, InputError):
                    raise message
                is_timed = message == RUNNING
                deadline = timeout and is_timed and time.monotonic() + timeout + GRACE_SECONDS
                if isinstance(message, tuple):
                    yield message[0]
        except (EOFError, OSError):
            self._process.join(1)
            raise Lost(_cause_of_exit(self._process.exitcode)) from None
        self._last_used = time.monotonic()

    def suits(self, threads: int, plan_id: str) -> bool:
        is_waiting = time.monotonic() - self._last_used < IDLE_SECONDS and self._process.is_alive()
        return is_waiting and (self.threads, self.plan_id) == (threads, plan_id)

    def stop(self) -> None:
        if self._process.is_alive():
            processes.kill_descendants(self._process.pid, and_itself=True)
        self._process.join()
        self._pipe.close()

    def _receive(self, deadline: float | None, cancelled: threading.Event | None) -> Any:
        """None once the deadline has passed."""
        while not (cancelled and cancelled.is_set()):
            if self._pipe.poll(POLL_SECONDS):
                return self._pipe.recv()
            if not self._process.is_alive() and not self._pipe.poll():
                raise EOFError  # A child of its own may hold the pipe open.
            if deadline and time.monotonic() > deadline:
                return None
        raise CancelledError


_idle: list[Worker] = []
_lock = threading.Lock()


@contextmanager
def borrowed(threads: int, plan_id: str) -> Iterator[Worker]:
    """An idle process that suits, or else a new one in place of the oldest. An error stops it."""
    with _lock:
        if suitable := [each for each in _idle if each.suits(threads, plan_id)]:
            _idle.remove(worker := suitable[-1])
        else:
            if _idle:
                _idle.pop(0).stop()
            worker = Worker(threads, plan_id)
    try:
        yield worker
    except BaseException:
        worker.stop()
        raise
    with _lock:
        _idle.append(worker)


def stop_those_with_own_code() -> None:
    with _lock:
        for worker in [each for each in _idle if each.plan_id]:
            _idle.remove(worker)
            worker.stop()


if sys.platform != "win32":  # A forked copy of this process cannot use its workers.
    os.register_at_fork(after_in_child=_idle.clear)


def _cause_of_exit(code: int | None) -> str:
    if code is None or code >= 0:
        return f"Its worker process exited with status {code}."
    name = signal.Signals(-code).name
    hint = ", as happens when memory runs out" if name == "SIGKILL" else ""
    return f"Its worker process was killed by {name}{hint}."
