"""Telling the user how a run is going."""

import time

from rich.progress import MofNCompleteColumn, Progress

from kmx.cli.console import err, say
from kmx.cli.progress import PLAIN_LINE_SECONDS
from kmx.experiment.pending import Pending
from kmx.experiment.run import Listener


def describe_pending(pending: Pending) -> str:
    stored = pending.total - pending.to_fit
    rescored = f" ({pending.to_score:,} to score again)" if pending.to_score else ""
    trials = "1 trial" if pending.total == 1 else f"{pending.total:,} trials"
    return f"{trials}: {stored:,} stored{rescored}, {pending.to_fit:,} to run."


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
