"""A process of its own for code that may hang or crash, so that only its trial is lost."""

import io
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

import cloudpickle
import numpy as np
from joblib.externals.loky.backend import get_context

from kmx.experiment.execution.processes import follow, kill_descendants, starting_children
from kmx.experiment.user_code.reads import file_watch
from kmx.store.records import PAST_TIMEOUT

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
GRACE_SECONDS = 1.0  # A new process may need this for its first steps, on a busy machine.
RUNNING, PAUSED, DONE = "running", "paused", "done"

Signal = Callable[[str], object]
"""Starts (RUNNING) or stops (PAUSED) the clock that the time limit is measured on."""


class Lost(Exception):
    """The process died or ran out of time. The message says which."""


class Guard:
    """Runs generator functions in a child process, which starts again after it is lost.

    Attributes:
        holds: The caller's notes on what the child has been sent. They go when the child does.
    """

    def __init__(self) -> None:
        self.holds: dict[str, Any] = {}
        self._process: Any = None

    def stream(
        self,
        function: Callable[..., Iterator[Any]],
        *arguments: Any,
        timeout: float | None = None,
    ) -> Iterator[Any]:
        """What `function(signal, *arguments)` yields. The caller must read it to its end."""
        self.start()
        try:
            self._pipe.send_bytes(_dumps((function, arguments)))
            limit = None
            while self._pipe.poll(limit):
                message = self._pipe.recv()
                if message == DONE:
                    return
                limit = timeout + GRACE_SECONDS if timeout and message == RUNNING else None
                if message not in (RUNNING, PAUSED):
                    yield message[0]
            raise Lost(PAST_TIMEOUT.format(timeout))
        except (EOFError, OSError):
            self._process.join(1)
            cause = _cause_of_exit(self._process.exitcode)
            self.stop()
            raise Lost(cause) from None
        except BaseException:
            self.stop()
            raise

    def start(self, threads: int | None = None) -> None:
        """Have a child running, with its libraries limited to `threads` if that is given."""
        is_running = self._process is not None and self._process.is_alive()
        if is_running and threads in (None, self.holds["threads"]):
            return
        self.stop()
        context = get_context("loky")
        self._pipe, far_end = context.Pipe()
        limits = dict.fromkeys(THREAD_VARIABLES, str(threads or 1))
        process = context.Process(
            target=_serve, args=(far_end, os.getpid()), env=limits, daemon=True
        )
        # A daemon, such as a Dask worker, may have no children. Ours end with their parent.
        multiprocessing.current_process().daemon = False
        with starting_children():
            process.start()
            self._process, self.holds = process, {"threads": threads or 1}
        far_end.close()

    def stop(self) -> None:
        if self._process is not None:
            kill_descendants(self._process.pid, and_itself=True)
            self._process.join()
            self._pipe.close()
            self._process, self.holds = None, {}


def _serve(pipe: Any, parent: int) -> None:
    follow(parent, from_outside=True)
    multiprocessing.current_process().daemon = False  # Users' code may start processes too.
    if sys.platform != "win32":  # A process that is not forked could not import the user's file.
        multiprocessing.set_start_method("fork", force=True)
    os.dup2(2, 1)  # What it prints must not mix with the results on standard output.
    sys.stdout = sys.stderr  # Nor wait in a buffer, as this process ends by being killed.
    import_module(
        "kmx.experiment.execution.trial"
    )  # Now, as the parent may not yet have anything to ask.
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments = cloudpickle.loads(pipe.recv_bytes())
            with file_watch().watching():
                for value in function(pipe.send, *arguments):
                    pipe.send((value,))
            pipe.send(DONE)


def mapped_from(value: Any) -> tuple[Any, ...] | None:
    """The arguments with which `np.memmap` maps again an array that joblib has mapped."""
    if isinstance(value, np.memmap) and value.filename and value.flags.c_contiguous:
        return value.filename, value.dtype, "r", value.offset, value.shape
    return None


def _dumps(value: Any) -> bytes:
    buffer = io.BytesIO()
    _SharingPickler(buffer).dump(value)
    return buffer.getvalue()


class _SharingPickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Data that joblib has mapped into memory are mapped by the child too, not copied."""
        if where := mapped_from(value):
            return np.memmap, where
        return super().reducer_override(value)


def _cause_of_exit(code: int | None) -> str:
    if code is None or code >= 0:
        return f"Its worker process exited with status {code}."
    name = signal.Signals(-code).name
    hint = ", as happens when memory runs out" if name == "SIGKILL" else ""
    return f"Its worker process was killed by {name}{hint}."
