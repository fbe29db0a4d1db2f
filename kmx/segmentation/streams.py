"""The assignments of a folder or of a table in parts, which are written a part at a time."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from kmx.core.arrays import Array, Labels, Vector
from kmx.core.errors import InputError
from kmx.core.output_folder import Content
from kmx.data.cells import Cells, as_texts, is_text
from kmx.data.folder import is_many
from kmx.data.parts import PartTable, Replay
from kmx.data.table import Table
from kmx.segmentation.assignments import Assignments, csv_line, for_kept
from kmx.segmentation.model import Assigned, SavedModel, few_notes, part_notes
from kmx.segmentation.result import Result


def parquet_files(result: Result) -> dict[str, Content]:
    """One for each file or Dask block that has rows, to be written in turn. None for one file."""
    sheet, model = result.sheet, result.model
    if sheet.parts and sheet.parts.is_many:
        replay = sheet.replay.without("label", "weight")
        how = model, replay, _ids(sheet.table).type if sheet.table.id is not None else None
        blocks = sheet.parts.map("Writing", _part_block, *how, only=replay.columns)
        pairs = zip(sheet.parts.parts, sheet.parts.counts, strict=True)
        names = [*dict.fromkeys(part.name for part, count in pairs if count)]
    elif is_many(sheet.spec.path):
        whole = _block(sheet.table, sheet.kept, result.grouping.labels, result.distances, 0)
        firsts, names, _ = map(list, zip(*sheet.table.source.files, strict=True))
        cuts = [*sheet.table.row_numbers.searchsorted(firsts), len(whole)]
        blocks = zip(names, (whole[first:end] for first, end in pairwise(cuts)), strict=True)
    else:
        return {}
    by_file = groupby(blocks, lambda block: block[0])

    def write(path: Path) -> None:
        tables = (table for _, table in next(by_file, ((), ()))[1])
        first = next(tables, pa.table({"row": pa.array([], "int64")}))  # If all lines were blank.
        with parquet.ParquetWriter(path, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)

    return {f"assignments/part-{number:05}.parquet": write for number in range(len(names))}


def _block(table: Table, kept: Array, labels: Labels, distances: Vector, shift: int) -> Any:
    names = ["row", "cluster", "distance"]
    columns = [table.row_numbers + shift, for_kept(labels + 1, kept), for_kept(distances, kept)]
    if table.id is not None:
        names = [*(f"kmx_{name}" if name == table.id else name for name in names), table.id]
        columns.append(_ids(table))
    return pa.table(columns, names)


def _ids(table: Table) -> Any:
    assert table.id is not None
    cells = table.columns[table.id].cells
    return cells if hasattr(cells, "type") else table.texts(table.id)


def _part_block(cells: Cells, shift: int, model: SavedModel, replay: Replay, id_type: Any) -> Any:
    """The identifiers get the sample's type, as readers want one type in all files of a folder."""
    found = _assigned(cells, model, replay)
    block = _block(found.table, found.kept, found.labels, found.distances, shift)
    if id_type is not None and (ids := block[-1]).type != id_type:
        try:
            ids = (as_texts(ids) if is_text(pa.array([], id_type)) else ids).cast(id_type)
        except pa.ArrowException:
            raise InputError(
                f"Its column {found.table.id!r} is of type {ids.type}, but that of the other files "
                f"is {id_type}. Give it one type in all files."
            ) from None
        block = block.set_column(block.num_columns - 1, block.column_names[-1], ids)
    return cells.file, block


def checked_parts(parts: PartTable, model: SavedModel, replay: Replay) -> tuple[int, list[str]]:
    """How many rows get a cluster, and the notes."""
    found = list(parts.map("Checking", _count_and_notes, model, replay, only=replay.columns))
    notes = [note for _, own in found for note in own]
    return sum(count for count, _ in found), few_notes(notes)


def _count_and_notes(cells: Cells, shift: int, model: SavedModel, replay: Replay) -> Any:
    found = _assigned(replace(cells, notes=[]), model, replay)
    return len(found.labels), part_notes(cells, found.notes)


def csv_lines(
    rows: Assignments,
    form: tuple[str, str],
    parts: PartTable | None,
    model: SavedModel,
    replay: Replay,
    marks_far: bool = False,
) -> Iterator[bytes]:
    """The header and the `rows`; or if these are a sample, the rows of all `parts`."""
    yield csv_line(rows.header, *form)
    if parts:
        yield from parts.map("Writing", _csv, model, replay, rows.names, form, marks_far)
    else:
        yield from rows.csv(*form)


def _csv(
    cells: Cells,
    shift: int,
    model: SavedModel,
    replay: Replay,
    names: list[str],
    form: tuple[str, str],
    marks_far: bool,
) -> bytes:
    found = _assigned(replace(cells, lines=cells.row_numbers + shift), model, replay)
    more = {"far": found.is_far.astype(int)} if marks_far else {}
    lines = Assignments(found.table, found.kept, found.labels, found.distances, names, **more)
    return b"".join(lines.csv(*form))


def _assigned(cells: Cells, model: SavedModel, replay: Replay) -> Assigned:
    return model.assign_table(replay.table(cells), replay, is_part=True)
