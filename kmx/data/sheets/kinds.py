"""What each column is, judged by its name and all its rows of data."""

import re

import numpy as np

from kmx.core.arrays import Vector
from kmx.core.errors import InputError
from kmx.data.cells import Cells
from kmx.data.reading import Kind
from kmx.data.sheets.column import Column
from kmx.data.sheets.names import CODE, DATE, IDENTIFIER, KEY, NUMBERING, says
from kmx.data.sheets.numbers import any_number
from kmx.data.sheets.vectors import vector_length
from kmx.data.sheets.words import BLANK, FAULT, GAP, GRADE, LIMIT, NUMBER, TEXT, VALUE

_WRITTEN_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?.*|\d\d?[-/.]\d\d?[-/.]\d{2,4}.*|(\d+ days?,? )?\d\d?:\d\d.*"
    r"|(?i:(\d\d?[-/. ]+|(?=.*\d))"
    r"(jan|ene|f[eé][bv]|m[aä]r|mrz|a[pbv]r|ma[iy]|jui?[nl]|aug|ago|ao[uû]|sep|o[ck]t|nov|d[eéi][cz])"
    r"\w{0,2}\.?([-/. ]+\d\d(\d\d|,? \d{4})?)?)"
)
_COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_LONG_CODE = r"\d{16,}|\+\d{9,}"  # Too long for a float, or a telephone number.
# The years 2000 to 2040 in a spreadsheet's days, and in Unix seconds and milliseconds.
_DATE_SPANS = ((36_526, 51_136), (946_684_800, 2_208_988_800), (9.466848e11, 2.2089888e12))
FEW_VALUES, MANY_KEYS = 10, 20


def kind_of(cells: Cells, column: Column, nominal: bool) -> Kind:
    """With `nominal`, a few numbers among words are categories, as 1, 2 and "more" are."""
    if column.count(BLANK | GAP) == len(column):
        return "empty"
    if column.at in cells.index:
        return "identifier"
    if column.at in cells.categories:
        return "category"
    if is_numeric(column):
        if column.count(NUMBER) and _counts_days(column):
            return "date"
        if column.count(NUMBER) and _is_identifier(cells, column):
            return "identifier"
        has_words = nominal and column.count(TEXT | LIMIT | FAULT)
        return "category" if has_words and _variety(column) <= FEW_VALUES else "number"
    if vector_length(column):
        return "vector"
    if holds_written_dates(column):
        return "date"
    levels = len(column.words(TEXT | LIMIT | FAULT)) + _variety(column)
    if levels > 2 and says(column.name, IDENTIFIER, CODE):
        return "identifier"
    return "category" if levels <= max(len(column) / 2, 2) else "text"


def is_numeric(column: Column) -> bool:
    """Whether at least half of its filled cells are numbers, or stand for numbers."""
    values, half = column.count(VALUE), len(column) / 2
    # A few cells that repeat, such as <100 and >=100, are bands and no faulty numbers.
    is_faulty = column.count(FAULT) and len(column.words()) > min(FEW_VALUES, half)
    if not column.count(NUMBER | GRADE) and not is_faulty:
        return False
    # Grades with some unknown words are still grades, but one Mr Good does not make names so.
    if values >= column.count(TEXT) or (column.count(GRADE) and len(column.words()) <= half):
        return True
    # Beside many different numbers, a word or two stand for gaps, however often they come.
    if len(column.words(TEXT)) < 3 and _variety(column) >= FEW_VALUES:
        return True
    # A spreadsheet turns 24.26 into a time and 3.5 into a date, but leaves 24.90 as it is.
    return (not column.is_whole or 10 * values > len(column)) and holds_written_dates(column)


def holds_written_dates(column: Column) -> bool:
    words = column.words(TEXT)[:20].to_pylist()
    return bool(words) and all(map(_WRITTEN_DATE.fullmatch, words))


def is_padded(column: Column) -> bool:
    """Whether its whole numbers have leading zeros, and not just one cell mistyped with one."""
    texts = [text for text in column.sample if text.isdecimal()]
    padded = sum(len(text) > 1 and text.startswith("0") for text in texts)
    widths = set(map(len, texts))
    if not padded or len(widths) > 1:
        return 4 * padded > len(texts) > 4
    # 07 among marks of two digits, or one 098 among hundreds, is still a number.
    is_numbering = len(set(texts)) == len(texts) < 4 * padded
    return max(widths) > 4 or (max(widths) > 2 and padded > 1) or is_numbering


def refuse_doubtful(cells: Cells, features: list[Column]) -> None:
    """Stop at whole numbers that are as likely to be dates or identifiers as measurements."""
    for column in (own for own in features if own.is_whole and len(own.present) > 4):
        numbers, doubt = column.present, ""
        is_round = numbers[0] < 1e6 and not (numbers[:1000] % 10).any()  # As wages are.
        for first, last in _DATE_SPANS:
            year = (last - first) / 40
            if first <= numbers[0] <= last and 0 < np.ptp(numbers) < 5 * year:
                doubt = f"dates, of about {2000 + int((numbers[0] - first) / year)}"
        is_outer = (
            len(features) > 1 and features[0].at == 0 and column in (features[0], features[-1])
        )
        if is_outer and cells.is_laid_out and not cells.has_header and _is_key(column, features):
            doubt = doubt or "identifiers"
        if doubt and not is_round:
            raise InputError(
                f"{cells.file}, column {column.name!r}: numbers such as {numbers[0]:.0f} may be "
                f"{doubt}. Leave the column out with `drop`; if it holds measurements, name it "
                "with the others in `columns`."
            )


def _is_key(column: Column, features: list[Column]) -> bool:
    """With no name to tell: whether its numbers are long, of like size, and hardly repeat."""
    others = max(np.abs(own.present[:1000]).mean() for own in features if own is not column)
    is_long = np.median(column.present) > max(10 * others, 100, column.present.max() / 3)
    return bool(is_long) and _variety(column) >= max(0.9 * len(column), FEW_VALUES)


def _is_identifier(cells: Cells, column: Column) -> bool:
    """Whether a column of numbers names or counts the rows."""
    numbers, name, at = column.present, column.name, column.at
    if not column.is_whole:
        return says(name, IDENTIFIER) and _variety(column) == len(numbers)
    if says(name, IDENTIFIER) or (says(name, CODE) and numbers.max() > 999):
        return True
    if is_padded(column) or _is_written_as(_LONG_CODE, column):
        return True
    if len(cells.names) == 1:
        return False
    if says(name, KEY) and (numbers.min() > 99 or _variety(column) > MANY_KEYS):
        return True
    # Nameless columns to its left, such as an empty margin, do not count.
    is_first = at == 0 or (cells.has_header and not any(cells.typed_names[: min(at, 20)]))
    if is_first and cells.has_header and cells.typed_names[at] in ("", "...1"):
        return True  # Row names, as pandas and R write them.
    # Among other columns, NO is nitric oxide. R calls its row names X once it has read them.
    is_numbering = says(name, NUMBERING) and (is_first or not says(name, "no"))
    is_numbering = is_numbering or (is_first and name == "X" and cells.find("y") is None)
    if not all(len(np.unique(part)) == len(part) for part in (numbers[:1000], numbers)):
        return is_numbering and len(f"{numbers.min():.0f}") == len(f"{numbers.max():.0f}") > 4
    return is_numbering or _counts_rows(cells, numbers, is_first)


@np.errstate(invalid="ignore")
def _counts_rows(cells: Cells, numbers: Vector, is_first: bool) -> bool:
    steps = np.diff(numbers)
    if (steps == 1).all() or (cells.files and np.array_equal(steps, np.diff(cells.row_numbers))):
        return len(numbers) > 4
    # A numbering outlives the sorting of its sheet and the deletion of a few rows.
    stride = (np.ptp(cells.row_numbers) + 1) / len(cells) if cells.files else 1  # Of a sample.
    starts_low = 0 <= numbers.min() <= 2 + 20 * (stride - 1)
    fills_range = np.ptp(numbers) < 1.2 * stride * len(numbers) and starts_low
    return is_first and len(numbers) > 9 and (fills_range or np.mean(steps == 1) > 0.8)


def _counts_days(column: Column) -> bool:
    """Whether its numbers are surely dates: as 20210301, or large and under a name that says so."""
    if column.present[0] > 1e7 and _is_written_as(_COMPACT_DATE, column):
        return True
    return says(column.name, DATE) and column.present.min() > 9999


def _is_written_as(pattern: str, column: Column) -> bool:
    """Whether all the numbers among its first cells have this form."""
    texts = [text for text in column.sample[:20] if any_number(text) is not None]
    return bool(texts) and all(re.fullmatch(pattern, text) for text in texts)


def _variety(column: Column) -> int:
    return len(np.unique(column.present))
