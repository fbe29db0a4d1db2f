"""Mini-batch steps that read the rows in place. A batch is some row numbers, and their weights."""

import numpy as np

from kmx.core.arrays import Indices, Labels, Matrix, Vector
from kmx.kernels import simd
from kmx.kernels.simd import F64_WIDTH, kernel
from kmx.kernels.source import RowSource, divided, read_f64x8, row_address, source_row
from kmx.kernels.sparse.rows import Csr

_AHEAD_VALUES = 256


@kernel
def absorb_dense(
    source: RowSource, batch: Indices, weights: Vector, own: Labels, centers: Matrix, counts: Vector
) -> float:
    """Add each row of the batch to the mean that `own` names. Return their SSE before that.

    `centers` have the source's width.
    """
    (k, width), d, squares = centers.shape, source.d, simd.splat_f64x8(0.0)
    gaps, table = np.zeros(k * width), simd.pointer_to(centers)
    for at in range(len(batch)):
        later = row_address(source, batch[min(at + 1 + _AHEAD_VALUES // d, len(batch) - 1)])
        row, first = source_row(source, batch[at]), own[at] * width
        for f in range(0, d, F64_WIDTH):
            simd.prefetch(later + f * abs(source.dtype_code))
            values = divided(read_f64x8(row, source.dtype_code, f, d), source.divisor)
            gap = values - simd.load_f64x8(table, first + f)
            simd.store_f64x8(gaps, first + f, simd.load_f64x8(gaps, first + f) + gap * weights[at])
            squares += gap * gap * weights[at]
        counts[own[at]] += weights[at]
    for j in range(k):
        for f in range(j * width, (j + 1) * width if counts[j] else 0):
            table[f] += gaps[f] / counts[j]
    return simd.lane_sum(squares)


@kernel
def absorb_sparse(
    rows: Csr, batch: Indices, weights: Vector, sums: Matrix, lengths: Vector, counts: Vector
) -> float:
    """Add each row of the batch to the mean of its nearest centre. Return their SSE before that.

    A centre is its column of the d × k `sums` over its count, or that column itself while the
    count is 0. `lengths` has the squared length of each column.
    """
    k, table, sse = len(counts), simd.pointer_to(sums), 0.0
    labels, products = np.zeros(len(batch), np.int32), np.empty(k + F64_WIDTH)
    for at in range(len(batch)):
        i = batch[at]
        for j in range(0, k, F64_WIDTH):
            total = simd.splat_f64x8(0.0)
            for place in range(rows.starts[i], rows.starts[i + 1]):
                part = simd.load_partial_f64x8(table, rows.columns[place] * k + j, k - j)
                total += part * rows.values[place]
            simd.store_f64x8(simd.pointer_to(products), j, total)
        least = np.inf
        for j in range(k):
            factor = 1 / counts[j] if counts[j] else 1.0
            square = (lengths[j] * factor - 2 * products[j]) * factor
            if square < least:
                least, labels[at] = square, j
        sse += weights[at] * max(least + rows.squares[i], 0.0)
    for at in range(len(batch)):
        i, own, growth = batch[at], labels[at], 0.0
        if not counts[own]:  # The start counts for nothing.
            for f in range(rows.d):
                table[f * k + own] = lengths[own] = 0
        for place in range(rows.starts[i], rows.starts[i + 1]):
            cell, value = rows.columns[place] * k + own, weights[at] * rows.values[place]
            growth += value * (2 * table[cell] + value)
            table[cell] += value
        counts[own] += weights[at]
        lengths[own] += growth
    return sse
