"""What each column is, judged by all its rows of data."""

import re

import numpy as np

from kmx.data.cells import Cells
from kmx.data.reading import Kind
from kmx.data.sheets.column import Column
from kmx.data.sheets.identifiers import has_id_name, holds_dates, is_identifier, is_whole
from kmx.data.sheets.vectors import vector_length
from kmx.data.sheets.words import BLANK, FAULT, GAP, GRADE, LIMIT, NUMBER, TEXT, VALUES

WRITTEN_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?.*|\d\d?[-/.]\d\d?[-/.]\d{2,4}.*|(\d+ days?,? )?\d\d?:\d\d.*"
    r"|\d\d?[-/. ]+[^\W\d]{3,5}\.?([-/. ]+\d{2,4})?|[^\W\d]{3,5}[-/. ]+\d\d(\d\d|,? \d{4})?"
)
_MONTH = re.compile(
    r"\b(jan|ene|f[eé][bv]|m[aä]r|mrz|a[pbv]r|ma[iy]|jui?[nl]|aug|ago|ao[uû]|sep|o[ck]t|nov|d[eéi][cz])"
    r"|^[^a-z]*$|:"
)
_PIVOT_TOTAL = re.compile("all|grand total|gesamtergebnis|total général|总计")
FEW_VALUES = 10


def kind_of(cells: Cells, at: int, column: Column, nominal: bool) -> Kind:
    """With `nominal`, a few numbers among words are categories, as 1, 2 and "more" are."""
    if column.count(BLANK, GAP) == len(column):
        return "empty"
    if at in cells.index:
        return "identifier"
    if at in cells.categories:
        return "category"
    name = cells.names[at]
    if is_numeric(column):
        if column.count(NUMBER) and holds_dates(name, column):
            return "date"
        if column.count(NUMBER) and is_identifier(cells, at, column):
            return "identifier"
        has_words = nominal and column.count(TEXT, LIMIT, FAULT)
        return (
            "category" if has_words and len(np.unique(column.present)) <= FEW_VALUES else "number"
        )
    if vector_length(column):
        return "vector"
    if holds_written_dates(column):
        return "date"
    levels = len(column.used_words(*VALUES, TEXT)) + len(np.unique(column.present))
    if has_id_name(name) and levels > 2:
        return "identifier"
    return "category" if levels <= max(len(column) / 2, 2) else "text"


def is_numeric(column: Column) -> bool:
    """Whether at least half of its filled cells are numbers, or stand for numbers."""
    if not column.count(NUMBER, GRADE):
        # A few cells that repeat, such as <100 and >=100, are bands and no faulty numbers.
        is_banded = np.count_nonzero(column.word_counts) <= min(FEW_VALUES, len(column) / 2)
        if is_banded or not column.count(FAULT):
            return False
    # Grades with some unknown words are still grades, but one Mr Good does not make names so.
    is_graded = column.count(GRADE) and 2 * np.count_nonzero(column.word_counts) <= len(column)
    if column.count(*VALUES) >= column.count(TEXT) or is_graded:
        return True
    # A spreadsheet turns 24.26 into a time and 3.5 into a date, but leaves 24.90 as it is.
    is_mixed = not is_whole(column.present) or 10 * column.count(*VALUES) > len(column)
    # Beside many different fractions, a word or two stand for gaps, however often they come.
    is_measured = not is_whole(column.present) and len(np.unique(column.present)) >= FEW_VALUES
    has_few_words = len(column.used_words(TEXT)) < 3
    return (is_measured and has_few_words) or (is_mixed and holds_written_dates(column))


def holds_written_dates(column: Column) -> bool:
    words = column.used_words(TEXT)[:20].to_pylist()
    return bool(words) and all(
        WRITTEN_DATE.fullmatch(w) and _MONTH.search(w.lower()) for w in words
    )


def computed_columns(cells: Cells, columns: dict[int, Column]) -> dict[int, str]:
    """The columns that kmx or a pivot table worked out from the others, with the reason."""
    names = {at: re.sub("^(kmx_)+", "", cells.names[at].lower()) for at in columns}
    found: dict[int, str] = {}
    for at, name in names.items():
        if name == "cluster" and columns[at].count(NUMBER) and is_whole(columns[at].present):
            after = {at + 1: "distance", at + 2: "far"}
            own = [at, *(other for other in after if names.get(other) == after[other])]
            found |= dict.fromkeys(own, "from an earlier clustering")
        elif _PIVOT_TOTAL.fullmatch(name) and len(columns) > 3:
            parts = [np.nan_to_num(columns[other].numbers) for other in columns if other != at]
            totals = np.nan_to_num(columns[at].numbers)
            if any(np.allclose(sum(parts[first:]), totals) for first in (0, 1)):
                found[at] = "the total of the others"
    return found
