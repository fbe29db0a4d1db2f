"""A folder or a glob of files, which together hold one table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from scipy import sparse

from kmx.core.errors import InputError, NoRows
from kmx.data.cells import Cells, as_texts
from kmx.data.source import Source

SUFFIXES = {".parq": ".parquet", ".pq": ".parquet", ".tsv": ".csv"}
_GAP_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_glob(path: Path) -> bool:
    return bool(set(str(path)) & set("*?[")) and not path.exists()


def is_many(path: Path | None) -> bool:
    return path is not None and (path.is_dir() or is_glob(path))


def root_of(path: Path) -> Path:
    """The folder in which a glob starts, or else the path itself."""
    return next(each for each in path.parents if each.exists()) if is_glob(path) else path


def sources_in(path: Path, chosen: Sequence[str] = ()) -> list[Source]:
    """A folder's `chosen` files; or all, in the order of their names, with 2 before 10."""
    if not is_many(path):
        return [Source(path, path.name)]
    root = root_of(path)
    if chosen or path != root:
        named: Sequence[Any] = chosen or _matches(root, path.relative_to(root))
        files = [file for each in named for file in _data_files(root / each, is_named=True)]
    else:
        files = [file for each in _in_order(root.iterdir()) for file in _data_files(each)]
        if len(kinds := sorted({*map(_kind, files)})) > 1:
            raise InputError(
                f"{path} holds {' and '.join(kinds)} files. Choose with a glob, such as "
                f"'{path.name}/*{kinds[-1]}'."
            )
    for name in (name for name in chosen if not (root / name).is_relative_to(root)):
        raise InputError(f"{name} is not in {root}. Give a folder that holds all the `files`.")
    if not files:
        raise InputError(f"There is no Parquet, CSV or NPY file in {path}. Name a file or a glob.")
    return [Source(file, file.relative_to(root.parent).as_posix()) for file in dict.fromkeys(files)]


def _matches(root: Path, glob: Path) -> list[Path]:
    """A wildcard does not lead into a folder such as _temporary or .ipynb_checkpoints."""
    spelled = [part for part in glob.parts if part[0] in "._"]

    def is_wanted(folder: str) -> bool:
        return folder[0] not in "._" or "=" in folder or any(map(Path(folder).match, spelled))

    found = root.glob(str(glob))
    return _in_order(own for own in found if all(map(is_wanted, own.relative_to(root).parts[:-1])))


def _in_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def _data_files(path: Path, is_named: bool = False) -> list[Path]:
    """The file itself, or those of a folder such as year=2024 or, from Spark, may.parquet."""
    is_data, is_shown = _kind(path) in (".parquet", ".csv", ".npy"), path.name[0] not in "._"
    if path.is_dir():
        inner = _in_order(path.iterdir()) if "=" in path.name or (is_data and is_shown) else []
        return [file for each in inner for file in _data_files(each)]
    return [path] if (is_data or is_named) and is_shown else []


def _kind(path: Path) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return SUFFIXES.get(suffix, suffix)


def with_partitions(cells: Cells) -> Cells:
    """A file under year=2024/ gets the column `year`, unless it has it."""
    for folder in cells.file.split("/")[1:-1]:
        name, is_partition, value = map(unquote, folder.partition("="))
        value = "" if value == _GAP_PARTITION else value
        if is_partition and cells.has_header and cells.lengths is None and name not in cells.names:
            at, header = len(cells.names), [*(cells.header or []), name]
            columns = cells.columns | {at: pa.repeat(value, len(cells))}
            categories = cells.categories | {at: dict[str, str]()}
            cells = replace(cells, columns=columns, header=header, categories=categories)
    return cells


def named_columns(cells: Cells) -> list[str]:
    """Without the nameless ones beyond a header, which one long row makes."""
    return cells.names[: cells.header_length or None]


def require_same_columns(first: Cells, other: Cells) -> None:
    if differing := {*named_columns(first)} ^ {*named_columns(other)}:
        raise InputError(
            f"Only one of {first.file} and {other.file} has the column {min(differing)!r}. The "
            "files must be parts of one table. For separate data sets, a config takes `each`."
        )


def joined(name: str, parts: list[tuple[Cells, int]]) -> Cells:
    """The rows of all. Each comes with what makes a running number of its rows' own numbers."""
    if not all(_unnamed_index(cells) for cells, _ in parts):
        parts = [(_without(cells, _unnamed_index(cells)), shift) for cells, shift in parts]
    for cells, _ in parts:
        require_same_columns(parts[0][0], cells)
        if cells.is_graph:
            raise InputError(f"{cells.file} is a graph, which is read whole and by itself.")
    if not (parts := [part for part in parts if len(part[0])]):
        raise NoRows(f"{name} has no rows of data.")
    every = [cells for cells, _ in parts]
    widest, matrices = max(every, key=lambda cells: len(cells.names)), [c.matrix for c in every]
    stack = sparse.vstack if sparse.issparse(widest.matrix) else np.concatenate
    lengths = [cells.lengths for cells in every if cells.lengths is not None]
    return replace(
        widest,
        file=name,
        columns={at: _joined_column(every, widest.names[at]) for at in widest.columns},
        matrix=None if widest.matrix is None else stack(matrices),
        lines=np.concatenate([cells.row_numbers + shift for cells, shift in parts]),
        lengths=np.concatenate(lengths) if len(lengths) == len(every) else None,
        files=[(int(cells.row_numbers[0]) + shift, cells.file, shift) for cells, shift in parts],
        goes_on=False,
    )


def _unnamed_index(cells: Cells) -> list[int]:
    """pandas stores one only for some frames, such as those that were filtered."""
    return [at for at in cells.index if not cells.typed_names[at]]


def _without(cells: Cells, unwanted: list[int]) -> Cells:
    if not unwanted:
        return cells
    kept = [at for at in cells.columns if at not in unwanted]
    return replace(
        cells,
        columns=dict(enumerate(cells.columns[at] for at in kept)),
        header=[cells.typed_names[at] for at in kept],
        categories={kept.index(at): own for at, own in cells.categories.items() if at in kept},
        index=[kept.index(at) for at in cells.index if at in kept],
    )


def shift_to(first: int, cells: Cells) -> int:
    """What gives the rows running numbers, if `first` rows come before them."""
    return first + 1 - int(cells.row_numbers[0]) if len(cells) else 0


def _joined_column(every: list[Cells], name: str) -> Any:
    """Where the files differ in its type, as text."""
    own = [c.columns.get(c.find(name), pa.nulls(len(c))) for c in every]  # type: ignore[arg-type]
    try:
        tables = [pa.table({name: cells}) for cells in own]
        return pa.concat_tables(tables, promote_options="permissive")[0]
    except pa.ArrowException:
        return pa.concat_tables(pa.table({name: as_texts(c).cast("string")}) for c in own)[0]
