"""Filling `QuantizedRows` and `QuantizedCenters`."""

import math
from typing import Any

import numpy as np

from kmx.kernels import simd
from kmx.kernels.dense.quantized import (
    AS_BYTES,
    AS_FLOAT32,
    AS_INT16,
    INT16_MAX,
    MAX_INT16_COLUMNS,
    MAX_INT16_LENGTH,
    REMOTE,
    ROUND,
    QuantizedCenters,
    QuantizedRows,
    plan_rows,
    rows_at_once,
)
from kmx.kernels.exact import byte_square, squared_length
from kmx.kernels.simd import F64_WIDTH, WIDTH, F32Ptr, F64Ptr, U8Ptr, entry, helper, inline_helper
from kmx.kernels.source import (
    FLOAT64,
    INT8,
    LARGEST,
    RowSource,
    for_each_dtype,
    read_f64x8,
    read_full_f64x8,
    row_address,
    source_row,
)
from kmx.kernels.threads import over_ranges

_BATCH_VALUES = 2**12
_MAX_MEDIANS = 24
_AHEAD_BYTES = 2**13
_staging = simd.stack_array(MAX_INT16_COLUMNS)  # Rows in float32, on their way to int16.


def quantize(
    source: RowSource, kind: int, threads: int, scale: float = 1.0
) -> tuple[QuantizedRows, float]:
    """Also returns the longest row's length, which `scale` must bring within MIN and MAX_LENGTH."""
    n, d = source.n, source.d
    size, rows, members = plan_rows(n, d, kind)
    if kind == AS_BYTES:
        sign_bits = 0x80_0080 if source.dtype_code == INT8 else 0
        qrows = QuantizedRows(simd.new_buffer(size), source.values, scale, sign_bits, *members)
        simd.array_at(qrows, qrows.last_row, d, source.values.dtype)[:] = source.values[-1]
    else:
        qrows = QuantizedRows(simd.new_buffer(size, np.empty), rows, scale, 0, *members)
    longest = max(over_ranges(_quantize_rows, n, d, threads, source, qrows))
    if kind == AS_BYTES:
        qrows.center_limit = (2**31 - 1) / (1.001 * longest + 1) - 2 * qrows.center_error
    elif source.divisor != 1:  # Dividing a row by it rounds relative to the unshifted values.
        origin = simd.array_at(qrows, qrows.origin, d, float)
        qrows.absolute_error += 2.0**-50 * scale * math.hypot(*origin)
    return qrows, longest


@entry
def _quantize_rows(source: RowSource, qrows: QuantizedRows, first: int, end: int) -> float:
    """Returns an upper bound on the rows' lengths, or infinity for bad values."""
    if qrows.kind != AS_BYTES:  # Its origin is zero.
        needs_good_origin = (
            qrows.kind == AS_INT16 and source.d >= 48 and not source.row_view.dtype_code
        )
        medians = min(source.n // 256 + 1, _MAX_MEDIANS) if needs_good_origin else 1
        _find_origin(source, qrows.origin, medians)  # Each thread writes the same values.
    is_in_range = squared_length(qrows.origin, source.d) <= LARGEST * LARGEST
    if qrows.kind == AS_FLOAT32:
        square = _rows_to_float32(source.dtype_code, source, qrows, first, end)
    elif qrows.kind == AS_INT16:
        square = _rows_to_int16(source.dtype_code, source, qrows, first, end)
    else:
        square = _measure_bytes(source, qrows, first, end)
    return math.sqrt(square) if is_in_range else np.inf


@for_each_dtype
def _rows_to_float32(
    dtype_code: int, source: RowSource, qrows: QuantizedRows, first: int, end: int
) -> float:
    """Short rows are joined into one long row, as is the origin, so that no lane is wasted."""
    d, step = source.d, 1 if source.row_view.dtype_code else rows_at_once(source.d)
    for f in range(step * d):
        qrows.joined_origin[f] = qrows.origin[f] if f < d else qrows.joined_origin[f - d]
    top = total = simd.zeros()
    for i in range(first, end, step):
        out = simd.reinterpret(qrows.rows + i * qrows.stride, np.float32)
        count = min(step, end - i) * d
        row, origin = source_row(source, i), qrows.joined_origin
        sums, tops = _write_float32(row, dtype_code, count, 1.0, origin, qrows.scale, out, count)
        top, total = simd.maximum(tops, top), total + sums
    return d * np.float64(_lane_max(top)) if simd.lane_sum(total) >= 0 else np.inf


@for_each_dtype
def _rows_to_int16(
    dtype_code: int, source: RowSource, qrows: QuantizedRows, first: int, end: int
) -> float:
    """Rows go in batches, whose lengths and units are then found together, a row to a lane."""
    d, origin, width = source.d, qrows.origin, (source.d + WIDTH - 1) & -WIDTH
    staged, batch = _staging(np.float32), min(_BATCH_VALUES // width + 1, WIDTH)
    sum_vectors = simd.vector_array(np.float32)
    top_vectors = simd.vector_array(np.float32)
    int_vectors = simd.vector_array(np.int32)
    factors, top, total = simd.small_array(np.float32), simd.zeros(), simd.zeros()
    for start in range(first, end, batch):
        count = min(batch, end - start)
        for r in range(count):
            row, out = source_row(source, start + r), staged + r * width
            sums, tops = _write_float32(row, dtype_code, d, 1.0, origin, qrows.scale, out, width)
            simd.store(sum_vectors, r * WIDTH, sums)
            simd.store(top_vectors, r * WIDTH, tops)
        squares = simd.where(simd.first_lanes(count), simd.vector_sums(sum_vectors), 0)
        units = _int16_units(squares, simd.vector_maxima(top_vectors), MAX_INT16_LENGTH)
        simd.store(factors, 0, 1 / units)
        for r in range(count):
            ints = qrows.rows + (start + r) * qrows.stride
            int_sums = _write_int16(staged + r * width, d, factors[r], ints)
            simd.store(int_vectors, r * WIDTH, int_sums)
        lengths = simd.sqrt(simd.to_float32(simd.int_vector_sums(int_vectors))) * units
        simd.store_partial(qrows.lengths, start, lengths, count)
        simd.store_partial(qrows.units, start, units, count)
        top, total = simd.maximum(squares, top), total + squares
    return np.float64(_lane_max(top)) if simd.lane_sum(total) >= 0 else np.inf


@inline_helper
def _measure_bytes(source: RowSource, qrows: QuantizedRows, first: int, end: int) -> float:
    most, zero = 0, simd.reinterpret(qrows.origin, np.uint8)
    for i in range(first, end):
        square = byte_square(row_address(source, i), zero, source.d, qrows.sign_bits)
        qrows.lengths[i], qrows.units[i], most = math.sqrt(square), 1, max(most, square)
    return float(most)


@helper
def quantize_center(
    source: RowSource,
    qrows: QuantizedRows,
    qcenters: QuantizedCenters,
    j: int,
    center: F64Ptr,
    offset: float,
) -> None:
    """Write centre j. `offset` is added to all its squared distances."""
    out, row = qcenters.rows + j * qrows.center_stride, simd.reinterpret(center, np.uint8)
    d, dtype_code, is_float32 = source.d, np.intp(FLOAT64), qrows.kind == AS_FLOAT32
    floats = simd.reinterpret(out, np.float32) if is_float32 else _staging(np.float32)
    capacity = d if is_float32 else d + WIDTH
    sums, tops = _write_float32(
        row, dtype_code, d, source.divisor, qrows.origin, qrows.scale, floats, capacity
    )
    square, base = simd.lane_sum(sums), offset * qrows.scale * qrows.scale
    units = _int16_units(simd.splat(square), simd.splat(_lane_max(tops)), qrows.center_limit)
    unit = math.sqrt(square) if is_float32 else simd.lane(units, 0)
    if not square < REMOTE * REMOTE:
        base, unit = REMOTE * REMOTE, np.float32(0)
        for place in range(qrows.center_stride):
            out[place] = 0
    elif not is_float32:
        _write_int16(floats, d, np.float32(1) / unit, out)
        squares = simd.splat(0.0)  # Against rows of bytes, a centre's square may overflow an int32.
        for word in range(0, qrows.words, WIDTH):
            pairs = simd.load(simd.reinterpret(out, np.int32), word)
            squares += simd.to_float64(simd.dot_pairs(pairs, pairs))
        base += simd.lane_sum(squares) * unit * unit
    qcenters.bases[j], qcenters.units[j] = base, unit


@inline_helper
def _write_float32(
    row: U8Ptr,
    dtype_code: int,
    d: int,
    gain: float,
    origin: F64Ptr,
    scale: float,
    out: F32Ptr,
    capacity: int,
) -> tuple[Any, Any]:
    """Write `(row * gain - origin) * scale`, then zeros up to `capacity` values.

    Returns, by lane, the sum of the squares and the largest.
    """
    sums = tops = simd.zeros()
    f, ahead = 0, row + _AHEAD_BYTES
    while f + WIDTH <= d:
        simd.prefetch(ahead + f * abs(dtype_code))
        simd.prefetch(ahead + (f + 8) * abs(dtype_code))
        low = read_full_f64x8(row, dtype_code, f) * gain - simd.load_f64x8(origin, f)
        high = read_full_f64x8(row, dtype_code, f + 8) * gain - simd.load_f64x8(origin, f + 8)
        values = simd.join_f64x8(low * scale, high * scale)
        simd.store(out, f, values)
        sums, tops, f = sums + values * values, simd.maximum(values * values, tops), f + WIDTH
    if f == d:
        return sums, tops
    simd.prefetch(ahead + f * abs(dtype_code))
    simd.prefetch(ahead + (f + 8) * abs(dtype_code))
    low = read_f64x8(row, dtype_code, f, d) * gain - simd.load_f64x8(origin, f)
    high = read_f64x8(row, dtype_code, f + 8, d) * gain - simd.load_f64x8(origin, f + 8)
    values = simd.where(simd.first_lanes(d - f), simd.join_f64x8(low * scale, high * scale), 0)
    simd.store_partial(out, f, values, capacity - f)
    return sums + values * values, simd.maximum(values * values, tops)


@inline_helper
def _lane_max(values: Any) -> float:
    return -simd.lane_min(0 - values)


@inline_helper
def _int16_units(squares: Any, tops: Any, limit: float) -> Any:
    """The smallest step at which each value fits an int16, and the length `limit` steps."""
    least = simd.maximum(tops * INT16_MAX**-2, squares * (1 / (limit * limit)))
    return simd.sqrt(simd.maximum(least, 2.0**-124)) * (1 + 1e-6)


@inline_helper
def _write_int16(floats: F32Ptr, d: int, factor: float, out: U8Ptr) -> Any:
    """Write a row times `factor` in int16. Returns the sums of their squares, by lane."""
    sums, f = simd.splat(0), 0
    while f + F64_WIDTH < d:
        ints = _rounded(simd.load(floats, f), factor)
        simd.store_int16(simd.reinterpret(out, np.int16), f, ints, False)
        sums, f = sums + simd.dot_pairs(ints, ints), f + WIDTH
    if f < d:
        ints = _rounded(simd.load(floats, f), factor)
        simd.store_int16(simd.reinterpret(out, np.int16), f, ints, True)
        sums += simd.dot_pairs(ints, ints)
    return sums


@inline_helper
def _rounded(floats: Any, factor: float) -> Any:
    return simd.as_bits(simd.add_product(ROUND, floats, factor)) & 0xFFFF


@inline_helper
def _median(a: Any, b: Any, c: Any) -> Any:
    return simd.maximum(simd.minimum(a, b), simd.minimum(simd.maximum(a, b), c))


@inline_helper
def _find_origin(source: RowSource, origin: F64Ptr, medians: int) -> None:
    """The mean of some medians of medians of nine rows: central, and robust to outliers.

    The nearer it is to the centres, the fewer near ties there are among long rows.
    """
    step = source.n / (9 * medians)
    for f in range(0, source.d, F64_WIDTH):
        a = b = c = x = y = z = first = gaps = simd.splat_f64x8(0.0)
        for group in range(medians):
            for turn in range(9):
                row = source_row(source, int((turn * medians + group + 0.5) * step))
                a, b, c = b, c, read_f64x8(row, source.dtype_code, f, source.d)
                if turn % 3 == 2:
                    x, y, z = y, z, _median(a, b, c)
            first = first if group else _median(x, y, z)
            gaps += _median(x, y, z) - first  # So that a constant column's origin is exact.
        simd.store_f64x8(origin, f, first + gaps / medians)
