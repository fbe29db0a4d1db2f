"""Worker processes. Each is watched by itself, so a hang or a crash costs one trial at most."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle
from loky.backend import get_context

from kmx.core.errors import InputError
from kmx.core.gc_tuning import collect_rarely
from kmx.experiment.execution.processes import (
    follow,
    kill_descendants,
    scratch_folder,
    starting_children,
)
from kmx.experiment.user_code.code import use_stub_folder
from kmx.store.records import PAST_TIMEOUT

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
GRACE_SECONDS = 1.0  # A new process may need this for its first steps, on a busy machine.
POLL_SECONDS = 0.1
IDLE_SECONDS = 300  # So long a process waits for more work, such as a notebook's next run.
READY, RUNNING, PAUSED, DONE = "ready", "running", "paused", "done"
ANY_PLAN = "any"

Signal = Callable[[str], object]
"""Starts (RUNNING) or stops (PAUSED) the clock that the time limit is measured on."""


class Lost(Exception):
    """The process died or ran out of time. The message says which."""


class WorkerProcess:
    """A child process that runs generator functions.

    Attributes:
        plan: The plan whose users' code it has loaded, which another plan may have edited since.
            ANY_PLAN while a plan is being made, and empty if it has run only kmx's code.
        data: What identifies the data that it holds.
        is_ready: It has finished starting.
    """

    def __init__(self, threads: int) -> None:
        self.threads, self.plan, self.is_ready = threads, "", False
        self.data: object = None
        self.last_used = time.monotonic()
        # Unlike Python's own contexts, loky's does not run the user's main script again.
        context = get_context("loky")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(
            target=_serve,
            args=(far_end, os.getpid(), scratch_folder()),
            env=dict.fromkeys(THREAD_VARIABLES, str(threads)),
            daemon=True,
        )
        # A daemon, such as a Dask worker, may have no children. Ours end with their parent.
        multiprocessing.current_process().daemon = False
        with starting_children():
            self._process.start()
        far_end.close()

    def stream(
        self,
        function: Callable[..., Iterator[Any]],
        *arguments: Any,
        timeout: float | None = None,
        cancelled: threading.Event | None = None,
    ) -> Iterator[Any]:
        """What `function(signal, *arguments)` yields. Read it to its end, or stop the process."""
        request, deadline = cloudpickle.dumps((function, arguments)), None
        try:
            if not self.is_ready:  # Sending much to a process that does not yet read would block.
                self.is_ready = self._receive(None, cancelled) == READY
            self._pipe.send_bytes(request)
            while (message := self._receive(deadline, cancelled)) != DONE:
                if message is None:
                    raise Lost(PAST_TIMEOUT.format(timeout))
                if isinstance(message, InputError):
                    raise message
                deadline = None
                if message == RUNNING and timeout:
                    deadline = time.monotonic() + timeout + GRACE_SECONDS
                if message not in (RUNNING, PAUSED):
                    yield message[0]
        except (EOFError, OSError):
            self._process.join(1)
            raise Lost(_cause_of_exit(self._process.exitcode)) from None
        self.last_used = time.monotonic()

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

    def suits(self, threads: int, plan: str) -> bool:
        is_waiting = time.monotonic() - self.last_used < IDLE_SECONDS and self._process.is_alive()
        return is_waiting and self.threads == threads and self.plan in ("", ANY_PLAN, plan)

    def stop(self) -> None:
        if self._process.is_alive():
            kill_descendants(self._process.pid, and_itself=True)
        self._process.join()
        self._pipe.close()


_idle: list[WorkerProcess] = []
_lock = threading.Lock()
if sys.platform != "win32":  # A forked copy of this process cannot use its workers.
    os.register_at_fork(after_in_child=_idle.clear)


@contextmanager
def borrowed(threads: int, plan: str) -> Iterator[WorkerProcess]:
    """An idle process that suits, or else a new one. An error inside stops it."""
    with _lock:
        if suitable := [each for each in _idle if each.suits(threads, plan)]:
            _idle.remove(process := suitable[-1])
        else:
            if _idle:
                _idle.pop(0).stop()
            process = WorkerProcess(threads)
    try:
        yield process
    except BaseException:
        process.stop()
        raise
    with _lock:
        _idle.append(process)


def stop_idle(*, keep_plain: bool = False) -> None:
    """`keep_plain` spares those that have run no user's code."""
    with _lock:
        for process in [each for each in _idle if each.plan or not keep_plain]:
            _idle.remove(process)
            process.stop()


def _serve(pipe: Any, parent: int, scratch: Path) -> None:
    follow(parent, scratch)
    use_stub_folder(scratch / str(os.getpid()))
    collect_rarely()
    # A user's code may start processes too, in the way that is usual on its system.
    multiprocessing.current_process().daemon = False
    multiprocessing.set_start_method(None, force=True)
    os.dup2(2, 1)  # What it prints must not mix with the results on standard output.
    sys.stdout = sys.stderr  # Nor wait in a buffer, as this process ends by being killed.
    import_module("kmx.experiment.execution.trial")  # Now, while the parent is still planning.
    with suppress(EOFError, OSError):
        pipe.send(READY)
        while pipe.poll(IDLE_SECONDS + 10):
            function, arguments = cloudpickle.loads(pipe.recv_bytes())
            try:
                for value in function(pipe.send, *arguments):
                    pipe.send((value,))
                pipe.send(DONE)
            except InputError as error:
                pipe.send(InputError(str(error), error.place))


def _cause_of_exit(code: int | None) -> str:
    if code is None or code >= 0:
        return f"Its worker process exited with status {code}."
    name = signal.Signals(-code).name
    hint = ", as happens when memory runs out" if name == "SIGKILL" else ""
    return f"Its worker process was killed by {name}{hint}."
