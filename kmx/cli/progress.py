"""Telling the user how one long fit is going."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TextColumn

from kmx.cli.console import err, say
from kmx.core.progress import QUIET_SECONDS, listening

PLAIN_LINE_SECONDS = 15


@contextmanager
def showing_progress() -> Iterator[None]:
    """Of one long fit: a bar on a terminal, and a plain line now and then elsewhere."""
    columns = (TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[count]}"))
    bar = Progress(*columns, console=err, transient=True, redirect_stdout=False)
    task = bar.add_task("", count="")
    began = said_at = time.monotonic()

    def show(doing: str, done: int, total: int) -> None:
        nonlocal said_at
        count = f"{done:,} of {total:,}"
        if not total:
            (err.print if bar.live.is_started else say)(doing)
        elif time.monotonic() < began + QUIET_SECONDS:
            return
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
