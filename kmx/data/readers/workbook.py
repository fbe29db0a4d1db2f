"""Excel and OpenDocument workbooks."""

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from kmx.core.errors import InputError, unknown
from kmx.core.wording import quoted
from kmx.data.cells import Cell, any_number
from kmx.data.decimal_mark import find_decimal
from kmx.data.layout import HEAD_ROWS, find_layout
from kmx.data.limits import require_room
from kmx.data.readers.padding import restore_zeros
from kmx.data.source import Source
from kmx.data.spec import DataSpec
from kmx.data.table import Table

Corner = tuple[int, int]

ENOUGH_NUMBERS = 10
"""A sheet with fewer may be a cover with a year and a version, so the search goes on."""
MOST_EMPTY_CELLS = 5_000_000
STRAY = (
    "A stray cell probably lies far from the table: Ctrl+End goes there. Delete it, or copy the "
    "table to a new workbook."
)


def read_workbook(source: Source, spec: DataSpec) -> Table:
    try:
        return _read(source, spec)
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise InputError(f"{source.name} spans over 100 million cells. {STRAY}") from None
        raise


def _read(source: Source, spec: DataSpec) -> Table:
    book = CalamineWorkbook.from_filelike(source.in_memory())
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
    names = [sheet.name for sheet in sheets]
    name = _first_table(book, names) if spec.sheet is None else _named(names, spec.sheet)
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # ODS
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = _rows(sheet, source.name)
    restore_zeros(rows, source.in_memory(), name)
    _fill_merged(rows, merged)
    file = f"{source.name}, sheet {name!r}" if len(names) > 1 else source.name
    layout = find_layout(rows[:HEAD_ROWS], spec, file)
    body = rows[layout.start :]
    decimal, notes = find_decimal(body[:HEAD_ROWS], spec, "")
    if others := [other for other in names if other != name]:
        notes.insert(0, f"Read the sheet {name!r}, not {quoted(others)} (`sheet` overrides).")
    blocks = [list(zip(*body, strict=True))] if body else []
    return Table(
        file,
        layout.header or [""] * len(rows[0]),
        blocks.__iter__,
        first_row=layout.start + 1,
        decimal=decimal,
        is_laid_out=True,
        is_workbook=True,
        notes=notes + layout.notes,
    )


def _named(names: list[str], wanted: str) -> str:
    for name in names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise unknown("sheet", wanted, names, ("sheet",))


def _first_table(book: CalamineWorkbook, names: list[str]) -> str:
    """The first sheet with a column of numbers; failing that, the one that comes closest."""
    if len(names) == 1:
        return names[0]
    tried = []
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        head = [row[:200] for row in sheet.to_python(nrows=100)]
        counts = [
            sum(any_number(cell) is not None for cell in cells) for cells in zip(*head, strict=True)
        ]
        if sum(counts) >= ENOUGH_NUMBERS and max(counts) > 2:
            return name
        tried.append(((sum(counts), len(head)), name))
    return max(tried, key=lambda entry: entry[0])[1]


def _rows(sheet: CalamineSheet, file: str) -> list[list[Cell]]:
    """All the cells, numbered as the spreadsheet shows them."""
    if sheet.end is None:
        return []
    height, width = sheet.end[0] + 1, sheet.end[1] + 1
    require_room(file, height, width)
    if height * width > MOST_EMPTY_CELLS:
        filled = sum(len(row) - row.count("") for row in sheet.iter_rows())
        if 100 * filled < height * width:
            raise InputError(
                f"{file} reaches row {height:,} and column {width:,}, but has only {filled:,} "
                f"filled cells. {STRAY}"
            )
    return sheet.to_python(skip_empty_area=False)


def _fill_merged(rows: list[list[Cell]], merged: list[tuple[Corner, Corner]]) -> None:
    """A cell merged down a column, such as an origin beside its samples, holds for each row."""
    for (top, left), (bottom, right) in merged:
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
