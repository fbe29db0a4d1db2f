"""The user's own rows as they were typed, with columns added at the right."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmx.core.arrays import Array, Labels, Vector
from kmx.core.errors import InputError
from kmx.core.files import as_spreadsheet_text
from kmx.data.cells import Cell, Stored, as_list, as_stored, as_texts, as_typed, holds_sign, is_text
from kmx.data.sheets.numbers import any_number
from kmx.data.table import Table

BLOCK_CELLS = 2_000_000
SEPARATORS = (",", ";", "\t", "|")
MAY_BE_FORMULA = r"^[=+@\t\r]|^-($|\D|.*[^\d.,])"
DATE_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def separator(given: str | None) -> str | None:
    """The separator that the user asked for, if any."""
    given = "\t" if given in ("tab", "\\t") else given
    if given not in (None, *SEPARATORS):
        raise InputError(f"--out-sep should be a comma, a semicolon, | or tab, but is {given!r}.")
    return given


def marks(table: Table, sep: str | None) -> tuple[str, str]:
    """The separator and decimal mark to write: the file's own, so that it opens as that did."""
    if sep is None and table.separator in SEPARATORS:
        return table.separator, table.decimal
    sep = sep or ("," if table.decimal == "." else ";")
    return sep, "." if sep == "," else table.decimal


class Assignments:
    """Every row of data. The added columns are empty in all but the `kept` rows.

    A matrix is not copied: the number of the row stands for it. `names` are the columns to
    copy, where a table in parts has settled them.
    """

    def __init__(
        self,
        table: Table,
        kept: Array,
        labels: Labels,
        distances: Vector,
        names: list[str] | None = None,
        **more: Array,
    ) -> None:
        cells = table.source
        typed = cells.header if cells.header and cells.has_header else cells.names
        vector = table.columns[table.reading.vector].at if table.reading.vector else None
        own = [
            at
            for at, column in cells.columns.items()
            if at != vector and (typed[at] or pc.any(pc.not_equal(as_texts(column), "")).as_py())
        ]
        own = own if names is None else [cells.position(name, "columns") for name in names]
        self.names = [cells.names[at] for at in own]
        own = cells.index if cells.is_graph else own
        self.header = [typed[at] for at in own]
        self.columns: list[Any] = [cells.columns[at] for at in own]
        if cells.matrix is not None and not cells.is_graph:
            self.header.insert(0, "row")
            self.columns.insert(0, pa.array(table.row_numbers))
        added: dict[str, Array] = {"cluster": labels + 1, "distance": distances, **more}
        for name, values in added.items():
            while cells.find(name) is not None:
                name = f"kmx_{name}"
            self.header.append(name)
            self.columns.append(for_kept(values, kept))

    def csv(self, sep: str, decimal: str) -> Iterator[bytes]:
        """The rows, without the header. `decimal` is for numbers that were not typed as text."""
        step = max(BLOCK_CELLS // len(self.columns), 1000)

        def block(start: int) -> bytes:
            """Arrow joins the lines, many times faster than pandas writes a million rows."""
            columns = (_fields(cells[start : start + step], sep, decimal) for cells in self.columns)
            lines = pc.binary_join_element_wise(*(c.cast(pa.string()) for c in columns), sep)
            return "\n".join([*lines.to_pylist(), ""]).encode()

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            yield from pool.map(block, range(0, len(self.columns[0]), step))

    def write_workbook(self, path: Path, centers: list[list[Any]]) -> None:
        from xlsxwriter import Workbook

        rows = chain([self.header], zip(*map(as_list, self.columns), strict=True))
        with path.open("wb") as stream, Workbook(stream, {"constant_memory": True}) as book:
            _add_sheet(book, "assignments", rows)
            _add_sheet(book, "centers", iter(centers))


def for_kept(values: Array, kept: Array) -> Any:
    """A column that is empty in the other rows."""
    every = np.zeros(len(kept), values.dtype)
    every[kept] = values
    return pa.array(every, mask=~kept)


def csv_line(row: Iterable[Cell], sep: str, decimal: str) -> bytes:
    return f"{sep.join(_fields(np.fromiter(row, object), sep, decimal).to_pylist())}\n".encode()


def write_csv(path: Path, like: Table, lines: Iterable[bytes]) -> None:
    """With the byte order mark that a spreadsheet needs, if the table has more than ASCII."""
    with path.open("wb") as stream:
        stream.writelines(chain(["".encode(like.source.csv_encoding)], lines))


def _fields(cells: Stored, sep: str, decimal: str) -> Any:
    """The cells as typed, guarded if they could be formulas, and quoted where they must be."""
    if isinstance(cells, np.ndarray):
        cells = as_stored(
            [as_typed(c).replace(".", decimal) if type(c) is float else as_typed(c) for c in cells]
        )
    texts = as_texts(cells).cast(pa.string())
    if pa.types.is_floating(cells.type) and decimal != ".":
        texts = pc.replace_substring(texts, ".", decimal)
    if is_text(cells) and pc.any(pc.match_substring_regex(texts, MAY_BE_FORMULA)).as_py():
        texts = pa.array(map(_guarded, texts.to_pylist()), pa.string())
    if signs := [sign for sign in f'"\r\n{sep}' if holds_sign(texts, sign)]:
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        pattern = "|".join(f"\\x{ord(sign):02x}" for sign in signs)
        texts = pc.if_else(pc.match_substring_regex(texts, pattern), quoted, texts)
    return texts


def _guarded(text: str) -> str:
    """-$5 and -3 % are numbers, and - and -- are gaps. They stay, so that kmx reads them again."""
    guarded = text if text in ("-", "--") else as_spreadsheet_text(text)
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
