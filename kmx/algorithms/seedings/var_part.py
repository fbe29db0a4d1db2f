"""Var-Part (Su and Dy, 2007): cut the cell of most SSE at the mean of its most varied column."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from kmx.algorithms.seedings.base import seeding
from kmx.core import progress
from kmx.core.arrays import Matrix, Vector
from kmx.rows.base import Rows
from kmx.rows.sparse import SparseRows


class _Cell(NamedTuple):
    """`spreads` is the SSE of each column, or -1 for one that has proved constant."""

    rows: Rows
    mean: Vector
    spreads: Vector


# Each cut measures the rows of its cell. That is n rows per level, if the cuts are even.
@seeding(is_random=False, distances=lambda n, k, params: n * math.ceil(math.log2(k)))
def var_part(rows: Rows, k: int, rng: Generator, params: Any) -> Matrix:
    cells = [_cell(rows)]
    sums = [cells[0].spreads.sum()]
    while len(cells) < k:
        progress.report("Drawing the centres", len(cells), k)
        part, mean, spreads = cells[worst := int(np.argmax(sums))]
        values = _column(part, column := int(spreads.argmax()))
        if (low := values.min()) == (high := values.max()):  # Its spread was rounding.
            spreads[column] = -1
            sums[worst] = spreads.clip(0).sum() if spreads.max() >= 0 else -1
            continue
        is_above = values > np.clip(mean[column], low, np.nextafter(high, low))
        halves = [_cell(part.subset(np.flatnonzero(side))) for side in (~is_above, is_above)]
        cells[worst : worst + 1] = halves
        sums[worst : worst + 1] = [half.spreads.sum() for half in halves]
    return np.array([cell.mean for cell in cells])


def _cell(rows: Rows) -> _Cell:
    mean = rows.means(np.zeros(rows.n, np.int32), 1)[0]
    return _Cell(rows, mean, np.sum(rows.by_block(lambda block: _spreads(block, mean)), axis=0))


def _spreads(rows: Rows, mean: Vector) -> Vector:
    if not isinstance(rows, SparseRows):
        gaps = rows.take(slice(None)) - mean
        return np.einsum("i,ij,ij->j", rows.masses, gaps, gaps)
    matrix = rows.matrix
    columns, weights = matrix.indices, rows.masses.repeat(np.diff(matrix.indptr))
    of_zeros = (rows.masses.sum() - np.bincount(columns, weights, rows.d)).clip(0) * mean**2
    return of_zeros + np.bincount(columns, weights * (matrix.data - mean[columns]) ** 2, rows.d)


def _column(rows: Rows, column: int) -> Vector:
    if isinstance(rows, SparseRows):
        return rows.matrix[:, [column]].toarray().ravel()
    return np.concatenate(rows.by_block(lambda block: block.take(slice(None))[:, column].copy()))
