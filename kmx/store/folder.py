"""A result folder: one run at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from kmx.core.errors import InputError
from kmx.store.database import FILE_NAME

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
