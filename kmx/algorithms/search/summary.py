"""A small weighted table that stands for the rows while the search runs."""

from typing import NamedTuple, cast

import numpy as np
from threadpoolctl import threadpool_limits

from kmx.core.arrays import Array, Labels
from kmx.kernels.search.tree import Tree, bisect, descend
from kmx.kernels.subsets import chunks
from kmx.kernels.threads import over_ranges
from kmx.rows.dense import DenseRows

_SAMPLE_PER_CELL = 16
_ROWS_FOR_DIRECTIONS = 4096


class Summary(NamedTuple):
    """Cells of nearby rows, numbered so that neighbours follow each other.

    Attributes:
        cells: The mean of each cell, weighted by its rows.
        is_exact: Only equal rows share a cell, and no direction was dropped.
    """

    cells: DenseRows
    cell_of_row: Labels
    is_exact: bool


def summarize(rows: DenseRows, most_cells: int, most_columns: int) -> Summary:
    """The same for every seed, so `rows.derived` can keep it."""
    flat = _project(rows, most_columns) if rows.d > most_columns else rows
    sample = cast(DenseRows, flat.sample(_SAMPLE_PER_CELL * most_cells))
    tree, places = _grow(sample, most_cells), np.zeros(flat.n, np.int32)
    if sample is flat:  # The tree has the rows in order, and each node begins with a leaf.
        starts_leaf = np.zeros(flat.n, np.int32)
        starts_leaf[tree.begin] = 1
        places[tree.order] = starts_leaf.cumsum()
        cells, cell_of_row = _pool(flat, places)
        return Summary(cells, cell_of_row, flat is rows and cells.n < most_cells)
    over_ranges(descend, flat.n, 12 * flat.d, rows.threads, flat.source, tree, places)
    cells, cell_of_row = _pool(flat, places)
    # An outlier that the sample missed would vanish in the mean of its cell.
    errors = flat.own_squares(cell_of_row, cells.X) * flat.masses
    worst = np.flatnonzero(errors > errors.sum() / most_cells)
    if len(worst):
        cell_of_row[worst] = cells.n + np.arange(len(worst))
        cells, cell_of_row = _pool(flat, cell_of_row)
    return Summary(cells, cell_of_row, False)


def _project(rows: DenseRows, columns: int) -> DenseRows:
    """The rows along their leading directions, by subspace iteration (Halko et al., 2011)."""
    sample = rows.sample(_ROWS_FOR_DIRECTIONS).take(slice(None))
    origin = sample.mean(axis=0)
    sample = sample - origin
    basis = np.random.default_rng(0).normal(size=(rows.d, columns))
    with threadpool_limits(1):  # Threads could change the last bits, and so the search's path.
        for _ in range(3):
            basis = np.linalg.qr(sample.T @ np.linalg.qr(sample @ basis).Q).Q
        parts = [(rows.take(chunk) - origin) @ basis for chunk in chunks(rows.n, rows.d)]
    return DenseRows(np.concatenate(parts), weights=rows.weights)


def _pool(rows: DenseRows, groups: Array) -> tuple[DenseRows, Labels]:
    """One weighted row for each group that has rows, and each row's number among them."""
    weights = np.bincount(groups, rows.weights).astype(np.float64)
    numbers = (np.cumsum(weights > 0, dtype=np.int32) - 1)[groups]
    weights = weights[weights > 0]
    return DenseRows(rows.means(numbers, len(weights)), weights=weights), numbers


def _grow(sample: DenseRows, most_leaves: int) -> Tree:
    """Halve the worst leaves until there are enough, or each holds only equal rows."""
    size, width = 2 * min(most_leaves, sample.n) + 1, sample.source.width
    begin, end, child = np.zeros((3, size), np.int32)
    mean, normal = np.zeros((2, size, width))
    order, sse = np.arange(sample.n, dtype=np.int32), np.zeros(size)
    tree = Tree(width, order, begin, end, child, mean, normal, sse, np.empty(width))
    end[0], count, worst = sample.n, 1, np.zeros(1, np.intp)
    while len(worst):
        count = bisect(sample.source, tree, worst, count)
        worst = np.flatnonzero(sse > sse.sum() / most_leaves)
        if len(worst) > (room := most_leaves - (count + 1) // 2):
            worst = worst[np.argsort(-sse[worst], kind="stable")[:room]]
    return tree
