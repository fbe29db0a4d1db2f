"""A result folder: one run at a time."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from kmx.core.errors import InputError
from kmx.core.files import replacing
from kmx.core.output_folder import OUTDATED
from kmx.core.urls import public

FILE_NAME = "trials.sqlite"
DERIVED = ("runs.csv", "summary.csv", "summary.json", "claims.json", "manifest.json", "report.html")


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold the folder for one run. The lock ends with the process, however that ends."""
    if not (folder / FILE_NAME).exists():
        for name in DERIVED:
            if (folder / name).exists():
                raise InputError(
                    f"{folder} holds a {name} but no {FILE_NAME}, so a run there would overwrite "
                    "a file that is not its own. Choose another folder with --out."
                )
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another run is using {folder}. Wait for it, or choose another folder with --out."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another folder with --out."
        ) from None
    try:
        yield
    finally:
        lock.release()


def remove_secrets(folder: Path, study: str) -> None:
    """Before format 3, a run's files could hold the secrets of a `url` in its `study`."""
    urls = {json.loads(url) for url in re.findall(r'"url": ("[^"]+")', study)}
    names = [*DERIVED, "tables/*.csv"] if urls else []
    for path in [p for home in (folder, folder / OUTDATED) for n in names for p in home.glob(n)]:
        content = before = path.read_bytes()
        for url in sorted(urls, key=len, reverse=True):  # One may be the start of another.
            for spelled in (url, html.escape(url, quote=False)):
                content = content.replace(spelled.encode(), public(url).encode())
        if content != before:
            with replacing(path) as draft:
                draft.write_bytes(content)
