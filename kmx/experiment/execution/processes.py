"""Child processes that leave Ctrl-C to their parent, and never outlive it."""

import atexit
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import resource_tracker
from pathlib import Path

import psutil


@cache
def scratch_folder() -> Path:
    """For the files that this process shares with its children. It goes when the process does."""
    folder = tempfile.mkdtemp(prefix="kmx-", dir=os.environ.get("JOBLIB_TEMP_FOLDER"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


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


def follow(parent_id: int, scratch: Path) -> None:
    """Make this process end with its parent, however that ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    own = psutil.Process()

    def watch() -> None:
        with suppress(psutil.Error):
            parent = psutil.Process(parent_id)
            while _is_alive(parent) and _is_alive(own):
                time.sleep(0.25)
            if _is_alive(parent):
                os._exit(0)
        shutil.rmtree(scratch, ignore_errors=True)
        kill_descendants(own.pid, and_itself=True)
        os._exit(1)

    if sys.platform == "win32":
        threading.Thread(target=watch, daemon=True).start()
    elif os.fork() == 0:  # A process, as a user's code may never let a thread run.
        os.closerange(0, 4096)  # The parent learns of a crash by its pipe being closed.
        watch()


def end_children() -> None:
    """For a process that is about to end without its exit handlers."""
    kill_descendants(os.getpid())
    if scratch_folder.cache_info().currsize:
        shutil.rmtree(scratch_folder(), ignore_errors=True)


def kill_descendants(pid: int, *, and_itself: bool = False) -> None:
    """Resource trackers are spared: they remove shared memory, and then end by themselves."""
    doomed = []
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        doomed = root.children(recursive=True) + [root] * and_itself
    for process in doomed:
        with suppress(psutil.Error):
            is_tracker = "resource_tracker import main" in " ".join(process.cmdline())
            if not is_tracker and (process.pid != os.getpid() or process.pid == pid):
                process.kill()


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
