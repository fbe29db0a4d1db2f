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
from kmx.kernels.source import NO_DIRECTION
from kmx.kernels.sparse.rows import LEAST_SHARE, Csr

UNDECIDED = EMPTY_CLUSTER = -1
FEW = 4  # Up to here, centres go in pairs and in float64 alone: a vector would be mostly padding.
MOST_SHRINKING = 64  # A running sum that has fallen further has lost digits, and is taken afresh.
_MOST_MASS = 2.0**20  # In its cluster's units. float32 sums then stay far from overflow.
_AHEAD = 16  # Non-zeros whose sums are asked of memory early.
_FLOAT32_STEP, _UNDERFLOW = 2.0**-23, 1e-30
_SUMS_ERROR = 1e-10  # Well above what running sums lose, as a share of |x|² + |c|².


@struct
class Clusters:
    """A row's *score* for a centre is |x − c|² − |x|², which is `base + factor · (x · sums)`.

    Attributes:
        width: k, rounded up to whole vectors or pairs. The spare centres have infinite bases.
        nearest: Each row's nearest centre in this pass.
        summed: The cluster whose sums hold each row; k before the first pass.
        moved: Space for the numbers of all rows.
        sizes: How many rows have each value of `summed`.
        is_stale: Whether a cluster's sums must be taken afresh.
        units: Per cluster, a power of two on its rows' weights that keeps its mass near 1.
        sums: Of the weighted rows, by column and then by cluster.
        running, peaks: 3 × k: the sums of weights and of |x|², and |sums|²; the most they were.
        sums32, bases32, factors32: In float32, for rows times `scale`.
        longest: The length of the longest centre, times `scale`.
        rounding: Of rows on the sphere, and otherwise 0. Distances within it tie.
    """

    k: int
    width: int
    nearest: I32Ptr
    summed: I32Ptr
    moved: I32Ptr
    sizes: I32Ptr
    is_stale: I32Ptr
    units: F64Ptr
    sums: F64Ptr
    running: F64Ptr
    peaks: F64Ptr
    bases: F64Ptr
    factors: F64Ptr
    sums32: F32Ptr
    bases32: F32Ptr
    factors32: F32Ptr
    scale: float
    longest: float
    rounding: float


@inline_helper
def stretch_to_sphere(squares: Any) -> Any:
    """What takes means of these squared lengths to length 1; 0 for one with no direction."""
    return (squares >= NO_DIRECTION**2) / np.sqrt(np.maximum(squares, NO_DIRECTION**2))


@entry
def set_scores(clusters: Clusters) -> float:
    """The bases and factors of the present sums. Returns `longest`."""
    k, scale, largest = clusters.k, clusters.scale, 0.0
    for j in range(clusters.width):
        base, factor = np.inf, 0.0
        if j < k:
            mass = clusters.running[j]
            base, factor = max(clusters.running[2 * k + j], 0.0) / (mass * mass), -2 / mass
            if clusters.rounding:
                base, factor = 1.0, -2 * stretch_to_sphere(base) / mass
        clusters.bases[j], clusters.bases32[j] = base, base * scale * scale
        clusters.factors[j] = clusters.factors32[j] = factor
    for j in range(k):  # A far-off start overflows, which leaves every row to float64.
        largest = max(largest, clusters.bases32[j])
    return np.sqrt(largest)


@entry
def assign_to_few(rows: Csr, clusters: Clusters, buffer: Vector, first: int, end: int) -> int:
    """`assign_rows` for FEW centres."""
    squares, width, undecided = simd.pointer_to(buffer), clusters.width, 0
    starts, columns, values, labels = rows.starts, rows.columns, rows.values, clusters.nearest
    sums, bases, factors = clusters.sums, clusters.bases, clusters.factors
    margin = _SUMS_ERROR + clusters.rounding
    for i in range(first, end):
        best, second, nearest, square = np.inf, np.inf, 0, rows.squares[i]
        for j in range(0, width, 2):
            a = b = 0.0
            for place in range(starts[i], starts[i + 1]):
                at = columns[place] * width + j
                a, b = a + sums[at] * values[place], b + sums[at + 1] * values[place]
            squares[j] = a = bases[j] + factors[j] * a + square
            squares[j + 1] = b = bases[j + 1] + factors[j + 1] * b + square
            nearest = j + (b < a) if min(a, b) < best else nearest
            best, second = min(best, a, b), min(second, max(a, b), max(best, min(a, b)))
        if not second - best > 4 * margin * (square + abs(best)):
            nearest = _first_nearest(clusters, squares, best, square)
            undecided += nearest == UNDECIDED
        labels[i] = nearest
    return undecided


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
    start, stop = rows.starts[i], rows.starts[i + 1]
    _multiply(rows, start, stop, 1.0, clusters.sums, clusters.width, squares, simd.splat(0.0))
    best = simd.splat(np.inf)
    for j in range(0, clusters.width, WIDTH):
        scores = simd.add_product(
            simd.load(clusters.bases, j), simd.load(clusters.factors, j), simd.load(squares, j)
        )
        simd.store(squares, j, scores + rows.squares[i])
        best = simd.minimum(best, simd.load(squares, j))
    return _first_nearest(clusters, squares, simd.lane_min(best), rows.squares[i])


@helper
def _first_nearest(clusters: Clusters, squares: F64Ptr, least: float, own_square: float) -> int:
    """The lowest of the nearest centres; UNDECIDED if cancellation hides which those are."""
    # Any centre about as near is no longer than the row and this distance together.
    size = 3 * own_square + 2 * abs(least)
    is_sound = least >= LEAST_SHARE * own_square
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
def move_rows(rows: Csr, clusters: Clusters) -> int:
    """Move the rows to the sums of their `nearest`. Returns how many; or EMPTY_CLUSTER, unmoved."""
    k, nearest, summed, moved = clusters.k, clusters.nearest, clusters.summed, clusters.moved
    running, peaks, count, is_first = clusters.running, clusters.peaks, 0, summed[0] == k
    for i in range(rows.n):
        moved[count] = i
        count += nearest[i] != summed[i]
    if not _count_moves(clusters, count, np.intp(1)):
        _count_moves(clusters, count, np.intp(-1))
        return EMPTY_CLUSTER
    if not is_first:  # The sums hold the start until then, and are stale.
        _add_rows(rows, clusters, count, nearest, 1.0)
        for at in range(3 * k):
            peaks[at] = max(peaks[at], running[at])
        _add_rows(rows, clusters, count, summed, -1.0)
        for at in range(3 * k):
            clusters.is_stale[at % k] |= not running[at] * MOST_SHRINKING >= peaks[at]
            clusters.is_stale[at % k] |= not running[at % k] < _MOST_MASS
    for turn in range(count):
        summed[moved[turn]] = nearest[moved[turn]]
    return count


@helper
def _count_moves(clusters: Clusters, count: int, sign: int) -> bool:
    """Update the sizes, or undo that. Returns whether every cluster has a row."""
    for turn in range(count):
        clusters.sizes[clusters.nearest[clusters.moved[turn]]] += sign
        clusters.sizes[clusters.summed[clusters.moved[turn]]] -= sign
    least = 1
    for j in range(clusters.k):
        least = min(least, clusters.sizes[j])
    return least > 0


@entry
def clear_clusters(clusters: Clusters, which: Labels, first: int, end: int) -> None:
    """Zero their sums in columns `first` to `end`."""
    for f in range(first, end):
        for j in which:
            clusters.sums[f * clusters.width + j] = clusters.sums32[f * clusters.width + j] = 0


@entry
def sum_afresh(rows: Csr, clusters: Clusters) -> None:
    """Sum the stale clusters, which have been cleared, from their rows."""
    k, count = clusters.k, 0
    for at in range(3 * k):
        if clusters.is_stale[at % k]:
            clusters.running[at] = 0
    for i in range(rows.n):
        clusters.moved[count] = i
        count += clusters.is_stale[clusters.summed[i]]
    _add_rows(rows, clusters, count, clusters.summed, 1.0)
    for at in range(3 * k):
        if clusters.is_stale[at % k]:
            clusters.peaks[at] = clusters.running[at]


@helper
def _add_rows(rows: Csr, clusters: Clusters, count: int, labels: I32Ptr, sign: float) -> None:
    """Add the first `count` of `moved` to the clusters that `labels` gives, or take them out."""
    sums, width, k, which = clusters.sums, clusters.width, clusters.k, clusters.moved
    columns, values = rows.columns, rows.values
    for turn in range(count):
        if k > FEW:
            later = which[min(turn + 2, count - 1)]
            for place in range(rows.starts[later], rows.starts[later + 1]):
                simd.prefetch(sums + (columns[place] * width + labels[later]))
                simd.prefetch(clusters.sums32 + (columns[place] * width + labels[later]))
        i = which[turn]
        j, growth = labels[i], 0.0
        weight = sign * rows.weights[i] * clusters.units[j]
        for place in range(rows.starts[i], rows.starts[i + 1]):
            at = columns[place] * width + j
            old = sums[at]
            sums[at] = new = old + weight * values[place]
            if k > FEW:
                clusters.sums32[at] = new * clusters.scale
            growth += (new - old) * (new + old)
        clusters.running[j] += weight
        clusters.running[k + j] += weight * rows.squares[i]
        clusters.running[2 * k + j] += growth
