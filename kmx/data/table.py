"""A file's rows of data, with each column's kind and role."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.data.cells import Cells, encoded
from kmx.data.reading import Kind, Reading
from kmx.data.sheets.column import Column
from kmx.data.sheets.kinds import is_padded
from kmx.data.sheets.numbers import any_number
from kmx.data.sheets.words import BLANK, BLANKS, GAP, LIMIT, NOT_AVAILABLE, NUMBER

BLOCK_CELLS = 100_000


@dataclass(eq=False)
class Table:
    """Every row of data. Each column is among the `features`, or `left_out` for a reason.

    Attributes:
        source: The cells of those rows, as the file has them.
        columns, kinds: Of each column that is not in the matrix.
        features: The columns that `kmx.load` clusters.
        matrix: The features, if they come as an array, as sparse rows or from a column of vectors.
            The user sees its values divided by `divisor`.
        label, id, weight, text: The names of the columns with these roles.
        y: Each row's class; "" where it has none.
        notes: What was read and guessed, and which rows were left out.
    """

    source: Cells
    reading: Reading
    columns: dict[str, Column] = field(default_factory=dict)
    kinds: dict[str, Kind] = field(default_factory=dict)
    features: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    matrix: Any = None
    image_shape: list[int] | None = None
    divisor: float = 1.0
    label: str | None = None
    id: str | None = None
    weight: str | None = None
    text: str | None = None
    y: Array | None = None
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.source)

    @property
    def file(self) -> str:
        return self.source.file

    @property
    def row_numbers(self) -> Array:
        return self.source.row_numbers

    @property
    def is_graph(self) -> bool:
        return self.source.is_graph

    @property
    def separator(self) -> str:
        return self.source.separator or ""

    @property
    def decimal(self) -> str:
        return self.source.decimal or "."

    def place(self, row: int, name: str) -> str:
        """Where the user finds a cell."""
        return f"{self.source.place(row)}, column {name!r}"

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Numbers as floats, categories as categoricals, and all else as text. A gap is NaN."""
        typed: dict[str, Any] = {}
        for name, kind in self.kinds.items():
            if kind in ("number", "empty"):
                typed[name] = self.columns[name].numbers
            elif kind == "category":
                typed[name] = self.categorical(name)
            elif kind != "vector":
                texts = self.texts(name)
                typed[name] = pd.array(pc.if_else(pc.equal(texts, ""), None, texts), "str")
        return pd.DataFrame(typed, pd.RangeIndex(len(self)), copy=False)

    @cached_property
    def under_limit(self) -> dict[str, Array]:
        """For each numeric column that has any, its cells such as <0.01."""
        own = {
            n: c for n, c in self.columns.items() if self.kinds[n] == "number" and c.count(LIMIT)
        }
        return {name: column.means(LIMIT) for name, column in own.items()}

    @cached_property
    def ids(self) -> list[str] | None:
        return None if self.id is None else self.texts(self.id).to_pylist()

    def weights(self, kept: Array) -> Array | None:
        if self.weight is None:
            return None
        column = self.columns[self.weight]
        if (is_bad := kept & ~((column.numbers >= 0) & np.isfinite(column.numbers))).any():
            row = int(is_bad.argmax())
            raise InputError(
                f"{self.place(row, self.weight)}: expected a weight of 0 or more, found "
                f"{column.text_at(row)!r}. Correct the cell."
            )
        return column.numbers[kept]

    def texts(self, name: str) -> Any:
        """A column's trimmed cells, with the names that the file gives to codes."""
        column = self.columns[name]
        if names := self.source.categories.get(column.at):
            return pa.array([names.get(code, code) for code in column.texts.to_pylist()])
        return column.texts

    def categorical(self, name: str) -> pd.Categorical:
        """With its levels sorted: by value if they are all numbers."""
        found, saved = pd.Categorical(pd.array(self.texts(name), "str")), self.reading.columns
        gaps = {*NOT_AVAILABLE, *self.reading.meanings.get("gaps", [])}
        gaps -= {"NA"} if name in saved and saved[name].na_is_level else set()
        levels = sorted(set(found.categories) - gaps)
        if None not in (numbers := [any_number(level) for level in levels]):
            levels = [level for _, level in sorted(zip(numbers, levels, strict=True))]
        return found.set_categories(pd.Index(levels, "str"))

    def classes(self, name: str) -> Array:
        """Whole numbers as integers, and all other labels as the text that the file shows."""
        column = self.columns[name]
        # Among words NA may be a region; among numbers it is a gap.
        is_numeric = column.count(NUMBER) and column.count(NUMBER | BLANK | GAP) == len(column)
        is_coded = self.source.categories.get(column.at) or self.is_graph or is_padded(column)
        if is_numeric and not is_coded and column.is_whole and np.abs(column.present).max() < 2**53:
            whole = np.nan_to_num(column.numbers).astype(np.int64)
            is_gap = np.isnan(column.numbers)
            return np.where(is_gap, "", whole.astype(str)) if is_gap.any() else whole
        coded = encoded(self.texts(name))
        gaps = {*(NOT_AVAILABLE if is_numeric else BLANKS), *self.reading.meanings.get("gaps", [])}
        names = ["" if word in gaps else word for word in coded.dictionary.to_pylist()]
        return np.array(names)[coded.indices.to_numpy()]

    def values(self, names: list[str]) -> Array:
        """These columns side by side; a category as the places of its levels."""
        codes = {n: self.categorical(n).codes for n in names if self.kinds[n] == "category"}
        places = {name: np.where(own < 0, np.nan, own) for name, own in codes.items()}
        return side_by_side([places.get(name, self.columns[name].numbers) for name in names])


def side_by_side(columns: list[Array]) -> Array:
    matrix = np.empty((len(columns[0]), len(columns)))
    step = max(BLOCK_CELLS // len(columns), 256)  # So that the writes stay in the cache.
    for start in range(0, len(matrix), step):
        np.stack([c[start : start + step] for c in columns], 1, matrix[start : start + step])
    return matrix
