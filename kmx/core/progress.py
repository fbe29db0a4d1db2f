"""Word of long work, for whoever shows it. With no listener it costs next to nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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
