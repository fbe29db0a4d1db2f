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
from kmx.data.cells import Cells, Stored, as_list, encoded, is_text, taken, text_of, trimmed
from kmx.data.sheets import words
from kmx.data.sheets.words import GRADE, PLAIN, TEXT, WORD, WRITTEN, Word
from kmx.data.spec import DataSpec

SAMPLE_CELLS = 200
_PLAIN = r"^-?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


@dataclass(frozen=True, eq=False)
class Column:
    """The column at position `at`. Every cell that is no plain number is a word, even "".

    Attributes:
        numbers, meanings: Each cell's value or NaN, and its flag.
        codes: For each cell that is a word, its place in `vocabulary`.
        readings: Of the words that are no mere text.
    """

    name: str
    at: int
    cells: Stored
    numbers: Vector
    meanings: Array
    codes: Array
    vocabulary: Any
    readings: dict[str, Word]

    def __len__(self) -> int:
        return len(self.numbers)

    def means(self, meanings: int) -> Array:
        return (self.meanings & meanings) > 0

    def count(self, meanings: int) -> int:
        return int(np.count_nonzero(self.meanings & meanings))

    def words(self, meanings: int = WORD) -> Any:
        """The different words with these meanings, in an Arrow array."""
        return self.vocabulary.take(np.flatnonzero(np.bincount(self.codes[self.means(meanings)])))

    def read(self, meanings: int) -> dict[str, Word]:
        return {word: self.readings[word] for word in self.words(meanings).to_pylist()}

    def matches(self, pattern: str, meanings: int = TEXT) -> Array:
        """For each row, whether its cell is a word of this form."""
        if (found := self.means(meanings)).any():
            found &= words.matches(self.vocabulary, pattern)[self.codes]
        return found

    @cached_property
    def present(self) -> Vector:
        """The values alone."""
        return self.numbers[~np.isnan(self.numbers)] if len(self.vocabulary) else self.numbers

    @cached_property
    def is_whole(self) -> bool:
        # The first few usually settle it, which saves a pass over a long column.
        return all((part == np.floor(part)).all() for part in (self.present[:100], self.present))

    @cached_property
    def sample(self) -> list[str]:
        """Its first filled cells."""
        return [text for cell in as_list(self.cells[:SAMPLE_CELLS]) if (text := text_of(cell))]

    @cached_property
    def texts(self) -> Any:
        """All the cells as trimmed text, in an Arrow array."""
        return trimmed(self.cells) if self.count(PLAIN) else self.vocabulary.take(self.codes)

    def text_at(self, row: int) -> str:
        return text_of(as_list(self.cells[row : row + 1])[0])

    def take(self, rows: Array | slice) -> "Column":
        own = {key: getattr(self, key)[rows] for key in ("numbers", "meanings", "codes")}
        return replace(self, cells=taken(self.cells, rows), **own)


def count_by_row(columns: list[Column], meanings: int) -> Array:
    """For each row, how many of its cells have these meanings."""
    own = (column.means(meanings) for column in columns if column.count(meanings))
    return sum(own, np.zeros(len(columns[0]) if columns else 1, np.int32))


def read_column(table: Cells, at: int, spec: DataSpec) -> Column:
    cells, decimal = table.column(at), table.decimal or "."
    numbers = _plain_numbers(cells, decimal)
    is_word = np.isnan(numbers) | np.isin(numbers, words.gap_codes(spec))
    meanings, codes = np.full(len(cells), PLAIN, np.uint8), np.zeros(len(cells), np.int32)
    if not is_word.any():
        return Column(table.names[at], at, cells, numbers, meanings, codes, pa.array([], "str"), {})
    if is_vectors(cells):  # Putting them into words would take longer than all else.
        coded = encoded(pc.if_else(cells.is_valid(), "[...]", ""))
    else:
        coded = encoded(trimmed(cells if is_word.all() else cells.take(np.flatnonzero(is_word))))
    vocabulary, own = coded.dictionary, coded.indices.to_numpy()
    notable = np.flatnonzero(words.may_have_meaning(vocabulary, spec))
    readings = {w: words.read_word(w, decimal, spec) for w in vocabulary.take(notable).to_pylist()}
    flags, values = np.full(len(vocabulary), TEXT), np.full(len(vocabulary), np.nan)
    flags[notable] = [word.meaning for word in readings.values()]
    values[notable] = [word.value for word in readings.values()]
    numbers = np.require(numbers, requirements="W")
    numbers[is_word] = np.where(flags & (WRITTEN | GRADE), values, np.nan)[own]
    meanings[is_word], codes[is_word] = flags[own], own
    return Column(table.names[at], at, cells, numbers, meanings, codes, vocabulary, readings)


def is_vectors(cells: Stored) -> bool:
    """Whether its type is that of a list of numbers in each cell."""
    inner = getattr(getattr(cells, "type", None), "value_type", None)
    return inner is not None and _holds_numbers(inner)


def _holds_numbers(kind: Any) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def _plain_numbers(cells: Stored, decimal: str) -> Vector:
    """NaN marks the cells that are left to read."""
    if isinstance(cells, np.ndarray):
        is_number = [isinstance(cell, Real | Decimal) and type(cell) is not bool for cell in cells]
        return np.where(is_number, cells, np.nan).astype(float)
    if _holds_numbers(cells.type):
        return np.asarray(cells.cast(pa.float64(), safe=False))
    if not is_text(cells):
        return np.full(len(cells), np.nan)
    if decimal == ",":
        cells = pa.chunked_array(map(_swap_marks, getattr(cells, "chunks", [cells])), cells.type)
    with suppress(pa.ArrowInvalid):
        cells[:SAMPLE_CELLS].cast(pa.float64())  # A cast that fails in every cell is slow.
        return np.asarray(cells.cast(pa.float64()))
    cells = pc.ascii_trim_whitespace(cells)
    return np.asarray(pc.if_else(pc.match_substring_regex(cells, _PLAIN), cells, None).cast("f8"))


def _swap_marks(texts: Any) -> Any:
    """On the bytes, which is ten times as fast as Arrow's own replacing."""
    nulls, offsets, content = texts.buffers()
    swapped = pa.py_buffer(bytes(content or b"").translate(bytes.maketrans(b",.", b".,")))
    buffers = [nulls, offsets, swapped]
    return pa.Array.from_buffers(texts.type, len(texts), buffers, offset=texts.offset)
