"""The rows that get a cluster, and their values before any preparation."""

import os
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from kmx.core.arrays import Array, Labels
from kmx.core.errors import InputError, NoRows
from kmx.core.memory import dense
from kmx.core.wording import counted, quoted, rows_named
from kmx.data.gaps import dropped_notes, gap_error
from kmx.data.preparation.dates import count_days
from kmx.data.preparation.scaling import require_usable
from kmx.data.read import read_table
from kmx.data.reading import Reading
from kmx.data.sheets.words import FAULT, TEXT
from kmx.data.spec import DataSpec
from kmx.data.table import Table

WILD = ["row", "column", "value"]
FILLS = {"mean": "with the column's mean", "median": "with the column's median"}


@dataclass(eq=False, repr=False)
class Prepared:
    """The rows of `table` that `kept` marks, as a matrix. Before `Preparation.apply`, a gap is NaN.

    Attributes:
        wild: The values that were pulled in, the wildest first: `row` (a position in `values`),
            `column` and `value`.
        notes: What was done to these rows, a sentence each.
        unseen: Those of the notes that tell of a level that the model has never seen.
    """

    table: Table
    kept: Array
    values: Any
    _: KW_ONLY
    wild: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=WILD, dtype=int))
    notes: list[str] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)

    @cached_property
    def row_numbers(self) -> Array:
        return self.table.row_numbers[self.kept]

    def for_all_rows(self, labels: Labels) -> Labels:
        """With -1 for the table's other rows."""
        every = np.full(len(self.kept), -1, np.int32)
        every[self.kept] = labels
        return every


def table_of(source: Any, spec: DataSpec, reading: Reading | None = None) -> Table:
    """The table in a file or in memory. Zeros for gaps come first, since they may be a level."""
    table = read_table(spec, None if isinstance(source, str | os.PathLike) else source, reading)
    saved = reading.columns if reading else {}
    for name in reading.dates if reading else table.features if spec.columns else ():
        if table.matrix is None:
            count_days(table, name)
    if spec.missing == "zero":
        amounts = table.frame.select_dtypes("number").columns.difference(table.reading.dates)
        table.frame = table.frame.fillna(dict.fromkeys(amounts, 0.0))
        if isinstance(table.matrix, np.ndarray):
            table.matrix = np.where(np.isnan(table.matrix), 0, table.matrix)
        table.notes.append("Took gaps among numbers for 0.")
    for name in (name for name in saved if saved[name].is_code):
        if (is_word := table.columns[name].means(TEXT | FAULT)).any():
            words = table.texts(name).to_pylist()
            table.frame[name] = np.where(is_word, words, table.frame[name].astype(object))
    return table


def usable_rows(
    table: Table, names: list[str], others: list[str], missing: str, scale: str
) -> Prepared:
    """`names` are the columns of numbers, and `others` the categories or the documents."""
    numbers, inputs, notes = _numbers(table, names, scale), [*names, *others], []
    is_dense = names and not issparse(numbers)
    if missing != "drop" and table.under_limit.keys() & set(inputs):
        raise gap_error(table, inputs, with_gaps=missing == "error")
    is_gap = table.frame[others].isna().to_numpy(bool)
    if is_dense and np.isnan(numbers.min()):
        is_gap = np.c_[np.isnan(numbers), is_gap]
    gaps = is_gap.sum(axis=1)
    kept = gaps < (1 if missing == "drop" else len(inputs))
    if missing == "drop":
        notes += dropped_notes(table, kept)
    elif missing == "error" and gaps.any():
        if table.kinds.get(inputs[0]) == "text":
            raise InputError(f"{table.place(gaps.argmax(), inputs[0])} has no document.")
        raise gap_error(table, inputs)
    elif not kept.any():
        raise NoRows(f"No row of {table.file} has a value in the columns to cluster.")
    elif not kept.all():
        notes.append(f"Left out {rows_named(table.row_numbers[~kept].tolist())} (no value).")
    if count := int(gaps[kept].sum()):
        how = FILLS.get(missing, "from the most alike rows (`missing` overrides)")
        where = quoted(compress(inputs[-is_gap.shape[1] :], is_gap[kept].any(axis=0)), 3)
        notes.append(f"Filled {counted(count, 'gap')} in {where} {how}.")
    numbers = numbers if kept.all() else numbers[kept]
    if is_dense:
        require_usable(numbers, names, table.row_numbers[kept], scale, table.file)
    return Prepared(table, kept, numbers, notes=notes)


def _numbers(table: Table, names: list[str], scale: str) -> Any:
    if table.matrix is None or not names:
        return table.frame[names].to_numpy(float)
    matrix = table.matrix if table.divisor == 1 else table.matrix / table.divisor
    if scale in ("auto", "none"):
        return matrix
    return dense(matrix, table.file, f"`scale: {scale}` would fill in its zeros: remove it.")
