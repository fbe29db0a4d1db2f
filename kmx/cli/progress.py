"""Telling the user how long work is going."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from kmx.cli.console import err, say
from kmx.cli.interrupt import last_words
from kmx.core.progress import QUIET_SECONDS, listening

PLAIN_LINE_SECONDS = 15


@contextmanager
def showing_progress() -> Iterator[Callable[[str], object]]:
    """A bar on a terminal, and a plain line now and then elsewhere. Yields a way to tell news."""
    name, counter = TextColumn("{task.description}"), TextColumn("{task.fields[count]}")
    columns = name, BarColumn(), counter, TimeRemainingColumn()
    bar = Progress(*columns, console=err, transient=True, redirect_stdout=False)
    task = bar.add_task("", count="")
    began = said_at = time.monotonic()

    def tell(news: str) -> None:
        (err.print if bar.live.is_started else say)(news)

    def show(doing: str, done: int, total: int) -> None:
        nonlocal said_at
        count = f"{done:,} of {total:,}"
        if not total:
            tell(doing)
        elif time.monotonic() < began + QUIET_SECONDS:
            return
        elif err.is_terminal:
            if doing != bar.tasks[0].description:  # The time left is that of this step.
                bar.reset(task, completed=done)
            bar.update(task, description=doing, completed=done, total=total, count=count)
            bar.start()
        elif time.monotonic() > said_at + PLAIN_LINE_SECONDS:
            said_at = time.monotonic()
            say(f"{doing}: {count}.")

    last_words["bar"] = bar.live.stop  # It hides the cursor.
    try:
        with listening(show):
            yield tell
    finally:
        bar.live.stop()
