"""runs.csv, the summaries and the manifest, written from the store."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from kmx.core.arrays import Vector
from kmx.core.files import as_spreadsheet_text, spreadsheet_encoding
from kmx.core.json_text import to_json
from kmx.core.output_folder import Content
from kmx.store.database import FORMAT_VERSION
from kmx.store.records import OK, UNFINISHED, Cell, Study, coordinates, swept_keys
from kmx.store.results import Results
from kmx.store.statistics import describe

FIXED_COLUMNS = ("dataset", "algorithm", "k", "seed", "status")
ROWS_AT_A_TIME = 50_000


def exported(results: Results) -> dict[str, Content]:
    """The files, by name."""
    study, summary = results.study, summary_rows(results)
    header = run_columns(study)
    encoding = spreadsheet_encoding(str([header, *map(coordinates, study.cells)]))
    cells = ([*map(as_spreadsheet_text, row.values())] for row in summary)
    return {
        "manifest.json": to_json({"format_version": FORMAT_VERSION, **study.to_record()}).encode(),
        "summary.json": to_json(summary).encode(),
        "summary.csv": partial(_write_csv, list(summary[0]), cells, encoding),
        "runs.csv": partial(_write_csv, header, run_rows(results, as_spreadsheet_text), encoding),
    }


def cell_columns(study: Study) -> list[str]:
    return ["dataset", "algorithm", *swept_keys(study.cells)]


def run_columns(study: Study) -> list[str]:
    return [*cell_columns(study), "seed", "status", *study.metrics]


def run_rows(results: Results, text: Any = lambda value: value) -> Iterator[Sequence[Any]]:
    """One row per trial in plan order. `text` is applied to the names in it."""
    columns = cell_columns(results.study)
    for cell in results.study.cells:
        trials = results.trials(cell)
        place = [repeat(text(value)) for value in _place(cell, columns)]
        for first in range(0, len(trials.seeds), ROWS_AT_A_TIME):
            part = slice(first, first + ROWS_AT_A_TIME)
            scores = [_numbers(trials.values(metric)[part]) for metric in results.study.metrics]
            seeds, status = trials.seeds[part].tolist(), trials.status[part].tolist()
            yield from zip(*place, seeds, status, *scores, strict=False)


def summary_rows(results: Results) -> list[dict[str, Any]]:
    columns, rows = cell_columns(results.study), []
    for cell in results.study.cells:
        trials = results.trials(cell)
        row = dict(zip(columns, _place(cell, columns), strict=True))
        row["count"] = trials.count(OK)
        row |= {status: trials.count(status) for status in UNFINISHED}
        for metric in results.study.metrics:
            values = trials.values(metric)
            figures = describe(values[~np.isnan(values)])
            row |= {f"{metric}_{name}": figure for name, figure in figures.items()}
        rows.append(row)
    return rows


def _place(cell: Cell, columns: list[str]) -> list[Any]:
    return list(map(coordinates(cell).get, columns))


def _numbers(values: Vector) -> list[Any]:
    """Whole numbers without a decimal point, and None for a gap."""
    cells = values.astype(object)
    is_whole = (values == np.floor(values)) & (np.abs(values) < 2**53)
    cells[is_whole], cells[np.isnan(values)] = values[is_whole].astype(np.int64), None
    return cells.tolist()


def _write_csv(
    header: list[str], rows: Iterable[Sequence[Any]], encoding: str, target: Path
) -> None:
    with target.open("w", newline="", encoding=encoding) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_spreadsheet_text, header))
        writer.writerows(rows)
