"""Gaps and values under a limit: refused, dropped or filled, as the key `missing` says."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from kmx.core.arrays import Array
from kmx.core.errors import InputError, NoRows
from kmx.core.wording import counted, quoted, rows_named
from kmx.data import account
from kmx.data.sheets.column import count_by_row
from kmx.data.sheets.words import BLANK, VALUE
from kmx.data.table import Table

PIVOT_BLANKS = 0.2


def settle(table: Table, missing: str, keep_gaps: bool) -> tuple[Any, Array, list[str]]:
    """The features as a matrix, which of the table's rows it has, and notes."""
    names, how = table.features, "median" if missing == "auto" else missing
    values = table.values(names) if table.matrix is None else table.matrix
    has_gaps = not issparse(values) and np.isnan(values.min())
    is_gap = np.isnan(values) if has_gaps else np.zeros((len(table), 1), bool)
    lacks_label = np.zeros(len(table), bool) if table.y is None else table.y == ""
    if how == "drop":
        kept = ~is_gap.any(axis=1) & ~lacks_label
        return values if kept.all() else values[kept], kept, dropped_notes(table, kept)
    kept, notes = np.ones(len(table), bool), []
    if how in ("mean", "median") and not keep_gaps and is_gap.all(axis=1).any():
        # Filling would invent a row that has no number, even in the columns that are left out.
        numeric = [table.columns[name] for name, kind in table.kinds.items() if kind == "number"]
        has_number = count_by_row(numeric if table.matrix is None else [], VALUE) > 0
        kept = ~is_gap.all(axis=1) | has_number | is_gap.all()
        values, is_gap = values[kept], is_gap[kept]
        notes = account.rows_notes(table.row_numbers, {"no number": np.flatnonzero(~kept)})
    refuses_gaps = how == "error" and not keep_gaps
    if table.under_limit.keys() & set(names) or (refuses_gaps and is_gap.any()):
        raise gap_error(table, names, refuses_gaps)
    require_labels(table, kept)
    if how != "error" and is_gap.any():
        is_gap &= [table.kinds.get(name) != "category" for name in names]
        values = np.where(is_gap, _fills(table, values, how), values)
        with_what = "0" if how == "zero" else f"the column's {how}"
        notes.append(f"Filled {counted(int(is_gap.sum()), 'gap')} with {with_what}.")
    return values, kept, notes


def require_labels(table: Table, kept: Array) -> None:
    if table.y is not None and (lacks := kept & (table.y == "")).any():
        raise InputError(
            f"{table.place(lacks.argmax(), table.label or 'label')}: the label is missing "
            f"({lacks.sum():,} in all). Fill it in, if only with 'unknown', or leave such rows out "
            "with `missing: drop`."
        )


def _fills(table: Table, values: Array, how: str) -> Any:
    if how == "zero":
        return 0.0
    fills = []
    for name, column in zip(table.features, values.T, strict=True):
        present = table.columns[name].present if table.kinds.get(name) == "number" else column
        if not len(present := present[~np.isnan(present)].astype(float)):
            where = table.place(0, name)
            raise InputError(f"{where}: the column is empty. Leave it out with `drop`.")
        fills.append(present.mean() if how == "mean" else np.median(present))
    return fills


def may_be_zeros(table: Table, names: list[str]) -> bool:
    """Whether the gaps are many, all blank, and stand where no 0 does, as in a pivot table."""
    columns = [table.columns[name] for name in names if table.kinds.get(name) == "number"]
    with_blanks = [column for column in columns if column.count(BLANK)]
    blanks = sum(column.count(BLANK) for column in with_blanks)
    return (
        2 * len(with_blanks) > len(columns) > 1
        and blanks > PIVOT_BLANKS * len(table) * len(columns)
        and all(c.count(BLANK | VALUE) == len(c) and c.present.all() for c in with_blanks)
    )


def dropped_notes(table: Table, kept: Array) -> list[str]:
    """Which rows `missing: drop` left out, and any class that went with them."""
    if not kept.any():
        raise NoRows(
            f"Every row of {table.file} has a gap, so `missing: drop` leaves none. Leave the "
            "emptiest columns out with `drop`, or fill the gaps with `missing: "
            f"{'zero' if may_be_zeros(table, table.features) else 'mean'}`."
        )
    numbers = table.row_numbers[~kept].tolist()
    if not numbers:
        return []
    count = counted(len(numbers), "row")
    notes = [f"Dropped {count} with a gap or a value under a limit: {rows_named(numbers)}."]
    if table.y is not None:
        lost = [str(name) for name in np.setdiff1d(table.y, table.y[kept]) if name != ""]
        notes += [f"That removed every row of the class {quoted(lost)}."] * bool(lost)
    return notes


def gap_error(table: Table, names: list[str], with_gaps: bool = True) -> InputError:
    """The error that shows the first three such cells, and the keys that would deal with them."""
    values = table.values(names) if table.matrix is None else table.matrix
    is_low = np.zeros(values.shape, bool)
    for at, name in enumerate(names):
        is_low[:, at] = table.under_limit.get(name, False)
    is_gap = np.isnan(values) & ~is_low & with_gaps
    rows, places = np.nonzero(is_low | is_gap)

    def found(at: int) -> str:
        column = table.columns.get(names[places[at]])
        text = "a gap" if column is None else column.text_at(rows[at])
        return text if column is None else repr(text) if text else "an empty cell"

    message = f"{table.place(rows[0], names[places[0]])}: expected a number, found {found(0)}."
    if (count := len(rows)) > 1:
        others = "; ".join(
            f"{found(at)} in row {table.row_numbers[rows[at]]}, column {names[places[at]]!r}"
            for at in range(1, min(count, 3))
        )
        message += f" There are {count:,} such cells (also {others}{'; ...' if count > 3 else ''})."
    if is_gap.any() and may_be_zeros(table, names):
        message += " If blank cells mean 0, as in a pivot table, use `missing: zero`. Otherwise"
    remedies = {
        "`missing: drop` leaves such rows out": not np.isnan(values).any(axis=1).all(),
        "`missing: mean` or `missing: median` fills gaps": is_gap.any(),
        "`below_limit: half` takes half the limit for a value under one": is_low.any(),
    }
    return InputError(f"{message} {'; '.join(filter(remedies.get, remedies))}.")
