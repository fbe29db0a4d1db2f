"""The files that `kmx cluster` writes."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from kmx.core.json_text import to_json
from kmx.segmentation.assignments import Assignments, write_rows
from kmx.segmentation.findings import Findings
from kmx.segmentation.model import Model
from kmx.segmentation.options import as_options
from kmx.segmentation.page import start_report

FORMAT_VERSION = 1

Writer = Callable[[Path], object]


def writers(findings: Findings) -> dict[str, Writer]:
    """By file name, a function that writes that file."""
    write_report = start_report(findings)
    sheet, fit, grouping = findings.sheet, findings.fit, findings.grouping
    assignments = Assignments(
        sheet.table, sheet.kept, {"cluster": grouping.labels + 1, "distance": fit.distances}
    )
    user_centers = sheet.data.in_user_units(grouping.centers).tolist()
    centers: list[list[Any]] = [
        [assignments.header[-2], *sheet.data.columns],
        *([number, *center] for number, center in enumerate(user_centers, 1)),
    ]
    encoding = sheet.table.source.csv_encoding
    files = {
        "assignments.csv": _csv(assignments.write_csv, encoding),
        "assignments.xlsx": lambda path: assignments.write_workbook(path, centers),
        "centers.csv": _csv(lambda stream: write_rows(stream, centers), encoding),
        "model.json": _json(Model.of(sheet, fit).model_dump()),
        "summary.json": _json(_summary(findings)),
        "report.html": write_report,
    }
    if not sheet.table.source.is_workbook:
        del files["assignments.xlsx"]
    return files


def _summary(findings: Findings) -> dict[str, Any]:
    sheet, fit, choice = findings.sheet, findings.fit, findings.choice
    return {
        "format_version": FORMAT_VERSION,
        "file": sheet.spec.file,
        "algorithm": fit.algorithm,
        "k": fit.grouping.k,
        "rows": len(fit.distances),
        "dropped_rows": len(sheet.table) - len(fit.distances),
        "columns": sheet.data.columns,
        "scale": sheet.data.scaling["method"],
        "sizes": fit.grouping.sizes,
        "sse": fit.sse,
        "silhouette": fit.grouping.mean_silhouette,
        **findings.agreement,
        "structure": choice and choice.structure,
        "choice": choice and [asdict(each) for each in choice.candidates],
        "notes": [*map(as_options, sheet.data.notes), *fit.notes],
    }


def _json(value: Any) -> Writer:
    return lambda path: path.write_text(to_json(value), encoding="utf-8")


def _csv(write: Callable[[IO[bytes]], object], encoding: str) -> Writer:
    def write_file(path: Path) -> None:
        with path.open("wb") as stream:
            stream.write("".encode(encoding))  # The byte order mark, if the encoding has one.
            write(stream)

    return write_file
