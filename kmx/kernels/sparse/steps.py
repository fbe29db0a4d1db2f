"""The two steps of Lloyd's algorithm on sparse rows.

The clusters are kept as sums, with a row of k for each column, so that a non-zero meets every
centre in one run of memory and a move changes only its own columns.
"""

from typing import Any

import numpy as np

from kmx.core.arrays import Labels, Matrix, Vector
from kmx.kernels import simd
from kmx.kernels.exact import tie_limit
from kmx.kernels.simd import WIDTH, F32Ptr, F64Ptr, I32Ptr, entry, helper, inline_helper, struct
from kmx.kernels.sparse.rows import LEAST_SHARE, Csr

UNDECIDED = -1
_AHEAD = 16  # Non-zeros whose sums are asked of memory early.
_FLOAT32_STEP, _UNDERFLOW = 2.0**-23, 1e-30
_SUMS_ERROR = 1e-10  # Well above what running sums lose, as a share of |x|² + |c|².


@struct
class Clusters:
    """A row's *score* for a centre is |x − c|² − |x|², which is `base + factor · (x · sums)`.

    Attributes:
        width: k, rounded up to whole vectors. The spare centres have infinite bases.
        nearest: Each row's nearest centre in this pass.
        units: Per cluster, a power of two on its rows' weights that keeps its mass near 1.
        sums: Of the weighted rows, by column and then by cluster.
        masses, totals, lengths: Per cluster, the sums of weights and of |x|², and |sums|².
        sums32, bases32, factors32: In float32, for rows times `scale`.
        longest: The length of the longest centre, times `scale`.
        rounding: Of the rows themselves. Distances within it tie.
    """

    k: int
    width: int
    nearest: I32Ptr
    units: F64Ptr
    sums: F64Ptr
    masses: F64Ptr
    totals: F64Ptr
    lengths: F64Ptr
    bases: F64Ptr
    factors: F64Ptr
    sums32: F32Ptr
    bases32: F32Ptr
    factors32: F32Ptr
    scale: float
    longest: float
    rounding: float


@entry
def assign_rows(rows: Csr, clusters: Clusters, buffer: Vector, first: int, end: int) -> int:
    """Fill `nearest`, in float32 where its error cannot matter. Returns how many are UNDECIDED."""
    products, undecided = simd.pointer_to(buffer), 0
    narrow = simd.reinterpret(products, np.float32)
    for i in range(first, end):
        start, stop = rows.starts[i], rows.starts[i + 1]
        _multiply(
            rows, start, stop, clusters.scale, clusters.sums32, clusters.width, narrow, simd.zeros()
        )
        best = second = simd.splat(np.float32(np.inf))
        nearest = simd.splat(0)
        for j in range(0, clusters.width, WIDTH):
            bases, factors = simd.load(clusters.bases32, j), simd.load(clusters.factors32, j)
            scores = simd.add_product(bases, factors, simd.load(narrow, j))
            nearest = simd.where(scores < best, simd.lane_numbers() + j, nearest)
            best, second = (
                simd.minimum(best, scores),
                simd.minimum(second, simd.maximum(best, scores)),
            )
        length, longest = np.sqrt(rows.squares[i]) * clusters.scale, clusters.longest
        error = (stop - start + 8) * _FLOAT32_STEP * longest * (2 * length + longest) + _UNDERFLOW
        limit = simd.lane_min(best) + np.float32(error + _SUMS_ERROR * length * length)
        rivals = simd.mask_bits(best <= limit)
        if rivals and rivals & (rivals - 1) == 0 and simd.mask_bits(second <= limit) == 0:
            clusters.nearest[i] = simd.lane(nearest, simd.lowest_bit(rivals))
        else:
            clusters.nearest[i] = _nearest_in_float64(rows, clusters, i, products)
            undecided += clusters.nearest[i] == UNDECIDED
    return undecided


@inline_helper
def _multiply(
    rows: Csr, start: int, stop: int, scale: float, sums: Any, width: int, products: Any, zero: Any
) -> None:
    """A row's products with all the sums, four non-zeros at a time."""
    for j in range(0, width, WIDTH):
        simd.store(products, j, zero)
    for place in range(start, stop, 4):
        a, x = _term(rows, place, stop, scale, sums, width)
        b, y = _term(rows, place + 1, stop, scale, sums, width)
        c, z = _term(rows, place + 2, stop, scale, sums, width)
        d, w = _term(rows, place + 3, stop, scale, sums, width)
        for j in range(0, width, WIDTH):
            one = simd.add_product(
                simd.add_product(simd.load(products, j), simd.load(a, j), x), simd.load(b, j), y
            )
            simd.store(products, j, one + simd.add_product(simd.load(c, j) * z, simd.load(d, j), w))


@inline_helper
def _term(rows: Csr, place: int, stop: int, scale: float, sums: Any, width: int) -> tuple[Any, Any]:
    """A non-zero's column of sums, and its value. Past the row's end, the value is 0."""
    at = min(place, stop - 1)
    later = sums + rows.columns[min(at + _AHEAD, rows.starts[rows.n] - 1)] * width
    simd.prefetch(later)
    simd.prefetch(later + WIDTH)
    return sums + rows.columns[at] * width, rows.values[at] * (scale * (place < stop))


@helper
def _nearest_in_float64(rows: Csr, clusters: Clusters, i: int, squares: F64Ptr) -> int:
    """The lowest of the nearest centres; UNDECIDED if cancellation hides which those are."""
    _multiply(
        rows,
        rows.starts[i],
        rows.starts[i + 1],
        1.0,
        clusters.sums,
        clusters.width,
        squares,
        simd.splat(0.0),
    )
    best = simd.splat(np.inf)
    for j in range(0, clusters.width, WIDTH):
        scores = simd.add_product(
            simd.load(clusters.bases, j), simd.load(clusters.factors, j), simd.load(squares, j)
        )
        simd.store(squares, j, scores + rows.squares[i])
        best = simd.minimum(best, simd.load(squares, j))
    least = simd.lane_min(best)
    # Any centre about as near is no longer than the row and this distance together.
    size = 3 * rows.squares[i] + 2 * abs(least)
    is_sound = least >= LEAST_SHARE * rows.squares[i]
    limit = tie_limit(abs(least), clusters.rounding) + (0.0 if is_sound else _SUMS_ERROR * size)
    nearest = UNDECIDED
    for j in range(clusters.k):
        if squares[j] <= limit:
            if is_sound:
                return j
            if nearest != UNDECIDED:
                return UNDECIDED
            nearest = j
    return nearest


@entry
def place_start(clusters: Clusters, start: Matrix, first: int) -> None:
    """Write some columns of the start into the sums, which are zeros, from column `first` on."""
    for j in range(clusters.k):
        for f in range(start.shape[1]):
            value = start[j, f]
            if value:
                at = (first + f) * clusters.width + j
                clusters.sums[at], clusters.sums32[at] = value, value * clusters.scale


@entry
def clear_clusters(clusters: Clusters, which: Labels, first: int, end: int) -> None:
    """Zero their sums in columns `first` to `end`."""
    for f in range(first, end):
        for j in which:
            clusters.sums[f * clusters.width + j] = clusters.sums32[f * clusters.width + j] = 0


@entry
def add_rows(rows: Csr, clusters: Clusters, which: Labels, labels: Labels, sign: float) -> None:
    """Add the rows in `which` to the clusters that `labels` gives them, or take them out."""
    sums, width = clusters.sums, clusters.width
    for turn in range(len(which)):
        later = which[min(turn + 2, len(which) - 1)]
        for place in range(rows.starts[later], rows.starts[later + 1]):
            simd.prefetch(sums + (rows.columns[place] * width + labels[later]))
            simd.prefetch(clusters.sums32 + (rows.columns[place] * width + labels[later]))
        i = which[turn]
        j, growth = labels[i], 0.0
        weight = sign * rows.weights[i] * clusters.units[j]
        for place in range(rows.starts[i], rows.starts[i + 1]):
            at = rows.columns[place] * width + j
            old = sums[at]
            sums[at] = new = old + weight * rows.values[place]
            clusters.sums32[at] = new * clusters.scale
            growth += (new - old) * (new + old)
        clusters.masses[j] += weight
        clusters.totals[j] += weight * rows.squares[i]
        clusters.lengths[j] += growth
