"""The numeric columns made ready: odd cells refused, limits halved, and the reading recorded."""

import re
from dataclasses import replace

import numpy as np
from scipy.sparse import issparse

from kmx.core.errors import InputError, unknown
from kmx.core.memory import dense
from kmx.core.wording import counted
from kmx.data.dataset import LARGEST
from kmx.data.reading import ColumnReading, Reading
from kmx.data.replay import require_same_marks, require_same_unit
from kmx.data.sheets.column import Column
from kmx.data.sheets.decimal_mark import grouped_cell
from kmx.data.sheets.kinds import holds_written_dates
from kmx.data.sheets.numbers import CURRENCIES, any_number
from kmx.data.sheets.words import FAULT, GRADE, LIMIT, NUMBER, TEXT, gap_codes, has_lone_bracket
from kmx.data.spec import DataSpec
from kmx.data.table import Table


def finish_features(table: Table, spec: DataSpec, saved: Reading | None) -> None:
    needed, records, halved = {*table.features, table.weight}, {}, 0
    for name, column in table.columns.items():
        old = saved.columns.get(name) if saved else None
        if table.kinds[name] == "number" and column.count(TEXT, FAULT):
            if name in needed:
                raise odd_cell(table, name, spec)
            table.kinds[name] = "text"
        if table.kinds[name] != "number":
            records[name] = old or ColumnReading(
                kind=table.kinds[name], na_is_level=_has_level_na(column)
            )
            continue
        undetected = old.undetected if old else None
        if spec.below_limit != "error":
            undetected = undetected or _half_of_lowest(column)
        if spec.below_limit != "error" and column.count(LIMIT) and name in needed:
            if undetected is None:
                raise InputError(
                    f"{table.place(int(column.means(LIMIT).argmax()), name)}: the column has no "
                    "limit or positive value to halve. Leave it out with `drop`."
                )
            table.columns[name] = _with_halved_limits(column, undetected)
            halved += column.count(LIMIT)
        records[name] = ColumnReading(
            unit=_unit(table, name) if name in needed else None,
            stated_unit=table.source.units.get(table.positions[name], ""),
            has_thousands=grouped_cell(column, table.decimal) is not None,
            undetected=undetected,
        )
        if saved and old:
            require_same_unit(table.file, name, records[name], saved)
            if spec.decimal is None:
                require_same_marks(table.source, column, name, saved)
    if halved:
        table.notes.append(f"Set {counted(halved, 'cell')} under a limit to half of it.")
    update: dict[str, object] = {"columns": records}
    if table.matrix is not None:
        _finish_matrix(table, spec)
        update["matrix"] = table.features
    if not table.source.has_header and not table.reading.vector:
        update["width"] = len(table.source.names)
    table.reading = table.reading.model_copy(update=update)


def odd_cell(table: Table, name: str, spec: DataSpec) -> InputError:
    """The error for a column's first cell that is neither a number nor a gap."""
    column = table.columns[name]
    row = int(column.means(TEXT, FAULT).argmax())
    where, word = table.place(row, name), column.text_at(row)
    if column.count(GRADE):
        return InputError(f"{where}: {unknown('word', word, spec.words)} Or add it to `words`.")
    if any_number(word.lstrip("<≤")) is not None:
        return InputError(
            f"{where}: {word!r} is no number where {table.decimal!r} is the decimal mark, as it is "
            "in this file. Correct the cell, or set the mark with `decimal`."
        )
    if column.means(FAULT)[row] and has_lone_bracket(word):
        return InputError(
            f"{where}: {word!r} is a number with a bracket, from a list that was cut apart. "
            "Remove the brackets, or put quotation marks around each list."
        )
    if column.count(NUMBER) and holds_written_dates(column):
        return InputError(
            f"{where}: {word!r} is a date or a time among numbers. A spreadsheet makes these of "
            "numbers with another decimal mark than its own. Import the original again, or leave "
            "the column out with `drop`."
        )
    return InputError(
        f"{where}: expected a number, found {word!r:.80}. Correct the cell, give it a value with "
        "`words`, count it as a gap with `gaps`, or leave the column out with `drop`."
    )


def _has_level_na(column: Column) -> bool:
    words = column.used_words(TEXT)[:100].to_pylist()
    return bool(words) and all(re.fullmatch("(?!YES|NO$|TRUE|FALSE)[A-Z]{2,5}", w) for w in words)


def _half_of_lowest(column: Column) -> float | None:
    """`ND` states no limit, so it gets half the column's lowest limit or positive value."""
    limits = column.values[(column.meanings == LIMIT) & (column.word_counts > 0)]
    lowest = min(own.min(where=own > 0, initial=np.inf) for own in (limits, column.numbers))
    return float(lowest / 2) if np.isfinite(lowest) else None


def _with_halved_limits(column: Column, undetected: float | None) -> Column:
    halves = np.where(np.isnan(column.values), undetected or np.nan, column.values / 2)
    numbers = np.where(column.means(LIMIT), column.by_row(halves, np.nan), column.numbers)
    return replace(column, numbers=numbers)


def _unit(table: Table, name: str) -> str | None:
    """The one unit of a column's numbers. 0 does not count, as people leave its unit out."""
    column, examples = table.columns[name], {}
    is_bare = column.by_row(np.zeros(len(column.words), bool), True) & (column.numbers != 0)
    if is_bare.any():
        examples[""] = column.text_at(int(is_bare.argmax()))
    counts = (column.meanings == NUMBER) & (column.word_counts > 0) & (column.values != 0)
    for unit in set(column.units[counts]):
        examples.setdefault(unit, column.words[(counts & (column.units == unit)).argmax()].as_py())
    # An amount may go without its currency sign, but 0.5 beside 50% or 500 g could mean anything.
    if examples.keys() & set(CURRENCIES):
        examples.pop("", None)
    if len(examples) > 1:
        first, second, *_ = sorted(examples.values())
        raise InputError(
            f"{table.file}, column {name!r}: {first!r} and {second!r} are in different units. "
            "Write all its cells in one way."
        )
    return next(iter(examples), None)


def _finish_matrix(table: Table, spec: DataSpec) -> None:
    """Make gaps of the codes that `gaps` names. Sparse rows with a gap become dense."""
    matrix, codes = table.matrix, gap_codes(spec)
    if issparse(matrix):
        matrix.sort_indices()
        is_odd = ~(np.abs(matrix.data) < np.float64(LARGEST)) | np.isin(matrix.data, codes)
        if is_odd.any():
            entry = is_odd.argmax()
            row, at = matrix.indptr.searchsorted(entry, "right") - 1, matrix.indices[entry]
            where = f"{table.place(row, table.features[at])} holds {matrix.data[entry]:g}"
            matrix = dense(matrix, table.file, f"Sparse rows need none, but {where}: correct it.")
    if codes and not issparse(matrix):
        matrix = np.where(np.isin(matrix, codes), np.nan, matrix)
    table.matrix = matrix if issparse(matrix) else np.ascontiguousarray(matrix)
