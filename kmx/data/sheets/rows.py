"""Which rows under the header are data: not empty rows, notes, totals or the header again."""

import re

import numpy as np

from kmx.core.arrays import Array
from kmx.data.cells import Cells
from kmx.data.sheets.column import Column, count_by_row
from kmx.data.sheets.header import second_table
from kmx.data.sheets.numbers import any_number
from kmx.data.sheets.summaries import summary_rows
from kmx.data.sheets.words import BLANK, GAP, TEXT, VALUE, WORD
from kmx.data.spec import DataSpec

COMMENT = "#([# ].*|[a-zA-Z]{2}.*)?"
PROSE = r"(?s:(.*\D)?[:：=](\D.*)?|[*†].*|[-=_*~ ]+|(\S+ ){3}.*|(?i:sources?|notes?|year))"
"""Tells a note from a name: a colon, a footnote's mark, a ruled line, or four words."""
UNCUT_NUMBERS = r"([-+]?[\d.]+[\s,;|]+)+[-+]?[\d.]+"
"""A row of data with the wrong separator, which must not pass for a note."""
MOST_FOOTNOTES, MOST_HEADERS_TRIED = 30, 200
YEARS = range(1950, 2051)


def data_rows(
    cells: Cells, columns: list[Column], spec: DataSpec, roles: dict[str, int]
) -> tuple[Array, dict[str, Array]]:
    """The rows of data, and the others by the reason to leave them out."""
    width = len(columns)
    numeric = [column for column in columns if column.count(VALUE) > column.count(TEXT)]
    filled = width - count_by_row(columns, BLANK)
    is_empty, is_thin = filled == 0, 2 * filled <= width
    is_bare = (count_by_row(columns, BLANK | GAP | TEXT) == width) & ~is_empty
    is_misplaced = count_by_row(numeric, TEXT) > 0
    is_again = _repeated_headers(cells, columns, filled) & ~is_empty
    rows = np.flatnonzero(~is_empty & ~is_again)

    is_prose = np.zeros(len(cells), bool)
    for column in columns if (is_bare | is_thin).any() else ():
        found = column.matches(PROSE)  # In a column of sentences, one more is no note.
        is_prose |= found & (
            column.at != roles.get("text") and found.sum() <= max(len(rows) / 4, 1)
        )
        is_bare &= ~column.matches(UNCUT_NUMBERS)
    # A lone name is a heading. The other values of `missing` leave out a row with no number.
    is_heading = (filled == 1) & (len(numeric) > 1 and spec.missing in ("error", "zero"))
    is_heading &= count_by_row(numeric, BLANK) == len(numeric)
    is_note = is_bare & is_thin & (is_misplaced | is_prose | is_heading) & bool(numeric)
    if is_bare.any() and "text" not in roles:
        is_note |= is_bare & columns[0].matches(COMMENT)

    names = next((c for c in columns if c.count(TEXT) > len(rows) / 2 < len(c.vocabulary)), None)
    is_nameless = np.zeros(len(cells), bool) if names is None else names.means(BLANK)
    is_apart = (is_bare & bool(numeric)) | is_thin | is_nameless | is_misplaced
    is_footnote = is_note | (is_prose & (is_thin | (is_bare & is_misplaced)))
    end = len(rows) if cells.goes_on else _table_end(rows, is_apart, is_footnote)
    rows, under = rows[:end], rows[end:]
    _refuse_second_table(cells, numeric, rows[: spec.rows], filled, is_bare)
    notes = np.concatenate([rows[is_note[rows]], under[is_bare[under]]])
    rows, under = rows[~is_note[rows]], under[~is_bare[under]]

    if len(breaks := np.flatnonzero(is_empty[: rows.max(initial=0)])) and breaks[-1] > rows[0]:
        is_nameless[breaks[-1] :] = True  # What follows the last empty row is as doubtful.
    found = summary_rows(
        columns, numeric, rows, is_nameless[rows], roles.get("label"), cells.goes_on
    )
    rows, summaries = rows[~found], rows[found]
    # A user who asks for more rows than are left means that others are data: first the next ones.
    last = rows.max(initial=0)
    spare = np.append(np.union1d(summaries[summaries > last], under), summaries[summaries < last])
    asked = spare[: max((spec.rows or 0) - len(rows), 0)]
    return np.union1d(rows, asked) if len(asked) else rows, {
        "empty": np.flatnonzero(is_empty[:last]),
        "the header again": np.flatnonzero(is_again),
        "a note": notes,
        "under the table; `rows` overrides": np.setdiff1d(under, asked),
        "totals or other summaries; `rows` overrides": np.setdiff1d(summaries, asked),
    }


def _table_end(rows: Array, is_apart: Array, is_note: Array) -> int:
    """Of the last rows that are unlike the others, those from an empty row or a note on."""
    end = len(rows)
    for at in range(len(rows) - 1, max(len(rows) - MOST_FOOTNOTES, 0), -1):
        if not is_apart[rows[at]]:
            break
        is_break = rows[at] > rows[at - 1] + 1 and 2 * at > len(rows)
        if is_break or (is_note[rows[at]] and (end == at + 1 or is_note[rows[at + 1 : end]].any())):
            end = at
    return end


def _repeated_headers(cells: Cells, columns: list[Column], filled: Array) -> Array:
    """For each row, whether it is the header again, with the title above and the units below."""

    def equal_rows(texts: dict[int, str]) -> Array:
        # A header of numbers alone cannot be told from a row that happens to equal it.
        is_equal = np.full(len(cells), any(t and any_number(t) is None for t in texts.values()))
        for column in (own for own in columns if is_equal.any()):
            if (number := any_number(texts[column.at])) is None:
                pattern = r"\s+".join(map(re.escape, texts[column.at].split()))
                is_equal &= column.matches(pattern, WORD)
            else:
                is_equal &= column.numbers == number
        return is_equal

    if (is_header := equal_rows(dict(enumerate(cells.typed_names)))).any():
        is_title = (filled == 1) & (count_by_row(columns, TEXT) == 1) & (len(columns) > 2)
        is_header[1:] |= is_header[:-1] & equal_rows(cells.units)[1:]
        is_header[:-1] |= is_header[1:] & is_title[:-1]
    return is_header


def _refuse_second_table(
    cells: Cells, numeric: list[Column], rows: Array, filled: Array, is_bare: Array
) -> None:
    """A second header has no value or follows a break, and names most of the numeric columns."""
    is_suspect = (np.roll(filled <= 1, 1) | is_bare) & (filled > 1)
    for row in rows[1:-1][is_suspect[rows[1:-1]]][:MOST_HEADERS_TRIED].tolist():
        # A word that many rows of its column have is a category or a gap.
        words = (own for own in numeric if own.meanings[row] == TEXT)
        names = {
            c.text_at(row) for c in words if (c.codes[c.means(TEXT)] == c.codes[row]).sum() < 5
        }
        # Years are names too, over columns whose values are far smaller.
        years = {c.numbers[row] for c in numeric if c.numbers[rows[0]] < YEARS[0] / 2} & {*YEARS}
        if (len(years) if len(years) == len(numeric) else len(names)) > max(len(numeric) / 2, 1):
            raise second_table(cells.file, int(cells.row_numbers[row]))
