"""Which rows under the header are data: not empty rows, totals, footnotes or the header again."""

import re

import numpy as np

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.core.wording import counted, rows_named
from kmx.data.cells import any_number, text_of
from kmx.data.column import Column
from kmx.data.layout import second_table
from kmx.data.spec import DataSpec
from kmx.data.summaries import summary_rows
from kmx.data.table import Table
from kmx.data.words import meaning_of

COMMENT = re.compile("#[# ]|#$|#[a-zA-Z]{2}")
PROSE = re.compile(r"[:=]|^[*†]|^\W+$|(\S+ ){3}")
"""Tells a footnote from a name: a colon, a footnote's mark, a ruled line, or four words."""
MOST_HEADERS_TRIED = 200
MOST_FOOTNOTES = 30
YEARS = range(1950, 2051)


def data_rows(table: Table, columns: list[Column], spec: DataSpec, notes: list[str]) -> Array:
    """The positions of the rows to use. What is left out is added to `notes`."""
    rows = np.arange(len(columns[0].numbers) if columns else 0)
    if table.is_laid_out and len(rows):
        rows, left_out = _sort_out(table, columns, spec)
        for reason, found in left_out.items():
            if len(found):
                numbers = table.row_numbers(found).tolist()
                notes.append(f"Left out {rows_named(numbers)} ({reason}).")
    if not len(rows):
        raise InputError(f"{table.file} has a header but no rows of data.")
    if len(rows) < (spec.rows or 0):
        raise InputError(
            f"`rows: {spec.rows}` is more than the {counted(len(rows), 'row')} of {table.file}.",
            ("rows",),
        )
    return rows[: spec.rows]


def _sort_out(
    table: Table, columns: list[Column], spec: DataSpec
) -> tuple[Array, dict[str, Array]]:
    """The rows of data, and the other rows by the reason to leave them out."""
    filled = np.full(len(columns[0].numbers), len(columns), np.int32)  # Each row's filled cells.
    for column in columns:
        if "" in column.words:
            filled -= column.holds([""])
    is_empty = filled == 0
    is_aside = (_comments(columns, spec) | _repeated_headers(table, columns, filled)) & ~is_empty
    rows = np.flatnonzero(~is_empty & ~is_aside)
    footnotes = _footnotes(columns, spec, rows, filled)
    rows = rows[: len(rows) - len(footnotes)]
    _refuse_second_table(table, columns, spec, rows[: spec.rows], filled)
    summaries = summary_rows(columns, rows)
    rows = np.delete(rows, rows.searchsorted(summaries))
    last = rows[-1] if len(rows) else 0
    # A user who asks for more rows than are left means that the final summaries are data.
    asked_back = summaries[summaries > last][: max((spec.rows or 0) - len(rows), 0)]
    return np.concatenate([rows, asked_back]), {
        "empty": np.flatnonzero(is_empty[:last]),
        "a comment, or the header again": np.flatnonzero(is_aside),
        "text under the table": footnotes,
        "totals or other summaries; `rows` overrides": summaries[~np.isin(summaries, asked_back)],
    }


def _comments(columns: list[Column], spec: DataSpec) -> Array:
    """For each row, whether it starts with # and holds no number."""
    first = columns[0]
    starts = {
        word for word in filter(COMMENT.match, first.words) if meaning_of(word, spec) != "gap"
    }
    is_comment = first.holds(starts)
    if starts:
        for column in columns:
            is_comment &= np.isnan(column.numbers)
    return is_comment


def _repeated_headers(table: Table, columns: list[Column], filled: Array) -> Array:
    """For each row, whether it is the header again, or a title over that."""
    names = [text_of(name) for name in table.header]
    # A header of numbers alone cannot be told from a row that happens to equal it.
    has_words = any(name and any_number(name) is None for name in names)
    is_header = np.ones(len(filled), bool)
    for name, column in zip(names, columns, strict=True):
        number = any_number(name) if has_words else None
        is_header &= column.holds([name]) if number is None else column.numbers == number
        if not is_header.any():
            return is_header
    for row in np.flatnonzero(is_header[1:] & (filled[:-1] == 1) & (filled[1:] > 2)).tolist():
        is_header[row] = all(column.word_at(row) is not None for column in columns)
    return is_header


def _is_value(word: str | None, spec: DataSpec) -> bool:
    """Whether a cell is a number (None), or a word that stands in the place of one."""
    return word is None or (word != "" and meaning_of(word, spec) != "text")


def _refuse_second_table(
    table: Table, columns: list[Column], spec: DataSpec, rows: Array, filled: Array
) -> None:
    """A second header follows an empty row or a title, and names most of the numeric columns."""
    numeric = [column for column in columns if column.is_mostly_numbers(len(filled))]
    inner = rows[1:-1]
    after_a_break = inner[(filled[inner - 1] <= 1) & (filled[inner] > 1)]
    for row in after_a_break[:MOST_HEADERS_TRIED].tolist():
        words = {column.word_at(row) for column in numeric}
        names = {word for word in words if word and not _is_value(word, spec)}
        # Years are names too, over columns whose values are far smaller.
        years = {
            year
            for column in numeric
            if (year := column.numbers[row]) in YEARS and column.numbers[rows[0]] < YEARS[0] / 2
        }
        named = len(years) if len(years) == len(numeric) else len(names)
        if named > max(len(numeric) / 2, 1):
            raise second_table(table.file, int(table.row_numbers(np.array(row))))


def _footnotes(columns: list[Column], spec: DataSpec, rows: Array, filled: Array) -> Array:
    """The last rows, if they hold just a little text and no value."""
    has_numbers = any(column.is_mostly_numbers(len(rows)) for column in columns)
    end = len(rows)
    for at in range(len(rows) - 1, max(len(rows) - MOST_FOOTNOTES, 0), -1):
        row = rows[at]
        words = [column.word_at(row) for column in columns]
        if any(_is_value(word, spec) for word in words):
            break
        is_prose = any(PROSE.search(word or "") for word in words)
        follows_empty_row = row > rows[at - 1] + 1
        is_lone_cell = follows_empty_row and filled[row] == 1
        # Any other row must be prose, since a name with no values is a row of gaps.
        stands_out = follows_empty_row or 2 * filled[row] <= len(columns)
        if is_lone_cell or (is_prose and stands_out and has_numbers and end == at + 1):
            end = at
    return rows[end:]
