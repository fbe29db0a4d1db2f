"""The life of a worker process: it answers its parent's calls, and never outlives it."""

import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing import resource_tracker
from typing import Any

import psutil

from kmx.core.errors import InputError
from kmx.core.files import scratch_folder
from kmx.core.gc_tuning import collect_rarely

READY, RUNNING, PAUSED, DONE = "ready", "running", "paused", "done"
IDLE_SECONDS = 300  # So long a process waits for more work, such as a notebook's next run.
# A tracker has shared memory to remove, and killing Windows' console ends all that run in it.
_SELF_ENDING = ("resource_tracker import main", "conhost.exe")


@contextmanager
def starting_children() -> Iterator[None]:
    """Those started inside inherit a blocked Ctrl-C, so it cannot break into their imports."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting it would lift the block.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def serve(pipe: Any, parent_id: int) -> None:
    """Run each generator function that comes through the pipe, and send back what it yields."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _follow(parent_id)
    # A user's code may start processes too, in the way that is usual on its system.
    multiprocessing.current_process().daemon = False
    multiprocessing.set_start_method(None, force=True)
    os.dup2(2, 1)  # What it prints must not mix with the results on standard output.
    sys.stdout = sys.stderr  # Nor wait in a buffer, as this process ends by being killed.
    collect_rarely()
    import_module("kmx.experiment.execution.trial")
    with suppress(EOFError, OSError):
        pipe.send(READY)
        while pipe.poll(IDLE_SECONDS + 10):
            function, arguments = pickle.loads(pipe.recv_bytes())
            try:
                for value in function(pipe.send, *arguments):
                    pipe.send((value,))
                pipe.send(DONE)
            except InputError as error:
                pipe.send(InputError(str(error), error.place))


def _follow(parent_id: int) -> None:
    """Start a process that ends this one with its parent. A user's code may let no thread run."""
    watched = parent_id, os.getpid(), str(scratch_folder())
    if sys.platform == "win32":
        script = f"from {__name__} import _watch; _watch{watched!a}"
        silent: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        command = [sys.executable, "-P", "-c", script]  # -P: a user's files hide no module.
        subprocess.Popen(command, creationflags=subprocess.CREATE_NO_WINDOW, **silent)
    elif os.fork() == 0:
        os.closerange(0, 4096)  # The parent learns of a crash by its pipe being closed.
        _watch(*watched)


def _watch(parent_id: int, worker_id: int, scratch: str) -> None:
    with suppress(psutil.Error):
        parent = psutil.Process(parent_id)
        with suppress(psutil.Error):
            worker = psutil.Process(worker_id)
            while _is_alive(parent) and _is_alive(worker):
                time.sleep(0.25)
        if _is_alive(parent):
            os._exit(0)
    kill_descendants(worker_id, and_itself=True)
    shutil.rmtree(scratch, ignore_errors=True)  # Last, as Windows keeps a file that is in use.
    os._exit(1)


def end_children() -> None:
    """For a process that is about to end without its exit handlers."""
    kill_descendants(os.getpid())
    if scratch_folder.cache_info().currsize:
        shutil.rmtree(scratch_folder(), ignore_errors=True)


def kill_descendants(pid: int, *, and_itself: bool = False) -> None:
    # A watcher spares itself, and the launcher through which a venv on Windows started it.
    doomed, spared = [], {os.getpid(), psutil.Process().ppid()} - {pid}
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        doomed = root.children(recursive=True) + [root] * and_itself
    for process in doomed:
        with suppress(psutil.Error):
            command = " ".join(process.cmdline())
            if process.pid not in spared and not any(part in command for part in _SELF_ENDING):
                process.kill()


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
