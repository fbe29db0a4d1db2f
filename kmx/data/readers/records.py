"""A text file's rows as lists of cells, and what to do with a row of the wrong length."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO, TextIO

from kmx.core.errors import InputError
from kmx.core.wording import counted
from kmx.data.cells import any_number
from kmx.data.table import Block, rows_per_block

Record = list[str]


@dataclass(frozen=True)
class TextFile:
    """A file that can be read again and again. `length` is in characters."""

    name: str
    open_bytes: Callable[[], IO[bytes]]
    encoding: str
    length: int

    def open(self) -> TextIO:
        return io.TextIOWrapper(self.open_bytes(), self.encoding, newline="")


@dataclass(frozen=True)
class Records:
    """Rows count from 1, and one with a line break in a cell counts once, as in a spreadsheet.

    The separator " " stands for any run of blanks, and "" for a file of one column.
    """

    file: TextFile
    separator: str

    def __iter__(self) -> Iterator[Record]:
        with self.file.open() as stream:
            yield from self.cut(stream, first_row=1)

    def cut(self, lines: Iterable[str], first_row: int) -> Iterator[Record]:
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        reader = csv.reader(lines, delimiter=self.separator or "\0", skipinitialspace=True)
        row, lines_read = first_row, 0
        try:
            for record in reader:
                if reader.line_num > lines_read + 1:
                    self.check_quotes(record, row)
                row, lines_read = row + 1, reader.line_num
                is_comment = self.separator == " " and record and record[0] == "#"
                yield [" ".join(record)] if is_comment else record
        except csv.Error:
            raise self.unclosed_quote(row) from None

    def check_quotes(self, record: Record, row: int) -> None:
        """Refuse a row if the further lines of one of its cells look like rows of data."""
        for line in (line for cell in record for line in cell.splitlines()[1:]):
            cells = line.split(self.separator or "\0")
            if len(cells) >= len(record) and not is_mostly_text(cells):
                raise self.unclosed_quote(row)

    def unclosed_quote(self, row: int) -> InputError:
        return InputError(
            f"{self.file.name}, row {row}: a quotation mark opens a cell and is not closed, or a "
            "cell has over 131,072 characters. Correct it."
        )

    def blocks(self, start: int, width: int) -> Iterator[Block]:
        """The rows after the first `start`, in `width` columns."""
        records = islice(self, start, None)
        while part := list(islice(records, rows_per_block(width))):
            yield self.as_block(part, start + 1, width)
            start += len(part)

    def as_block(self, records: list[Record], first_row: int, width: int) -> Block:
        fitted = [
            record if len(record) == width else self._fitted(record, row, width)
            for row, record in enumerate(records, first_row)
        ]
        return list(zip(*fitted, strict=True))

    def _fitted(self, record: Record, row: int, width: int) -> Record:
        """The record with `width` cells, unless that would cut off or shift a value."""
        values = extent(record)
        # Between blanks, nothing marks the place of a missing value.
        if values > width or (self.separator == " " and 0 < values < width):
            line = self.separator.join(record)
            if not self._is_prose(record):
                raise InputError(
                    f"{self.file.name}, row {row}: found {counted(values, 'value')} where {width} "
                    f"are expected: {line!r:.100}. Correct the row, putting quotation marks around "
                    "a cell that holds the separator, or set `sep` or `header`."
                )
            record = [line]
        return record[:width] + [""] * (width - len(record))

    def _is_prose(self, record: Record) -> bool:
        """Whether it is a comment or a sentence, which the separator has cut by accident."""
        if record[0].startswith("#"):
            return is_mostly_text(record)
        starts_with_words = self.separator == " " or " " in record[0].strip()
        return starts_with_words and all(any_number(cell) is None for cell in record)


def extent(record: Sequence[str]) -> int:
    """The number of cells up to the last filled one."""
    count = len(record)
    while count and not record[count - 1].strip():
        count -= 1
    return count


def is_mostly_text(record: Record) -> bool:
    return 2 * sum(any_number(cell) is not None for cell in record) < len(record)
