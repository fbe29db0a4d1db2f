"""The user's rows, read in float64.

Their dtype is a run-time code, so that one compiled kernel serves every dtype.
"""

import math
from typing import Any

import numpy as np

from kmx.core.arrays import Array, Matrix
from kmx.kernels import simd
from kmx.kernels.simd import F64_WIDTH, F64Ptr, I32Ptr, U8Ptr, entry, helper, inline_helper, struct

# Apart from the sign, the bytes in a value.
UINT8, INT8, FLOAT16, FLOAT32, FLOAT64, INT64 = 1, -1, 2, 4, 8, -8
DTYPE_CODES = {
    np.dtype("i1"): INT8,
    np.dtype("f2"): FLOAT16,
    np.dtype("u1"): UINT8,
    np.dtype("f4"): FLOAT32,
    np.dtype("f8"): FLOAT64,
    np.dtype("i8"): INT64,
}
LARGEST, SMALLEST = 1e140, 1e-140  # Beyond these, sums of squares overflow or vanish.
ANCHOR_RATIO = 2.0**20  # Values this many spreads from 0 are summed as differences from an anchor.
EUCLIDEAN, COSINE, CORRELATION = range(3)
NO_DIRECTION = 1e-12  # On the sphere, a mean or a centred row that is shorter counts as zero.
MAX_VIEW_COLUMNS = 4096  # A row that is read through a view is put together on the stack.

UNIT_STEPS = 1e12  # Unit rows are rounded to such steps, which makes those of x and 3x equal.
_ROUND = 1.5 * 2.0**52  # Adding it and taking it away rounds to a whole number.


@struct
class RowView:
    """Strided, selected or normalised rows, made as they are read where a copy would not fit.

    Attributes:
        dtype_code: That of the stored values, or 0 for no view.
        row_stride, column_stride: In bytes.
        indices: If `has_indices`, the stored row that each row stands for.
        distance: Unless EUCLIDEAN, rows are scaled to length 1.
    """

    dtype_code: int
    row_stride: int
    column_stride: int
    has_indices: bool
    indices: I32Ptr
    distance: int


NO_VIEW = RowView(0, 0, 0, False, np.empty(0), EUCLIDEAN)


@struct
class RowSource:
    """The n × d rows `values / divisor`.

    Attributes:
        width: d rounded up to a multiple of 8, to which float64 centres and sums are padded.
    """

    values: U8Ptr
    dtype_code: int
    row_bytes: int
    n: int
    d: int
    width: int
    divisor: float
    is_weighted: bool
    weights: F64Ptr
    row_view: RowView


def padded(count: int, step: int) -> int:
    return -(-count // step) * step


def padded_rows(rows: Array, width: int) -> Matrix:
    wide = np.zeros((len(rows), width))
    wide[:, : rows.shape[1]] = rows
    return wide


@simd.with_stack_array(MAX_VIEW_COLUMNS)
def source_row(source: RowSource, i: int, buffer: F64Ptr) -> U8Ptr:
    """Row i, for `read_f64x8`. It lasts until this call is next made, or its caller returns."""
    if simd.unlikely(source.row_view.dtype_code != 0):
        _read_through_view(source, i, buffer)
        return simd.reinterpret(buffer, np.uint8)
    return row_address(source, i)


@inline_helper
def row_address(source: RowSource, i: int) -> U8Ptr:
    """Row i as it is stored. With a view it is not that row, and may only be prefetched."""
    return source.values + i * source.row_bytes


@inline_helper
def prefetch_row(source: RowSource, i: int) -> None:
    """Up to the end of its last vector, for which even a masked load waits."""
    row, size = row_address(source, i), source.width * abs(source.dtype_code)
    for offset in range(0, min(size, 128 * simd.CACHE_LINE), simd.CACHE_LINE):
        simd.prefetch(row + offset)
    simd.prefetch(row + (size - 1))


@inline_helper
def weight_of(source: RowSource, i: int) -> float:
    return source.weights[i] if source.is_weighted else 1.0


@inline_helper
def read_f64x8(row: U8Ptr, dtype_code: int, f: int, d: int) -> Any:
    """Columns f to f + 7 of a row, with zeros past its end."""
    if f + F64_WIDTH <= d:
        return read_full_f64x8(row, dtype_code, f)
    if dtype_code == FLOAT64:
        return simd.load_partial_f64x8(simd.reinterpret(row, np.float64), f, d - f)
    if dtype_code == FLOAT32:
        return simd.load_partial_f64x8(simd.reinterpret(row, np.float32), f, d - f)
    if dtype_code == UINT8:
        return simd.load_partial_f64x8(row, f, d - f)
    if dtype_code == INT64:
        return simd.load_partial_f64x8(simd.reinterpret(row, np.int64), f, d - f)
    return _read_few(row + f * abs(dtype_code), dtype_code, d - f)


@helper
def _read_few(place: U8Ptr, dtype_code: int, count: int) -> Any:
    """Under eight int8 or float16 values. Masked loads of those would be slow to compile."""
    few = simd.small_array(np.uint8)
    for at in range(2 * F64_WIDTH):
        few[at] = place[at] if at < count * abs(dtype_code) else 0
    return read_full_f64x8(few, dtype_code, np.intp(0))


@inline_helper
def read_full_f64x8(row: U8Ptr, dtype_code: int, f: int) -> Any:
    if dtype_code == FLOAT64:
        return simd.load_f64x8(simd.reinterpret(row, np.float64), f)
    if dtype_code == FLOAT32:
        return simd.load_f64x8(simd.reinterpret(row, np.float32), f)
    if dtype_code == UINT8:
        return simd.load_f64x8(row, f)
    if dtype_code == INT64:
        return simd.load_f64x8(simd.reinterpret(row, np.int64), f)
    if dtype_code == INT8:
        return simd.load_f64x8(simd.reinterpret(row, np.int8), f)
    return simd.load_float16(simd.reinterpret(row, np.int16), f)


@inline_helper
def divided(values: Any, divisor: float) -> Any:
    """Most tables have a divisor of 1, and a division would take longer than all else."""
    return values / divisor if simd.unlikely(divisor != 1) else values


for_each_dtype = simd.specialized(DTYPE_CODES.values())
"""A loop whose first argument is a dtype code, compiled once for each so that it never tests it."""


@helper
def _read_through_view(source: RowSource, i: int, out: F64Ptr) -> None:
    view, d = source.row_view, source.d
    row = source.values + (view.indices[i] if view.has_indices else i) * view.row_stride
    if view.column_stride == abs(view.dtype_code):
        for f in range(0, d, F64_WIDTH):
            simd.store_partial(out, f, read_f64x8(row, view.dtype_code, f, d), d - f)
    else:
        for f in range(d):
            out[f] = _read_value(row + f * view.column_stride, view.dtype_code)
    if view.distance != EUCLIDEAN:
        _scale_to_unit_length(out, d, view.distance == CORRELATION)


@inline_helper
def _read_value(place: U8Ptr, dtype_code: int) -> float:
    if dtype_code == FLOAT64:
        return simd.reinterpret(place, np.float64)[0]
    if dtype_code == FLOAT32:
        return np.float64(simd.reinterpret(place, np.float32)[0])
    if dtype_code in (FLOAT16, INT8):
        return simd.lane(_read_few(place, dtype_code, np.intp(1)), 0)
    return np.float64(place[0] if dtype_code == UINT8 else simd.reinterpret(place, np.int64)[0])


@inline_helper
def _scale_to_unit_length(row: F64Ptr, d: int, is_centered: bool) -> None:
    """A row with no direction becomes zeros."""
    sums = raw_squares = squares = simd.splat_f64x8(0.0)
    for f in range(0, d, F64_WIDTH):
        values = simd.load_partial_f64x8(row, f, d - f)
        sums, raw_squares = sums + values, raw_squares + values * values
    mean = simd.lane_sum(sums) / d if is_centered else 0.0
    for f in range(0, d if is_centered else 0, F64_WIDTH):
        gaps = simd.load_partial_f64x8(row, f, d - f) - mean
        gaps = simd.where(simd.f64x8_numbers() < d - f, gaps, 0)
        squares += gaps * gaps
    square = simd.lane_sum(squares if is_centered else raw_squares)
    has_direction = square > simd.lane_sum(raw_squares) * NO_DIRECTION**2
    factor = UNIT_STEPS / math.sqrt(square) if has_direction else 0.0
    for f in range(0, d, F64_WIDTH):
        steps = (simd.load_partial_f64x8(row, f, d - f) - mean) * factor + _ROUND - _ROUND
        simd.store_partial(row, f, steps / UNIT_STEPS, d - f)


@entry
def copy_rows(source: RowSource, out: Matrix, first: int, end: int) -> None:
    """Write out the rows of a view."""
    for i in range(first, end):
        _read_through_view(source, i, simd.pointer_to(out) + i * source.d)
