"""Which rows under the header are data: not empty rows, notes, totals or the header again."""

import numpy as np
import pyarrow.compute as pc

from kmx.core.arrays import Array
from kmx.data.cells import Cells, text_of
from kmx.data.sheets.column import Column, count_by_row
from kmx.data.sheets.header import second_table
from kmx.data.sheets.numbers import any_number
from kmx.data.sheets.summaries import summary_rows
from kmx.data.sheets.words import BLANK, TEXT, VALUES
from kmx.data.spec import DataSpec

COMMENT = "#([# ].*|[a-zA-Z]{2}.*)?"
PROSE = r"(?s:(.*\D)?[:：=](\D.*)?|[*†].*|[-=_*~ ]+|(\S+ ){3}.*|(?i:sources?|notes?|year))"
"""Tells a note from a name: a colon, a footnote's mark, a ruled line, or four words."""
UNCUT_NUMBERS = r"([-+]?[\d.]+[\s,;|]+)+[-+]?[\d.]+"
"""A row of data with the wrong separator, which must not pass for a note."""
MOST_FOOTNOTES = 30
MOST_HEADERS_TRIED = 200
YEARS = range(1950, 2051)


def data_rows(
    cells: Cells, columns: dict[int, Column], spec: DataSpec, label: int | None, text: int | None
) -> tuple[Array, dict[str, Array]]:
    """The rows of data, and the others by the reason to leave them out.

    `label` and `text` are the columns of classes and of documents.
    """
    every = list(columns.values())
    filled = len(every) - count_by_row(every, BLANK)
    is_empty = filled == 0
    numeric = [column for column in every if column.count(*VALUES) > column.count(TEXT)]
    is_bare = (count_by_row(every, *VALUES) == 0) & ~is_empty
    is_again = _repeated_headers(cells, columns, filled) & ~is_empty
    is_misplaced, is_thin = count_by_row(numeric, TEXT) > 0, 2 * filled <= len(every)
    rows = np.flatnonzero(~is_empty & ~is_again)
    is_prose = np.zeros(len(cells), bool)
    for at, column in columns.items() if (is_bare | is_thin).any() else ():
        found = column.matches(PROSE)  # In a column of sentences, one more is no note.
        is_prose |= found & (at != text and found.sum() <= max(len(rows) / 4, 1))
        is_bare &= ~column.matches(UNCUT_NUMBERS)
    is_heading = (filled == 1) & (count_by_row(numeric, BLANK) == len(numeric))
    is_heading &= len(numeric) > 1 and spec.missing in ("error", "zero")  # Others leave it out.
    is_note = is_bare & is_thin & (is_misplaced | is_prose | is_heading) & bool(numeric)
    is_note |= is_bare & every[0].matches(COMMENT) if is_bare.any() and text is None else False
    names = next((c for c in every if c.count(TEXT) > len(rows) / 2 < len(c.words)), None)
    is_nameless = np.zeros(len(cells), bool) if names is None else names.means(BLANK)
    is_apart = (is_bare & bool(numeric)) | is_thin | is_nameless | is_misplaced
    end = _table_end(rows, is_apart, is_note | (is_prose & (is_thin | (is_bare & is_misplaced))))
    end = len(rows) if cells.goes_on else end
    under, rows = rows[end:], rows[:end]
    _refuse_second_table(cells, numeric, rows[: spec.rows], filled, is_bare)
    notes = np.concatenate([rows[is_note[rows]], under[is_bare[under]]])
    under, rows = under[~is_bare[under]], rows[~is_note[rows]]
    is_doubtful = is_nameless.copy()
    if len(breaks := np.flatnonzero(is_empty[: rows.max(initial=0)])):
        is_doubtful[breaks[-1] :] |= breaks[-1] > rows[0]
    is_summary = summary_rows(columns, numeric, rows, is_doubtful[rows], label, cells.goes_on)
    summaries, rows = rows[is_summary], rows[~is_summary]
    last = rows[-1] if len(rows) else 0
    # A user who asks for more rows than are left means that the next ones are data.
    spare = np.union1d(summaries[summaries > last], under)
    asked = spare[: max((spec.rows or 0) - len(rows), 0)]
    return np.concatenate([rows, asked]), {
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


def _repeated_headers(cells: Cells, columns: dict[int, Column], filled: Array) -> Array:
    """For each row, whether it is the header again, with the title above and the units below."""
    is_header = _equal_rows(columns, dict(enumerate(map(text_of, cells.header or []))))
    if is_header.any():
        is_title = (filled == 1) & (count_by_row(list(columns.values()), TEXT) == 1)
        is_header[1:] |= is_header[:-1] & _equal_rows(columns, cells.units)[1:]
        is_header[:-1] |= is_header[1:] & is_title[:-1] & (len(columns) > 2)
    return is_header


def _equal_rows(columns: dict[int, Column], texts: dict[int, str]) -> Array:
    # A header of numbers alone cannot be told from a row that happens to equal it.
    has_words = any(text and any_number(text) is None for text in texts.values())
    is_equal = np.full(len(next(iter(columns.values()))), has_words)
    for at, column in columns.items():
        if not is_equal.any():
            break
        if (number := any_number(texts[at])) is None:
            is_equal &= column.by_row(np.asarray(pc.equal(column.words, texts[at])), False)
        else:
            is_equal &= column.numbers == number
    return is_equal


def _refuse_second_table(
    cells: Cells, numeric: list[Column], rows: Array, filled: Array, is_bare: Array
) -> None:
    """A second header has no value or follows a break, and names most of the numeric columns."""
    inner = rows[1:-1]
    suspects = inner[((filled[inner - 1] <= 1) | is_bare[inner]) & (filled[inner] > 1)]
    if not len(suspects := suspects[:MOST_HEADERS_TRIED]):
        return
    # A word that many rows of its column have is a category or a gap.
    rare = [c.by_row((c.meanings == TEXT) & (c.word_counts < 5), False) for c in numeric]
    for row in suspects.tolist():
        names = {c.text_at(row) for c, is_rare in zip(numeric, rare, strict=True) if is_rare[row]}
        # Years are names too, over columns whose values are far smaller.
        years = {
            year
            for column in numeric
            if (year := column.numbers[row]) in YEARS and column.numbers[rows[0]] < YEARS[0] / 2
        }
        if (len(years) if len(years) == len(numeric) else len(names)) > max(len(numeric) / 2, 1):
            raise second_table(cells.file, int(cells.row_numbers[row]))
