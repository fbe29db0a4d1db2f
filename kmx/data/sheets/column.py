"""A column with each cell read: plain numbers all at once, and each different other cell once."""

from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, cached_property
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmx.core.arrays import Array, Vector
from kmx.data.cells import INVISIBLE, Stored, as_list, as_texts, encoded, is_text, taken, text_of
from kmx.data.sheets.words import (
    GRADE,
    NUMBER,
    TEXT,
    gap_codes,
    matches,
    may_have_meaning,
    read_word,
)
from kmx.data.spec import DataSpec

SAMPLE_CELLS = 200
_BLANKS = " \t\r\n\xa0\u2009\u202f\u3000" + INVISIBLE
_PLAIN = r"^-?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_NO_WORDS = pa.array([], pa.string())


@dataclass(frozen=True)
class Column:
    """Every cell that is no plain number is a word, the empty one included.

    Attributes:
        numbers: Each cell's value; NaN if it has none.
        rows, codes: The rows that hold a word, and its place in `words`.
        meanings, values, units: What `read_word` says of each word.
    """

    cells: Stored
    numbers: Vector
    rows: Array
    codes: Array
    words: Any
    meanings: Array
    values: Vector
    units: Array

    @classmethod
    def of_numbers(cls, numbers: Vector, cells: Stored | None = None) -> "Column":
        cells, none = pa.array(numbers) if cells is None else cells, np.zeros(0, int)
        return cls(cells, numbers, none, none, _NO_WORDS, none, np.zeros(0), none)

    def __len__(self) -> int:
        return len(self.numbers)

    def by_row(self, of_words: Array, plain: Any) -> Array:
        """For each row, its word's entry in `of_words`, or else `plain`."""
        entries = np.full(len(self), plain)
        entries[self.rows] = of_words[self.codes]
        return entries

    def means(self, *meanings: int) -> Array:
        """For each row, whether its cell has one of these meanings."""
        return self.by_row(_among(meanings)[self.meanings], NUMBER in meanings)

    def matches(self, pattern: str) -> Array:
        """For each row, whether its cell is text of this form."""
        return self.by_row(matches(self.words, pattern) & (self.meanings == TEXT), False)

    @cached_property
    def word_counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.words))

    @cached_property
    def _counts(self) -> list[float]:
        counts = np.bincount(self.meanings, self.word_counts, TEXT + 1).tolist()
        counts[NUMBER] += len(self) - sum(counts)
        return counts

    def count(self, *meanings: int) -> int:
        """The number of cells with these meanings."""
        return int(sum(self._counts[meaning] for meaning in meanings))

    def used_words(self, *meanings: int) -> Any:
        return self.words.filter(_among(meanings)[self.meanings] & (self.word_counts > 0))

    @cached_property
    def present(self) -> Vector:
        """The values alone."""
        return self.numbers[~np.isnan(self.numbers)] if len(self.rows) else self.numbers

    def present_in(self, rows: Array) -> Vector:
        """The values of these ascending rows. Nothing is copied if none is skipped."""
        if rows[-1] - rows[0] >= len(rows):
            return (numbers := self.numbers[rows])[~np.isnan(numbers)]
        ends = np.array([rows[0], rows[-1] + 1])
        gaps = self.rows[np.isnan(self.numbers[self.rows])]
        return self.present[slice(*ends - gaps.searchsorted(ends))]

    @cached_property
    def sample(self) -> list[str]:
        """Its first filled cells."""
        return [text for cell in as_list(self.cells[:SAMPLE_CELLS]) if (text := text_of(cell))]

    @cached_property
    def texts(self) -> Any:
        """All the cells as trimmed text, in an Arrow array."""
        return self.words.take(self.codes) if len(self.rows) == len(self) else trimmed(self.cells)

    def text_at(self, row: int) -> str:
        return text_of(as_list(self.cells[row : row + 1])[0])

    def take(self, rows: Array | slice) -> "Column":
        places = self.by_row(np.arange(len(self.words)), -1)[rows] if len(self.rows) else self.codes
        own = np.flatnonzero(places >= 0)
        cells, numbers = taken(self.cells, rows), self.numbers[rows]
        return replace(self, cells=cells, numbers=numbers, rows=own, codes=places[own])


def count_by_row(columns: list[Column], *meanings: int) -> Array:
    """For each row, how many of its cells have these meanings."""
    plain = int(NUMBER in meanings)
    counts = np.full(len(columns[0]) if columns else 1, plain * len(columns), np.int32)
    for column in columns:
        counts[column.rows] += (_among(meanings)[column.meanings] - plain)[column.codes]
    return counts


@cache
def _among(meanings: tuple[int, ...]) -> Array:
    return np.isin(range(TEXT + 1), meanings)


def read_column(cells: Stored, decimal: str, spec: DataSpec) -> Column:
    numbers = _plain_numbers(cells, decimal)
    is_word = np.isnan(numbers)
    if codes := gap_codes(spec):
        is_word |= np.isin(numbers, codes)
    if not is_word.any():
        return Column.of_numbers(numbers, cells)
    rows = np.flatnonzero(is_word)
    if is_vectors(cells):  # Putting them into words would take longer than all else.
        coded = encoded(pc.if_else(cells.is_valid(), "[...]", ""))
    else:
        coded = encoded(trimmed(cells if is_word.all() else cells.take(rows)))
    words = coded.dictionary
    meanings, values = np.full(len(words), TEXT), np.full(len(words), np.nan)
    units = np.full(len(words), "", object)
    notable = np.flatnonzero(may_have_meaning(words, spec))
    if read := [read_word(word, decimal, spec) for word in words.take(notable).to_pylist()]:
        meanings[notable], values[notable], units[notable] = zip(*read, strict=True)
    numbers, places = np.require(numbers, requirements="W"), coded.indices.to_numpy()
    numbers[rows] = np.where(_among((NUMBER, GRADE))[meanings], values, np.nan)[places]
    return Column(cells, numbers, rows, places, words, meanings, values, units)


def trimmed(cells: Stored) -> Any:
    return pc.utf8_trim(as_texts(cells), _BLANKS)


def is_vectors(cells: Stored) -> bool:
    """Whether its type is that of a list of numbers in each cell."""
    inner = getattr(getattr(cells, "type", None), "value_type", None)
    return inner is not None and _holds_numbers(inner)


def holds_sign(texts: Any, sign: str) -> bool:
    """False if no cell has this ASCII sign. It looks at the bytes, so it takes next to no time."""
    chunks = getattr(texts, "chunks", [texts])
    return any(sign.encode() in bytes(chunk.buffers()[2] or b"") for chunk in chunks)


def _holds_numbers(kind: Any) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def _plain_numbers(cells: Stored, decimal: str) -> Vector:
    """NaN marks the cells that are left to read."""
    if isinstance(cells, np.ndarray):
        is_number = [isinstance(cell, Real | Decimal) and type(cell) is not bool for cell in cells]
        return np.where(is_number, cells, np.nan).astype(float)
    if is_text(cells):
        cells = _cast_text(cells, decimal)
    elif not _holds_numbers(cells.type):
        return np.full(len(cells), np.nan)
    return np.asarray(cells.cast(pa.float64(), safe=False))


def _cast_text(texts: Any, decimal: str) -> Any:
    if decimal == ",":
        texts = pa.chunked_array(map(_swap_marks, getattr(texts, "chunks", [texts])), texts.type)
    with suppress(pa.ArrowInvalid):
        texts[:SAMPLE_CELLS].cast(pa.float64())  # A cast that fails in every cell is slow.
        return texts.cast(pa.float64())
    texts = pc.ascii_trim_whitespace(texts)
    return pc.if_else(pc.match_substring_regex(texts, _PLAIN), texts, None).cast(pa.float64())


def _swap_marks(texts: Any) -> Any:
    """On the bytes, which is ten times as fast as Arrow's own replacing."""
    nulls, offsets, content = texts.buffers()
    swapped = pa.py_buffer(bytes(content or b"").translate(bytes.maketrans(b",.", b".,")))
    return pa.Array.from_buffers(
        texts.type, len(texts), [nulls, offsets, swapped], -1, texts.offset
    )
