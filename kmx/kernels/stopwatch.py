"""A clock that stands still while numba compiles or loads code, ours or a user's."""

import time
from collections.abc import Callable

from numba.core import event  # noqa: TID251 (numba documents its events as public.)


class Stopwatch(event.Listener):
    def __init__(self) -> None:
        self.pauses = 0
        self.on_pause: Callable[[bool], object] = lambda is_paused: None
        self._depth = 0
        self._paused_at = self._paused_for = 0.0

    def now(self) -> float:
        return time.perf_counter() - self._paused_for

    def on_start(self, _: event.Event) -> None:
        self._depth += 1
        if self._depth == 1:
            self.pauses += 1
            self._paused_at = time.perf_counter()
            self.on_pause(True)

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._paused_for += time.perf_counter() - self._paused_at
            self.on_pause(False)


STOPWATCH = Stopwatch()
event.register("numba:compiler_lock", STOPWATCH)
