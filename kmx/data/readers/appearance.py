"""What an xlsx file shows otherwise than it stores, and calamine does not tell."""

import re
import zipfile
from typing import IO
from xml.etree import ElementTree

from xlsxwriter.utility import xl_col_to_name

from kmx.core.arrays import Array
from kmx.core.wording import listed, rows_named

_HIDDEN = re.compile(rb"""<(?:\w+:)?(row|col)\b([^>]*\bhidden=["'](?:1|true)[^>]*)>""")


def restore_zeros(grid: Array, book: IO[bytes], sheet: str) -> None:
    """Make text of the cells that show 42 as 0042."""
    if not re.search(rb'formatCode="00+"', _member(book, "xl/styles.xml")):
        return
    from openpyxl import load_workbook  # Slow, and few workbooks need it.

    page = load_workbook(book, read_only=True)[sheet]
    page.reset_dimensions()
    for row, styled in zip(grid, page.iter_rows(), strict=False):
        for at, (value, cell) in enumerate(zip(row, styled, strict=False)):
            is_whole = type(value) in (int, float) and value >= 0 and value % 1 == 0
            if is_whole and re.fullmatch("00+", cell.number_format or ""):
                row[at] = str(int(value)).zfill(len(cell.number_format))


def hidden_notes(book: IO[bytes], sheet: str, shape: tuple[int, ...]) -> list[str]:
    rows: list[int] = []
    columns: list[str] = []
    content = _sheet_xml(book, sheet)
    for tag, attributes in _HIDDEN.findall(content) if b"hidden=" in content else []:
        found = {key: int(value) for key, value in re.findall(rb"\b(\w+)=.(\d+)", attributes)}
        if tag == b"col":
            columns += map(xl_col_to_name, range(found[b"min"] - 1, min(found[b"max"], shape[1])))
        elif found.get(b"r", shape[0] + 1) <= shape[0]:
            rows.append(found[b"r"])
    parts = [rows_named(rows)] * bool(rows)
    parts += [f"column{'s' * (len(columns) > 1)} {listed(columns)}"] * bool(columns)
    note = f"Hidden or filtered out in the sheet, and read all the same: {'; '.join(parts)}."
    return [note] if parts else []


def _sheet_xml(book: IO[bytes], sheet: str) -> bytes:
    index, links = _member(book, "xl/workbook.xml"), _member(book, "xl/_rels/workbook.xml.rels")
    if not index or not links:
        return b""
    entries = ElementTree.fromstring(index).iterfind(".//{*}sheet")
    own = next(entry.attrib for entry in entries if entry.get("name") == sheet)
    key = next(value for name, value in own.items() if name.endswith("}id"))
    path = {link.get("Id"): link.attrib["Target"] for link in ElementTree.fromstring(links)}[key]
    return _member(book, path[1:] if path.startswith("/") else f"xl/{path}")


def _member(book: IO[bytes], name: str) -> bytes:
    if not zipfile.is_zipfile(book):
        return b""
    with zipfile.ZipFile(book) as archive:
        return archive.read(name) if name in archive.namelist() else b""
