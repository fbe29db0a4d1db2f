"""Which rows and columns of an edge list hold the edges."""

import re
from dataclasses import dataclass
from statistics import mode

import numpy as np
import pandas as pd
import pyarrow as pa

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.core.wording import rows_named
from kmx.data.cells import Cells, encoded
from kmx.data.sheets.numbers import any_number

END_NAMES = (("source", "target"), ("from", "to"))
HEAD_ROWS = 50

_POINT_ZERO = re.compile(r"(?<=\d)[.,]0$")


@dataclass
class Edges:
    """`ends` has a row for each edge: the places in `vertices` of its source and its target."""

    vertices: list[str]
    ends: Array
    notes: list[str]


@dataclass
class _Rows:
    """The rows that are not empty.

    Attributes:
        texts: The different cells. The first is the empty one.
        codes: For each row and column, the cell's place in `texts`.
        extents: Each row's number of cells, up to its last filled one.
        numbers: Each row's number in the file.
    """

    texts: list[str]
    codes: Array
    extents: Array
    numbers: Array

    def cells(self, row: int) -> list[str]:
        return [self.texts[code] for code in self.codes[row, : self.extents[row]].tolist()]

    def after(self, count: int) -> "_Rows":
        return _Rows(self.texts, self.codes[count:], self.extents[count:], self.numbers[count:])


def find_edges(cells: Cells, header_row: int | None) -> Edges:
    """The ends are the columns named source and target (or from and to), else the first two."""
    rows, name = _coded_rows(cells), cells.file
    width = mode(rows.extents[::-1][:1000].tolist())
    if header_row is None:
        heading = _count_heading(rows, width)
    else:
        heading = int(np.count_nonzero(rows.numbers <= header_row))
    header = rows.cells(heading - 1) if heading else []
    above, rows = rows.numbers[:heading].tolist(), rows.after(heading)
    columns = _named_ends(header) or _first_two_columns(rows, header, width, name)
    ends = rows.codes[:, columns]
    is_faulty = (ends == 0).any(axis=1) | (rows.extents > max(width, len(header)))
    if is_faulty.any():
        row = int(is_faulty.argmax())
        raise InputError(
            f"{name}, row {rows.numbers[row]}: expected the two ends of one edge, found "
            f"{' '.join(rows.cells(row))!r:.80}. Give each edge a row of its own, or set `sep`."
        )
    notes = []
    if above:
        notes.append(f"Left out {rows_named(above)}, above the edges (`header` overrides).")
    if width > 2 or header:
        source, target = (repr(header[at]) if at < len(header) else at + 1 for at in columns)
        others = "; weights and other columns are not used" if width > 2 else ""
        notes.append(f"Edges run from column {source} to column {target}{others}.")
    return Edges(*_in_order(rows, ends, name), notes)


def _coded_rows(cells: Cells) -> _Rows:
    columns = [*cells.columns.values(), pa.chunked_array([pa.nulls(len(cells), pa.string())])]
    coded = encoded(
        pa.chunked_array([part for own in columns for part in own.chunks]).fill_null("")
    )
    # A spreadsheet or a data frame may write vertex 7 as 7.0, and in one column only.
    cleaned = [_POINT_ZERO.sub("", " ".join(cell.split())) for cell in coded.dictionary.to_pylist()]
    merged, texts = pd.factorize(np.array(["", *cleaned], object))
    codes = merged[1:][coded.indices.to_numpy()].reshape(len(columns), -1).T
    extents = ((codes > 0) * np.arange(1, len(columns) + 1)).max(axis=1)
    filled = np.flatnonzero(extents)
    return _Rows(texts.tolist(), codes[filled], extents[filled], filled + 1)


def _count_heading(rows: _Rows, width: int) -> int:
    """How many rows hold titles and column names. Unlike a table's, these name no vertex."""
    head = [rows.cells(row) for row in range(min(len(rows.numbers), HEAD_ROWS))]
    for row, cells in enumerate(head):
        if _named_ends(cells):
            return row + 1
    are_numbered = _starts_with_number(rows.cells(-1))
    is_repeated = np.bincount(rows.codes.ravel()) > 1
    is_repeated[0] = False
    for row, cells in enumerate(head[:-1]):
        is_full = len(cells) == width
        if _starts_with_number(cells) and (is_full or any_number(cells[-1]) is not None):
            return row
        if not are_numbered and is_full:
            # Among names, only this row may be a header: a later one is an edge that stands alone.
            return row if is_repeated[rows.codes[row]].any() else row + 1
        if not are_numbered and is_repeated[rows.codes[row, 0]]:
            return row
    return len(head) - 1


def _named_ends(header: list[str]) -> list[int]:
    names = [cell.casefold() for cell in header]
    for pair in END_NAMES:
        if set(pair) <= set(names):
            return [names.index(end) for end in pair]
    return []


def _first_two_columns(rows: _Rows, header: list[str], width: int, name: str) -> list[int]:
    if width > 3 and width - len(rows.numbers) in (0, 1):
        raise InputError(
            f"{name} looks like an adjacency matrix, not a list of edges. Leave out `graph`, and "
            "its rows are clustered as they are."
        )
    filled = np.flatnonzero(rows.codes.any(axis=0)).tolist()
    if header[:1] == [""] and len(filled) > 2 and filled[0] == 0:  # It holds row numbers.
        del filled[0]
    return filled[:2] if len(filled) > 1 else [0, 1]


def _in_order(rows: _Rows, ends: Array, name: str) -> tuple[list[str], Array]:
    """The vertices, numbers by value and then words; and the ends as places among them."""
    used = np.flatnonzero(np.bincount(ends.ravel())).tolist()
    values = {code: any_number(rows.texts[code]) for code in used}
    words = [code for code in used if values[code] is None]
    # Among numbered vertices, a word or two are gaps, units or totals rather than names.
    if 0 < len(words) <= 2 < len(used) / 2:
        row, end = np.argwhere(np.isin(ends, words))[0]
        raise InputError(
            f"{name}, row {rows.numbers[row]}: expected the number of a vertex, as in the other "
            f"rows, found {rows.texts[ends[row, end]]!r:.80}. Correct or remove the row."
        )
    used.sort(key=lambda code: (values[code] is None, values[code] or 0, rows.texts[code]))
    places = np.zeros(len(rows.texts), int)
    places[used] = np.arange(len(used))
    return [rows.texts[code] for code in used], places[ends]


def _starts_with_number(cells: list[str]) -> bool:
    return any_number(next(filter(None, cells))) is not None
