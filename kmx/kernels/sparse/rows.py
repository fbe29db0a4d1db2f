"""The lists of each row's non-zeros."""

import numpy as np

from kmx.core.arrays import Labels, Matrix, Vector
from kmx.kernels.exact import exact_square
from kmx.kernels.partition import own_distances
from kmx.kernels.simd.helpers import entry
from kmx.kernels.simd.lanes import WIDTH, lane, load
from kmx.kernels.simd.machine import (
    append_set,
    lowest_bit,
    pointer_to,
    reinterpret,
)
from kmx.kernels.simd.structs import Doubles, Integers, Longs, struct
from kmx.kernels.source import Source, padded_rows, read_octet, source_row
from kmx.rows.dense import DenseRows

# On narrower or fuller rows, Lloyd with bounds can be the quicker.
_LEAST_COLUMNS, _VALUES_PER_NON_ZERO = 512, 100
_LEAST_VALUES = 2**17  # A smaller fit is so quick that even a look at the rows would show.
LEAST_SHARE = 1 / 16  # A difference that is this much of its terms keeps about twelve digits.


@struct
class NonZeros:
    """Row i has `values[starts[i]:starts[i + 1]]` in those `columns`, and `squares[i]` = |x|²."""

    starts: Longs
    columns: Integers
    values: Doubles
    squares: Doubles


def non_zeros(points: DenseRows) -> NonZeros | None:
    """The lists of the rows, made once; None unless the rows are wide and mostly zeros."""
    if points.d < _LEAST_COLUMNS or points.n * points.d < _LEAST_VALUES or points.divisor != 1:
        return None
    return points.derived(_list_if_few)


def _list_if_few(points: DenseRows) -> NonZeros | None:
    n, d, sample = points.n, points.d, points.rows(slice(None, None, points.n // 4 + 1))
    if np.count_nonzero(sample != 0) * _VALUES_PER_NON_ZERO > 2 * sample.size:
        return None
    most = n * d // _VALUES_PER_NON_ZERO
    columns, values = np.empty(most + d + 1, np.int32), np.empty(most + d + 1)
    rows = NonZeros(np.zeros(n + 1, np.int64), columns, values, np.zeros(n))
    words = np.empty(2 * d + WIDTH, np.int32)
    return rows if _list_rows(points.source, rows, most, words) else None


@entry
def _list_rows(source: Source, rows: NonZeros, most: int, words: Labels) -> bool:
    """Fill `rows`, or give up once there are over `most`. `words` is scratch room for one row."""
    d, count = source.d, 0
    shift = lowest_bit(abs(source.form))  # From a byte of the row to its column.
    whole_words = source.row_bytes // (4 * WIDTH) * WIDTH
    for i in range(source.n):
        # Whatever their type, zeros are passed over as 4-byte words, sixteen at a time.
        row, found, f = source_row(source, i), 0, 0
        for word in range(0, whole_words, WIDTH):
            is_set = load(reinterpret(row, np.int32), word) != 0
            found = append_set(pointer_to(words), found, word, is_set)
        words[found] = whole_words  # The rest of the row is read value by value.
        for place in range(found + 1):
            f = max(f, 4 * words[place] >> shift)
            end = ((4 * words[place] + 3) >> shift) + 1 if place < found else d
            while f < end:
                value = lane(read_octet(row, source.form, f, d), 0)
                rows.columns[count], rows.values[count] = f, value
                count += value != 0
                f += 1
        if count > most:
            return False
        rows.starts[i + 1] = count
        for place in range(rows.starts[i], count):
            rows.squares[i] += rows.values[place] ** 2
    return True


def own_squares(points: DenseRows, labels: Labels, centers: Matrix) -> Vector:
    """`own_distances` to about twelve digits, which is much quicker for mostly zeros."""
    if (rows := non_zeros(points)) is None:
        return own_distances(points, labels, centers)
    squares = rows.squares + np.einsum("ij,ij->i", centers, centers)[labels]
    _take_products(points.source, rows, labels, padded_rows(centers, points.source.width), squares)
    return squares


@entry
def _take_products(
    source: Source, rows: NonZeros, labels: Labels, centers: Matrix, squares: Vector
) -> None:
    """Turn each row's |x|² + |c|² into |x − c|²."""
    for i in range(source.n):
        center, square = pointer_to(centers) + labels[i] * source.width, squares[i]
        for place in range(rows.starts[i], rows.starts[i + 1]):
            square -= 2 * rows.values[place] * center[rows.columns[place]]
        is_sound = square >= LEAST_SHARE * squares[i]
        squares[i] = square if is_sound else exact_square(source, i, center)
