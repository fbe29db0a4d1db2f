"""A file's rows of data, with each column's kind and role."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.data.cells import Cells, as_texts, encoded
from kmx.data.reading import Kind, Reading
from kmx.data.sheets.column import Column
from kmx.data.sheets.identifiers import is_padded, is_whole
from kmx.data.sheets.numbers import any_number
from kmx.data.sheets.words import BLANK, BLANKS, GAP, LIMIT, NOT_AVAILABLE, NUMBER

BLOCK_CELLS = 100_000


@dataclass(eq=False)
class Table:
    """Every row of data. Each column is among the `features`, or `left_out` for a reason.

    Attributes:
        source: The cells of those rows, as the file has them.
        columns, positions, kinds: Of each column that is not in the matrix.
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
    positions: dict[str, int] = field(default_factory=dict)
    kinds: dict[str, Kind] = field(default_factory=dict)
    features: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    matrix: Any = None
    image_shape: list[int] | None = None
    divisor: float = 1.0
    caveat: str = ""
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
        """For each numeric column that has any, its cells such as <0.01 that are still NaN."""
        numeric = {name: c for name, c in self.columns.items() if self.kinds[name] == "number"}
        low = {
            n: c.means(LIMIT) & np.isnan(c.numbers) for n, c in numeric.items() if c.count(LIMIT)
        }
        return {name: rows for name, rows in low.items() if rows.any()}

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
        texts = self.columns[name].texts
        if not (names := self.source.categories.get(self.positions[name])):
            return texts
        coded = encoded(texts)
        named = [names.get(code, code) for code in coded.dictionary.to_pylist()]
        return as_texts(np.array(named, object)).take(coded.indices)

    def categorical(self, name: str) -> pd.Categorical:
        """With its levels sorted: by value if they are all numbers."""
        coded = encoded(self.texts(name))
        found = coded.dictionary.to_pylist()
        gaps = {*NOT_AVAILABLE, *self.reading.meanings.get("gaps", [])}
        levels = sorted(set(found) - gaps)
        saved = self.reading.columns.get(name)
        if "NA" in found and saved and saved.na_is_level:
            levels = sorted([*levels, "NA"])
        if None not in (numbers := [any_number(level) for level in levels]):
            levels = [level for _, level in sorted(zip(numbers, levels, strict=True))]
        places = pd.Index(levels, "str").get_indexer(pd.Index(found, "str"))
        return pd.Categorical.from_codes(places[coded.indices.to_numpy()], pd.Index(levels, "str"))

    def classes(self, name: str) -> Array:
        """Whole numbers as integers, and all other labels as the text that the file shows."""
        column = self.columns[name]
        # Among words NA may be a region; among numbers it is a gap.
        is_numeric = column.count(NUMBER) and column.count(NUMBER, BLANK, GAP) == len(column)
        is_coded = self.source.categories.get(self.positions[name]) or self.is_graph
        is_plain = is_numeric and not is_coded and not is_padded(column)
        if is_plain and is_whole(column.present) and np.abs(column.present).max() < 2**53:
            whole = np.nan_to_num(column.numbers).astype(np.int64)
            is_gap = np.isnan(column.numbers)
            return np.where(is_gap, "", whole.astype(str)) if is_gap.any() else whole
        coded = encoded(self.texts(name))
        gaps = {*(NOT_AVAILABLE if is_numeric else BLANKS), *self.reading.meanings.get("gaps", [])}
        names = ["" if word in gaps else word for word in coded.dictionary.to_pylist()]
        return np.array(names)[coded.indices.to_numpy()]

    def values(self, names: list[str]) -> Array:
        """These columns side by side; a category as the places of its levels."""
        columns = []
        for name in names:
            if self.kinds[name] == "category":
                codes = self.categorical(name).codes
                columns.append(np.where(codes < 0, np.nan, codes))
            else:
                columns.append(self.columns[name].numbers)
        return side_by_side(columns)


def side_by_side(columns: list[Array]) -> Array:
    matrix = np.empty((len(columns[0]), len(columns)))
    step = max(BLOCK_CELLS // len(columns), 256)  # So that the writes stay in the cache.
    for start in range(0, len(matrix), step):
        np.stack([c[start : start + step] for c in columns], 1, matrix[start : start + step])
    return matrix
