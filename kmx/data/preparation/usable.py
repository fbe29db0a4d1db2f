"""The rows that get a cluster, and their values before any preparation."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from kmx.core.arrays import Array
from kmx.core.errors import InputError, NoRows
from kmx.core.memory import dense
from kmx.core.wording import counted, rows_named
from kmx.data.dataset import Dataset
from kmx.data.gaps import dropped_notes, gap_error
from kmx.data.preparation.scaling import column_ranges, require_usable
from kmx.data.read import read_table
from kmx.data.reading import Reading
from kmx.data.spec import DataSpec
from kmx.data.table import Table

FILLS = {
    "auto": "from the most alike rows (`missing` overrides)",
    "mean": "with the column's mean",
    "median": "with the column's median",
}


@dataclass(frozen=True)
class Usable:
    """`kept` marks the table's rows that `numbers` has. A gap that is to be filled is NaN."""

    numbers: Any
    kept: Array
    notes: list[str]


def table_of(source: Any, spec: DataSpec, reading: Reading | None = None) -> Table:
    """The table in a file or in memory. Zeros for gaps come first, since they may be a level."""
    table = read_table(spec, None if isinstance(source, str | os.PathLike) else source, reading)
    if spec.missing == "zero":
        table.frame = table.frame.fillna(dict.fromkeys(table.frame.select_dtypes("number"), 0.0))
        if isinstance(table.matrix, np.ndarray):
            table.matrix = np.where(np.isnan(table.matrix), 0, table.matrix)
        table.notes.append("Took gaps among numbers for 0.")
    return table


def usable_rows(
    table: Table, names: list[str], others: list[str], missing: str, scale: str
) -> Usable:
    """`names` are the columns of numbers, and `others` the categories or the documents."""
    numbers = _numbers(table, names, scale)
    kept = np.ones(len(table), bool)
    notes: list[str] = []
    if missing != "drop" and table.under_limit.keys() & {*names, *others}:
        raise gap_error(table, [*names, *others], with_gaps=missing == "error")
    counts = table.frame[others].isna().to_numpy().sum(axis=1)
    if names and not issparse(numbers) and np.isnan(numbers.min()):
        counts = counts + np.isnan(numbers).sum(axis=1)
    if missing == "drop":
        kept = counts == 0
        notes += dropped_notes(table, kept)
    elif missing == "error" and counts.any():
        if table.kinds.get([*names, *others][0]) == "text":
            raise InputError(f"{table.place(counts.argmax(), others[0])} has no document.")
        raise gap_error(table, [*names, *others])
    elif counts.any():
        kept = counts < len(names) + len(others)
        if not kept.any():
            raise NoRows(f"No row of {table.file} has a value in the columns to cluster.")
        if not kept.all():
            notes.append(f"Left out {rows_named(table.row_numbers[~kept].tolist())} (no value).")
        if count := int(counts[kept].sum()):
            notes.append(f"Filled {counted(count, 'gap')} {FILLS.get(missing, FILLS['auto'])}.")
    numbers = numbers if kept.all() else numbers[kept]
    if names and not issparse(numbers) and (numbers.dtype != np.uint8 or scale == "log"):
        data = Dataset(numbers, names, row_numbers=table.row_numbers[kept])
        require_usable(data, *column_ranges(numbers), scale, table.file)
    return Usable(numbers, kept, notes)


def _numbers(table: Table, names: list[str], scale: str) -> Any:
    if table.matrix is None or not names:
        return table.frame[names].to_numpy(float)
    matrix = table.matrix if table.divisor == 1 else table.matrix / table.divisor
    if scale in ("auto", "none"):
        return matrix
    return dense(matrix, table.file, f"`scale: {scale}` would fill in its zeros: remove it.")
