"""Reading and writing files that users see."""

import atexit
import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from kmx.core.errors import InputError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SCRATCH_VARIABLE = "KMX_PARENT_SCRATCH"


@cache
def scratch_folder() -> Path:
    """For the files that a process shares with its workers. It goes when that process does."""
    if not (folder := os.environ.pop(SCRATCH_VARIABLE, "")):
        folder = tempfile.mkdtemp(prefix="kmx-", dir=os.environ.get("JOBLIB_TEMP_FOLDER"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path beside `target` to write to; it becomes `target` only when whole."""
    draft = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise cannot_write(target, error) from None
    finally:
        if draft.exists():
            draft.unlink()


def cannot_write(target: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write {target}: {error.strerror}. Check that the disk has room, that the "
        "folder is writable and that no spreadsheet holds the file open, then try again."
    )


def as_spreadsheet_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would evaluate. Numbers stay numbers."""
    if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) and not _is_number(cell):
        return "'" + cell
    return cell


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text.replace(",", ""))) and not text[0].isspace()
    except ValueError:
        return False
