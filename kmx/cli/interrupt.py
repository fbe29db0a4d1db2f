"""Ctrl-C and `kill` end a command promptly and quietly, whatever it is doing."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

INTERRUPTED = 130
GRACE_SECONDS = 0.5  # To remove drafts. A kernel or the compiler may not notice for much longer.

last_words: dict[str, Callable[[], object]] = {}
"""By topic. Called in order on the way out, perhaps from another thread."""


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """The store survives any sudden end, so there is no need to wait for an orderly one."""
    is_stopping, leaving = threading.Event(), threading.Lock()
    heard, told = socket.socketpair()
    told.setblocking(False)

    def interrupt(*_: object) -> None:
        if not is_stopping.is_set():
            is_stopping.set()
            # Libraries print an exception that reaches them in a callback or a thread.
            sys.unraisablehook = lambda _: None
            threading.excepthook = lambda _: None
            raise KeyboardInterrupt

    def leave() -> None:
        leaving.acquire()
        with suppress(Exception):
            for speak in last_words.values():
                speak()
            if processes := sys.modules.get("kmx.experiment.execution.processes"):
                processes.end_children()
        os._exit(INTERRUPTED)

    def watch() -> None:
        while heard.recv(1)[0] not in (signal.SIGINT, signal.SIGTERM):
            pass
        time.sleep(GRACE_SECONDS)
        leave()

    # Resource trackers inherit this. After a sudden end, they would list what they clean up.
    sys.warnoptions.append("ignore:resource_tracker")
    try:
        signal.set_wakeup_fd(told.detach())
        signal.signal(signal.SIGINT, interrupt)
        signal.signal(signal.SIGTERM, interrupt)
        threading.Thread(target=watch, daemon=True).start()
        yield
    finally:
        if is_stopping.is_set():  # A library may have turned it into any other error.
            leave()
        is_stopping.set()  # All is done: a signal need not disturb the exit handlers.
