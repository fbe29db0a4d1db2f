"""A file's cells under their column names, before any is interpreted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from kmx.core.arrays import Array
from kmx.core.errors import InputError, unknown
from kmx.data.cells import Cell, text_of

BLOCK_CELLS = 400_000

Cells = Any
"""A stretch of one column: a list or tuple of cells, a NumPy array or an Arrow array."""
Block = Sequence[Cells]
"""Some consecutive rows, column by column."""


@dataclass
class Table:
    """What every reader returns.

    Attributes:
        file: Its name in messages.
        header: The column names as typed; empty where there is none.
        blocks: Starts a pass over the rows. A large file is read anew for each, to save memory.
        first_row: The number that the user's editor shows for the first row of the first block.
        lines: Each row's number, where they are not consecutive.
        categories: The columns that the file declares nominal, with any names for their codes.
        is_laid_out: People arrange this kind of file, so it may hold totals, notes and empty rows.
        csv_encoding: The encoding in which a spreadsheet will show a CSV copy of it correctly.
        matrix: For a file that holds a bare array, that array.
    """

    file: str
    header: list[str]
    blocks: Callable[[], Iterator[Block]]
    first_row: int = 1
    lines: Array | None = None
    decimal: str = "."
    categories: dict[int, dict[str, str]] = field(default_factory=dict)
    is_laid_out: bool = False
    is_workbook: bool = False
    csv_encoding: str = "utf-8-sig"
    matrix: Array | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each column: x3 for a nameless third one, "a (2)" for a second a."""
        names: dict[str, None] = {}
        for position, typed in enumerate(self.header, 1):
            name = stem = " ".join(text_of(typed).split()) or f"x{position}"
            repeat = 1
            while name in names:
                repeat += 1
                name = f"{stem} ({repeat})"
            names[name] = None
        return list(names)

    def find(self, name: str) -> int | None:
        """The position of the column with this name, else of the only one that differs in case."""
        if name in self.names:
            return self.names.index(name)
        wanted = " ".join(name.split()).casefold()
        alike = [at for at, own in enumerate(self.names) if own.casefold() == wanted]
        return alike[0] if len(alike) == 1 else None

    def position(self, name: str, key: str) -> int:
        """The position of the column that the data key `key` gives by name or by number."""
        if (found := self.find(name)) is not None:
            return found
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise InputError(f"{self.file}: {unknown('column', name, self.names)}", (key,))

    def positions(self, names: list[str], key: str) -> list[int]:
        """As `position`. "a,b" means two columns, unless one has that very name."""
        parts = (
            part
            for name in names
            for part in (name.split(",") if self.find(name) is None else [name])
        )
        return list(dict.fromkeys(self.position(part, key) for part in parts))

    def is_nameless(self, position: int) -> bool:
        """Whether the table has a header, but no name for this column."""
        return any(self.header) and not text_of(self.header[position])

    def row_numbers(self, rows: Array) -> Array:
        return rows + self.first_row if self.lines is None else self.lines[rows]

    def texts(self, position: int, rows: Array) -> list[str]:
        """One column's cells in these rows, as text."""
        cells = list(chain.from_iterable(as_cells(block[position]) for block in self.blocks()))
        texts = [text_of(cells[row]) for row in rows.tolist()]
        names = self.categories.get(position)
        return [names.get(text, text) for text in texts] if names else texts


def as_cells(cells: Cells) -> Sequence[Cell]:
    if isinstance(cells, np.ndarray):
        return cells.tolist()
    return cells if isinstance(cells, list | tuple) else cells.to_pylist()


def rows_per_block(width: int) -> int:
    return max(BLOCK_CELLS // max(width, 1), 1)
