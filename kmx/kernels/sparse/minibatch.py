"""A mini-batch step on sparse rows. The centres are held by column, as d × k."""

import numpy as np

from kmx.core.arrays import Matrix, Vector
from kmx.kernels.simd import summing
from kmx.kernels.sparse.rows import Csr


@summing
def absorb_rows(rows: Csr, columns: Matrix, lengths: Vector, counts: Vector) -> float:
    """Add each row to the running mean of its nearest centre. Return their SSE before that.

    A centre is its column of `columns` over its count, so that only the rows' own columns are
    touched. `lengths` has the squared length of each such column.
    """
    k, sse = len(counts), 0.0
    labels, products = np.empty(rows.n, np.int32), np.empty(k)
    factors = 1 / np.where(counts > 0, counts, 1.0)
    for i in range(rows.n):
        products[:] = 0
        for place in range(rows.starts[i], rows.starts[i + 1]):
            f, value = np.uint32(rows.columns[place]), rows.values[place]
            for j in range(k):
                products[j] += value * columns[f, j]
        least = np.inf
        for j in range(k):
            square = (lengths[j] * factors[j] - 2 * products[j]) * factors[j]
            if square < least:
                least, labels[i] = square, j
        sse += rows.weights[i] * max(least + rows.squares[i], 0.0)
    for i in range(rows.n):
        j, weight = labels[i], rows.weights[i]
        if weight and not counts[j]:  # The start counts for nothing.
            columns[:, j], lengths[j] = 0, 0
        counts[j] += weight
        for place in range(rows.starts[i], rows.starts[i + 1]):
            f, value = np.uint32(rows.columns[place]), weight * rows.values[place]
            lengths[j] += value * (2 * columns[f, j] + value)
            columns[f, j] += value
    return sse
