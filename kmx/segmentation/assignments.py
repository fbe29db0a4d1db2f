"""The user's own rows as they were typed, with columns added at the right."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from kmx.core.arrays import Array, Labels, Vector
from kmx.core.files import as_spreadsheet_text
from kmx.data.cells import Cell, any_number, as_typed
from kmx.data.table import Block, as_cells
from kmx.segmentation.sheet import Sheet

MAY_BE_FORMULA = r"^[=+@\t\r]|^-($|\D|.*[^\d.,])"
DATE_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


@dataclass
class _Part:
    """One block of the table.

    Attributes:
        own: The user's columns, with all the block's rows.
        rows: The positions of its rows of data.
        added, kept: For each of these, the added values, and whether it has any.
    """

    own: Block
    rows: Array
    added: list[Array]
    kept: Array

    def as_rows(self) -> Iterator[list[Cell]]:
        own = list(zip(*map(as_cells, self.own), strict=True))
        ends = zip(*(values.tolist() for values in self.added), strict=True)
        for row, end, is_kept in zip(self.rows.tolist(), ends, self.kept.tolist(), strict=True):
            yield [*own[row], *(end if is_kept else [None] * len(end))]


class Assignments:
    """A row that was dropped for a gap keeps its place, with the added cells empty."""

    def __init__(self, sheet: Sheet, labels: Labels, distances: Vector, **more: Array) -> None:
        self.table, self.found = sheet.table, sheet.found
        self.added: dict[str, Array] = {"cluster": labels + 1, "distance": distances, **more}
        self.own = [at for at in range(len(self.table.names)) if at not in self.found.unused]

    @property
    def header(self) -> list[str]:
        typed = self.table.header if any(self.table.header) else self.table.names
        names = [typed[at] for at in self.own]
        for name in self.added:
            while self.table.find(name) is not None:
                name = f"kmx_{name}"
            names.append(name)
        return names

    def write_csv(self, stream: IO[bytes]) -> None:
        write_rows(stream, [self.header])
        for part in self._parts():
            if isinstance(part.own[0], list | tuple):
                write_rows(stream, part.as_rows())
            else:
                _write_arrays(stream, part, [at in self.found.plain for at in self.own])

    def write_workbook(self, path: Path, centers: list[list[Any]]) -> None:
        from xlsxwriter import Workbook

        rows = chain([self.header], *(part.as_rows() for part in self._parts()))
        with path.open("wb") as stream, Workbook(stream, {"constant_memory": True}) as book:
            _add_sheet(book, "assignments", rows)
            _add_sheet(book, "centers", iter(centers))

    def _parts(self) -> Iterator[_Part]:
        rows, kept = self.found.rows, self.found.kept
        places = np.maximum(kept.cumsum() - 1, 0)  # Each row's place among the kept ones.
        start = 0
        for block in self.table.blocks():
            part = slice(*rows.searchsorted([start, start + len(block[0])]))
            added = [values[places[part]] for values in self.added.values()]
            yield _Part([block[at] for at in self.own], rows[part] - start, added, kept[part])
            start += len(block[0])
            if start > rows[-1]:
                break


def _write_arrays(stream: IO[bytes], part: _Part, are_numbers: list[bool]) -> None:
    """Cells that Arrow or NumPy holds are written from there, with no Python object for each."""
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv as arrow_csv

    from kmx.data.arrow import as_arrow, holds_any

    columns = []
    for cells, is_numbers in zip(part.own, are_numbers, strict=True):
        if isinstance(cells, np.ndarray):
            cells = as_arrow(cells)
        if cells.type == "string":
            is_ready = is_numbers or not pc.match_substring_regex(cells, MAY_BE_FORMULA).true_count
        else:
            is_ready = is_numbers and pa.types.is_primitive(cells.type)
        if not is_ready:
            cells = pa.array(map(_csv_text, cells.to_pylist()), pa.string())
        columns.append(cells.take(as_arrow(part.rows)) if len(part.rows) < len(cells) else cells)
    # Arrow puts quotation marks around all text or around none.
    needs_quotes = any(cells.type == "string" and holds_any(cells, b'",\r\n') for cells in columns)
    columns += [as_arrow(values, part.kept) for values in part.added]
    arrow_csv.write_csv(
        pa.record_batch(columns, names=[""] * len(columns)),
        stream,
        arrow_csv.WriteOptions(
            include_header=False, quoting_style="needed" if needs_quotes else "none"
        ),
    )


def write_rows(stream: IO[bytes], rows: Iterable[Sequence[Cell]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_csv_text, row) for row in rows)
    stream.write(text.getvalue().encode(errors="replace"))


def _csv_text(cell: Cell) -> str:
    """The cell as typed, guarded if it could be a formula. -$5 and -3 % are numbers, and stay."""
    text = as_typed(cell)
    guarded = as_spreadsheet_text(text)
    return text if guarded is text or any_number(text) is not None else guarded


def _add_sheet(book: Any, name: str, rows: Iterator[Sequence[Cell]]) -> None:
    styles = {kind: book.add_format({"num_format": text}) for kind, text in DATE_FORMATS.items()}
    page, header = book.add_worksheet(name), next(rows)
    page.add_write_handler(str, _write_text)
    page.freeze_panes(1, 0)
    page.set_column(0, len(header) - 1, 12)
    page.write_row(0, 0, header, book.add_format({"bold": True}))
    for number, row in enumerate(rows, 1):
        for at, cell in enumerate(row):
            page.write(number, at, cell, styles.get(type(cell)))


def _write_text(page: Any, row: int, column: int, text: str, style: Any = None) -> int:
    """Left to itself, XlsxWriter would take "{=A1}" for a formula."""
    return page.write_string(row, column, text, style) if text else 0
