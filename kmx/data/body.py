"""Which rows under the header are data: not empty rows, totals, footnotes or the header again."""

import re

import numpy as np

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.core.wording import counted, rows_named
from kmx.data.cells import any_number, detection_limit, is_gap, text_of
from kmx.data.column import Column
from kmx.data.layout import second_table
from kmx.data.spec import DataSpec
from kmx.data.summaries import summary_rows
from kmx.data.table import Table

PROSE = re.compile(r"[:=]|^[*†]|^\W+$|(\S+ ){3}")
MOST_HEADERS = 200
YEARS = range(1950, 2051)


def data_rows(table: Table, columns: list[Column], spec: DataSpec, notes: list[str]) -> Array:
    """The positions of the rows to use. What is left out is added to `notes`."""
    count = len(columns[0].numbers) if columns else 0
    rows = np.arange(count)
    ending = rows[:0]
    left_out: dict[str, Array] = {}
    if table.is_laid_out and count:
        filled = sum((~column.holds([""]) for column in columns), np.zeros(count, np.int32))
        asides = _asides(table, columns, filled) & (filled > 0)
        empty, rows = np.flatnonzero(filled == 0), np.flatnonzero((filled > 0) & ~asides)
        footnotes = _footnotes(table, columns, spec, rows, filled)
        rows = rows[: len(rows) - len(footnotes)]
        _refuse_second_table(table, columns, spec, rows[: spec.rows], filled)
        summaries = summary_rows(columns, rows)
        rows = np.delete(rows, rows.searchsorted(summaries))
        last = rows[-1] if len(rows) else -1
        ending = summaries[summaries > last][: max((spec.rows or 0) - len(rows), 0)]
        left_out = {
            "empty": empty[empty < last],
            "a comment, or the header again": np.flatnonzero(asides),
            "text under the table": footnotes,
            "totals or other summaries; `rows` overrides": np.setdiff1d(summaries, ending),
        }
    if not len(rows):
        raise InputError(f"{table.file} has a header but no rows of data.")
    if len(rows) + len(ending) < (spec.rows or 0):
        raise InputError(
            f"`rows: {spec.rows}` is more than the {counted(len(rows), 'row')} of {table.file}.",
            ("rows",),
        )
    for reason, found in left_out.items():
        if len(found):
            notes.append(f"Left out {rows_named(table.row_numbers(found).tolist())} ({reason}).")
    return np.concatenate([rows, ending])[: spec.rows]


def _asides(table: Table, columns: list[Column], filled: Array) -> Array:
    """For each row, whether it is a comment, the header again or a title over that."""
    repeats = np.ones(len(columns[0].numbers), bool)
    # A header of numbers alone cannot be told from a row that happens to equal it.
    has_words = any(text_of(name) and any_number(name) is None for name in table.header)
    comments = columns[0].holds(
        {
            word
            for word in columns[0].words
            if re.match("#[# ]|#$|#[a-zA-Z]{2}", word) and not is_gap(word)
        }
    )
    for column in columns:
        name = text_of(table.header[column.position])
        number = any_number(name) if has_words else None
        repeats &= column.holds([name]) if number is None else column.numbers == number
        if comments.any():
            comments &= np.isnan(column.numbers)
    for row in np.flatnonzero(repeats[1:] & (filled[:-1] == 1) & (filled[1:] > 2)).tolist():
        comments[row] = all(column.word_at(row) is not None for column in columns)
    return repeats | comments


def _is_value(word: str | None, spec: DataSpec, decimal: str) -> bool:
    """Whether a cell is a number (None), or stands for one or for a gap."""
    if word is None or word.casefold() in spec.word_values or word in spec.gaps:
        return True
    return bool(word) and (is_gap(word) or detection_limit(word, decimal) is not None)


def _refuse_second_table(
    table: Table, columns: list[Column], spec: DataSpec, rows: Array, filled: Array
) -> None:
    """Its header has words or years over most columns of numbers, after an empty row or a title."""
    numeric = [column for column in columns if 2 * column.number_count > len(filled)]
    inner = rows[1:-1]
    for row in inner[(filled[inner - 1] <= 1) & (filled[inner] > 1)][:MOST_HEADERS].tolist():
        words = {column.word_at(row) for column in numeric}
        names = [word for word in words if word and not _is_value(word, spec, table.decimal)]
        years = {
            year
            for column in numeric
            if (year := column.numbers[row]) in YEARS and column.numbers[rows[0]] < YEARS[0] / 2
        }
        if max(len(names), len(years) * (len(years) == len(numeric))) > max(len(numeric) / 2, 1):
            raise second_table(table.file, int(table.row_numbers(np.array(row))))


def _footnotes(
    table: Table, columns: list[Column], spec: DataSpec, rows: Array, filled: Array
) -> Array:
    """The last rows, if they hold just a little text and no value."""
    has_numbers = any(2 * column.number_count > len(rows) for column in columns)
    end = len(rows)
    for at in range(len(rows) - 1, max(len(rows) - 30, 0), -1):
        row = rows[at]
        is_apart = row > rows[at - 1] + 1
        if any(_is_value(column.word_at(row), spec, table.decimal) for column in columns):
            break
        if is_apart and filled[row] == 1:
            end = at
        elif end == at + 1 and has_numbers and 2 * filled[row] <= len(columns):
            # A name with no values is a row of gaps.
            end -= any(PROSE.search(column.word_at(row) or "") for column in columns)
    return rows[end:]
