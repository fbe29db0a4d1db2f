"""Which columns belong to the table, and which rows have too many or too few cells for it."""

from dataclasses import replace

import numpy as np

from kmx.core.errors import InputError
from kmx.core.wording import counted
from kmx.data.cells import Cells
from kmx.data.sheets.column import Column
from kmx.data.sheets.words import BLANK, NUMBER, TEXT, VALUE


def with_row_names(cells: Cells, columns: list[Column]) -> Cells:
    """R writes no name above its row names, so that its header is one cell short."""
    length, first = cells.header_length + 1, columns[0]
    if cells.lengths is None or not 1 < length <= len(columns):
        return cells
    count = len(first) - first.count(BLANK)
    if first.count(NUMBER):
        # A decimal comma in a file of commas also adds a cell, and leaves a whole number first.
        may_be_cut = cells.separator == "," and cells.decimal != "."
        ordered = first.present if may_be_cut else np.sort(first.present)
        are_names = (ordered[1:] > ordered[:-1]).all() and first.is_whole and count > 2
    else:
        are_names = len(first.words(TEXT)) == count
    is_longer = np.bincount(cells.lengths).argmax() == length
    if not are_names or not is_longer or 2 * columns[length - 1].count(BLANK) > len(cells):
        return cells
    return replace(cells, header=["", *cells.typed_names[:-1]], header_length=length, index=[0])


def beside_the_table(cells: Cells, columns: list[Column]) -> set[int]:
    """The mostly empty columns that have no name, or that lie past an empty one without a name."""
    counts = [len(column) - column.count(BLANK) for column in columns]
    beside, has_begun, has_ended, fullest = set(), False, False, max(counts)
    for at, filled in enumerate(counts):
        is_few = (2 if cells.has_header or has_ended else 10) * filled < fullest
        if is_few and (has_ended or not cells.typed_names[at]):
            beside.add(at)
            has_ended |= has_begun and not filled
        else:
            has_begun, has_ended = True, False
    return beside


def refuse_side_by_side(cells: Cells, columns: list[Column], beside: set[int]) -> None:
    """Refuse a second table: it starts with the same two names, or lies past an empty column and
    has the same kinds of column or ends in another row."""
    names = [cells.typed_names[column.at] for column in columns]
    is_numeric = [column.count(NUMBER) > column.count(TEXT) for column in columns]
    ends = [column.meanings[-1] == BLANK for column in columns]
    for place, second in list(enumerate(columns))[2:-1]:
        is_again = names[place : place + 2] == names[:2] and names[0] != names[1]
        if second.at - 1 in beside:
            left, right = is_numeric[:place], is_numeric[place:]
            is_apart = left == right or all(ends[:place]) != all(ends[place:])
            is_again |= is_apart and min(sum(left), sum(right)) > 1
        if is_again:
            raise InputError(
                f"{cells.file}, column {second.at + 1} ({second.name!r}): a second table may start "
                "here. Put the tables under one another, or choose with `columns` or `drop`."
            )


def require_even_rows(cells: Cells, columns: list[Column], beside: set[int]) -> None:
    """Refuse a text file's row of data if its values may have slipped into other columns."""
    if cells.lengths is None:
        return
    most = cells.header_length or len(columns)
    width = min(max(column.at for column in columns if column.at not in beside) + 1, most)
    # Between blanks, nothing marks the place of a missing value.
    is_odd = (cells.lengths != width) & (cells.separator == " ")
    if width < len(columns):
        # Text after a number is a remark. After text, it may be that column's own, pushed along.
        last, extra = columns[width - 1 : width + 1]
        ends_in_text = 2 * max(last.count(VALUE), last.count(BLANK)) < len(last)
        is_long = cells.lengths > min(np.bincount(cells.lengths).argmax(), most)
        may_be_pushed = is_long & (ends_in_text | last.means(TEXT))
        is_odd |= extra.means(VALUE) | (~extra.means(BLANK) & may_be_pushed)
    if is_odd.any():
        line = cells.line(row := int(is_odd.argmax()))
        raise InputError(
            f"{cells.place(row)}: found {counted(len(line), 'value')} where {width} are expected: "
            f"{(cells.separator or '').join(line)!r:.100}. Correct the row, putting quotation "
            "marks around a cell that holds the separator, or set `sep` or `header`."
        )
