"""The numeric columns made ready: odd cells refused, limits halved, and the reading recorded."""

import re
from dataclasses import replace

import numpy as np
from scipy.sparse import issparse

from kmx.core.errors import InputError, unknown
from kmx.core.memory import dense
from kmx.core.wording import counted
from kmx.data.dataset import LARGEST
from kmx.data.reading import ColumnReading
from kmx.data.sheets.column import Column
from kmx.data.sheets.decimal_mark import grouped_cells
from kmx.data.sheets.kinds import holds_written_dates
from kmx.data.sheets.numbers import CURRENCIES, any_number
from kmx.data.sheets.words import FAULT, GRADE, LIMIT, NUMBER, PLAIN, TEXT, WRITTEN, gap_codes
from kmx.data.spec import DataSpec
from kmx.data.table import Table


def finish_features(table: Table, spec: DataSpec, saved: dict[str, ColumnReading]) -> None:
    needed, records, halved = {*table.features, table.weight}, {}, 0
    for name, column in table.columns.items():
        is_code = name in saved and saved[name].is_code
        if table.kinds[name] == "number" and column.count(TEXT | FAULT) and not is_code:
            if name in needed:
                raise odd_cell(table, name, spec)
            table.kinds[name] = "text"
        if (kind := table.kinds[name]) != "number":
            records[name] = saved.get(name) or ColumnReading(
                kind=kind, na_is_level=_has_codes(column)
            )
            continue
        undetected = saved[name].undetected if name in saved else None
        if spec.below_limit != "error":
            undetected = undetected or _half_of_lowest(column)
            if column.count(LIMIT) and name in needed:
                table.columns[name] = _with_halved_limits(table, name, undetected)
                halved += column.count(LIMIT)
        records[name] = ColumnReading(
            unit=_unit(column, table.file) if name in needed else None,
            stated_unit=table.source.units.get(column.at, ""),
            has_thousands=bool(grouped_cells(column, table.decimal)),
            undetected=undetected,
        )
    if halved:
        table.notes.append(f"Set {counted(halved, 'cell')} under a limit to half of it.")
    if spec.percent == "fraction" and any(record.unit == "%" for record in records.values()):
        table.notes.append("Read percentages as fractions: 12% is 0.12 (`percent` overrides).")
    update: dict[str, object] = {"columns": records}
    if table.matrix is not None:
        _finish_matrix(table, gap_codes(spec))
        update["matrix"] = table.features
    if not table.source.has_header and not table.reading.vector:
        update["width"] = len(table.source.names)
    table.reading = table.reading.model_copy(update=update)


def odd_cell(table: Table, name: str, spec: DataSpec) -> InputError:
    """The error for a column's first cell that is neither a number nor a gap."""
    column = table.columns[name]
    word = column.text_at(row := int(column.means(TEXT | FAULT).argmax()))
    if column.count(GRADE):
        problem = f"{unknown('word', word, spec.words)} Or add it to `words`."
    elif any_number(word.lstrip("<≤")) is not None:
        problem = (
            f"{word!r} is no number where {table.decimal!r} is the decimal mark, as it is in this "
            "file. Correct the cell, or set the mark with `decimal`."
        )
    elif column.meanings[row] == FAULT and re.search(r"^[\[({]|[\])}]$", word):
        problem = (
            f"{word!r} is a number with a bracket, from a list that was cut apart. Remove the "
            "brackets, or put quotation marks around each list."
        )
    elif column.count(NUMBER) and holds_written_dates(column):
        problem = (
            f"{word!r} is a date or a time among numbers. A spreadsheet makes these of numbers "
            "with another decimal mark than its own. Import the original again, or leave the "
            "column out with `drop`."
        )
    else:
        problem = (
            f"expected a number, found {word!r:.80}. Correct the cell, give it a value with "
            "`words`, count it as a gap with `gaps`, or leave the column out with `drop`."
        )
    return InputError(f"{table.place(row, name)}: {problem}")


def _has_codes(column: Column) -> bool:
    """Whether its words are like EU and APAC, beside which NA is no gap."""
    words = column.words(TEXT)[:100].to_pylist()
    return bool(words) and all(re.fullmatch("(?!YES|NO$|TRUE|FALSE)[A-Z]{2,5}", w) for w in words)


def _half_of_lowest(column: Column) -> float | None:
    """`ND` states no limit, so it gets half the column's lowest limit or positive value."""
    values = np.append(column.present, [word.value for word in column.read(LIMIT).values()])
    lowest = values.min(where=values > 0, initial=np.inf)
    return float(lowest / 2) if np.isfinite(lowest) else None


def _with_halved_limits(table: Table, name: str, undetected: float | None) -> Column:
    column = table.columns[name]
    is_low, numbers = column.means(LIMIT), column.numbers.copy()
    if undetected is None:
        raise InputError(
            f"{table.place(int(is_low.argmax()), name)}: the column has no limit or positive "
            "value to halve. Leave it out with `drop`."
        )
    words = column.vocabulary.take(column.codes[is_low]).to_pylist()
    numbers[is_low] = np.nan_to_num([column.readings[w].value / 2 for w in words], nan=undetected)
    return replace(column, numbers=numbers, meanings=np.where(is_low, GRADE, column.meanings))


def _unit(column: Column, file: str) -> str | None:
    """The one unit of a column's numbers. 0 does not count, as people leave its unit out."""
    examples = {word.unit: text for text, word in column.read(WRITTEN).items() if word.value}
    # An amount may go without its currency sign, but 0.5 beside 50% or 500 g could mean anything.
    if examples.keys() & set(CURRENCIES):
        examples.pop("", None)
    elif (is_bare := column.means(PLAIN) & (column.numbers != 0)).any():
        examples[""] = column.text_at(int(is_bare.argmax()))
    if len(examples) > 1:
        first, second, *_ = sorted(examples.values())
        raise InputError(
            f"{file}, column {column.name!r}: {first!r} and {second!r} are in different units. "
            "Write all its cells in one way."
        )
    return next(iter(examples), None)


def _finish_matrix(table: Table, codes: list[float]) -> None:
    """Make gaps of the codes that `gaps` names. Sparse rows with a gap become dense."""
    matrix = table.matrix
    if issparse(matrix):
        matrix.sort_indices()
        is_odd = ~(np.abs(matrix.data) < np.float64(LARGEST)) | np.isin(matrix.data, codes)
        if not is_odd.any():
            return
        entry = is_odd.argmax()
        row, at = matrix.indptr.searchsorted(entry, "right") - 1, matrix.indices[entry]
        where = f"{table.place(row, table.features[at])} holds {matrix.data[entry]:g}"
        matrix = dense(matrix, table.file, f"Sparse rows need none, but {where}: correct it.")
    matrix = np.where(np.isin(matrix, codes), np.nan, matrix) if codes else matrix
    table.matrix = np.ascontiguousarray(matrix)
