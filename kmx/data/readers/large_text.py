"""The rows of a large text file, cut by Arrow, which is many times faster than `csv`."""

import io
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from kmx.data.arrow import holds_any
from kmx.data.readers.records import Record, Records
from kmx.data.table import Block

LEAST_BATCH_BYTES, MOST_BATCH_BYTES = 2**20, 2**26
BATCH_BYTES_PER_COLUMN = 2**15

OddRows = deque[tuple[int, str]]
"""The number and the text of each row that has not the usual number of cells."""


def arrow_blocks(records: Records, above: list[Record], usual: int, width: int) -> Iterator[Block]:
    """The rows under those `above`, in `width` columns. Most rows have `usual` cells."""
    odd_rows: OddRows = deque()
    row = len(above) + 1
    try:
        for batch in _batches(records, above, usual, odd_rows):
            block = _as_block(records, batch.columns, odd_rows, row, width)
            row += len(block[0])
            yield block
    except pa.ArrowInvalid:  # A row is longer than a whole batch.
        raise records.unclosed_quote(row) from None
    if odd_rows:
        yield _as_block(records, [pa.nulls(0, pa.string())], odd_rows, row, width)


def _batches(
    records: Records, above: list[Record], usual: int, odd_rows: OddRows
) -> Iterator[pa.RecordBatch]:
    """The rows with `usual` cells. The others are added to `odd_rows`."""
    # Arrow skips lines rather than rows, and counts them in its row numbers.
    breaks = sum(len(re.findall(r"\r\n?|\n", cell)) for record in above for cell in record)

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd_rows.append((row.number - breaks, row.text))
        return "skip"

    names, encoding = list(map(str, range(usual))), records.file.encoding
    reading = arrow_csv.ReadOptions(
        use_threads=False,  # With threads, Arrow does not number the odd rows.
        block_size=min(max(usual * BATCH_BYTES_PER_COLUMN, LEAST_BATCH_BYTES), MOST_BATCH_BYTES),
        skip_rows=len(above) + breaks,
        column_names=names,
        encoding="utf-8" if encoding in ("ascii", "utf-8-sig") else encoding,
    )
    parsing = arrow_csv.ParseOptions(
        delimiter=records.separator,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=set_aside,
    )
    as_text = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), check_utf8=False
    )
    with records.file.open_bytes() as stream, ThreadPoolExecutor(1) as ahead:
        batches = arrow_csv.open_csv(stream, reading, parsing, as_text)
        coming = ahead.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = ahead.submit(next, batches, None)  # It is cut while this one is converted.
            yield batch


def _as_block(
    records: Records, columns: list[pa.Array], odd_rows: OddRows, first_row: int, width: int
) -> Block:
    """A batch with the odd rows that belong in it, which are taken from `odd_rows`."""
    count = len(columns[0])
    odd: dict[int, str] = {}
    while odd_rows and odd_rows[0][0] <= first_row + count + len(odd):
        row, text = odd_rows.popleft()
        odd[row] = text
    row_numbers = np.delete(first_row + np.arange(count + len(odd)), [n - first_row for n in odd])
    for at in _rows_with_line_breaks(columns):
        records.check_quotes([cells[at].as_py() for cells in columns], row_numbers[at])
    has_extra_cells = any(pc.max(pc.binary_length(cells)).as_py() for cells in columns[width:])
    if not odd and not has_extra_cells and len(columns) >= width:
        return columns[:width]
    rows = list(map(list, zip(*(cells.to_pylist() for cells in columns), strict=True)))
    for row, text in odd.items():
        rows.insert(row - first_row, next(records.cut(io.StringIO(text, newline=""), row)))
    return records.as_block(rows, first_row, width)


def _rows_with_line_breaks(columns: list[pa.Array]) -> list[int]:
    rows = set()
    for cells in columns:
        if holds_any(cells, b"\r\n"):
            has_break = pc.match_substring_regex(cells, r"[\r\n]")
            rows.update(pc.indices_nonzero(has_break).to_pylist())
    return sorted(rows)
