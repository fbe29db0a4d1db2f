"""A quantised copy of the rows and centres, whose distances have a known worst-case error.

Rows are shifted by `-origin`, multiplied by a power of two, and stored in 32-bit words:

- AS_FLOAT32: a float32 per word. Distances are sums of squared differences.
- AS_INT16: two int16 per word, with a step size (`unit`) per row, so that an outlier costs other
  rows no digits. Distances come from exact integer dot products, at twice the speed.
- AS_BYTES: the user's uint8 or int8 rows themselves, widened to int16 as they are read.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from kmx.kernels import simd
from kmx.kernels.simd import F64_WIDTH, WIDTH, F32Ptr, F64Ptr, U8Ptr, inline_helper, struct
from kmx.kernels.source import RowSource, padded

AS_FLOAT32, AS_INT16, AS_BYTES = range(3)
OVERREAD = 128  # Bytes that a kernel may read past the end of a row.
SPARE_CENTERS = 8  # And centres past the last.

MIN_LENGTH, MAX_LENGTH = 2.0**-20, 2.0**36  # The longest row is scaled to within these lengths.
REMOTE = 2.0**56  # A centre beyond this length is taken to be this far from every row.
FAR = 2.0**60  # Stands for an infinite distance. Its square still fits a float32.

ROUND = 1.5 * 2.0**23  # Added to a float32, it leaves the nearest whole number in the low bits.
_ROUNDING = 2.0**-24
MIN_INT16_COLUMNS, MAX_INT16_COLUMNS = 12, 2**15  # Outside these, rows are kept in float32.
INT16_MAX = 32767.0
MAX_INT16_LENGTH = 46000.0  # Its square fits an int32.


@struct
class QuantizedRows:
    """The rows, and the terms of the error bounds. docs/kernels.md derives those.

    Attributes:
        sign_bits: For int8 rows, those of a pair of bytes that are widened to int16. Else 0.
        stride, center_stride: Bytes from one row to the next, and from one centre to the next.
        last_row: Row `last`, at an address where it is safe to read past its end.
        lengths, units: Each quantised row's length and step size. AS_FLOAT32 stores neither: its
            rounding is relative to the length, which serves as the unit too.
        joined_origin: The origin, repeated `rows_at_once` times.
        row_error, center_error: A quantised row or centre is within so many units of the true one.
        relative_error: A quantised centre's error is also at most this share of its length.
        center_limit: The most units in a centre's length, so that no dot product overflows.
        cancellation: A squared distance's error, as a share of the row's squared length.
        absolute_error: An error that any distance may have.
        safety_factor: Covers all errors that are proportional to the distance itself.
    """

    buffer: U8Ptr
    rows: U8Ptr
    scale: float
    sign_bits: int
    kind: int
    words: int
    stride: int
    center_stride: int
    last: int
    last_row: U8Ptr
    lengths: F32Ptr
    units: F32Ptr
    origin: F64Ptr
    joined_origin: F64Ptr
    row_error: simd.Float32
    center_error: simd.Float32
    relative_error: simd.Float32
    center_limit: float
    cancellation: simd.Float32
    absolute_error: simd.Float32
    safety_factor: simd.Float32


@struct
class QuantizedCenters:
    """The centres, quantised like the rows and padded with zeros.

    Attributes:
        bases: The part of a squared distance that depends on the centre alone.
        error, longest: The largest error and length of a centre, set by `set_center_maxima`.
    """

    buffer: U8Ptr
    rows: U8Ptr
    bases: F32Ptr
    units: F32Ptr
    error: simd.Float32
    longest: simd.Float32

    VARIABLES = ("error", "longest")


def best_kind(source: RowSource) -> int:
    """Integers pay once rows are long enough to outweigh their more frequent near ties."""
    if not MIN_INT16_COLUMNS <= source.d <= MAX_INT16_COLUMNS:
        return AS_FLOAT32
    return AS_BYTES if abs(source.dtype_code) == 1 and source.d >= OVERREAD else AS_INT16


@inline_helper
def rows_at_once(d: int) -> int:
    """How many short rows are converted to float32 as one long row."""
    return WIDTH if d < 2 * WIDTH else 1


@lru_cache(256)
def plan_rows(n: int, d: int, kind: int) -> tuple[int, int, tuple[Any, ...]]:
    """The size of the buffer, what `rows` is, and the members after `sign_bits`."""
    layout = simd.BufferLayout()
    if kind == AS_FLOAT32:
        words, stride, error, share = d, 4 * d, 2 * _ROUNDING, 2 * _ROUNDING
    else:
        words = (d + 1) // 2
        stride = d if kind == AS_BYTES else 2 * padded(d, F64_WIDTH if d < 256 else 32)
        error = 0.51 * math.sqrt(d)
        share = 1.01 * error / INT16_MAX
    copy = layout.reserve(QuantizedRows, rows=0 if kind == AS_BYTES else n * stride + OVERREAD)
    rows = 0 if kind == AS_FLOAT32 else padded(n, WIDTH)
    arrays = layout.reserve(
        QuantizedRows, last_row=d + OVERREAD, origin=padded(d, WIDTH), lengths=rows, units=rows,
        joined_origin=padded(d * rows_at_once(d), WIDTH) * (kind == AS_FLOAT32),
    )  # fmt: skip
    if kind != AS_BYTES:
        arrays["last_row"] = simd.region((n - 1) * stride, stride + OVERREAD)
    members = simd.in_order(
        QuantizedRows,
        **arrays,
        kind=kind,
        words=words,
        stride=stride,
        center_stride=4 * padded(words, F64_WIDTH if kind == AS_FLOAT32 else 2 * WIDTH),
        last=n - 1,
        row_error=0.0 if kind == AS_BYTES else error,
        center_error=error,
        relative_error=share,
        center_limit=MAX_INT16_LENGTH,
        cancellation=0.0 if kind == AS_FLOAT32 else 28 * _ROUNDING,
        absolute_error=2.0**-50,
        safety_factor=(1 + _ROUNDING) ** (64 + (d if kind == AS_FLOAT32 else 0)),
    )
    return layout.size, copy["rows"], members


def plan_centers(layout: simd.BufferLayout, d: int, k: int) -> tuple[Any, ...]:
    """The members after `buffer`, with space for centres of any kind."""
    count = k + SPARE_CENTERS
    arrays = layout.reserve(
        QuantizedCenters, rows=count * 4 * padded(d, 2 * WIDTH), bases=count, units=count
    )
    return simd.in_order(QuantizedCenters, **arrays, error=0.0, longest=0.0)


@inline_helper
def quantized_row(qrows: QuantizedRows, i: int) -> U8Ptr:
    return qrows.last_row if i == qrows.last else qrows.rows + i * qrows.stride


@inline_helper
def set_center_maxima(qrows: QuantizedRows, qcenters: QuantizedCenters, k: int) -> None:
    unit = base = np.float32(0)
    for c in range(k):
        unit, base = max(unit, qcenters.units[c]), max(base, qcenters.bases[c])
    qcenters.error = unit * qrows.center_error
    qcenters.longest = (unit if qrows.kind == AS_FLOAT32 else 0) + math.sqrt(base) + qcenters.error


@inline_helper
def _error(
    qrows: QuantizedRows, qcenters: QuantizedCenters, distances: Any, lengths: Any, units: Any
) -> Any:
    """The most that quantising the row and the centre can change their distance by."""
    of_center = simd.minimum((lengths + distances) * qrows.relative_error, qcenters.error)
    return simd.add_product(of_center + qrows.absolute_error, units, qrows.row_error)


@inline_helper
def upper_bound(
    qrows: QuantizedRows, qcenters: QuantizedCenters, squares: Any, lengths: Any, units: Any
) -> Any:
    """Of true distances, from the quantised squared distances of rows with these lengths."""
    squares = simd.add_product(squares, lengths * qrows.cancellation, lengths)
    distances = simd.sqrt(simd.maximum(squares, 0))
    return (distances + _error(qrows, qcenters, distances, lengths, units)) * qrows.safety_factor


@inline_helper
def lower_bound(
    qrows: QuantizedRows, qcenters: QuantizedCenters, squares: Any, lengths: Any, units: Any
) -> Any:
    distances = simd.sqrt(simd.maximum(squares - lengths * qrows.cancellation * lengths, 0))
    under = np.float32(2) - qrows.safety_factor
    return distances * under - _error(qrows, qcenters, distances, lengths, units)


@inline_helper
def square_limit(
    qrows: QuantizedRows, qcenters: QuantizedCenters, distances: Any, lengths: Any, units: Any
) -> Any:
    """The most that a quantised squared distance can be, if the true one is `distances`."""
    most = (distances + _error(qrows, qcenters, distances, lengths, units)) * qrows.safety_factor
    return simd.add_product(most * most, lengths * qrows.cancellation, lengths)


@inline_helper
def is_surely_nearer(
    qrows: QuantizedRows, qcenters: QuantizedCenters, i: int, upper: float, rival: float
) -> bool:
    """A tighter test, for a row whose bounds overlap. It settles most cases in long, noisy rows.

    A row's error changes its distances to two centres alike where both lie near the origin: the
    difference of their squares changes by at most 4 × error × longest.
    """
    if qrows.kind != AS_INT16:
        return False
    error = np.float64(qrows.units[i]) * qrows.row_error
    high, low = upper - 0.999 * error, rival + 0.999 * error
    return low > high and (low - high) * (low + high) > 4.01 * error * qcenters.longest
