"""The folder that `kmx cluster` writes."""

from pathlib import Path
from typing import Any

from kmx.core import output_folder
from kmx.core.errors import InputError
from kmx.core.json_text import plain, to_json
from kmx.data.folder import root_of
from kmx.data.spec import DataSpec
from kmx.segmentation.assignments import Assignments, csv_line, marks, write_csv
from kmx.segmentation.diagnostics import agreement
from kmx.segmentation.options import as_options
from kmx.segmentation.report import write_report
from kmx.segmentation.result import Result
from kmx.segmentation.streams import csv_lines, parquet_files
from kmx.segmentation.verdict import figures
from kmx.store.database import FILE_NAME

FORMAT_VERSION = 2
SPREADSHEET_ROWS = 1_048_576
PARTS = "assignments/part-*.parquet"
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
    inputs = [
        path for path in (spec.path, spec.labels, *map(Path, spec.files)) if path and path.exists()
    ]
    parts = [path.relative_to(folder).as_posix() for path in folder.glob(PARTS)]
    if spec.path and root_of(spec.path) == (folder / PARTS).resolve().parent:
        raise InputError(f"{root_of(spec.path)} is the input, and would be replaced. Change --out.")
    output_folder.require_free(folder, [*FILES, *parts], inputs)


def write(folder: Path, result: Result, sep: str | None) -> list[str]:
    """Returns what the user should be told."""
    sheet, model = result.sheet, result.model
    require_free(folder, sheet.spec)
    assignments = Assignments(sheet.table, sheet.kept, result.grouping.labels, result.distances)
    form, cells = marks(sheet.table, sep), plain(result.centers.to_numpy().tolist())
    centers: list[list[Any]] = [[assignments.header[-2], *result.centers]]
    centers += ([number, *row] for number, row in enumerate(cells, 1))
    lines = csv_lines(assignments, form, sheet.parts, model, sheet.replay)
    center_lines = (csv_line(row, *form) for row in centers)
    files: dict[str, output_folder.Content] = {
        "assignments.csv": lambda path: write_csv(path, sheet.table, lines),
        "assignments.xlsx": lambda path: assignments.write_workbook(path, centers),
        "centers.csv": lambda path: write_csv(path, sheet.table, center_lines),
        "model.json": model.as_json(),
        "summary.json": to_json(_summary(result)).encode(),
        "report.html": lambda path: write_report(result, path),
    }
    if sheet.parts or not sheet.table.source.is_workbook:
        del files["assignments.xlsx"]
    parts = parquet_files(result)
    if parts:
        del files["assignments.csv"]
    notes = output_folder.write_folder(folder, parts | files, replaces=[*FILES, PARTS])
    notes.append(f"Wrote {', '.join([PARTS] * bool(parts) + [*files])} to {folder}")
    if not parts and result.totals.sizes.sum() + result.totals.left_out >= SPREADSHEET_ROWS:
        notes.append(f"A spreadsheet shows only {SPREADSHEET_ROWS:,} lines of assignments.csv.")
    return notes


def _summary(result: Result) -> dict[str, Any]:
    sheet, grouping, choice = result.sheet, result.grouping, result.choice
    is_nameless = sheet.kind == "graph" and not grouping.data.ids  # Its columns may be people.
    return {
        "format_version": FORMAT_VERSION,
        "file": sheet.table.file,
        "algorithm": result.model.algorithm,
        "k": grouping.k,
        "rows": result.totals.sizes.sum(),
        "dropped_rows": result.totals.left_out,
        "columns": [] if is_nameless else sheet.preparation.inputs,
        "scale": sheet.preparation.scale,
        "sizes": result.totals.sizes,
        "names": result.description.names,
        "sse": result.sse,
        "silhouette": grouping.mean_silhouette,
        **agreement(result),
        **({"sample_rows": len(grouping.labels)} if sheet.parts else {}),
        "structure": choice and choice.structure,
        "choice": choice and [figures(each) for each in choice.candidates],
        "verdict": result.verdict,
        "notes": [*map(as_options, result.notes[1:])],
    }
