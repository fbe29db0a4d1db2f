"""The files that a user's code reads, so that its trials run again when one of them changes.

Not every read can be seen, so `recheck` tries a stored trial too. That alone would miss a change
that only other seeds meet.
"""

import hashlib
import os
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from kmx.core.cache import cache_folder
from kmx.core.files import scratch_folder
from kmx.experiment.user_code.sources import is_installed

CODE_SUFFIXES = (".py", ".pyc", ".nbi", ".nbc")  # The fingerprint covers source; the rest follows.

Reads = dict[str, str]
"""The hash of each file's content, by its path."""


def as_stored(path: str, folder: Path) -> str:
    """From the config's folder where possible, so that a copied project watches its own files."""
    return str(Path(path).relative_to(folder)) if Path(path).is_relative_to(folder) else path


def content_hash(path: str | Path) -> str:
    """Empty if the file cannot be read."""
    with suppress(OSError), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


class FileWatch:
    """Adds to `reads` for as long as the process lives, since code may keep what it read once."""

    def __init__(self) -> None:
        self.reads: Reads = {}
        self._ignored = "/proc/", "/sys/", "/dev/", str(cache_folder()), str(scratch_folder())
        self._began = time.time()
        self._seen: set[str] = set()
        sys.addaudithook(self._hear)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int):
            return
        name, is_written = os.fsdecode(arguments[0]), arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if name not in self._seen:
            self._seen.add(name)  # First, since hashing opens the file again.
            if not is_written and self._is_input(name):
                self.reads[str(Path(name).absolute())] = content_hash(name)

    def _is_input(self, name: str) -> bool:
        if name.endswith(CODE_SUFFIXES) or name.startswith(self._ignored) or is_installed(name):
            return False
        # A file written since is the code's own product, such as the answer of a program it calls.
        with suppress(OSError):
            is_product = self._began <= Path(name).stat().st_mtime <= time.time()
            return Path(name).is_file() and not is_product
        return False


@cache
def file_watch() -> FileWatch:
    """This process's one watch: Python cannot remove an audit hook."""
    return FileWatch()
