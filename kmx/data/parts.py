"""A table that is read a part at a time: judged on a seeded sample, and then replayed."""

import hashlib
import math
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy.sparse import issparse

from kmx.core import progress
from kmx.core.arrays import Array
from kmx.core.errors import InputError, NoRows
from kmx.core.memory import COPIES, default_memory, dense, free_memory, parse_memory
from kmx.core.sampling import sample_rows
from kmx.data.cells import Cells, as_texts
from kmx.data.folder import is_many, joined, shift_to, sources_in
from kmx.data.gaps import require_labels
from kmx.data.pieces import Piece, cut, mapped_cells, values_bytes
from kmx.data.preparation.fitted import Preparation
from kmx.data.preparation.scaling import Moments
from kmx.data.preparation.usable import Prepared, table_of, usable_rows
from kmx.data.readers.frames import memory_cells
from kmx.data.reading import Reading
from kmx.data.source import Source
from kmx.data.spec import DataSpec
from kmx.data.table import Table, side_by_side
from kmx.kernels.threads import all_cores
from kmx.rows.base import Rows
from kmx.rows.convert import as_rows
from kmx.rows.parts.collections import dask_blocks, dask_parts, is_dask, lazy_labels, row_ranges
from kmx.rows.parts.part import Part, Task, part_bytes
from kmx.rows.parts.rows import PartRows, rows_by_part
from kmx.rows.parts.workers import DaskWorkers, Threads, Workers

SAMPLE_ROWS, SAMPLE_BYTES = 100_000, 2**24
SAMPLE_ROWS_PER_CLUSTER = 20
READER_BYTES = 1.2e8  # About what a thread holds to read Parquet, besides its part.
_NUMBERS = ("double", "float", "int64", "int32")


@dataclass(frozen=True)
class Replay:
    """How every part is read and prepared. `spec` names its columns, and guesses nothing."""

    spec: DataSpec
    reading: Reading
    steps: Preparation
    needs_labels: bool = False

    @classmethod
    def of(cls, sample: Table, spec: DataSpec, steps: Preparation, labelled: bool = False) -> Self:
        roles = {key: getattr(sample, key) for key in ("label", "id", "weight", "text")}
        fixed: Any = {"decimal": sample.decimal, "drop": [], "columns": None, "rows": None}
        reading = sample.reading.only(steps.inputs)
        return cls(spec.model_copy(update=roles | fixed), reading, steps, labelled)

    @property
    def columns(self) -> frozenset[str]:
        roles = filter(None, [self.spec.label, self.spec.id, self.spec.weight])
        return frozenset([*self.reading.known, *roles])

    def without(self, *roles: str) -> Self:
        return replace(self, spec=self.spec.model_copy(update=dict.fromkeys(roles)))

    def table(self, source: Any) -> Table:
        return table_of(source, self.spec, self.reading)

    def usable(self, table: Table) -> Prepared:
        steps, missing = self.steps, self.spec.missing
        others = steps.others
        others += [table.label] if table.label and self.needs_labels and missing == "drop" else []
        return usable_rows(table, steps.columns, others, missing, steps.scale)

    def prepared(self, table: Table) -> Prepared:
        return self.steps.apply(self.usable(table))

    def rows(self, load: Callable[..., Cells], *block: Any) -> Rows:
        cells = load(*block, only=self.columns)
        with suppress(InputError):  # The table deals with a gap, or says where a bad value is.
            if rows := self._plain_rows(cells):
                return rows
        prepared = self.prepared(table := self.table(cells))
        return as_rows(prepared.values, table.weights(prepared.kept), 1, may_lack_weight=True)

    def _plain_rows(self, cells: Cells) -> Rows | None:
        """If it has only typed numbers. A `Table` would at least double the time of a pass."""
        columns, steps = list(cells.columns.values()), self.steps
        is_typed = all(str(getattr(c, "type", 0)) in _NUMBERS and not c.null_count for c in columns)
        if not (
            cells.names == steps.columns == steps.inputs
            and len(self.columns) == len(cells.names)
            and steps.scale != "log"
            and not self.reading.meanings.get("gaps")
            and (is_typed if cells.matrix is None else not columns and not issparse(cells.matrix))
        ):
            return None
        numbers = side_by_side([*map(np.asarray, columns)]) if columns else cells.matrix
        rows, is_ready = as_rows(numbers, None, 1), steps.scale == "none" and not steps.fences
        rows.require_finite(for_lloyd=is_ready)
        return rows if is_ready else as_rows(steps.transform(numbers, pd.DataFrame()), None, 1)


@dataclass(frozen=True, eq=False)
class PartTable:
    """Each part loads its cells. In a folder the rows have running numbers, from 1.

    Attributes:
        counts: At most so many rows are in each part.
        size: About the bytes of all values.
        collection: The Dask collection, if it is one.
        needs_labels: Whether a row with no label has a gap, as in an experiment.
    """

    spec: DataSpec
    parts: list[Part]
    counts: Array
    size: float
    workers: Workers
    collection: Any = None
    needs_labels: bool = False

    def map(
        self, doing: str, job: Callable[..., Any], *args: Any, only: Any = None, each: Any = None
    ) -> Iterator[Any]:
        """`job(cells, shift, *args)` for each part that has rows, in their order.

        `shift` makes running numbers of the rows' own. Columns other than `only` may be missing.
        `each` has a last argument for every part.
        """
        firsts, is_many, tasks = self._firsts, self.is_many, []
        for at in self.counts.nonzero()[0].tolist():
            part, own = self.parts[at], args if each is None else (*args, each[at])
            on_cells = partial(_on_cells, job, firsts[at] if is_many else None, own)
            tasks.append(Task(at, replace(part, load=partial(part.load, only=only)), on_cells))
        n = int(self.counts.sum())
        for task, result in zip(tasks, self.workers.run(tasks), strict=True):
            progress.report(doing, int(firsts[task.number] + self.counts[task.number]), n)
            if result is not None:
                yield result

    @property
    def is_many(self) -> bool:
        return self.collection is not None or is_many(self.spec.path)

    def sample(self, k: int = 0) -> Cells:
        """The same rows for any parts. It has a second value of each column that has one."""
        n = int(self.counts.sum())
        most = min(SAMPLE_ROWS, int(SAMPLE_BYTES * n / max(self.size, 1)))
        rows = sample_rows(n, max(most, SAMPLE_ROWS_PER_CLUSTER * max(k, 50)))
        sample = self._take(rows)
        constant = {
            sample.names[at]: texts[0].as_py()
            for at, cells in sample.columns.items()
            if len(sample) < n and len(as_texts(cells[:50]).unique()) == 1
            if len((texts := as_texts(cells)).unique()) == 1
        }
        if not constant:
            return sample
        only, further = frozenset(constant), dict[str, int]()
        for found in self.map("Sampling", _first_unlike, constant, only=only, each=self._firsts):
            further = found | further
        return self._take(np.union1d(rows, [*further.values()])) if further else sample

    @property
    def _firsts(self) -> Array:
        return self.counts.cumsum() - self.counts

    def _take(self, rows: Array) -> Cells:
        each = rows_by_part(rows, self._firsts)
        return joined(self.spec.file, [*self.map("Sampling", _taken, each=each)])

    def exact(self, sample: Table, others: list[str], steps: dict[str, Any]) -> dict[str, Any]:
        """A sample's `steps`, with the means and the scaling that were asked for from all rows."""
        scales = steps.get("scale") in ("zscore", "minmax")
        fills_means = self.spec.missing == "mean"
        if not steps["columns"] or not (scales or fills_means):
            return steps
        inputs = Preparation(columns=steps["columns"], levels={name: [] for name in others})
        replay = Replay.of(sample, self.spec, inputs, self.needs_labels)
        found = self.map("Measuring the columns", _moments, replay, only=replay.columns)
        moments: Moments = reduce(Moments.joined, found)
        if fills_means:
            steps["gap_fills"] = dict(zip(steps["columns"], moments.mean.tolist(), strict=True))
        if "gap_fills" in steps:
            moments = moments.filled(np.array([*steps["gap_fills"].values()]))
        scaling = moments.scaling(steps["scale"]) if scales else {}
        return steps | {key: scaling[key].tolist() for key in ("offset", "spread") if scales}

    def rows(self, replay: Replay, checkpoints: Path | None = None) -> PartRows:
        drops_unlabelled = replay.needs_labels and self.spec.missing == "drop"
        replay = replay.without("id", *([] if drops_unlabelled else ["label"]))
        parts = [replace(part, load=partial(replay.rows, part.load)) for part in self.parts]
        return PartRows(parts, self.workers, checkpoints)

    def by_row(self, job: Callable[..., Array], *args: Any) -> Any:
        """What `job` gives for each row: one array, or for a Dask collection a Dask array."""
        if self.collection is None:
            return np.concatenate([*self.map("Labelling", job, *args)])

        def on_block(number: int, block: Any) -> Array:
            return job(memory_cells(block, f"Block {number}"), 0, *args)

        return lazy_labels(self.collection, on_block, self.counts.tolist())

    def classes_and_digest(self, replay: Replay) -> tuple[Array | None, str]:
        """Each row's class, and a hash of the prepared rows that no cut changes."""
        digest, classes = hashlib.sha256(), []
        for values, y in self.map("Checking", _content, replay, only=replay.columns):
            digest.update(np.ascontiguousarray(dense(values, self.spec.file, ""), float).data)
            classes += [] if y is None else [y]
        return np.concatenate(classes) if classes else None, digest.hexdigest()


def in_parts(
    source: Any, spec: DataSpec, copies: float, client: Any = None, known: Any = ()
) -> PartTable | None:
    """None if so many `copies` of the values fit in memory. With a client, they are its workers'.

    `known` are a model's columns, which show where a header is.
    """
    memory, threads = None if spec.memory is None else parse_memory(spec.memory), all_cores()
    if is_dask(source):
        parts, workers = dask_parts(dask_blocks(source), _block_loader, memory, threads)
        tasks = [Task(at, part, _shape) for at, part in enumerate(parts)]
        shapes = np.array([shape or (0, 0) for shape in workers.run(tasks)])
        size = 8.0 * shapes.prod(axis=1).sum()
        return _checked(PartTable(spec, parts, shapes[:, 0], size, workers, source))
    is_mapped = isinstance(source, np.memmap) and source.ndim > 1
    if is_mapped:
        size = 8.0 * source.size
    elif spec.path and not spec.graph and isinstance(source, str | os.PathLike):
        size = sum(map(values_bytes, sources := sources_in(spec.path, spec.files)))
    else:
        return None
    limit = min(memory or default_memory(), free_memory())
    if client is None and copies * size <= limit and COPIES * size <= free_memory():
        return None
    threads = int(np.clip(limit // READER_BYTES, 1, threads))
    spare = max(limit - threads * READER_BYTES, 0)
    workers = Threads(spare, threads) if client is None else DaskWorkers(client, memory)
    most = part_bytes(limit, threads) if client is None else part_bytes(memory or math.inf, 1)
    if is_mapped:
        ranges = row_ranges(source[: spec.rows], most * source.itemsize / 8).values()
        parts = [Part(spec.file, partial(mapped_cells, source, spec.file, own)) for own in ranges]
        counts = [own.stop - own.start for own in ranges]
        return _checked(PartTable(spec, parts, np.array(counts), size, workers))
    files = [Part(own.name, partial(_opened, own, spec, known, most)) for own in sources]
    table = _cut_files(files, spec, size, workers)
    is_uncut = client is None and len(table.parts) == 1 and not spec.rows
    return None if is_uncut else _checked(table)


def _cut_files(files: list[Part], spec: DataSpec, size: float, workers: Workers) -> PartTable:
    parts, counts, left, total = [], [], spec.rows or math.inf, 0
    opened = workers.run([Task(at, file, tuple) for at, file in enumerate(files)])
    for done, (stamp, pieces) in enumerate(opened, 1):
        progress.report("Opening the files", done, len(files))
        total += sum(piece.count for piece in pieces)
        for piece in (piece for piece in pieces if left > 0):
            piece = piece if piece.count <= left else replace(piece, count=left, limit=left)
            parts.append(Part(piece.source.name, piece, stamp, piece.source.stamp, piece.group))
            counts.append(piece.count)
            left -= piece.count
    return PartTable(spec, parts, np.array(counts, int), size * sum(counts) / (total or 1), workers)


def _checked(table: PartTable) -> PartTable:
    spec, n = table.spec, table.counts.sum()
    if not n:
        raise NoRows(f"{spec.file} has no rows of data.")
    if spec.rows and (spec.rows > n or table.collection is not None):
        raise InputError(f"`rows: {spec.rows}` does not apply to the {n:,} rows of {spec.file}.")
    for key in filter(partial(getattr, spec), ("labels", "recipe", "sparse", "noise")):
        raise InputError(
            f"{spec.file} is read in parts, so `{key}` does not apply. Remove it or raise `memory`."
        )
    return replace(table, spec=spec.model_copy(update={"rows": None, "files": []}))


def _block_loader(name: str) -> Callable[..., Cells]:
    return lambda block, only=None: memory_cells(block, name)


# The jobs, which run where the parts are.


def _opened(source: Source, *how: Any) -> tuple[str, list[Piece]]:
    return source.stamp(), cut(source, *how)


def _on_cells(job: Any, first: int | None, args: Any, cells: Cells) -> Any:
    return job(cells, 0 if first is None else shift_to(first, cells), *args)


def _shape(cells: Cells) -> tuple[int, int]:
    return len(cells), len(cells.names)


def _taken(cells: Cells, shift: int, rows: Array) -> tuple[Cells, int]:
    return cells.take(rows[rows < len(cells)]), shift


def _first_unlike(cells: Cells, shift: int, usual: dict[str, str], first: int) -> dict[str, int]:
    places = {name: at for name in usual if (at := cells.find(name)) is not None}
    unlike = {n: pc.not_equal(as_texts(cells.columns[at]), usual[n]) for n, at in places.items()}
    return {n: first + row for n in unlike if (row := pc.index(unlike[n], True).as_py()) >= 0}


def _moments(cells: Cells, shift: int, replay: Replay) -> Moments:
    return Moments.of(dense(replay.usable(replay.table(cells)).values, cells.file, ""))


def _content(cells: Cells, shift: int, replay: Replay) -> tuple[Any, Array | None]:
    prepared = replay.prepared(table := replay.table(cells))
    require_labels(table, prepared.kept)
    return prepared.values, None if table.y is None else table.y[prepared.kept]
