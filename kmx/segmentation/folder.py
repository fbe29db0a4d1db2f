"""The output folder of `kmx cluster`."""

from pathlib import Path

from kmx.core import output_folder
from kmx.core.errors import InputError
from kmx.store.database import FILE_NAME

FILES = (
    "assignments.csv",
    "assignments.xlsx",
    "centers.csv",
    "model.json",
    "summary.json",
    "report.html",
)


def require_free(folder: Path, inputs: list[Path]) -> None:
    """Refuse, before any work, a folder in which a user's file or a run's would be replaced."""
    if (folder / FILE_NAME).exists():
        raise InputError(f"{folder} holds the results of `kmx run`. Choose another --out.")
    output_folder.require_free(folder, FILES, inputs)
