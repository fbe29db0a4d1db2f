"""The three steps in order: a file's cells, the table in them, and the account of it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from kmx.core.arrays import Array
from kmx.core.errors import InputError, NoRows
from kmx.core.memory import dense
from kmx.core.wording import counted, quoted
from kmx.data import account, replay, roles
from kmx.data.catalogue import CATALOGUE
from kmx.data.cells import Cells, as_slice
from kmx.data.download import download
from kmx.data.features import finish_features
from kmx.data.folder import is_many, joined, shift_to, sources_in, with_partitions
from kmx.data.readers import read_file
from kmx.data.readers.frames import memory_cells
from kmx.data.reading import Reading
from kmx.data.sheets import width
from kmx.data.sheets.column import Column, read_column
from kmx.data.sheets.decimal_mark import decimal_notes, find_decimal
from kmx.data.sheets.header import cut_at_header
from kmx.data.sheets.rows import data_rows
from kmx.data.source import Source
from kmx.data.spec import READING_KEYS, DataSpec
from kmx.data.suites import from_openml, from_suite
from kmx.data.table import Table

MEANING_KEYS = {"words", "gaps", "below_limit", "percent"}


def read_table(
    spec: DataSpec, source: Any = None, reading: Reading | None = None, *, nominal: bool = False
) -> Table:
    """The table in the file of `spec`, or in `source`: a DataFrame, a matrix, or cells.

    With a model's `reading`, just its columns are read, as they were before. With `nominal`,
    categories are features too.
    """
    spec = reading.applied_to(spec) if reading else spec
    if spec.suite:
        source = from_suite(spec.suite)
    elif spec.openml:
        source, label = from_openml(spec.openml, spec.label)
        spec = spec.model_copy(update={"label": label})
    try:
        cells = source if isinstance(source, Cells) else read_cells(spec, source, reading)
        return _table_in(cells, spec, reading, nominal)
    except MemoryError:
        raise InputError(
            f"There is not enough free memory to read {spec.file}. Close other programs, save "
            "fewer rows or columns, or use a larger machine."
        ) from None


def read_cells(spec: DataSpec, source: Any = None, saved: Reading | None = None) -> Cells:
    """The cells from the first row under the header on, with the names of their columns."""
    if spec.name is not None:
        return _bundled(spec.name, spec.label)
    if source is not None:
        return memory_cells(source, spec.file)
    known = saved.known if saved else []
    if spec.path is None:
        return file_cells(download(spec.url or "", spec.sha256 or ""), spec, known)
    if not is_many(spec.path):
        return file_cells(Source(spec.path, spec.file), spec, known)
    parts, count = [], 0
    for file in sources_in(spec.path, spec.files):
        with suppress(NoRows):
            cells = with_partitions(file_cells(file, spec, known))
            parts.append((cells, shift_to(count, cells)))
            count += len(cells)
    return joined(spec.file, parts)


def file_cells(source: Source, spec: DataSpec, known: Sequence[str]) -> Cells:
    """A model's `known` columns show where the header is."""
    cells = read_file(source, spec)
    return cut_at_header(cells, spec, known) if cells.header is None else cells


@cache
def _bundled(name: str, label: str | None) -> Cells:
    """Cached, since a sweep loads one set many times. Its layout is known, so none is guessed."""
    spec = DataSpec(name=name, label=label, encoding="utf-8", sep=",", header=1)
    cells = file_cells(Source(CATALOGUE[name].path, name), spec, [])
    if isinstance(cells.matrix, np.ndarray):
        cells.matrix.flags.writeable = False
    return replace(cells, decimal=".", is_laid_out=False, notes=[])


def _table_in(cells: Cells, spec: DataSpec, saved: Reading | None, nominal: bool) -> Table:
    if not len(cells):
        raise NoRows(f"{cells.file} has a header but no rows of data.")
    cells = replay.with_saved_columns(cells, saved) if saved else cells
    decimal, unclear = spec.decimal or cells.decimal, None
    if is_guessed := decimal is None:
        decimal, unclear = find_decimal(cells, saved.decimal if saved else None)
    if unclear and saved and saved.separator and cells.separator != ",":
        raise InputError(
            f"{cells.file}: {unclear!r} can be read in two ways, and {saved.file} showed no "
            "decimal mark. Say with `decimal` which it is."
        )
    cells = replace(cells, decimal=decimal, notes=list(cells.notes))
    cells, columns, beside = _data_in(cells, spec, list(saved.columns) if saved else None)
    reading = Reading(
        file=spec.file,
        layout=spec.model_dump(include=READING_KEYS, exclude_none=True),
        meanings=spec.model_dump(include=MEANING_KEYS),
        separator=cells.separator,
        decimal=decimal,
    )
    table = Table(cells, reading, {cells.names[own.at]: own for own in columns}, notes=cells.notes)
    for key, at in (asked := roles.asked_roles(cells, spec)).items():
        setattr(table, key, cells.names[at] if getattr(spec, key) or not saved else None)
    if saved:
        replay.replay_roles(table, spec, saved)
    else:
        roles.assign_roles(table, asked, beside, spec, nominal)
    if is_guessed:
        numeric = (table.columns[name] for name in table.kinds if table.kinds[name] == "number")
        table.notes += decimal_notes(decimal or ".", unclear, numeric)
    finish_features(table, spec, saved.columns if saved else {})
    if saved:
        replay.require_same_writing(table, spec, saved)
    if renamed := [n for at, n in enumerate(cells.names) if cells.typed_names[at] not in ("", n)]:
        table.notes.append(f"Repeated column names became {quoted(renamed)}.")
    if spec.labels is not None or table.label is not None:
        table.y = _labels(spec, len(table)) if spec.labels else table.classes(table.label or "")
    if spec.name is not None:
        table.divisor = CATALOGUE[spec.name].divisor
    return table


def _data_in(
    cells: Cells, spec: DataSpec, known: list[str] | None
) -> tuple[Cells, list[Column], set[int]]:
    """The rows of data, their columns as read, and which of these lie beside the table."""
    # A matrix stays one, but for the columns that have a role or that a model knows singly.
    wanted = [*roles.asked_roles(cells, spec).values(), *cells.positions(known or [], "columns")]
    # Arrow lets threads run side by side, but on short columns they only wait for each other.
    with ThreadPoolExecutor(pa.cpu_count() if len(cells) > 10_000 else 1) as pool:
        positions = sorted({*cells.columns, *wanted})
        columns = list(pool.map(lambda at: read_column(cells, at, spec), positions))
    rows, beside = np.arange(len(cells)), set()
    if cells.is_laid_out:
        cells = width.with_row_names(cells, columns)
        columns = [replace(column, name=cells.names[column.at]) for column in columns]
        beside = width.beside_the_table(cells, columns)
        inner = [column for column in columns if column.at not in beside]
        rows, left_out = data_rows(cells, inner, spec, roles.asked_roles(cells, spec))
        cells.notes += account.rows_notes(cells.row_numbers, left_out)
    if not len(rows):
        raise NoRows(f"{cells.file} has a header but no rows of data.")
    if len(rows) < (spec.rows or 0):
        raise InputError(
            f"`rows: {spec.rows}` is more than the {counted(len(rows), 'row')} of {cells.file}.",
            ("rows",),
        )
    if len(rows := rows[: spec.rows]) < len(cells):
        columns = [column.take(as_slice(rows)) for column in columns]
        cells = replace(cells, columns={}, lines=cells.row_numbers).take(as_slice(rows))
    cells.columns = {column.at: column.cells for column in columns}
    if cells.is_laid_out:
        width.require_even_rows(cells, columns, beside)
        if not spec.columns and not known:
            unused = beside.union(cells.positions(spec.drop, "drop"))
            width.refuse_side_by_side(cells, [c for c in columns if c.at not in unused], beside)
    return cells, columns, beside


def _labels(spec: DataSpec, count: int) -> Array:
    """The classes of `count` rows, from the file that the key `labels` names."""
    own = DataSpec(path=spec.labels)
    cells = read_cells(own)
    if cells.matrix is not None and min(cells.matrix.shape) == 1 and not cells.is_graph:
        classes = np.ravel(dense(cells.matrix, own.file, ""))
        classes = classes if (classes % 1).any() else classes.astype(np.int64)
    elif len(cells.names) == 1 or cells.find("label") is not None:
        label = "1" if len(cells.names) == 1 else "label"
        classes = np.asarray(read_table(own.model_copy(update={"label": label}), cells).y)
    else:
        raise InputError(
            f"{own.file} has {len(cells.names)} columns. A file of labels has one, or one called "
            "'label'.",
            ("labels",),
        )
    if cells.row_numbers[0] == 2 and len(classes) == count - 1 and len(cells.names) == 1:
        classes = np.concatenate([cells.names, classes])  # The first word was no header after all.
    if len(classes) < count or (len(classes) > count and spec.rows is None):
        raise InputError(
            f"{own.file} has {len(classes):,} labels, but {spec.file} has {count:,} rows. "
            "Give one label per row.",
            ("labels",),
        )
    return classes[:count]
