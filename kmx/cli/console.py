"""Results go to standard output; progress and messages to standard error."""

import errno
import io
import os
import re
import sys
import threading
from codecs import getincrementaldecoder
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from rich.console import Console, RenderableType
from rich.text import Text

from kmx.core.cache import MARKER_VARIABLE, cache_folder

# All that steers a terminal or reorders its line, but for tabs and line ends.
CONTROL = re.compile(r"[\0-\x08\v\f\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]|\r(?!\n)")


def printable(text: str) -> str:
    r"""With each control character spelled out, such as \x1b."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


class _Console(Console):
    """Text is never markup. Only rich's own codes reach the terminal."""

    def render_str(self, text: str, **options: Any) -> Text:
        options |= {"markup": False, "emoji": False, "highlight": False}
        return super().render_str(printable(text).expandtabs(1), **options)

    def show(self, item: RenderableType, style: str | None = None) -> None:
        """Print without the spaces that rich leaves at the ends of lines."""
        text = Text(style=style or "")
        for segments in self.render_lines(item, pad=False):
            line = Text.assemble(*((s.text.replace("\xa0", " "), s.style or "") for s in segments))
            line.rstrip()
            text.append_text(line).append("\n")
        self.print(text, end="", soft_wrap=True)


out, err = _Console(), _Console(stderr=True)


class _TerminalFilter(io.RawIOBase):
    """Takes UTF-8, and passes it on to a terminal as printable text."""

    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal
        self._decoder = io.IncrementalNewlineDecoder(
            getincrementaldecoder("utf-8")("replace"), False
        )

    def write(self, content: Any) -> int:
        self._terminal.write(printable(self._decoder.decode(bytes(content))))
        self._terminal.flush()
        return len(content)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._terminal.fileno()


class _Pipe(io.FileIO):
    """`| head` has seen enough, which changes neither the work nor the exit status."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second.
                raise
            return len(content)


def protect_terminal() -> None:
    """From now on no name or cell can steer a terminal. Files and pipes get them as they are."""
    for name, console in (("stdout", out), ("stderr", err)):
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            # For a file Windows would take its code page, in which most names become "???".
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="replace", line_buffering=name == "stderr")
            if stream.isatty():
                console.file, raw = stream, _TerminalFilter(stream)
                setattr(sys, name, io.TextIOWrapper(raw, "utf-8", "replace", "\n", True, True))
            elif name == "stdout":
                pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
                sys.stdout = io.TextIOWrapper(pipe, stream.encoding, "replace")


def say(text: str) -> None:
    try:
        print(text, file=sys.stderr, flush=True)
    except OSError:  # A run goes on though nobody reads its messages.
        drop_output(sys.stderr)


def drop_output(stream: TextIO) -> None:
    """Send nowhere what is written to a stream from now on, and what it still holds."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say so once, should this process or one of its workers start to compile."""
    marker, finished = cache_folder() / f"compiling-{os.getpid()}", threading.Event()
    os.environ[MARKER_VARIABLE] = str(marker)

    def watch() -> None:
        while not finished.wait(0.3):
            if marker.exists():
                say("Compiling the kernels that this needs, once per install...")
                return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
        with suppress(OSError):
            marker.unlink()
