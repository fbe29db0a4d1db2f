"""A table's columns, with each cell read as a number or kept as a word."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kmx.core.arrays import Array, Vector
from kmx.data.cells import Cell, as_typed, read_number, text_of
from kmx.data.table import Cells, Table, as_cells

NUMBER = -1
SAMPLE_CELLS = 200
MOST_WORDS = 10_000
LAST_ROWS = 30


@dataclass
class Column:
    """Every cell that is no number is a word, the empty one included.

    Attributes:
        numbers: NaN where the cell is a word.
        codes: Each cell's place in `words`, or NUMBER. None if all are numbers.
        sample: The first cells, as typed.
        units: For each unit among its numbers, one cell that has it. "" is no unit.
        is_abridged: It is free text, such as names, with too many different words to judge each.
            In its later rows, the word "(text)" stands for any of them.
    """

    position: int
    name: str
    numbers: Vector
    codes: Array | None
    words: list[str]
    sample: Sequence[Cell]
    units: dict[str, str]
    is_abridged: bool

    @cached_property
    def word_counts(self) -> dict[str, int]:
        if self.codes is None:
            return {}
        counts = np.bincount(self.codes + 1, minlength=len(self.words) + 1)[1:].tolist()
        return {word: count for word, count in zip(self.words, counts, strict=True) if count}

    @cached_property
    def number_count(self) -> int:
        return len(self.numbers) - sum(self.word_counts.values())

    def is_mostly_numbers(self, rows: int) -> bool:
        """Whether it has numbers for more than half of so many rows."""
        return 2 * self.number_count > rows

    @property
    def present(self) -> Vector:
        """The numbers alone."""
        return self.numbers if self.codes is None else self.numbers[self.codes == NUMBER]

    def holds(self, words: Container[str]) -> Array:
        """For each row, whether its cell is one of `words`."""
        if self.codes is None:
            return np.zeros(len(self.numbers), bool)
        return np.array([*(word in words for word in self.words), False])[self.codes]

    def word_at(self, row: int) -> str | None:
        """The word in this row, or None for a number."""
        return None if self.codes is None or self.codes[row] < 0 else self.words[self.codes[row]]

    def take(self, rows: Array) -> "Column":
        """The column in these rows, which ascend."""
        are_first = not len(rows) or rows[-1] == len(rows) - 1
        kept = slice(len(rows)) if are_first else rows  # A slice copies nothing.
        codes = None if self.codes is None else self.codes[kept]
        return replace(self, numbers=self.numbers[kept], codes=codes)


def read_columns(table: Table) -> list[Column]:
    readers = [_Reader(table.decimal) for _ in table.names]
    for block in table.blocks():
        for reader, cells in zip(readers, block, strict=True):
            if len(cells):
                reader.add(cells)
    return [reader.finish(at, table.names[at]) for at, reader in enumerate(readers)]


class _Reader:
    """Gathers one column from a table's blocks.

    Plain numbers are converted all at once. Of the other cells, each different one is read once.
    """

    def __init__(self, decimal: str) -> None:
        self.decimal = decimal
        self.numbers = np.zeros(0)
        self.coded_rows: list[tuple[Array, Array]] = []
        self.words: dict[str, int] = {}
        self.units: dict[str, str] = {}
        self.sample: Sequence[Cell] = []
        self.is_abridged = False

    def add(self, cells: Cells) -> None:
        self.sample = self.sample or as_cells(cells[:SAMPLE_CELLS])
        numbers = _plain_numbers(cells, self.decimal)
        # A plain number has no unit. 0 does not count, as people leave its unit out.
        if "" not in self.units and (is_bare := np.abs(numbers) > 0).any():
            self.units[""] = as_typed(float(numbers[is_bare.argmax()]))
        start = len(self.numbers)
        self.numbers.resize(start + len(cells), refcheck=False)  # In place, to save memory.
        self.numbers[start:] = numbers
        if len(rows := np.flatnonzero(np.isnan(numbers))):
            self.numbers[start + rows], codes = self._read_others(cells, rows, start)
            self.coded_rows.append((start + rows, codes))

    def _read_others(self, cells: Cells, rows: Array, start: int) -> tuple[Vector, Array]:
        """The numbers and the codes of the cells in these rows."""
        distinct, places = _distinct_in(cells, rows)
        self.is_abridged |= len(self.words) > max(MOST_WORDS, start / 2)
        if self.is_abridged:
            # The last rows are kept, since they may be totals.
            abridged = ["(text)" if cell else "" for cell in distinct[:-LAST_ROWS]]
            distinct, merged = distinct_places(abridged + distinct[-LAST_ROWS:])
            places = merged[places]
        numbers, codes = zip(*map(self._read_cell, distinct), strict=True)
        return np.array(numbers)[places], np.array(codes, np.int32)[places]

    def _read_cell(self, cell: Cell) -> tuple[float, int]:
        found = read_number(cell, self.decimal)
        if found is None:
            return math.nan, self.words.setdefault(text_of(cell), len(self.words))
        number, unit = found
        if number and unit not in self.units:
            self.units[unit] = text_of(cell)
        return number, NUMBER

    def finish(self, position: int, name: str) -> Column:
        codes = None
        if self.words:
            codes = np.full(len(self.numbers), NUMBER, np.int32)
            for rows, own_codes in self.coded_rows:
                codes[rows] = own_codes
        words = list(self.words)
        return Column(
            position, name, self.numbers, codes, words, self.sample, self.units, self.is_abridged
        )


def _distinct_in(cells: Cells, rows: Array) -> tuple[list[Cell], Array]:
    """The different cells in these rows, and each row's place among them."""
    if isinstance(cells, list | tuple):
        chosen = [cells[row] for row in rows.tolist()]
    elif isinstance(cells, np.ndarray):
        chosen = cells[rows].tolist()
    else:
        from kmx.data.arrow import as_arrow

        taken = cells.take(as_arrow(rows))
        if taken.type == "string":
            encoded = taken.dictionary_encode(null_encoding="encode")
            return encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices)
        chosen = taken.to_pylist()
    # As keys, True would equal 1 and a list would fail, so such cells become text first.
    return distinct_places(
        [cell if type(cell) in (str, float, int) else as_typed(cell) for cell in chosen]
    )


def distinct_places(cells: list[Cell]) -> tuple[list[Cell], Array]:
    """The different cells in the order in which they come, and each cell's place among them."""
    places = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
    return list(places), np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))


def _plain_numbers(cells: Cells, decimal: str) -> Vector:
    """The numbers that need no more than `float`. NaN marks the cells left to read."""
    if isinstance(cells, np.ndarray):
        return np.asarray(cells, float)
    if not isinstance(cells, list | tuple):
        from kmx.data.arrow import plain_numbers

        return plain_numbers(cells, decimal)
    if set(map(type, cells)) != {str}:  # As in a workbook.
        return np.array([cell if type(cell) in (int, float) else np.nan for cell in cells], float)
    if decimal == ",":
        cells = ["" if "." in cell else cell.replace(",", ".") for cell in cells]
    if "_" in "".join(cells):  # Python reads 1_2 as 12.
        cells = ["" if "_" in cell else cell for cell in cells]
    numbers: list[float] = []
    remaining = iter(cells)
    while len(numbers) < len(cells):
        try:
            numbers.extend(map(float, remaining))  # It stops just after a cell that is no number.
        except ValueError:
            numbers.append(math.nan)
    return np.array(numbers)
