"""Holding a new file to a model's reading: the same columns, marks and units."""

import re
from dataclasses import replace

from kmx.core.errors import InputError
from kmx.core.wording import quoted
from kmx.data import account
from kmx.data.cells import Cells, as_list, is_text
from kmx.data.reading import Kind, Reading
from kmx.data.roles import take_matrix, take_vectors
from kmx.data.sheets.decimal_mark import OTHER_MARK, TWO_READINGS, grouped_cells
from kmx.data.sheets.words import matches
from kmx.data.spec import DataSpec
from kmx.data.table import Table

SPELLINGS = {
    "EUR": "€", "USD": "$", "GBP": "£", "￥": "¥", "lbs": "lb", "L": "l", "μ": "µ", "u": "µ",
}  # fmt: skip


def with_saved_columns(cells: Cells, saved: Reading) -> Cells:
    """Refuse a file that lacks a column, unless it is of a kind that leaves out zeros."""
    width = 0 if cells.matrix is None else cells.matrix.shape[1]
    if saved.width and not cells.has_header:
        # With no names to go by, a further column may have pushed the others along.
        found = width or max(sum(map(bool, cells.row(len(cells) // 2))), saved.width)
        if found != saved.width:
            raise InputError(
                f"{cells.file} has {found:,} columns, but {saved.file} had {saved.width:,}. Give "
                "rows that were made in the same way."
            )
    if saved.vector and width == len(saved.matrix) and not cells.has_header:
        return replace(cells, header=saved.matrix)
    wanted = saved.known if cells.matrix is None else [*saved.columns, *saved.matrix]
    lacking = [name for name in wanted if cells.find(name) is None]
    if lacking and not (cells.is_open_ended and all(re.fullmatch(r"x\d+", n) for n in lacking)):
        raise InputError(
            f"{cells.file} lacks {quoted(lacking, 20)}, which the model needs. Its columns are "
            f"{quoted(cells.names, 20)}. Add or rename the missing ones."
        )
    if lacking:
        cells = replace(cells, header=cells.typed_names + lacking, matrix=cells.matrix.copy())
        cells.matrix.resize(len(cells), len(cells.names))
    return cells


def replay_roles(table: Table, spec: DataSpec, saved: Reading) -> None:
    """The model's columns, under the names and of the kinds that it knows."""
    cells, found = table.source, table.columns
    kinds: dict[str, Kind] = {name: column.kind for name, column in saved.columns.items()}
    if cells.matrix is None:
        kinds |= {saved.vector: "vector"} if saved.vector else dict.fromkeys(saved.matrix, "number")
    for name in filter(None, (table.label, table.id, table.weight, table.text)):
        kinds.setdefault(name, "text")
    own = {name: cells.names[cells.position(name, "columns")] for name in kinds}
    table.columns, table.kinds = {name: found[own[name]] for name in kinds}, kinds
    table.left_out = dict.fromkeys(found.keys() - own.values(), account.NOT_CHOSEN)
    table.features = saved.matrix or list(saved.columns)
    if saved.matrix and cells.matrix is not None:
        take_matrix(table, [cells.position(name, "columns") for name in saved.matrix], spec)
    elif saved.vector:
        take_vectors(table, saved.vector)
        if len(table.features) != len(saved.matrix):
            raise InputError(
                f"{cells.file}, column {saved.vector!r}: its lists have {len(table.features):,} "
                f"numbers, but those of {saved.file} had {len(saved.matrix):,}."
            )
    elif saved.matrix:
        table.matrix = table.values(saved.matrix)


def require_same_writing(table: Table, spec: DataSpec, saved: Reading) -> None:
    for name in (name for name in saved.columns if table.kinds[name] == "number"):
        _require_same_unit(table, name, saved)
        if spec.decimal is None and saved.decimal and is_text(table.columns[name].cells):
            _require_same_marks(table, name, saved)


def _require_same_marks(table: Table, name: str, saved: Reading) -> None:
    """Refuse a column if 4.252 is thousands in only one of this file and the model's."""
    column, mark, unclear = table.columns[name], table.decimal, []
    if saved.columns[name].has_thousands:
        marked = column.texts.filter(matches(column.texts, rf".*\{mark}.*"))
        if mark != saved.decimal and matches(marked, TWO_READINGS).all():
            unclear = as_list(marked[:1])
    elif (mark, table.source.separator) != (saved.decimal, saved.separator):
        is_lone = not any(mark in text for text in column.sample)
        unclear = [
            c for c in grouped_cells(column, mark) if is_lone and re.fullmatch(TWO_READINGS, c)
        ]
    if unclear:
        raise InputError(
            f"{table.file}, column {name!r}: {unclear[0]!r} can be read in two ways, and the file "
            f"is written otherwise than {saved.file}, whose decimal mark was {saved.decimal!r}. "
            f"Say with `decimal` whether its mark is {mark!r} or {OTHER_MARK[mark]!r}."
        )


def _require_same_unit(table: Table, name: str, saved: Reading) -> None:
    """A bare number may be in any unit but per cent, since 12% may have become 12 or 0.12."""
    old, new = saved.columns[name], table.reading.columns[name]
    was, now = old.unit or old.stated_unit, new.unit or new.stated_unit
    if lost_percent := {old.unit, new.unit} == {"%", ""}:
        was, now = old.unit or "", new.unit or ""
    if lost_percent or (was and now and _spelled(was) != _spelled(now)):
        hint = ", in the same kind of file: a workbook stores 12% as 0.12" * lost_percent
        raise InputError(
            f"{table.file}, column {name!r}: its cells have {repr(now) if now else 'no unit'}, but "
            f"those of {saved.file} had {repr(was) if was else 'none'}. Convert them to the same "
            f"unit{hint}."
        )


def _spelled(unit: str) -> str:
    """The same text for mg/L and (mg/l), or for EUR and €."""
    unit = "".join(unit.strip("()[]").split())
    for other, usual in SPELLINGS.items():
        unit = unit.replace(other, usual)
    return unit
