"""Ctrl-C during one long compiled call, which Python would notice only once it returns."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from threading import Thread
from typing import Any

LONG_WORK = 2_000_000_000
"""Multiply-adds that take well under a second."""


def interruptible(function: Callable[..., Any], work: float) -> Callable[..., Any]:
    """`function`, on a thread of its own if `work` is long. It must release the GIL.

    After Ctrl-C the call runs to its end unheeded, and does not keep the process alive.
    """
    return function if work < LONG_WORK else partial(_call_aside, function)


def side_by_side(function: Callable[[int], Any], count: int) -> list[Any]:
    """`function(0)` to `function(count - 1)`, each on such a thread."""
    outcomes = [_started(function, number) for number in range(count)]
    return [outcome.result() for outcome in outcomes]


def _call_aside(function: Callable[..., Any], *arguments: Any) -> Any:
    return _started(function, *arguments).result()


def _started(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    outcome: Future[Any] = Future()

    def call() -> None:
        try:
            outcome.set_result(function(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=call, daemon=True).start()
    return outcome
