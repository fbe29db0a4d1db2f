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


def refuse_side_by_side(cells: Cells, columns: list[Column]) -> None:
    """Refuse a second table: it has all the names again, or lies apart and ends in another row."""
    names = [cells.typed_names[column.at] for column in columns]
    width = [*names, names[0]].index(names[0], 1)
    is_again = len(set(names)) > 1 and not len(names) % width and names[width:] == names[:-width]
    starts = [width] if is_again and width < len(names) else []
    for place in (p for p in range(1, len(columns)) if columns[p].at > columns[p - 1].at + 1):
        sides = columns[:place], columns[place:]
        ends = {all(column.means(BLANK)[-1] for column in side) for side in sides}
        if len(ends) > 1 and all(sum(c.count(NUMBER) > 0 for c in side) > 1 for side in sides):
            starts.append(place)
    for second in (columns[place] for place in starts):
        raise InputError(
            f"{cells.file}, column {second.at + 1} ({second.name!r}): a second table may start "
            "here. Put the tables under one another, or name the columns to use with `columns`."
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
