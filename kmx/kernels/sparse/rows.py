"""Lengths, means and distances of sparse rows, in float64."""

import numpy as np

from kmx.core.arrays import Indices, Labels, Matrix, ReadOnlyMatrix, Vector
from kmx.kernels import simd
from kmx.kernels.simd import WIDTH, F64Ptr, I32Ptr, I64Ptr, entry, helper, inline_helper, struct

LEAST_SHARE = 1 / 16
"""|x|² − 2 x·c + |c|² keeps its digits if it is at least this share of |x|² + |c|²."""

SOUND, REPEATED, OUT_OF_RANGE = range(3)


@struct
class Csr:
    """Row i has `values[starts[i]:starts[i + 1]]` in those `columns`, and `squares[i]` = |x|²."""

    n: int
    d: int
    starts: I64Ptr
    columns: I32Ptr
    values: F64Ptr
    squares: F64Ptr
    weights: F64Ptr


@struct
class Postings:
    """The same values by column: column f has `values[starts[f]:starts[f + 1]]` in those `rows`."""

    starts: I64Ptr
    rows: I32Ptr
    values: F64Ptr


@entry
def fill_squares(rows: Csr, last_rows: Labels) -> int:
    """Also says whether each row names only its own columns, once each. `last_rows` is d zeros."""
    found = SOUND
    for i in range(rows.n):
        square = 0.0
        for place in range(rows.starts[i], rows.starts[i + 1]):
            f = rows.columns[place]
            if not 0 <= f < rows.d:
                return OUT_OF_RANGE
            if last_rows[f] == i + 1:
                found = REPEATED
            last_rows[f] = i + 1
            square += rows.values[place] * rows.values[place]
        rows.squares[i] = square
    return found


@entry
def copy_rows(rows: Csr, which: Indices, chosen: Csr) -> None:
    """Fill all of `chosen` but its weights."""
    columns, values, to = chosen.columns, chosen.values, 0
    for at, i in enumerate(which):
        chosen.starts[at], chosen.squares[at] = to, rows.squares[i]
        for place in range(rows.starts[i], rows.starts[i + 1]):
            columns[to], values[to] = rows.columns[place], rows.values[place]
            to += 1
    chosen.starts[len(which)] = to


@entry
def fill_dense(rows: Csr, which: Indices, table: Matrix) -> None:
    """`table` is zeros."""
    for at, i in enumerate(which):
        for place in range(rows.starts[i], rows.starts[i + 1]):
            table[at, rows.columns[place]] = rows.values[place]


@entry
def find_distinct(rows: Csr, order: Labels, point: Vector, firsts: Labels) -> int:
    """Fill `firsts` with rows of `order` that differ, and return how many. `point` is zeros."""
    count = 0
    for i in order:
        size, earlier = 0, 0
        for place in range(rows.starts[i], rows.starts[i + 1]):
            point[rows.columns[place]] = rows.values[place]
            size += rows.values[place] != 0
        while earlier < count and not _equals(rows, firsts[earlier], point, size):
            earlier += 1
        firsts[count] = i
        count += earlier == count
        if count == len(firsts):
            break
        for place in range(rows.starts[i], rows.starts[i + 1]):
            point[rows.columns[place]] = 0
    return count


@inline_helper
def _equals(rows: Csr, i: int, point: Vector, size: int) -> bool:
    """Whether row i is this point, which has `size` non-zeros."""
    for place in range(rows.starts[i], rows.starts[i + 1]):
        if rows.values[place] != point[rows.columns[place]]:
            return False
        size -= rows.values[place] != 0
    return size == 0


@entry
def fill_means(
    rows: Csr, labels: Labels, masses: Vector, means: Matrix, first: int, end: int
) -> None:
    """Those of clusters `first` to `end`. `means` is zeros."""
    for i in range(rows.n):
        if first <= labels[i] < end:
            mean = simd.pointer_to(means) + labels[i] * rows.d
            for place in range(rows.starts[i], rows.starts[i + 1]):
                mean[rows.columns[place]] += rows.weights[i] * rows.values[place]
    for j in range(first, end):
        mean, mass = simd.pointer_to(means) + j * rows.d, masses[j] or 1.0
        for f in range(0, rows.d & -WIDTH, WIDTH):
            simd.store(mean, f, simd.load(mean, f) / mass)
        for f in range(rows.d & -WIDTH, rows.d):
            mean[f] /= mass


@entry
def fill_lengths(centers: ReadOnlyMatrix, lengths: Matrix) -> None:
    """Each centre's squared length, as a sum and the part of it that rounding lost."""
    for j in range(len(centers)):
        total = lost = 0.0
        for f in range(centers.shape[1]):
            if centers[j, f]:
                total, lost = _add(total, lost, centers[j, f] * centers[j, f])
        lengths[j, 0], lengths[j, 1] = total, lost


@entry
def fill_own_squares(
    rows: Csr,
    labels: Labels,
    centers: ReadOnlyMatrix,
    lengths: Matrix,
    squares: Vector,
    first: int,
    end: int,
) -> None:
    for i in range(first, end):
        j = labels[i]
        center = simd.pointer_to(centers) + j * rows.d
        squares[i] = _direct_square(rows, i, center, lengths[j, 0], lengths[j, 1])


@entry
def fill_nearer_squares(
    rows: Csr, postings: Postings, row: int, before: Vector, point: Vector, squares: Vector
) -> None:
    """The less of `before` and each row's squared distance to this row.

    `point` and `squares` are zeros.
    """
    total = lost = 0.0
    for place in range(rows.starts[row], rows.starts[row + 1]):
        f, value = rows.columns[place], rows.values[place]
        point[f] = value
        total, lost = _add(total, lost, value * value)
        for other in range(postings.starts[f], postings.starts[f + 1]):
            squares[np.uint32(postings.rows[other])] -= 2 * value * postings.values[other]
    for i in range(rows.n):
        size = rows.squares[i] + total
        square = size + simd.pointer_to(squares)[i]
        if square < LEAST_SHARE * size:
            square = _direct_square(rows, i, simd.pointer_to(point), total, lost)
        simd.pointer_to(squares)[i] = min(square, simd.pointer_to(before)[i])


@helper
def _direct_square(rows: Csr, i: int, center: F64Ptr, total: float, lost: float) -> float:
    """Differences in the row's own columns, plus what is left of the centre's squared length.

    That remainder is taken in double-double arithmetic, since it may be far less than the length.
    """
    inside = 0.0
    for place in range(rows.starts[i], rows.starts[i + 1]):
        value = center[rows.columns[place]]
        inside += (rows.values[place] - value) * (rows.values[place] - value)
        total, lost = _add(total, lost, -(value * value))
    return inside + max(total + lost, 0.0)


@inline_helper
def _add(total: float, lost: float, term: float) -> tuple[float, float]:
    """Knuth's TwoSum: the new total, and all that rounding has lost so far."""
    new = total + term
    added = new - total
    return new, lost + ((total - (new - added)) + (term - added))
