"""The user's rows, read in float64.

Their type is looked up as they are read, so that one compiled kernel serves every type.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kmx.core.arrays import Array, Matrix
from kmx.kernels.simd.helpers import entry, helper, inline_helper
from kmx.kernels.simd.lanes import lane_sum, where
from kmx.kernels.simd.machine import (
    OCTET,
    allocate,
    load_octet,
    load_partial_octet,
    octet_numbers,
    octet_of,
    pointer_to,
    prefetch,
    rarely,
    reinterpret,
    store_octet,
    store_partial,
)
from kmx.kernels.simd.structs import CACHE_LINE, Bytes, Doubles, Integers, struct

UINT8, FLOAT32, FLOAT64, INT64 = 1, 4, 8, -8  # Apart from the sign, the bytes in a value.
FORMS = {
    np.dtype("u1"): UINT8,
    np.dtype("f4"): FLOAT32,
    np.dtype("f8"): FLOAT64,
    np.dtype("i8"): INT64,
}
LARGEST, SMALLEST = 1e140, 1e-140  # Beyond these, sums of squares overflow or vanish.
FAR_OUT = 2.0**20  # Values this many times their spread from 0 are summed as gaps from an anchor.
EUCLIDEAN, COSINE, CORRELATION = range(3)
NO_DIRECTION = 1e-12  # On the sphere, a mean or a centred row that is shorter points nowhere.
WIDEST_LENS = 4096  # Columns. A row behind a lens is put together on the stack.

UNIT_STEPS = 1e12  # Unit rows are rounded to such steps, which makes those of x and 3x equal.
_TO_WHOLE = 1.5 * 2.0**52  # Adding it and taking it away rounds to a whole number.


@struct
class Lens:
    """Makes each row as it is read, where a copy of all would take too much memory.

    Attributes:
        form: That of the stored values, or 0 for no lens.
        row_step, column_step: In bytes.
        picks: If `has_picks`, the stored row that each row stands for.
        distance: Unless EUCLIDEAN, rows are scaled to length 1.
    """

    form: int
    row_step: int
    column_step: int
    has_picks: bool
    picks: Integers
    distance: int


NO_LENS = Lens(0, 0, 0, False, np.empty(0), EUCLIDEAN)


@struct
class Source:
    """n × d values in one of the FORMS. Float64 rows that go with them are padded to `width`."""

    values: Bytes
    form: int
    row_bytes: int
    n: int
    d: int
    width: int
    divisor: float
    is_weighted: bool
    weights: Doubles
    lens: Lens


def padded(count: int, step: int) -> int:
    return -(-count // step) * step


def padded_rows(rows: Array, width: int) -> Matrix:
    wide = np.zeros((len(rows), width))
    wide[:, : rows.shape[1]] = rows
    return wide


@intrinsic
def source_row(typing: Any, source: Any, i: Any) -> Any:
    """Row i, for `read_octet`. It lasts until this call is next made, or its caller returns."""
    find = typing.resolve_value_type(_find_row)
    signature = find.get_call_type(typing, (source, types.intp, types.CPointer(types.float64)), {})

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        room = allocate(context, builder, types.float64, WIDEST_LENS)
        return context.get_function(find, signature)(builder, (*args, room))

    return signature.return_type(source, types.intp), lower


@inline_helper
def _find_row(source: Source, i: int, room: Doubles) -> Bytes:
    if rarely(source.lens.form != 0):
        _look_through_lens(source, i, room)
        return reinterpret(room, np.uint8)
    return row_address(source, i)


@inline_helper
def row_address(source: Source, i: int) -> Bytes:
    """For prefetching. Behind a lens it is no row, and may not be read."""
    return source.values + i * source.row_bytes


@inline_helper
def prefetch_row(source: Source, i: int) -> None:
    """Up to the end of its last octet, for which even a partial read waits."""
    row, size = row_address(source, i), source.width * abs(source.form)
    for offset in range(0, min(size, 128 * CACHE_LINE), CACHE_LINE):
        prefetch(row + offset)
    prefetch(row + (size - 1))


@inline_helper
def weight_of(source: Source, i: int) -> float:
    return source.weights[i] if source.is_weighted else 1.0


@inline_helper
def read_octet(row: Bytes, form: int, f: int, d: int) -> Any:
    """Columns f to f + 7 of a row, with zeros past its end."""
    if f + OCTET <= d:
        return read_whole_octet(row, form, f)
    if form == FLOAT64:
        return load_partial_octet(reinterpret(row, np.float64), f, d - f)
    if form == FLOAT32:
        return load_partial_octet(reinterpret(row, np.float32), f, d - f)
    if form == UINT8:
        return load_partial_octet(row, f, d - f)
    return load_partial_octet(reinterpret(row, np.int64), f, d - f)


@inline_helper
def read_whole_octet(row: Bytes, form: int, f: int) -> Any:
    if form == FLOAT64:
        return load_octet(reinterpret(row, np.float64), f)
    if form == FLOAT32:
        return load_octet(reinterpret(row, np.float32), f)
    return load_octet(row, f) if form == UINT8 else load_octet(reinterpret(row, np.int64), f)


@inline_helper
def divided(values: Any, divisor: float) -> Any:
    """Most tables have a divisor of 1, and a division would take longer than all else."""
    return values / divisor if rarely(divisor != 1) else values


def for_each_form(loop: Callable[..., Any]) -> Any:
    """An inline helper `loop(form, ...)` that is compiled once per form, so that it never asks."""
    loop = inline_helper(loop)

    def choose(typing: Any, *args: Any) -> Any:
        function = typing.resolve_value_type(loop)
        signature = function.get_call_type(typing, tuple(map(types.unliteral, args)), {})

        def lower(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            form, *others = cgutils.unpack_tuple(builder, packed[0])
            result = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))
            for each in map(form.type, FORMS.values()):
                with builder.if_then(builder.icmp_signed("==", form, each)):
                    call = context.get_function(function, signature)
                    builder.store(call(builder, (each, *others)), result)
            return builder.load(result)

        return signature.return_type(types.StarArgTuple.from_types(signature.args)), lower

    return intrinsic(choose)


@helper
def _look_through_lens(source: Source, i: int, out: Doubles) -> None:
    lens, d = source.lens, source.d
    row = source.values + (lens.picks[i] if lens.has_picks else i) * lens.row_step
    if lens.column_step == abs(lens.form):
        for f in range(0, d, OCTET):
            _store_up_to(out, f, read_octet(row, lens.form, f, d), d)
    else:
        for f in range(d):
            out[f] = _read_value(row + f * lens.column_step, lens.form)
    if lens.distance != EUCLIDEAN:
        _scale_to_unit_length(out, d, lens.distance == CORRELATION)


@inline_helper
def _store_up_to(row: Doubles, f: int, values: Any, d: int) -> None:
    if f + OCTET <= d:
        store_octet(row, f, values)
    else:
        store_partial(row, f, values, d - f)


@inline_helper
def _read_value(place: Bytes, form: int) -> float:
    if form == FLOAT64:
        return reinterpret(place, np.float64)[0]
    if form == FLOAT32:
        return np.float64(reinterpret(place, np.float32)[0])
    return np.float64(place[0] if form == UINT8 else reinterpret(place, np.int64)[0])


@inline_helper
def _scale_to_unit_length(row: Doubles, d: int, is_centered: bool) -> None:
    """A row with no direction becomes zeros."""
    sums = raw_squares = squares = octet_of(0.0)
    for f in range(0, d, OCTET):
        values = load_partial_octet(row, f, d - f)
        sums, raw_squares = sums + values, raw_squares + values * values
    mean = lane_sum(sums) / d if is_centered else 0.0
    for f in range(0, d if is_centered else 0, OCTET):
        gaps = where(octet_numbers() < d - f, load_partial_octet(row, f, d - f) - mean, 0)
        squares += gaps * gaps
    square = lane_sum(squares if is_centered else raw_squares)
    factor = (
        UNIT_STEPS / math.sqrt(square) if square > lane_sum(raw_squares) * NO_DIRECTION**2 else 0.0
    )
    for f in range(0, d, OCTET):
        steps = (load_partial_octet(row, f, d - f) - mean) * factor + _TO_WHOLE - _TO_WHOLE
        _store_up_to(row, f, steps / UNIT_STEPS, d)


@entry
def copy_rows(source: Source, out: Matrix, first: int, end: int) -> None:
    """Write out rows that are behind a lens."""
    for i in range(first, end):
        _look_through_lens(source, i, pointer_to(out) + i * source.d)
