"""Cutting a Parquet, CSV or NPY file into pieces that can be read by themselves."""

import math
import re
import threading
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from kmx.core.errors import InputError, NoRows
from kmx.core.text import as_utf8, decode
from kmx.data.cells import Cells
from kmx.data.folder import with_partitions
from kmx.data.read import file_cells
from kmx.data.readers import format_of, naming_damage
from kmx.data.readers.arrays import matrix_cells
from kmx.data.readers.delimited import read_delimited
from kmx.data.readers.frames import arrow_cells
from kmx.data.source import Source
from kmx.data.spec import DataSpec

_TEXT_GROWTH, _GZIP_GROWTH = 2, 4  # From a file's bytes to those of its values, roughly.
_HEAD_BYTES = 2**18
_WHOLE_GROUP_ROWS = 2**19  # Up to here, one column after another takes less memory than batches.
_ROW = re.compile(rb'(?:[^"\n]++|(?<=[^\n,;\t| ])"|(?<=\w )"|"(?:[^"]++|"")*+")*+\n|(?s:.+)')
"""A row, whose quoted cells may hold line breaks; or else all that is left."""
_cursors = threading.local()

Only = Collection[str] | None


@dataclass(frozen=True)
class Piece:
    """`count` rows of a file after its `first` ones, of which only `limit` may be wanted."""

    source: Source
    count: int
    read: Callable[[Only], Cells]
    first: int | None = None
    group: Any = None
    limit: int | None = None

    def __call__(self, only: Only = None) -> Cells:
        """Columns other than `only` may be left out. The rows have the file's numbers."""
        with naming_damage(self.source):
            cells = self.read(only)
        if self.first is not None:
            cells = replace(cells, lines=np.arange(len(cells)) + self.first + 1)
        return with_partitions(cells.take(slice(self.limit)) if self.limit else cells)


def values_bytes(source: Source) -> float:
    """About what the file's values take in memory."""
    with naming_damage(source):
        size = source.path.stat().st_size * (_GZIP_GROWTH if source.is_gzipped else 1)
        kind = format_of(source) if size else ""
        if kind not in ("NPY", "Parquet") or source.is_gzipped:
            return _TEXT_GROWTH * size
        if kind == "NPY":
            return 8 * np.load(source.path, mmap_mode="r").size
        if not (about := parquet.read_metadata(source.path)).num_rows:
            return 0
        group = max(map(about.row_group, range(about.num_row_groups)), key=lambda g: g.num_rows)
        columns = map(group.column, range(about.num_columns))
        size = sum(max(8 * each.num_values, each.total_uncompressed_size) for each in columns)
        return size * about.num_rows / group.num_rows


def cut(source: Source, spec: DataSpec, known: list[str], most: float) -> list[Piece]:
    """Pieces of at most about `most` bytes of values. `known` names show where a header is."""
    try:
        with naming_damage(source):
            if count := math.ceil(values_bytes(source) / most):
                if (kind := format_of(source)) in ("NPY", "Parquet") and not source.is_gzipped:
                    return (_cut_npy if kind == "NPY" else _cut_parquet)(source, count)
                if kind == "text" and (pieces := _cut_text(source, spec, known, count)):
                    return pieces
        whole = partial(_read_whole, source, spec, known)
        return [Piece(source, count, whole)] if (count := len(whole(None))) else []
    except NoRows:
        return []


def _read_whole(source: Source, spec: DataSpec, known: list[str], only: Only) -> Cells:
    return file_cells(source, spec, known)


def _cut_npy(source: Source, count: int) -> list[Piece]:
    n = len(np.load(source.path, mmap_mode="r"))
    step = math.ceil(n / count)
    return [
        Piece(source, min(step, n - at), partial(_read_npy, source, slice(at, at + step)), at)
        for at in range(0, n, step)
    ]


def _read_npy(source: Source, rows: slice, only: Only) -> Cells:
    return mapped_cells(np.load(source.path, mmap_mode="r"), source.name, rows)


def mapped_cells(array: Any, name: str, rows: slice, only: Only = None) -> Cells:
    cells = matrix_cells(np.array(array[rows]), name)
    return replace(cells, lines=np.arange(len(cells)) + rows.start + 1)


def _cut_parquet(source: Source, count: int) -> list[Piece]:
    """Small row groups are joined, and a large one is split."""
    about = parquet.read_metadata(source.path)
    most, runs = math.ceil(about.num_rows / count), list[dict[int, int]]()
    for at in range(about.num_row_groups):
        if rows := about.row_group(at).num_rows:
            if not runs or sum(runs[-1].values()) + rows > most:
                runs.append({})
            runs[-1][at] = rows
    pieces, first = [], 0
    for run in runs:
        n, group = sum(run.values()), (source.stamp(), *run)
        step = math.ceil(n / math.ceil(n / most))
        for at, start in enumerate(range(0, n, step)):
            read = partial(_read_parquet, source, group, step, at)
            pieces.append(Piece(source, min(step, n - start), read, first + start, group))
        first += n
    return pieces


def _read_parquet(source: Source, group: Any, step: int, at: int, only: Only) -> Cells:
    tables = partial(_parquet_tables, source, group[1:], step, only)
    return arrow_cells(_nth((group, step, only), at, tables), source.name)


def _parquet_tables(source: Source, groups: list[int], step: int, only: Only) -> Iterator[Any]:
    """Of `step` rows each. Arrow's reader holds some megabytes for each column that is open."""
    with parquet.ParquetFile(source.path, buffer_size=2**16, pre_buffer=False) as file:
        schema, batches = file.schema_arrow, []
        names = [*dict.fromkeys(schema.names)]
        names = [name for name in names if name in only] if only and {*only} <= {*names} else names
        if (n := sum(file.metadata.row_group(at).num_rows for at in groups)) <= _WHOLE_GROUP_ROWS:
            own = [file.read_row_groups(groups, [name], use_threads=False) for name in names]
            columns, fields = (
                [c for t in own for c in t.columns],
                [f for t in own for f in t.schema],
            )
            whole = pa.table(columns, schema=pa.schema(fields, schema.metadata))
            yield from (whole[start : start + step] for start in range(0, n, step))
            return
        for batch in file.iter_batches(step, groups, names, use_threads=False):
            batches.append(batch)
            if sum(map(len, batches)) >= step:
                yield pa.Table.from_batches(batches)
                batches = []
        yield pa.Table.from_batches(batches)


def _nth(key: Any, at: int, items: Callable[[], Iterator[Any]]) -> Any:
    """Of `items()`. A thread that asks for them in their order goes on from where it was."""
    own, position, rest = vars(_cursors).pop("last", (None, 0, None))
    if own != key or position > at:
        position, rest = 0, items()
    item = next(islice(rest, at - position, None))
    _cursors.last = key, at + 1, rest
    return item


@dataclass(frozen=True)
class _Start(Source):
    """A text file's first rows, as if they were all of it."""

    rows: bytes

    def content(self) -> bytes:
        return self.rows


@dataclass(frozen=True)
class _Text:
    """A text file in blocks of about `size` bytes. `head` is what comes before its rows."""

    source: Source
    stamp: str
    size: int
    encoding: str
    head: bytes
    head_rows: int
    form: Cells

    def read(self, at: int, span: tuple[int, int], first: int, goes_on: bool, only: Only) -> Cells:
        if self.source.is_gzipped:
            block = _nth((self.stamp, self.size), at, partial(_blocks, self.source, self.size))[0]
        else:
            with self.source.open() as stream:
                stream.seek(span[0])
                block = stream.read(span[1])
        form, shift = self.form, first - self.head_rows
        text = as_utf8(self.head + block if at else block, form.file, self.encoding)[0]
        try:
            cells = read_delimited(text, form.file, {"": "none"}.get(s := form.separator or "", s))
        except InputError as error:
            renumbered = re.sub(r"(?<=, row )\d+", lambda n: str(int(n[0]) + shift), str(error))
            raise InputError(renumbered) from None
        header = [*(form.header or []), *[""] * len(cells.columns)][: len(cells.columns)]
        own: Any = {"columns": cells.columns, "lengths": cells.lengths, "goes_on": goes_on}
        return replace(form, header=header, lines=None, **own).take(slice(self.head_rows, None))


def _cut_text(source: Source, spec: DataSpec, known: list[str], count: int) -> list[Piece]:
    """None, unless it is a table with a separator, in an encoding that has ASCII in it."""
    start = source.start(_HEAD_BYTES * 16)
    if count == 1 or b"\0" in start or re.match(rb"\s*[\[{]", start):
        return []
    rows = _ROW.findall(start, 0, max(_HEAD_BYTES, 100 * start.find(b"\n")))[:-1]
    size = math.ceil(values_bytes(source) / _TEXT_GROWTH / count)
    size, encoding, blocks = max(size, 20 * max(map(len, rows), default=0)), spec.encoding, []
    for block, lines in _blocks(source, size) if len(rows) > 2 else ():
        if encoding is None and not block.isascii():
            encoding = decode(block, source.name)[1]
        blocks.append((len(block), lines))
    if len(blocks) < 2:
        return []
    spec = spec.model_copy(update={"encoding": (encoding := encoding or "utf-8")})
    form = file_cells(_Start(source.path, source.name, b"".join(rows)), spec, known)
    if not form.is_laid_out or form.lengths is None:
        return []
    head, first = rows[: len(rows) - len(form)], int(form.row_numbers[0]) - 1
    form = form.take(np.zeros(0, int))
    text = _Text(source, source.stamp(), size, encoding, b"".join(head), first, form)
    pieces, offset = [], 0
    for at, (length, lines) in enumerate(blocks):
        read = partial(text.read, at, (offset, length), first, at + 1 < len(blocks))
        lines -= 0 if at else len(head)
        pieces.append(Piece(source, lines, read, first, text.stamp if source.is_gzipped else None))
        offset, first = offset + length, first + lines
    return pieces


def _blocks(source: Source, size: int) -> Iterator[tuple[bytes, int]]:
    """Whole rows of text, and at most how many."""
    stream: Any
    with source.open() as stream:
        rest = b""
        while block := rest + stream.read(size):
            end, count = block.rfind(b"\n") + 1, block.count(b"\n")
            if b'"' in block and len(rows := _ROW.findall(block)) > 1:
                end, count = len(block) - len(rows[-1]), len(rows) - 1
            if not stream.peek(1):
                rest = block[end:]
                end, count = len(block), count + len(rest.splitlines())
            rest = block[end:]
            if end:
                yield block[:end], count
