"""Mini-batch steps that read the rows in place. A batch is some row numbers, and their weights."""

import numpy as np

from kmx.core.arrays import Indices, Matrix, Vector
from kmx.kernels import simd
from kmx.kernels.simd import F64_WIDTH, kernel
from kmx.kernels.source import RowSource, divided, prefetch_row, read_f64x8, source_row
from kmx.kernels.sparse.rows import Csr


@kernel
def sum_gaps(
    source: RowSource,
    batch: Indices,
    weights: Vector,
    centers: Matrix,
    gaps: Matrix,
    masses: Vector,
) -> float:
    """Add each row's weight, and its gap from its nearest centre, to that one's. Return their SSE.

    `centers` and `gaps` have the source's width.
    """
    (k, width), d, sse = centers.shape, source.d, 0.0
    row, table, sums = np.empty(width), simd.pointer_to(centers), simd.pointer_to(gaps)
    for at in range(len(batch)):
        prefetch_row(source, batch[min(at + 2, len(batch) - 1)])
        stored, least, own = source_row(source, batch[at]), np.inf, 0
        for f in range(0, d, F64_WIDTH):
            values = divided(read_f64x8(stored, source.dtype_code, f, d), source.divisor)
            simd.store_f64x8(row, f, values)
        for j in range(0, k, 2):  # Two centres share each load of the row.
            other, first, second = min(j + 1, k - 1), simd.splat_f64x8(0.0), simd.splat_f64x8(0.0)
            for f in range(0, d, F64_WIDTH):
                values = simd.load_f64x8(row, f)
                first = simd.add_square(first, values, simd.load_f64x8(table, j * width + f))
                second = simd.add_square(second, values, simd.load_f64x8(table, other * width + f))
            a, b = simd.lane_sum(first), simd.lane_sum(second)
            nearer = j if a <= b else other
            own = nearer if min(a, b) < least else own
            least = min(least, a, b)
        for f in range(own * width, own * width + d, F64_WIDTH):
            gap = simd.load_f64x8(row, f - own * width) - simd.load_f64x8(table, f)
            simd.store_f64x8(sums, f, simd.load_f64x8(sums, f) + gap * weights[at])
        masses[own] += weights[at]
        sse += weights[at] * least
    return sse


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
