"""The folder that `kmx cluster` writes."""

from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from kmx.core import output_folder
from kmx.core.errors import InputError
from kmx.core.json_text import to_json
from kmx.data.spec import DataSpec
from kmx.segmentation.assignments import Assignments, marks, write_rows
from kmx.segmentation.diagnostics import agreement
from kmx.segmentation.model import SavedModel
from kmx.segmentation.report import write_report
from kmx.segmentation.result import Result
from kmx.segmentation.sheet import Sheet
from kmx.segmentation.verdict import figures
from kmx.store.database import FILE_NAME

FORMAT_VERSION = 2
SPREADSHEET_ROWS = 1_048_576
FILES = (
    "assignments.csv",
    "assignments.xlsx",
    "centers.csv",
    "model.json",
    "summary.json",
    "report.html",
)


def require_free(folder: Path, spec: DataSpec) -> None:
    """Refuse a folder in which a user's file or a run's would be replaced."""
    if (folder / FILE_NAME).exists():
        raise InputError(f"{folder} holds the results of `kmx run`. Choose another --out.")
    inputs = [path for path in (spec.path, spec.labels) if path and path.exists()]
    output_folder.require_free(folder, FILES, inputs)


def write(
    folder: Path, sheet: Sheet, result: Result, model: SavedModel, sep: str | None
) -> list[str]:
    """Returns what the user should be told."""
    require_free(folder, sheet.spec)
    assignments = Assignments(sheet.table, sheet.kept, result.grouping.labels, result.distances)
    (names, cells), form = _centers(sheet, result), marks(sheet.table, sep)
    centers: list[list[Any]] = [[assignments.header[-2], *names]]
    centers += ([number, *row] for number, row in enumerate(cells, 1))
    encoding = sheet.table.source.csv_encoding
    files: dict[str, output_folder.Content] = {
        "assignments.csv": _csv(lambda stream: assignments.write_csv(stream, *form), encoding),
        "assignments.xlsx": lambda path: assignments.write_workbook(path, centers),
        "centers.csv": _csv(lambda stream: write_rows(stream, centers, *form), encoding),
        "model.json": model.as_json(),
        "summary.json": to_json(_summary(sheet, result)).encode(),
        "report.html": lambda path: write_report(result, path),
    }
    if not sheet.table.source.is_workbook:
        del files["assignments.xlsx"]
    notes = output_folder.write_folder(folder, files, replaces=FILES)
    notes.append(f"Wrote {', '.join(files)} to {folder}")
    if len(sheet.kept) >= SPREADSHEET_ROWS:
        notes.append(f"A spreadsheet shows only {SPREADSHEET_ROWS:,} lines of assignments.csv.")
    return notes


def _centers(sheet: Sheet, result: Result) -> tuple[list[str], list[list[Any]]]:
    """In the user's units: a tamed column's plain mean, and a category's commonest level."""
    steps, grouping = sheet.preparation, result.grouping
    if not steps.fences and not steps.levels:
        return steps.features, sheet.data.in_user_units(grouping.centers).tolist()
    weights = pd.Series(1.0 if sheet.weights is None else sheet.weights, sheet.frame.index)
    numbers, labels = sheet.frame[steps.columns], grouping.labels
    sums, counts = (
        x.mul(weights, axis=0).groupby(labels).sum() for x in (numbers, numbers.notna())
    )
    centers = (sums / counts).astype(object).where(counts > 0, None)
    for name, levels in steps.levels.items():
        shares = grouping.centers[:, np.equal(steps.sources, name)]
        centers[name] = [levels[at] for at in shares.argmax(axis=1)]
    return steps.inputs, centers.to_numpy().tolist()


def _summary(sheet: Sheet, result: Result) -> dict[str, Any]:
    grouping, choice = result.grouping, result.choice
    return {
        "format_version": FORMAT_VERSION,
        "file": result.file,
        "algorithm": result.algorithm,
        "k": grouping.k,
        "rows": len(grouping.labels),
        "dropped_rows": len(sheet.kept) - len(grouping.labels),
        "columns": sheet.preparation.inputs,
        "scale": sheet.preparation.scale,
        "sizes": grouping.sizes,
        "sse": result.sse,
        "silhouette": grouping.mean_silhouette,
        **agreement(result),
        "structure": choice and choice.structure,
        "choice": choice and [figures(each) for each in choice.candidates],
        "verdict": result.verdict,
        "notes": [*result.reading[1:], *result.preparation, *result.cautions],
    }


def _csv(write: Callable[[IO[bytes]], object], encoding: str) -> output_folder.Content:
    def write_file(path: Path) -> None:
        with path.open("wb") as stream:
            stream.write("".encode(encoding))  # The byte order mark, if the encoding has one.
            write(stream)

    return write_file
