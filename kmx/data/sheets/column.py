"""A column with each cell read: plain numbers all at once, and each different other cell once."""

from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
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
_PLAIN = r"^-?(\d+[{0}]?\d*|[{0}]\d+)([eE][+-]?\d+)?$"
_NO_WORDS = pa.array([], pa.string())


@dataclass(frozen=True)
class Column:
    """Every cell that is no plain number is a word, the empty one included.

    Attributes:
        numbers: Each cell's value; NaN if it has none.
        codes: Each cell's place in `words`, or -1 for a plain number. None if all are.
        meanings, values, units: What `read_word` says of each word.
    """

    cells: Stored
    numbers: Vector
    codes: Array | None
    words: Any
    meanings: Array
    values: Vector
    units: Array

    @classmethod
    def of_numbers(cls, numbers: Vector, cells: Stored | None = None) -> "Column":
        cells = pa.array(numbers) if cells is None else cells
        return cls(cells, numbers, None, _NO_WORDS, np.zeros(0, int), np.zeros(0), np.zeros(0))

    def __len__(self) -> int:
        return len(self.numbers)

    def by_row(self, of_words: Array, plain: Any) -> Array:
        """For each row, its word's entry in `of_words`, or else `plain`."""
        if self.codes is None:
            return np.full(len(self), plain)
        return np.append(of_words, plain)[self.codes]

    @cached_property
    def _bits(self) -> Array:
        """Each row's meaning as one bit, so that several are tested at once."""
        return self.by_row((1 << self.meanings).astype(np.uint8), np.uint8(1 << NUMBER))

    def means(self, *meanings: int) -> Array:
        """For each row, whether its cell has one of these meanings."""
        return (self._bits & sum(1 << meaning for meaning in meanings)) > 0

    def matches(self, pattern: str) -> Array:
        """For each row, whether its cell is text of this form."""
        return self.by_row(matches(self.words, pattern) & (self.meanings == TEXT), False)

    @cached_property
    def word_counts(self) -> Array:
        if self.codes is None:
            return np.zeros(0, int)
        return np.bincount(self.codes + 1, minlength=len(self.words) + 1)[1:]

    @cached_property
    def _counts(self) -> list[float]:
        counts = np.bincount(self.meanings, self.word_counts, TEXT + 1).tolist()
        counts[NUMBER] += len(self) - sum(counts)
        return counts

    def count(self, *meanings: int) -> int:
        """The number of cells with these meanings."""
        return int(sum(self._counts[meaning] for meaning in meanings))

    def used_words(self, *meanings: int) -> Any:
        return self.words.filter(np.isin(self.meanings, meanings) & (self.word_counts > 0))

    @cached_property
    def present(self) -> Vector:
        """The values alone."""
        return self.numbers if self.codes is None else self.numbers[~np.isnan(self.numbers)]

    @cached_property
    def sample(self) -> list[str]:
        """Its first filled cells."""
        return [text for cell in as_list(self.cells[:SAMPLE_CELLS]) if (text := text_of(cell))]

    @cached_property
    def texts(self) -> Any:
        """All the cells as trimmed text, in an Arrow array."""
        if self.codes is not None and self.codes.min(initial=0) >= 0:
            return self.words.take(self.codes)
        return trimmed(self.cells)

    def text_at(self, row: int) -> str:
        return text_of(as_list(self.cells[row : row + 1])[0])

    def take(self, rows: Array | slice) -> "Column":
        codes = None if self.codes is None else self.codes[rows]
        return replace(self, cells=taken(self.cells, rows), numbers=self.numbers[rows], codes=codes)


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
    places = np.full(len(numbers), -1, np.int32)
    places[rows] = coded.indices.to_numpy()
    numbers = np.array(numbers)
    numbers[rows] = np.where(np.isin(meanings, (NUMBER, GRADE)), values, np.nan)[places[rows]]
    return Column(cells, numbers, places, words, meanings, values, units)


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
    def cast(part: Any) -> Any:
        return (pc.replace_substring(part, ",", ".") if decimal == "," else part).cast(pa.float64())

    if decimal == "." or not holds_sign(texts, "."):
        with suppress(pa.ArrowInvalid):
            cast(texts[:SAMPLE_CELLS])  # A cast that fails in every cell is slow.
            return cast(texts)
    texts = pc.ascii_trim_whitespace(texts)
    return cast(pc.if_else(pc.match_substring_regex(texts, _PLAIN.format(decimal)), texts, None))
