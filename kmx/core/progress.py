"""Word of long work, for whoever shows it. With no listener it costs next to nothing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from multiprocessing import current_process
from threading import current_thread, main_thread
from time import monotonic

QUIET_SECONDS = 1.0
"""Work that takes less is not shown."""

Listener = Callable[[str, int, int], object]
"""Is told what is being done, and how much of it: so many of so many. With 0 of 0, it is news."""

_LISTENER: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(doing: str, done: int, total: int) -> None:
    if listener := _LISTENER.get():
        listener(doing, done, total)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


class TerminalLine:
    """The listener of a call from Python, if it has no other: a line that is redrawn, then wiped.

    Workers and other threads stay silent, since they would write over each other.
    """

    __slots__ = ("_due", "_token", "_width")

    def __enter__(self) -> None:
        self._due, self._width = monotonic() + QUIET_SECONDS, 0
        self._token = _LISTENER.set(_LISTENER.get() or self)

    def __call__(self, doing: str, done: int, total: int) -> None:
        if total and monotonic() >= self._due:
            self._due = monotonic() + 0.1
            if current_thread() is main_thread() and current_process().name == "MainProcess":
                self._draw(f"{doing}: {done:,} of {total:,}")

    def __exit__(self, *_: object) -> None:
        _LISTENER.reset(self._token)
        if self._width:
            self._draw("")

    def _draw(self, line: str) -> None:
        with suppress(AttributeError, OSError, ValueError):  # stderr may be None, broken or closed.
            if sys.stderr.isatty():
                print(line.ljust(self._width), end="\r", file=sys.stderr, flush=True)
                self._width = len(line)
