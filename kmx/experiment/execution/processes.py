"""Child processes that leave Ctrl-C to their parent, and never outlive it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker

import psutil

from kmx.core.gc_tuning import collect_rarely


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


def follow(parent: int, *, from_outside: bool = False) -> None:
    """Make this process end with its parent, however that ends.

    `from_outside` watches from a further process, as users' code may never let a thread run.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_rarely()
    own = psutil.Process()

    def watch() -> None:
        with suppress(psutil.Error):
            both = (psutil.Process(parent), own)
            while all(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in both):
                time.sleep(0.25)
        kill_descendants(own.pid, and_itself=True)
        os._exit(1)

    if not from_outside or sys.platform == "win32":
        threading.Thread(target=watch, daemon=True).start()
    elif os.fork() == 0:
        os.closerange(0, 4096)  # Others learn of a crash by its pipes being closed.
        watch()


def kill_descendants(pid: int, *, and_itself: bool = False) -> None:
    """Resource trackers are spared: they remove the shared files, and then end by themselves."""
    doomed = []
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        doomed = root.children(recursive=True) + [root] * and_itself
    for process in doomed:
        with suppress(psutil.Error):
            is_tracker = "resource_tracker import main" in " ".join(process.cmdline())
            if not is_tracker and process.pid != os.getpid():
                process.kill()
