"""Telling the user how a run is going."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from kmx.cli.console import err, say
from kmx.core.progress import listening
from kmx.experiment.pending import Pending
from kmx.experiment.run import Listener

PLAIN_LINE_SECONDS = 15


def describe_pending(pending: Pending) -> str:
    stored = pending.total - pending.to_fit
    rescored = f" ({pending.to_score:,} to score again)" if pending.to_score else ""
    trials = "1 trial" if pending.total == 1 else f"{pending.total:,} trials"
    return f"{trials}: {stored:,} stored{rescored}, {pending.to_fit:,} to run."


@contextmanager
def showing_progress() -> Iterator[None]:
    """Of one long fit: a bar on a terminal, and a plain line now and then elsewhere."""
    columns = (TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[count]}"))
    bar = Progress(*columns, console=err, transient=True, redirect_stdout=False)
    task, said_at = bar.add_task("", count=""), time.monotonic()

    def show(doing: str, done: int, total: int) -> None:
        nonlocal said_at
        count = f"{done:,} of {total:,}"
        if not total:
            (err.print if bar.live.is_started else say)(doing)
        elif err.is_terminal:
            bar.update(task, description=doing, completed=done, total=total, count=count)
            bar.start()
        elif time.monotonic() > said_at + PLAIN_LINE_SECONDS:
            said_at = time.monotonic()
            say(f"{doing}: {count}.")

    try:
        with listening(show):
            yield
    finally:
        if bar.live.is_started:
            bar.stop()


class RunProgress(Listener):
    """A bar on a terminal, and a plain line now and then elsewhere."""

    def __init__(self) -> None:
        self.done = self.total = 0
        self._said_at = time.monotonic()
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        self._bar = Progress(
            *columns, console=err, transient=True, refresh_per_second=4, redirect_stdout=False
        )

    def note(self, text: str) -> None:
        if self._bar.live.is_started:
            err.print(text)
        else:
            say(text)

    def starting(self, pending: Pending) -> None:
        say(describe_pending(pending))
        self.total = pending.to_fit + pending.to_score
        self._task = self._bar.add_task("Trials", total=self.total)
        if err.is_terminal and self.total:
            self._bar.start()

    def advanced(self, trials: int) -> None:
        self.done += trials
        self._bar.advance(self._task, trials)
        if not err.is_terminal and time.monotonic() > self._said_at + PLAIN_LINE_SECONDS:
            self._said_at = time.monotonic()
            say(f"{self.done:,} of {self.total:,} done.")

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
