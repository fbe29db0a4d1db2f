"""Writing rows into a sketch, and centres into a panel."""

import math
from typing import Any

import numpy as np

from kmx.kernels.dense.products import line_maxima, line_sums, whole_line_sums
from kmx.kernels.dense.sketch import (
    BYTES,
    REMOTE,
    SHORT_LENGTH,
    SHORT_MAX,
    SHORTS,
    SINGLES,
    WIDEST_WHOLE,
    Panel,
    Sketch,
    plan_sketch,
    rows_at_once,
)
from kmx.kernels.exact import byte_square, squared_length
from kmx.kernels.simd.helpers import entry, helper, inline_helper
from kmx.kernels.simd.lanes import (
    WIDTH,
    add_product,
    as_bits,
    lane,
    lane_min,
    lane_numbers,
    lane_sum,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    to_doubles,
    to_singles,
    where,
    zeros,
)
from kmx.kernels.simd.machine import (
    OCTET,
    dot_pairs,
    join_octets,
    load_octet,
    octet_of,
    prefetch,
    reinterpret,
    scratch,
    stack_room,
    store_octet,
    store_partial,
    store_shorts,
)
from kmx.kernels.simd.structs import Bytes, Doubles, Singles, new_room, view
from kmx.kernels.source import (
    FLOAT64,
    LARGEST,
    Source,
    for_each_form,
    read_octet,
    read_whole_octet,
    row_address,
    source_row,
)
from kmx.kernels.threads import over_ranges

_BATCH_VALUES = 2**12
_MOST_MEDIANS = 24
_AHEAD_BYTES = 2**13
_TO_WHOLE = 1.5 * 2.0**23  # Added to a float32, it leaves the nearest whole number in the low bits.
_staging = stack_room(WIDEST_WHOLE)  # Rows in float32, on their way to int16.
_lines = stack_room(WIDTH * WIDTH)


def make_sketch(
    source: Source, kind: int, threads: int, scale: float = 1.0
) -> tuple[Sketch, float]:
    """Also returns the longest row's length. Outside SHORTEST to LONGEST, try another scale."""
    n, d = source.n, source.d
    size, members = plan_sketch(n, d, kind)
    if kind == BYTES:
        sketch = Sketch(new_room(size), source.values, scale, *members)
        view(sketch, sketch.last_row, d, np.uint8)[:] = source.values[-1]
    else:
        sketch = Sketch(new_room(size, np.empty), 0, scale, *members)
    longest = max(over_ranges(_narrow_rows, n, d, threads, source, sketch))
    if kind == BYTES:
        sketch.center_limit = (2**31 - 1) / (1.001 * longest + 1) - 2 * sketch.center_error
    elif source.divisor != 1:  # Dividing a row by it rounds at the size of the whole values.
        sketch.floor += 2.0**-50 * scale * math.hypot(*view(sketch, sketch.origin, d, float))
    return sketch, longest


@entry
def _narrow_rows(source: Source, sketch: Sketch, first: int, end: int) -> float:
    """Returns an upper bound on the rows' lengths, or infinity for bad values."""
    if sketch.kind != BYTES:  # Theirs is zero.
        is_worth_more = sketch.kind == SHORTS and source.d >= 48 and not source.lens.form
        medians = min(source.n // 256 + 1, _MOST_MEDIANS) if is_worth_more else 1
        _find_origin(source, sketch.origin, medians)  # Each thread writes the same values.
    is_in_range = squared_length(sketch.origin, source.d) <= LARGEST * LARGEST
    if sketch.kind == SINGLES:
        square = _narrow_to_singles(source.form, source, sketch, first, end)
    elif sketch.kind == SHORTS:
        square = _narrow_to_shorts(source.form, source, sketch, first, end)
    else:
        square = _measure_bytes(source, sketch, first, end)
    return math.sqrt(square) if is_in_range else np.inf


@for_each_form
def _narrow_to_singles(form: int, source: Source, sketch: Sketch, first: int, end: int) -> float:
    """Short rows are joined into one long row, as is the origin, so that no lane is wasted."""
    d, step = source.d, 1 if source.lens.form else rows_at_once(source.d)
    for f in range(step * d):
        sketch.joined_origin[f] = sketch.origin[f] if f < d else sketch.joined_origin[f - d]
    top = total = zeros()
    for i in range(first, end, step):
        out, count = (
            reinterpret(sketch.rows + i * sketch.stride, np.float32),
            min(step, end - i) * d,
        )
        row, origin = source_row(source, i), sketch.joined_origin
        sums, tops = _write_singles(row, form, count, 1.0, origin, sketch.scale, out, count)
        top, total = maximum(tops, top), total + sums
    return d * np.float64(_lane_max(top)) if lane_sum(total) >= 0 else np.inf


@for_each_form
def _narrow_to_shorts(form: int, source: Source, sketch: Sketch, first: int, end: int) -> float:
    """Rows go in batches, whose lengths and units are then found together, a row to a lane."""
    d, origin, width = source.d, sketch.origin, (source.d + WIDTH - 1) & -WIDTH
    staged, batch = _staging(np.float32), min(_BATCH_VALUES // width + 1, WIDTH)
    sum_lines, top_lines, whole_lines = _lines(np.float32), _lines(np.float32), _lines(np.int32)
    factors, top, total = scratch(np.float32), zeros(), zeros()
    for start in range(first, end, batch):
        count = min(batch, end - start)
        for r in range(count):
            row, out = source_row(source, start + r), staged + r * width
            sums, tops = _write_singles(row, form, d, 1.0, origin, sketch.scale, out, width)
            store(sum_lines, r * WIDTH, sums)
            store(top_lines, r * WIDTH, tops)
        squares = where(lane_numbers() < count, line_sums(sum_lines), 0)
        units = _least_units(squares, line_maxima(top_lines), SHORT_LENGTH)
        store(factors, 0, 1 / units)
        for r in range(count):
            shorts = sketch.rows + (start + r) * sketch.stride
            store(whole_lines, r * WIDTH, _write_shorts(staged + r * width, d, factors[r], shorts))
        lengths = sqrt(to_singles(whole_line_sums(whole_lines))) * units
        store_partial(sketch.lengths, start, lengths, count)
        store_partial(sketch.units, start, units, count)
        top, total = maximum(squares, top), total + squares
    return np.float64(_lane_max(top)) if lane_sum(total) >= 0 else np.inf


@inline_helper
def _measure_bytes(source: Source, sketch: Sketch, first: int, end: int) -> float:
    most, zero = 0, reinterpret(sketch.origin, np.uint8)
    for i in range(first, end):
        square = byte_square(row_address(source, i), zero, source.d)
        sketch.lengths[i], sketch.units[i], most = math.sqrt(square), 1, max(most, square)
    return float(most)


@helper
def place_center(
    source: Source, sketch: Sketch, panel: Panel, j: int, center: Doubles, lift: float
) -> None:
    """Put a centre into the panel. `lift` is added to all its squared distances."""
    out, row = panel.rows + j * sketch.panel_stride, reinterpret(center, np.uint8)
    d, form, is_singles = source.d, np.intp(FLOAT64), sketch.kind == SINGLES
    singles = reinterpret(out, np.float32) if is_singles else _staging(np.float32)
    room = d if is_singles else d + WIDTH
    sums, tops = _write_singles(
        row, form, d, source.divisor, sketch.origin, sketch.scale, singles, room
    )
    square, base = lane_sum(sums), lift * sketch.scale * sketch.scale
    units = _least_units(splat(square), splat(_lane_max(tops)), sketch.center_limit)
    unit = math.sqrt(square) if is_singles else lane(units, 0)
    if not square < REMOTE * REMOTE:
        base, unit = REMOTE * REMOTE, np.float32(0)
        for place in range(sketch.panel_stride):
            out[place] = 0
    elif not is_singles:
        _write_shorts(singles, d, np.float32(1) / unit, out)
        squares = splat(0.0)  # Against rows of bytes, a centre's square may overflow an int32.
        for word in range(0, sketch.words, WIDTH):
            pairs = load(reinterpret(out, np.int32), word)
            squares += to_doubles(dot_pairs(pairs, pairs))
        base += lane_sum(squares) * unit * unit
    panel.bases[j], panel.units[j] = base, unit


@inline_helper
def _write_singles(
    row: Bytes,
    form: int,
    d: int,
    gain: float,
    origin: Doubles,
    scale: float,
    out: Singles,
    room: int,
) -> tuple[Any, Any]:
    """Write `(row * gain - origin) * scale`, then zeros as far as there is room.

    Returns, by lane, the sum of the squares and the largest.
    """
    sums = tops = zeros()
    f, ahead = 0, row + _AHEAD_BYTES
    while f + WIDTH <= d:
        prefetch(ahead + f * abs(form))
        prefetch(ahead + (f + OCTET) * abs(form))
        low = read_whole_octet(row, form, f) * gain - load_octet(origin, f)
        high = read_whole_octet(row, form, f + OCTET) * gain - load_octet(origin, f + OCTET)
        values = join_octets(low * scale, high * scale)
        store(out, f, values)
        sums, tops, f = sums + values * values, maximum(values * values, tops), f + WIDTH
    if f == d:
        return sums, tops
    prefetch(ahead + f * abs(form))
    prefetch(ahead + (f + OCTET) * abs(form))
    low = read_octet(row, form, f, d) * gain - load_octet(origin, f)
    high = read_octet(row, form, f + OCTET, d) * gain - load_octet(origin, f + OCTET)
    values = where(lane_numbers() < d - f, join_octets(low * scale, high * scale), 0)
    if f + WIDTH > room:
        store_partial(out, f, values, room - f)
    else:
        store(out, f, values)
    return sums + values * values, maximum(values * values, tops)


@inline_helper
def _lane_max(values: Any) -> float:
    return -lane_min(0 - values)


@inline_helper
def _least_units(squares: Any, tops: Any, limit: float) -> Any:
    """The least in which each value fits an int16, and the length is at most `limit` units."""
    least = maximum(tops * SHORT_MAX**-2, squares * (1 / (limit * limit)))
    return sqrt(maximum(least, 2.0**-124)) * (1 + 1e-6)


@inline_helper
def _write_shorts(singles: Singles, d: int, factor: float, out: Bytes) -> Any:
    """Write a row times `factor` in whole numbers. Returns the sums of their squares, by lane."""
    sums, f = splat(0), 0
    while f + OCTET < d:
        shorts = _in_whole_units(load(singles, f), factor)
        store_shorts(reinterpret(out, np.int16), f, shorts, False)
        sums, f = sums + dot_pairs(shorts, shorts), f + WIDTH
    if f < d:
        shorts = _in_whole_units(load(singles, f), factor)
        store_shorts(reinterpret(out, np.int16), f, shorts, True)
        sums += dot_pairs(shorts, shorts)
    return sums


@inline_helper
def _in_whole_units(singles: Any, factor: float) -> Any:
    return as_bits(add_product(_TO_WHOLE, singles, factor)) & 0xFFFF


@inline_helper
def _median(a: Any, b: Any, c: Any) -> Any:
    return maximum(minimum(a, b), minimum(maximum(a, b), c))


@inline_helper
def _find_origin(source: Source, origin: Doubles, medians: int) -> None:
    """The mean of some medians of medians of nine rows: central, and deaf to outliers.

    The nearer it is to the centres, the fewer near ties there are among long rows.
    """
    step = source.n / (9 * medians)
    for f in range(0, source.d, OCTET):
        a = b = c = x = y = z = first = gaps = octet_of(0.0)
        for group in range(medians):
            for turn in range(9):
                row = source_row(source, int((turn * medians + group + 0.5) * step))
                a, b, c = b, c, read_octet(row, source.form, f, source.d)
                if turn % 3 == 2:
                    x, y, z = y, z, _median(a, b, c)
            first = first if group else _median(x, y, z)
            gaps += _median(x, y, z) - first  # So that a constant column's origin is exact.
        store_octet(origin, f, first + gaps / medians)
