"""Excel and OpenDocument workbooks."""

from typing import Any

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from kmx.core.arrays import Array
from kmx.core.errors import InputError, unknown
from kmx.core.wording import quoted
from kmx.data.cells import Cells, require_room
from kmx.data.readers.appearance import hidden_notes, restore_zeros
from kmx.data.sheets.sheet_choice import Glimpse, choose_sheet
from kmx.data.source import Source
from kmx.data.spec import DataSpec

MOST_EMPTY_CELLS = 5_000_000
GLIMPSED = 200
STRAY = (
    "A stray cell probably lies far from the table: Ctrl+End goes there. Delete it, or copy the "
    "table to a new workbook."
)


def read_workbook(source: Source, spec: DataSpec) -> Cells:
    book = CalamineWorkbook.from_filelike(source.in_memory())
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if spec.sheet is not None or len(names) == 1:
        name = _named(names, spec.sheet or "1")
        sheet, merged = _open(book, name, source.name)
    else:
        opened = {name: _open(book, name, source.name) for name in shown or names}
        name = choose_sheet([_glimpse(sheet) for sheet, _ in opened.values()], source.name)
        sheet, merged = opened[name]
    grid = _grid(sheet, source.name)
    restore_zeros(grid, source.in_memory(), name)
    # A cell merged down a column, such as an origin beside its samples, holds for each row.
    for (top, left), (bottom, right) in merged:
        if left == right and top < len(grid) and left < grid.shape[1]:
            grid[top : bottom + 1, left] = grid[top, left]
    notes = hidden_notes(source.in_memory(), name, grid.shape)
    if others := [other for other in names if other != name]:
        notes.insert(0, f"Read the sheet {name!r}, not {quoted(others)} (`sheet` overrides).")
    file = f"{source.name}, sheet {name!r}" if others else source.name
    return Cells(file, dict(enumerate(grid.T)), is_laid_out=True, is_workbook=True, notes=notes)


def _named(names: list[str], wanted: str) -> str:
    for name in names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise unknown("sheet", wanted, names, ("sheet",))


def _open(book: CalamineWorkbook, name: str, file: str) -> tuple[CalamineSheet, list[Any]]:
    """The sheet, and the corners of its merged cells."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        return sheet, sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # ODS
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise InputError(f"{file} spans over 100 million cells. {STRAY}") from None
        raise


def _glimpse(sheet: CalamineSheet) -> Glimpse:
    head = [row[:GLIMPSED] for row in sheet.to_python(nrows=GLIMPSED)]
    seen = sum(map(len, head))
    return Glimpse(sheet.name, head, sheet.height * sheet.width / seen if seen else 0)


def _grid(sheet: CalamineSheet, file: str) -> Array:
    """All the cells, from A1 on. An error is the text that the spreadsheet shows."""
    height, width = (0, 0) if sheet.end is None else (sheet.end[0] + 1, sheet.end[1] + 1)
    require_room(file, height, width)
    if height * width > MOST_EMPTY_CELLS:
        filled = sum(len(row) - row.count("") for row in sheet.iter_rows())
        if 100 * filled < height * width:
            raise InputError(
                f"{file} reaches row {height:,} and column {width:,}, but has only {filled:,} "
                f"filled cells. {STRAY}"
            )
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True) if height else []
    cells = (cell.value if type(cell) is CellError else cell for row in rows for cell in row)
    return np.fromiter(cells, object, height * width).reshape(height, width)
