"""What every reader returns: a file's cells, before any is interpreted."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmx.core.arrays import Array
from kmx.core.errors import InputError, unknown
from kmx.core.memory import COPIES, dense, require_memory

Cell = Any
"""Text, or in a typed file also a number, a truth value, a date or None."""
Stored = Any
"""One column's cells: an Arrow array or, where their types are mixed, a NumPy array of objects."""

_INVISIBLE = "\ufeff\u200b\u200e\u200f"
_WITHOUT_INVISIBLE = dict.fromkeys(map(ord, _INVISIBLE))


@dataclass
class Cells:
    """Columns are known by their positions.

    Attributes:
        file: Its name in messages.
        header: A name as typed, or "", for each column. None in a sheet whose header is not found
            yet. Such a sheet is `laid_out`: it may also hold titles, totals and notes.
        matrix: A dense or sparse array of numbers, for the positions that `columns` lacks.
        is_open_ended: The file leaves out columns of zeros, as LIBSVM does.
        lines: Each row's number in the user's editor, unless they count from 1.
        lengths, header_length: In a text file, the number of cells in each row and in the header.
        categories: The columns that the file declares nominal, with any names for their codes.
        index, label: The columns that the file declares to name the rows, and to hold classes.
        units: What a row under the header says of each column.
        separator: Between the cells of a text file. " " is any run of blanks, and "" is none.
        decimal: The decimal mark, where it is known.
        csv_encoding: For a copy. Excel needs a byte order mark to show anything beyond ASCII.
        files: If they come from several: for each, its first running number in `lines`, its name,
            and by how much its own row numbers are less.
        goes_on: More rows of the file follow.
    """

    file: str
    columns: dict[int, Stored]
    header: list[str] | None = None
    matrix: Any = None
    image_shape: list[int] | None = None
    is_open_ended: bool = False
    is_graph: bool = False
    is_laid_out: bool = False
    is_workbook: bool = False
    lines: Array | None = None
    lengths: Array | None = None
    header_length: int = 0
    categories: dict[int, dict[str, str]] = field(default_factory=dict)
    index: list[int] = field(default_factory=list)
    label: int | None = None
    units: dict[int, str] = field(default_factory=dict)
    separator: str | None = None
    decimal: str | None = None
    csv_encoding: str = "utf-8-sig"
    notes: list[str] = field(default_factory=list)
    files: list[tuple[int, str, int]] = field(default_factory=list)
    goes_on: bool = False

    def __len__(self) -> int:
        if self.matrix is not None:
            return self.matrix.shape[0]
        return len(next(iter(self.columns.values()), ()))

    @cached_property
    def row_numbers(self) -> Array:
        return np.arange(1, len(self) + 1) if self.lines is None else self.lines

    @cached_property
    def typed_names(self) -> list[str]:
        return [name and " ".join(text_of(name).split()) for name in self.header or []]

    @cached_property
    def has_header(self) -> bool:
        return any(self.typed_names)

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each column: x3 for a nameless third one, "a (2)" for a second a."""
        names: dict[str, None] = {}
        repeats: Counter[str] = Counter()
        for position, typed in enumerate(self.typed_names, 1):
            name = stem = typed or f"x{position}"
            while name in names:
                repeats[stem] += 1
                name = f"{stem} ({repeats[stem] + 1})"
            names[name] = None
        return list(names)

    @cached_property
    def _positions(self) -> dict[str, int]:
        folded = [name.casefold() for name in self.names]
        counts = Counter(folded)
        unique = {name: at for at, name in enumerate(folded) if counts[name] == 1}
        return unique | {name: at for at, name in enumerate(self.names)}

    def find(self, name: str) -> int | None:
        """The position of the column with this name, else of the only one that differs in case."""
        found = self._positions.get(name)
        return self._positions.get(" ".join(name.split()).casefold()) if found is None else found

    def position(self, name: str, key: str) -> int:
        """The position of the column that the data key `key` gives by name or by number."""
        if (found := self.find(name)) is not None:
            return found
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise InputError(f"{self.file}: {unknown('column', name, self.names[:1000])}", (key,))

    def positions(self, names: list[str], key: str) -> list[int]:
        """As `position`. "a,b" means two columns, unless one has that very name."""
        parts = (
            part
            for name in names
            for part in (name.split(",") if self.find(name) is None else [name])
        )
        return list(dict.fromkeys(self.position(part, key) for part in parts))

    def column(self, at: int) -> Stored:
        if at in self.columns:
            return self.columns[at]
        return pa.array(dense(self.matrix[:, [at]], self.file, "").ravel(), from_pandas=True)

    def row(self, index: int) -> list[str]:
        """Its cells as typed."""
        return [as_typed(as_list(cells[index : index + 1])[0]) for cells in self.columns.values()]

    def line(self, index: int) -> list[str]:
        """Its cells up to the last filled one."""
        row = self.row(index)
        return row[: max((at + 1 for at, cell in enumerate(row) if text_of(cell)), default=0)]

    def place(self, row: int) -> str:
        """Where the user finds a row."""
        number = self.row_numbers[row]
        _, file, shift = max((f for f in self.files if f[0] <= number), default=(0, self.file, 0))
        return f"{file}, row {number - shift}"

    def take(self, rows: Array | slice) -> "Cells":
        return replace(
            self,
            columns={at: taken(cells, rows) for at, cells in self.columns.items()},
            matrix=None if self.matrix is None else self.matrix[rows],
            lines=self.row_numbers[rows],
            lengths=None if self.lengths is None else self.lengths[rows],
        )


def require_room(file: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large, before it is loaded."""
    what = f"{file}, with about {rows:,} rows of {columns:,} values,"
    require_memory(COPIES * 8 * rows * columns, what)


def taken(cells: Stored, rows: Array | slice) -> Stored:
    return cells[rows] if isinstance(rows, slice) else cells.take(rows)


def as_slice(rows: Array) -> Array | slice:
    """Ascending rows as a slice, which copies nothing, if they skip none."""
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows


def as_list(cells: Stored) -> list[Cell]:
    return cells.tolist() if isinstance(cells, np.ndarray) else cells.to_pylist()


def as_stored(cells: list[Cell]) -> Stored:
    """Python's values as a column. Arrow holds them if they are all text, floats or vectors."""
    types = set(map(type, cells)) - {type(None)}
    if types in ({str}, {float}) or (types and types <= {list, tuple, np.ndarray}):
        try:
            return pa.array(cells, from_pandas=True)
        except (pa.ArrowException, UnicodeError):
            pass
    return np.fromiter(cells, object, len(cells))


def is_text(cells: Stored) -> bool:
    return not isinstance(cells, np.ndarray) and cells.type in (pa.string(), pa.large_string())


def as_texts(cells: Stored) -> Any:
    """The cells as their file shows them, in an Arrow array with no nulls."""
    if is_text(cells):
        return cells.fill_null("")
    if isinstance(cells, np.ndarray) or pa.types.is_nested(cells.type):
        return pa.array(map(as_typed, as_list(cells)), pa.large_string())
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        texts = pc.if_else(pc.is_nan(cells), None, cells).cast(pa.string()).fill_null("")
        if not pc.any(pc.match_substring(texts, "e+")).as_py():  # Arrow shortens long numbers.
            return texts
    coded = encoded(cells)  # Each different cell is put into words once.
    return as_texts(np.array(as_list(coded.dictionary), object)).take(coded.indices).fill_null("")


def trimmed(cells: Stored) -> Any:
    return pc.utf8_trim(as_texts(cells), f" \t\r\n\xa0\u2009\u202f\u3000{_INVISIBLE}")


def holds_sign(texts: Any, sign: str) -> bool:
    """False if no cell has this ASCII sign. It looks at the bytes, so it takes next to no time."""
    chunks = getattr(texts, "chunks", [texts])
    return any(sign.encode() in bytes(chunk.buffers()[2] or b"") for chunk in chunks)


def encoded(cells: Stored) -> Any:
    """An Arrow column as its different cells (`dictionary`) and each row's place (`indices`)."""
    whole = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return whole.dictionary_encode()


def as_typed(cell: Cell) -> str:
    """The cell as its file shows it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return "" if cell is None else str(cell)


def text_of(cell: Cell) -> str:
    """The cell without the blanks around it."""
    text = cell if type(cell) is str else as_typed(cell)
    return (text if text.isascii() else text.translate(_WITHOUT_INVISIBLE)).strip()
