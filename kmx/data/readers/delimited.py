"""CSV, TSV and columns set apart by blanks."""

import re
from functools import partial
from itertools import islice, takewhile
from statistics import mode

from kmx.core.errors import InputError
from kmx.data.cells import any_number
from kmx.data.decimal_mark import find_decimal
from kmx.data.layout import HEAD_ROWS, find_layout
from kmx.data.limits import require_narrow, require_room
from kmx.data.readers.records import Record, Records, TextFile, extent, is_mostly_text
from kmx.data.readers.separator import SEPARATORS, find_separator
from kmx.data.spec import DataSpec
from kmx.data.table import Table

LARGE_LENGTH = 2**20
"""Above so many characters, Arrow repays its import, and the cells are not kept in memory."""


def read_delimited(file: TextFile, spec: DataSpec) -> Table:
    records = Records(file, find_separator(file, spec.sep))
    head = _head(records)
    layout = find_layout(head, spec, file.name)
    above = head[: layout.start]
    body = [record for record in head[layout.start :] if extent(record)]
    if not body:
        raise InputError(f"{file.name} has a header but no rows of data.")
    if layout.header is None and spec.header is None and records.separator == ",":
        _refuse_split_decimals(file.name, above, body)
    header = _header(layout.header, body)
    decimal, decimal_notes = find_decimal(body, spec, records.separator)
    head_length = sum(len(" ".join(record)) + 1 for record in head)
    require_room(file.name, len(head) * file.length // head_length, len(header))

    blocks = partial(records.blocks, len(above), len(header))
    if file.length <= LARGE_LENGTH:
        blocks = partial(iter, list(blocks()))
    elif _suits_arrow(records):
        from kmx.data.readers.large_text import arrow_blocks

        blocks = partial(arrow_blocks, records, above, mode(map(len, body)), len(header))
    names = {sign: name for name, sign in SEPARATORS.items()}
    separator = names.get(records.separator, records.separator)
    form = f"Encoding {file.encoding}, separator {separator} (`encoding` and `sep` override)."
    return Table(
        file.name,
        header,
        blocks,
        first_row=layout.start + 1,
        decimal=decimal,
        is_laid_out=True,
        notes=[form, *decimal_notes, *layout.notes],
    )


def _suits_arrow(records: Records) -> bool:
    """Arrow cannot cut at runs of blanks, or see a quotation mark that follows a blank."""
    with records.file.open() as stream:
        start = stream.read(2**16)
    if records.separator == " ":
        return not re.search(r"\t|  |^ | \r?$", start, re.MULTILINE)
    return records.separator != "" and f'{records.separator} "' not in start


def _head(records: Records) -> list[Record]:
    """The first rows, with titles and comments in one cell each."""
    head = list(islice(records, HEAD_ROWS))
    require_narrow(records.file.name, max(map(len, head), default=0))
    if head and head[0] and head[0][0].lower().startswith("sep="):
        head[0] = []
    if records.separator == " " and any(head):
        width = mode(len(record) for record in reversed(head) if record)
        for at, record in enumerate(head):
            if len(record) > width and is_mostly_text(record):
                head[at] = [" ".join(record)]
        # NumPy and gnuplot write the header as the last comment before the rows.
        comments = len(list(takewhile(lambda record: record and record[0][:2] == "# ", head)))
        if comments and len(names := head[comments - 1][0].split()[1:]) == width:
            head[comments - 1] = names
    return head


def _header(typed: list[str] | None, body: list[Record]) -> list[str]:
    """A name for each value that a row may have."""
    extents = [extent(record) for record in body]
    usual = mode(extents)
    if typed is None:
        # A final column counts if the rows have a place for it, and a tenth of them fill it.
        widest_tenth = sorted(extents)[-1 - len(body) // 10]
        return [""] * max(usual, min(mode(map(len, body)), widest_tenth))
    if usual == len(typed) + 1 and _are_row_names([record[0] for record in body]):
        return ["", *typed]  # R writes no name above its row names.
    return typed[: max(extent(typed), usual)]


def _are_row_names(cells: list[str]) -> bool:
    are_words = all(any_number(cell) is None for cell in cells)
    count_the_rows = cells[0] in ("0", "1") and all(map(str.isdecimal, cells))
    return len(set(cells)) == len(cells) and (are_words or count_the_rows)


def _refuse_split_decimals(file: str, above: list[Record], body: list[Record]) -> None:
    """Rows such as 13,83 may be one column or two. A single name, or a 13,05, speaks for one."""
    has_one_name = bool(above) and len(above[-1]) == 1
    if not has_one_name and not any(re.match(r"0\d", record[-1]) for record in body):
        return
    lines = [",".join(record) for record in body if not is_mostly_text(record)]
    if lines and all(any_number(line) is not None for line in lines):
        name = f"one name, {above[-1][0].strip()!r}, over" if has_one_name else "no header, and"
        raise InputError(
            f"{file} has {name} rows such as {lines[0].strip()!r}. If these are decimal commas, "
            "use `sep: none`; if they are two columns, `header: 0`."
        )
