"""CSV, TSV and columns set apart by blanks."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile
from statistics import mode
from typing import TextIO

from kmx.core.errors import InputError
from kmx.core.wording import counted
from kmx.data.cells import any_number
from kmx.data.layout import HEAD_ROWS, find_decimal, find_layout
from kmx.data.limits import require_narrow, require_room
from kmx.data.readers.separator import SEPARATORS, find_separator
from kmx.data.source import Source
from kmx.data.spec import DataSpec
from kmx.data.table import Block, Table, rows_per_block

LARGE_BYTES = 2**21
"""Above this, Arrow repays its import, and the cells are no longer kept in memory."""

Record = list[str]


@dataclass
class Records:
    """A text file's rows. One with a line break in a cell counts once, as in a spreadsheet."""

    file: str
    opened: Callable[[], TextIO]
    separator: str

    def __iter__(self) -> Iterator[Record]:
        with self.opened() as stream:
            lines: Iterator[str] = stream
            if self.separator == " ":
                lines = (line.replace("\t", " ").strip() for line in stream)
            reader = csv.reader(lines, delimiter=self.separator or "\0", skipinitialspace=True)
            ended = 0
            try:
                for record in reader:
                    if reader.line_num > ended + 1 and self._has_swallowed_rows(record):
                        raise csv.Error
                    ended = reader.line_num
                    is_comment = self.separator == " " and record[:1] == ["#"]
                    yield [" ".join(record)] if is_comment else record
            except csv.Error:
                raise InputError(
                    f"{self.file}, line {ended + 1}: a quotation mark opens a cell and is "
                    "not closed, or a cell has over 131,072 characters. Correct it."
                ) from None

    def _has_swallowed_rows(self, record: Record) -> bool:
        lines = (line for cell in record for line in cell.splitlines()[1:])
        parts = (line.split(self.separator or "\0") for line in lines)
        return any(
            len(cells) >= len(record)
            and 2 * sum(any_number(c) is not None for c in cells) >= len(cells)
            for cells in parts
        )


def read_delimited(source: Source, encoding: str, lines: int, spec: DataSpec) -> Table:
    def opened() -> TextIO:
        return io.TextIOWrapper(source.open(), encoding, newline="")

    records = Records(source.name, opened, find_separator(opened, spec.sep))
    head = _head(records)
    layout = find_layout(head, spec, source.name)
    body = [record for record in head[layout.start :] if _extent(record)]
    if not body:
        raise InputError(f"{source.name} has a header but no rows of data.")
    if layout.header is None and layout.start and spec.header is None:
        _refuse_split_decimals(head[layout.start - 1], body, records)
    header = _header(layout.header, body)
    decimal, decimal_notes = find_decimal(body, spec, records.separator)

    def blocks() -> Iterator[Block]:
        start: int | None = layout.start
        # Arrow takes a quotation mark after a blank for part of the cell.
        if is_large and records.separator.strip(" ") and b' "' not in source.start(2**16):
            from kmx.data.readers.large_text import arrow_blocks

            start = yield from arrow_blocks(
                source, records.separator, encoding, head[: layout.start], body, len(header)
            )
        if start is not None:
            yield from _python_blocks(records, start, len(header))

    is_large = source.size > LARGE_BYTES
    require_room(source.name, lines, len(header))
    kept = None if is_large else list(blocks())
    name = next((k for k, v in SEPARATORS.items() if v == records.separator), records.separator)
    form = f"Encoding {encoding}, separator {name} (`encoding` and `sep` override)."
    return Table(
        source.name,
        header,
        blocks if kept is None else kept.__iter__,
        most_rows=lines,
        first_row=layout.start + 1,
        decimal=decimal,
        is_laid_out=True,
        notes=[form, *decimal_notes, *layout.notes],
    )


def split_text(text: str, file: str, sep: str | None = None) -> list[Record]:
    """The cells of each row, empty rows included. `sep` is the data key."""
    opened = partial(io.StringIO, text, newline="")
    return list(Records(file, opened, find_separator(opened, sep)))


def _head(records: Records) -> list[Record]:
    head = list(islice(records, HEAD_ROWS))
    require_narrow(records.file, max(map(len, head), default=0))
    if head and head[0] and head[0][0].lower().startswith("sep="):
        head[0] = []
    if records.separator == " " and any(head):  # Blanks cut a title into many cells.
        width = mode(len(record) for record in reversed(head) if record)
        head = [[" ".join(r)] if len(r) > width and _is_title(r) else r for r in head]
        # NumPy and gnuplot write the header as the last comment before the rows.
        comments = len(list(takewhile(lambda record: record and record[0][:2] == "# ", head)))
        if comments and len(names := head[comments - 1][0].split()[1:]) == width:
            head[comments - 1] = names
    return head


def _extent(record: Sequence[str]) -> int:
    """The number of cells up to the last filled one."""
    extent = len(record)
    while extent and not record[extent - 1].strip():
        extent -= 1
    return extent


def _is_title(record: Record) -> bool:
    return 2 * sum(any_number(cell) is not None for cell in record) < len(record)


def _is_prose(record: Record) -> bool:
    numbers = sum(any_number(cell) is not None for cell in record)
    return not numbers or (2 * numbers < len(record) and record[0].startswith("#"))


def _header(typed: list[str] | None, body: list[Record]) -> list[str]:
    """A name for each value that a row may have."""
    usual = mode(map(_extent, body))
    if typed is None:
        return [""] * max(
            usual, min(mode(map(len, body)), sorted(map(_extent, body))[-1 - len(body) // 10])
        )
    firsts = [record[0] for record in body]
    names_rows = len(set(firsts)) == len(firsts) and (
        all(any_number(cell) is None for cell in firsts)
        or (firsts[0] in ("0", "1") and all(map(str.isdecimal, firsts)))
    )
    if usual == len(typed) + 1 and names_rows:  # R writes no name above its row names.
        return ["", *typed]
    return typed[: max(_extent(typed), usual)]


def _refuse_split_decimals(above: Record, body: list[Record], records: Records) -> None:
    are_pairs = all(re.fullmatch(r"-?[\d.\s']+(,\d+)?", ",".join(record)) for record in body)
    if records.separator == "," and len(above) == 1 and are_pairs:
        raise InputError(
            f"{records.file} has one name, {above[0]!r}, over rows such as "
            f"{','.join(body[0])!r}. If these are decimal commas, use `sep: none`; if they are two "
            "columns, `header: 0`."
        )


def _python_blocks(records: Records, start: int, width: int) -> Iterator[Block]:
    rows = islice(records, start, None)
    while block := list(islice(rows, rows_per_block(width))):
        for at, record in enumerate(block):
            if len(record) != width:
                block[at] = _fitted(record, width, start + at + 1, records)
        start += len(block)
        yield list(zip(*block, strict=True))


def _fitted(record: Record, width: int, row: int, records: Records) -> Record:
    """The record with `width` cells, unless that would cut off or shift a value."""
    extent = _extent(record)
    # Between blanks nothing marks the place of a missing value.
    if extent > width or (records.separator == " " and 0 < extent < width):
        if not _is_prose(record) or (records.separator != " " and not _is_sentence(record)):
            raise InputError(
                f"{records.file}, row {row}: found {counted(extent, 'value')} where {width} "
                f"are expected: {records.separator.join(record)!r:.100}. Correct the row, putting "
                "quotation marks around a cell that holds the separator, or set `sep` or `header`."
            )
        record = [records.separator.join(record)]
    return record[:width] + [""] * (width - len(record))


def _is_sentence(record: Record) -> bool:
    return record[0].startswith("#") or " " in record[0].strip()
