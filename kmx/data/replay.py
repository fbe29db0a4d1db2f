"""Holding a new file to a model's reading: the same columns, marks and units."""

import re
from dataclasses import replace

from scipy.sparse import csr_array, hstack

from kmx.core.errors import InputError
from kmx.core.wording import quoted
from kmx.data.cells import Cells, as_list, is_text
from kmx.data.reading import ColumnReading, Reading
from kmx.data.sheets.column import Column, trimmed
from kmx.data.sheets.decimal_mark import OTHER_MARK, TWO_READINGS, grouped_cell
from kmx.data.sheets.words import matches

SPELLINGS = {
    "EUR": "€", "USD": "$", "GBP": "£", "￥": "¥", "lbs": "lb", "L": "l", "μ": "µ", "u": "µ",
}  # fmt: skip


def with_saved_columns(cells: Cells, saved: Reading) -> Cells:
    """Refuse a file that lacks a column, unless it is of a kind that leaves out zeros."""
    width = 0 if cells.matrix is None else cells.matrix.shape[1]
    # With no names to go by, a further column may have pushed the others along.
    found = width or (saved.width and max(sum(map(bool, cells.row(len(cells) // 2))), saved.width))
    if saved.width and found != saved.width and not cells.has_header:
        raise InputError(
            f"{cells.file} has {found:,} columns, but {saved.file} had {saved.width:,}. Give rows "
            "that were made in the same way."
        )
    if saved.vector and width == len(saved.matrix) and not cells.has_header:
        cells = replace(cells, header=saved.matrix)
    has_vector = saved.vector and (not width or cells.find(saved.vector) is not None)
    wanted = [*saved.columns, *([saved.vector or ""] if has_vector else saved.matrix)]
    lacking = [name for name in wanted if cells.find(name) is None]
    if lacking and cells.is_open_ended and all(re.fullmatch(r"x\d+", name) for name in lacking):
        zeros = csr_array((len(cells), len(lacking)))
        matrix = hstack([cells.matrix, zeros], "csr")
        return replace(cells, header=cells.typed_names + lacking, matrix=matrix)
    if lacking:
        raise InputError(
            f"{cells.file} lacks {quoted(lacking, 20)}, which the model needs. Its columns are "
            f"{quoted(cells.names, 20)}. Add or rename the missing ones."
        )
    return cells


def require_same_marks(cells: Cells, column: Column, name: str, saved: Reading) -> None:
    """Refuse a cell such as 4.252 if this file and the model's suggest different readings."""
    mark, old = cells.decimal or ".", saved.columns[name]
    unclear, is_unlike = None, (mark, cells.separator) != (saved.decimal, saved.separator)
    if old.has_thousands and mark != saved.decimal and is_text(column.cells):
        texts = trimmed(column.cells)
        marked = texts.filter(matches(texts, rf".*\{mark}.*"))
        unclear = as_list(marked[:1]) if matches(marked, TWO_READINGS).all() else None
    elif not old.has_thousands and saved.decimal and is_unlike:
        cell = grouped_cell(column, mark) or ""
        is_lone = not any(mark in text for text in column.sample)
        unclear = [cell] if is_lone and re.fullmatch(TWO_READINGS, cell) else None
    if unclear:
        raise InputError(
            f"{cells.file}, column {name!r}: {unclear[0]!r} can be read in two ways, and the file "
            f"is written otherwise than {saved.file}, whose decimal mark was {saved.decimal!r}. "
            f"Say with `decimal` whether its mark is {mark!r} or {OTHER_MARK[mark]!r}."
        )


def require_same_unit(file: str, name: str, new: ColumnReading, saved: Reading) -> None:
    """A bare number may be in any unit but per cent, as a workbook stores 12% as 0.12."""
    old = saved.columns[name]
    was, now = old.unit or old.stated_unit, new.unit or new.stated_unit
    lost_percent = {old.unit, new.unit} == {"%", ""} and was != now
    if lost_percent or (was and now and _spelled(was) != _spelled(now)):
        raise InputError(
            f"{file}, column {name!r}: its cells have {repr(now) if now else 'no unit'}, but those "
            f"of {saved.file} had {repr(was) if was else 'none'}. Convert them to the same unit"
            + (
                ", in the same kind of file: a workbook stores 12% as 0.12."
                if lost_percent
                else "."
            )
        )


def _spelled(unit: str) -> str:
    """The same text for mg/L and (mg/l), or for EUR and €."""
    unit = "".join(unit.strip("()[]").split())
    for other, usual in SPELLINGS.items():
        unit = unit.replace(other, usual)
    return unit
