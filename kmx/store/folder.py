"""A result folder: one run at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from kmx.core.errors import InputError
from kmx.core.files import replacing
from kmx.core.output_folder import OUTDATED
from kmx.core.urls import without_secrets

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


def remove_secrets(folder: Path) -> None:
    """Before format 3, a run's files could hold the password or query of an address."""
    for home in (folder, folder / OUTDATED):
        for path in filter(
            Path.is_file, [*map(home.joinpath, DERIVED), *home.glob("tables/*.csv")]
        ):
            text = path.read_bytes().decode("latin-1")  # Which gives any bytes back as they were.
            if (cleaned := without_secrets(text)) != text:
                with replacing(path) as draft:
                    draft.write_bytes(cleaned.encode("latin-1"))
