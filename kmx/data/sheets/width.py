"""Which columns belong to the table, and which rows have too many or too few cells for it."""

import re
from dataclasses import replace

import numpy as np

from kmx.core.errors import InputError
from kmx.core.wording import counted
from kmx.data.cells import Cells, text_of
from kmx.data.sheets.column import Column
from kmx.data.sheets.identifiers import is_whole
from kmx.data.sheets.numbers import any_number
from kmx.data.sheets.words import BLANK, NUMBER, TEXT, VALUES


def with_row_names(cells: Cells, columns: dict[int, Column]) -> Cells:
    """R writes no name above its row names, so that its header is one cell short."""
    assert cells.lengths is not None and cells.header is not None
    first, last = columns[0], columns.get(cells.header_length)
    if not cells.has_header or last is None or 2 * last.count(BLANK) > len(last):
        return cells
    count = len(first) - first.count(BLANK)
    if first.count(NUMBER):
        # A decimal comma in a file of commas also adds a cell, and leaves a whole number first.
        may_be_cut = cells.separator == "," and cells.decimal != "."
        ordered = first.present if may_be_cut else np.sort(first.present)
        are_names = (ordered[1:] > ordered[:-1]).all() and is_whole(ordered) and count > 2
    else:
        are_names = len(first.used_words(TEXT)) == count
    if not are_names or np.bincount(cells.lengths).argmax() != (length := cells.header_length + 1):
        return cells
    return replace(cells, header=["", *cells.header[:-1]], header_length=length, index=[0])


def beside_the_table(cells: Cells, columns: dict[int, Column]) -> set[int]:
    """The mostly empty columns that have no name, or that lie past an empty one without a name."""
    blanks = {at: column.count(BLANK) for at, column in columns.items()}
    fullest = len(cells) - min(blanks.values())
    beside, has_begun, has_ended = set(), False, False
    for at, count in blanks.items():
        filled, is_named = len(cells) - count, bool(cells.typed_names[at])
        is_few = (2 if cells.has_header or has_ended else 10) * filled < fullest
        if is_few and (has_ended or not is_named):
            beside.add(at)
            has_ended |= has_begun and not filled
        else:
            has_begun, has_ended = True, False
    return beside


def require_even_rows(cells: Cells, columns: dict[int, Column], beside: set[int]) -> None:
    """Refuse a text file's row of data if its values may have slipped into other columns."""
    assert cells.lengths is not None
    most = cells.header_length or len(columns)
    width = min(max(columns.keys() - beside) + 1, most)
    is_odd = np.zeros(len(cells), bool)
    if (extra := columns.get(width)) is not None:
        # Text after a number is a remark. After text, it may be that column's own, pushed along.
        last = columns[width - 1]
        ends_in_text = 2 * last.count(*VALUES) < len(last) and 2 * last.count(BLANK) < len(last)
        is_long = cells.lengths > min(np.bincount(cells.lengths).argmax(), most)
        may_be_pushed = is_long & (ends_in_text | last.means(TEXT))
        is_odd = extra.means(*VALUES) | (~extra.means(BLANK) & may_be_pushed)
    if cells.separator == " ":  # Between blanks, nothing marks the place of a missing value.
        is_odd |= cells.lengths != width
    if is_odd.any():
        row = int(is_odd.argmax())
        raise InputError(
            f"{cells.place(row)}: found "
            f"{counted(len(_line(cells, row)), 'value')} where {width} are expected: "
            f"{(cells.separator or '').join(_line(cells, row))!r:.100}. Correct the row, putting "
            "quotation marks around a cell that holds the separator, or set `sep` or `header`."
        )


def refuse_split_decimals(whole: Cells, cut: Cells) -> None:
    """Rows such as 13,83 may be one column or two. A single name, or a 13,05, speaks for one."""
    lines = [_line(cut, row) for row in range(min(len(cut), 50) if len(cut.columns) < 9 else 0)]
    lines = [line for line in lines if line and any_number(line[0]) is not None]
    above = _line(whole, int(cut.row_numbers[0]) - 2) if cut.row_numbers[0] > 1 else []
    has_one_name = len(above) == 1
    is_suspect = has_one_name or any(re.match(r"0\d", line[-1]) for line in lines)
    if lines and is_suspect and all(any_number(",".join(line)) is not None for line in lines):
        name = f"one name, {above[0].strip()!r}, over" if has_one_name else "no header, and"
        raise InputError(
            f"{cut.file} has {name} rows such as {','.join(lines[0]).strip()!r}. If these are "
            "decimal commas, use `sep: none`; if they are two columns, `header: 0`."
        )


def _line(cells: Cells, row: int) -> list[str]:
    """The row's cells, up to the last filled one."""
    line = cells.row(row)
    while line and not text_of(line[-1]):
        line.pop()
    return line
