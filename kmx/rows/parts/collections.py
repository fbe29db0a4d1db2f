"""Memory maps and Dask collections as parts, and labels for a Dask collection."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kmx.core.arrays import Array
from kmx.core.errors import InputError, NoRows
from kmx.core.memory import COPIES, default_memory
from kmx.kernels.threads import all_cores
from kmx.rows.base import Rows
from kmx.rows.convert import as_rows
from kmx.rows.parts.labels import Assignment, PartLabels
from kmx.rows.parts.part import LoadedPart, Part, part_bytes
from kmx.rows.parts.rows import PartRows
from kmx.rows.parts.workers import DaskWorkers, Threads, Workers


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def as_any_rows(
    X: Any, weights: Any = None, threads: int | None = None, memory: float | None = None
) -> Rows:
    """`as_rows`, but a Dask collection, or a memory map too large for `memory`, becomes parts."""
    if type(X) is not np.ndarray:
        threads = threads or all_cores()
        if isinstance(X, PartRows):
            if weights is not None:
                raise InputError("Files in parts take no sample_weight. Use `kmx.segment`.")
            X.threads = threads
            return X
        if is_dask(X):
            pairs = _with_weights(X, weights)
            return PartRows(*dask_parts(pairs, lambda name: _load, memory, threads))
        if isinstance(X, np.memmap) and X.ndim == 2:
            memory = memory or default_memory()
            if COPIES * X.nbytes > memory:
                return _rows_of_memory_map(X, weights, memory, threads)
    return as_rows(X, weights, threads)


def _rows_of_memory_map(X: Array, weights: Any, memory: float, threads: int) -> PartRows:
    if weights is not None and np.shape(weights) != (len(X),):
        raise InputError(f"X has {len(X):,} rows. Give sample_weight one weight for each.")
    own = None if weights is None else np.asarray(weights)
    parts = [
        Part(name, partial(_load, (X[rows], None if own is None else own[rows])))
        for name, rows in row_ranges(X, part_bytes(memory, threads)).items()
    ]
    return PartRows(parts, Threads(memory, threads))


def row_ranges(X: Array, most: float) -> dict[str, slice]:
    """Of about `most` bytes each, by their names."""
    n, step = len(X), max(int(most // (X.nbytes // len(X))), 1)
    ends = {first: min(first + step, n) for first in range(0, n, step)}
    return {f"Rows {first + 1:,} to {end:,}": slice(first, end) for first, end in ends.items()}


def dask_parts(
    blocks: list[Any], loader: Callable[[str], Any], memory: float | None, threads: int
) -> tuple[list[Part], Workers]:
    """On the current Dask client's workers. Without a client, on this process's threads.

    `loader(name)` is the function that loads a part from its computed block.
    """
    parts = [Part(name, loader(name)) for name in map("Block {}".format, range(len(blocks)))]
    if client := _current_client():
        return parts, DaskWorkers(client, memory, client.compute(blocks))
    local = [
        Part(part.name, partial(_compute, part.load, block))
        for part, block in zip(parts, blocks, strict=True)
    ]
    return local, Threads(memory or default_memory(), threads)


def labels_like(X: Any, labels: PartLabels) -> Any:
    """One array; or for a Dask collection, a Dask array with its blocks."""
    if is_dask(X):
        return lazy_labels(X, partial(_assigned, labels.assignment), labels.rows.counts.tolist())
    return np.asarray(labels)


def lazy_labels(X: Any, label: Callable[[int, Any], Array], counts: Any = None, k: int = 0) -> Any:
    """A Dask array of `label(number, block)` for each block. With `k`, so many floats a row."""
    import dask
    import dask.array

    blocks, empty = dask_blocks(X), np.empty((0, k)) if k else np.empty(0, np.int32)
    if counts is None:
        counts = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(blocks)
    lazy = dask.delayed(lambda number, block: label(number, block) if block.shape[0] else empty)
    return dask.array.concatenate(
        [
            dask.array.from_delayed(lazy(number, block), (count, *empty.shape[1:]), empty.dtype)
            for number, (block, count) in enumerate(zip(blocks, counts, strict=True))
        ]
    )


def _assigned(assignment: Assignment, number: int, block: Any) -> Array:
    return assignment.labels(LoadedPart(number, as_rows(block, threads=1)))


def dask_blocks(X: Any) -> list[Any]:
    if getattr(X, "ndim", 0) != 2:
        raise InputError("X should be a Dask array of 2 dimensions, or a Dask DataFrame.")
    return list(np.ravel((X.rechunk({1: -1}) if hasattr(X, "rechunk") else X).to_delayed()))


def _with_weights(X: Any, weights: Any) -> list[Any]:
    """Delayed pairs of a block and its weights."""
    import dask.array

    pair = dask.delayed(lambda block, own=None: (block, own))
    if weights is None:
        return [*map(pair, dask_blocks(X))]
    if hasattr(X, "rechunk") and np.shape(weights) == X.shape[:1]:
        own = dask.array.asarray(weights).rechunk(X.chunks[:1]).to_delayed()
        return [*map(pair, dask_blocks(X), own)]
    if hasattr(X, "assign") and is_dask(weights):  # By itself, Dask might cut the column otherwise.
        both = dask_blocks(X.assign(kmx_weight=weights))
        return [pair(block.iloc[:, :-1], block.iloc[:, -1]) for block in both]
    raise InputError(
        "sample_weight should have one weight per row. For a Dask DataFrame, give one of its "
        "columns."
    )


def _current_client() -> Any:
    try:
        from distributed import default_client

        return default_client()
    except (ImportError, ValueError):
        return None


def _compute(load: Callable[..., Any], block: Any, **how: Any) -> Any:
    return load(block.compute(scheduler="synchronous"), **how)


def _load(pair: tuple[Any, Any]) -> Rows:
    if not pair[0].shape[0]:
        raise NoRows("The block is empty.")
    return as_rows(*pair, 1, may_lack_weight=True)
