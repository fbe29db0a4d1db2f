"""CSV, TSV and columns set apart by blanks. Arrow cuts them all into cells of text."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from statistics import mode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from kmx.core.arrays import Array
from kmx.core.errors import InputError, NoRows
from kmx.data.cells import Cells, holds_sign, require_room
from kmx.data.sheets.numbers import any_number
from kmx.data.sheets.separator import DECLARATION, QUOTED_CELL, find_separator, split

MOST_COLUMNS = 100_000
"""Each column is judged by itself, which takes time and memory."""
_FIRST_LINES = re.compile(rb"\s*(?:[^\r\n]+[\r\n]*){0,100}")
_BRACKETED = re.compile(r"[\[({]+[^\[\](){}]*[\])}]+,?")
_ELLIPSIS = re.compile(r"\d[ ,]+\.\.\.[ ,]+-?\d")
_OUTER_BRACKETS = re.compile(rb"(?m)(?:^|(?<=\r))[ \t]*[\[({]+|[\])}]+,?[ \t]*(?=\r|$)")


def read_delimited(text: bytes, file: str, sep: str | None, documents: str | None = None) -> Cells:
    """Rows count from 1, and one with a line break in a cell counts once, as in a spreadsheet.

    `text` is in UTF-8, and `documents` is the key `text`.
    """
    if not (lines := _first_lines(text)):
        raise NoRows(f"{file} is empty.")
    if sum(bool(_BRACKETED.fullmatch(line)) for line in lines) > 0.7 * len(lines) and not documents:
        lines = _first_lines(text := _OUTER_BRACKETS.sub(b"", text))  # As Python prints rows.
    if 2 * sum(bool(_ELLIPSIS.search(line)) for line in lines) > len(lines):
        raise InputError(f"{file} has ... among its numbers, so it was cut short. Save them all.")
    sign = find_separator(lines, sep, documents)
    if declared := DECLARATION.match(text[:1000].decode(errors="ignore")):
        text = text[declared.end() :]
    width = mode(len(split(line, sign)) for line in reversed(lines or [""]))
    if sign == " ":
        text = _with_single_blanks(text, width)
    quoted, mark = b'"' in text, sign.encode()
    # Arrow sees no quotation mark after a blank.
    if mark.strip(b" ") and text.rfind(mark + b' "', 0, text.rfind(b'"') + 1) > 0:
        text = re.sub(b'(?<=%s) +(?="[^"])' % re.escape(mark), b"", text)
    if quoted and sign in ("\t", ""):
        # Such files often hold sentences as they are, with quotation marks as part of the text.
        quoted = _well_quoted(text, sign) == len(text) or (bool(sign) and b'"\t"' in text)
    columns, lengths = _parse(text, sign, width, quoted, file)
    if sign == "\t" and _has_doubled_tabs(columns, lengths):
        return read_delimited(re.sub(rb"(?<![^\r\n\t])\t", b"", text), file, "tab")
    if quoted:
        _refuse_open_quotes(text, columns, sign, file)
    return Cells(file, dict(enumerate(columns)), lengths=lengths, separator=sign, is_laid_out=True)


def _first_lines(text: bytes) -> list[str]:
    """With 0 for each quoted cell, which may hold any sign."""
    start = found[0] if (found := _FIRST_LINES.match(text, endpos=2**22)) else b""
    lines = re.split("[\r\n]+", QUOTED_CELL.sub("0", start.decode(errors="ignore")))
    return [line.strip(" ") for line in lines if line.strip()]


def _with_single_blanks(text: bytes, width: int) -> bytes:
    """One blank between cells. A comment or a sentence becomes one cell."""
    lines = [b" ".join(line.split()) for line in text.splitlines()]
    # NumPy and gnuplot write the header as the last comment before the rows.
    last = next((at for at, line in enumerate(lines) if not line.startswith(b"#")), 0) - 1
    if last >= 0 and len(names := lines[last].lstrip(b"#").split()) == width > 1:
        lines[last] = b" ".join(names)
    for at, line in enumerate(lines):
        if line.startswith(b"# ") or line.count(b" ") >= width:
            words = QUOTED_CELL.sub("0", line.decode()).split()
            if words[0] == "#" or (len(words) > width and _is_mostly_text(words)):
                lines[at] = b'"' + line.replace(b'"', b'""') + b'"'
    return b"\n".join(lines)


def _parse(
    content: bytes, sign: str, width: int, quoted: bool, file: str
) -> tuple[list[Any], Array]:
    """The columns, and each row's number of cells.

    Arrow wants rows of one length. So those of each other length are parsed by themselves, and
    put back in their places.
    """
    others: dict[int, list[Any]] = defaultdict(list)

    def set_aside(row: Any) -> str:
        others[row.actual_columns].append(row)
        return "skip"

    def parse(part: bytes, count: int, handler: Callable[[Any], str] | None = None) -> Any:
        if count > MOST_COLUMNS:
            raise InputError(
                f"{file} has a row of {count:,} values, and the limit is {MOST_COLUMNS:,}. Give "
                "each sample a line of its own, or save so wide a table as NPY."
            )
        names = list(map(str, range(count)))
        # Only on one thread does Arrow number the rows that it sets aside.
        size = min(len(part) + 1 if handler else max(len(part) // 16, 2**20), 2**30)
        return csv.read_csv(
            pa.BufferReader(part),
            csv.ReadOptions(column_names=names, use_threads=not handler, block_size=size),
            csv.ParseOptions(
                delimiter=sign or "\x01",
                quote_char=quoted and '"',
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=handler,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    start = content[: 2**20]
    require_room(file, start.count(b"\n") * len(content) // max(len(start), 1), width)
    with suppress(pa.ArrowInvalid):
        table = parse(content, width)
        return table.columns, np.full(len(table), width, np.int32)
    parts = [parse(content, width, set_aside)]
    lengths = np.full(len(parts[0]) + sum(map(len, others.values())), width, np.int32)
    require_room(file, len(lengths), max([width, *others]))
    places = [np.array([row.number - 1 for row in rows]) for rows in others.values()]
    for (count, rows), own in zip(others.items(), places, strict=True):
        parts.append(parse("\n".join(row.text for row in rows).encode(), count, set_aside))
        lengths[own] = count
    order = np.concatenate([np.flatnonzero(lengths == width), *places]).argsort(kind="stable")
    return pa.concat_tables(parts, promote_options="default").take(order).columns, lengths


def _has_doubled_tabs(columns: list[Any], lengths: Array) -> bool:
    """Whether rows differ in their tabs, but not in their number of filled cells."""
    if lengths.min() == lengths.max():
        return False
    is_filled = np.array([np.asarray(cells.is_valid()) for cells in columns])
    counts = is_filled.sum(axis=0)
    is_row = counts > 1
    has_holes = (~is_filled[:-1] & is_filled[1:])[:, is_row].any()
    return has_holes and np.ptp(counts[is_row]) == 0 and np.ptp(lengths[is_row]) > 0


def _well_quoted(text: bytes, sign: str) -> int:
    """How far each cell that starts with a quotation mark also ends with one."""
    inner = f"[^{re.escape(sign)}\r\n]"
    pattern = f'(?:[^"]++|(?<={inner})"|"(?:[^"]++|"")*+" *(?!{inner}))*+'
    return found.end() if (found := re.match(pattern.encode(), text)) else 0


def _refuse_open_quotes(text: bytes, columns: list[Any], sign: str, file: str) -> None:
    """Refuse a quotation mark that has swallowed rows: an unclosed one, or a ditto mark."""
    broken = [cells for cells in columns if holds_sign(cells, "\n") or holds_sign(cells, "\r")]
    rows = []
    if broken and (end := _well_quoted(text, sign)) < len(text):
        rows.append(len(re.findall(r"\r\n?|\n", QUOTED_CELL.sub("", text[:end].decode()))))
    for cells in broken if len(columns) > 2 else []:
        has_break = pc.match_substring_regex(cells, r"^[^\[]*[\r\n]")
        for row in pc.indices_nonzero(has_break).to_pylist():
            pieces = split(re.sub(r"\r\n?|\n", sign, cells[row].as_py()), sign)[1:]
            if not len(pieces) % len(columns) and not _is_mostly_text(pieces[:-1]):
                rows.append(row)
    if rows:
        raise InputError(
            f"{file}, row {min(rows) + 1}: a quotation mark opens a cell and is not closed. "
            "Correct it."
        )


def _is_mostly_text(cells: list[str]) -> bool:
    return 2 * sum(any_number(cell) is not None for cell in cells) < len(cells)
