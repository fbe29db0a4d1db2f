"""Micro-kernels for quantised distances, written in LLVM so that their sums stay in registers.

A word is 32 bits: one float32, or two int16. kernels/dense/tiles.py chooses among them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kmx.kernels.simd.codegen import (
    I8,
    I16,
    I32,
    I64,
    call,
    has_feature,
    joined,
    repeated,
    shuffled,
)
from kmx.kernels.simd.integers import (
    added_byte_products,
    byte_pairs,
    byte_sums_type,
    byte_total,
    pair_products,
    repeated_pair,
)
from kmx.kernels.simd.lanes import F32X16, I32X16, WIDTH, Lanes
from kmx.kernels.simd.memory import emit_prefetch
from kmx.kernels.simd.pointers import advanced, read, write

TRANSPOSE_STEP = 4  # Words transposed at a time.


def _intrinsic(emit: Callable[..., None]) -> Any:
    """Kernels call the result with one tuple, whose items become arguments of `emit`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit(context, builder, *cgutils.unpack_tuple(builder, args[0]))

    return intrinsic(lambda _, items: (types.none(items), lower))


def _at(builder: Any, pointer: Any, count: Any, size: Any) -> Any:
    count, size = (I64(value) if isinstance(value, int) else value for value in (count, size))
    return advanced(builder, pointer, builder.mul(count, size))


def _each_way(builder: Any, condition: Any) -> Any:
    """Emit a loop's body twice: for where the condition holds, and for where it does not."""
    with builder.if_else(condition) as branches:
        for branch, holds in zip(branches, (True, False), strict=True):
            with branch:
                yield holds


def _interleaved(builder: Any, a: Any, b: Any, size: int) -> list[Any]:
    """Stretches of `size` lanes from a and b in turn: x86's unpack low and unpack high."""
    return [
        shuffled(builder, a, b, [
            start + half + step + side + at
            for start in range(0, a.type.count, 4) for step in range(0, 2, size)
            for side in (0, a.type.count) for at in range(size)
        ])
        for half in (0, 2)
    ]  # fmt: skip


def _words(builder: Any, pieces: list[Any]) -> Any:
    """One vector of words, from pieces that hold words, or bytes that are to become int16."""
    whole = joined(builder, pieces)
    if whole.type.element == I32:
        return whole
    count = whole.type.count
    wide = builder.zext(whole, ir.VectorType(I16, count))
    return builder.bitcast(wide, ir.VectorType(I32, count // 2))


def _transpose(
    context: Any, builder: Any, start_of: Callable[[int], Any], piece: Any, words: Any, tile: Any
) -> None:
    """Four words at a time, of as many rows as one register has lanes."""
    lanes = WIDTH if has_feature(context, "avx512f") else WIDTH // 2
    for first in range(0, WIDTH, lanes):
        starts = [start_of(first + lane) for lane in range(lanes)]
        with cgutils.for_range_slice(builder, I64(0), words, I64(TRANSPOSE_STEP)) as (word, _):
            size = piece.count * piece.element.width // 8 // TRANSPOSE_STEP
            pieces = [read(builder, _at(builder, start, word, size), piece) for start in starts]
            a, b, c, d = (_words(builder, pieces[r::4]) for r in range(4))
            twos = zip(_interleaved(builder, a, b, 1), _interleaved(builder, c, d, 1), strict=True)
            out = _at(builder, tile, word, WIDTH)
            for at, values in enumerate(v for two in twos for v in _interleaved(builder, *two, 2)):
                write(builder, advanced(builder, out, at * WIDTH + first), values)


@_intrinsic
def transpose(
    context: Any, builder: Any, data: Any, stride: Any, rows: Any, words: Any, tile: Any
) -> None:
    """Copy sixteen rows into `tile[16 * word + lane]`."""

    def start_of(lane: int) -> Any:
        row = builder.sext(read(builder, advanced(builder, rows, lane)), I64)
        return _at(builder, data, row, stride)

    _transpose(context, builder, start_of, ir.VectorType(I32, TRANSPOSE_STEP), words, tile)


@_intrinsic
def transpose_bytes(context: Any, builder: Any, starts: Any, words: Any, tile: Any) -> None:
    """Likewise for the rows of bytes at sixteen addresses."""

    def start_of(lane: int) -> Any:
        return read(builder, advanced(builder, starts, lane))

    _transpose(context, builder, start_of, ir.VectorType(I8, 2 * TRANSPOSE_STEP), words, tile)


def _batches(context: Any, count: int) -> list[range]:
    """With registers narrower than AVX-512's, the sums for a whole block do not fit in them."""
    step = count if count <= 4 or has_feature(context, "avx512f") else count // 2
    return [range(first, first + step) for first in range(0, count, step)]


def _by_rows(count: int) -> Any:
    """Squared distances from a transposed tile to `count` centres, into `out[16 * c + lane]`."""

    @_intrinsic
    def emit(
        context: Any, builder: Any, is_float32: Any, tile: Any, words: Any, qcenters: Any,
        stride: Any, bases: Any, units: Any, own: Any, factors: Any, out: Any,
    ) -> None:  # fmt: skip
        def of_center(table: Any, c: int) -> Any:
            return repeated(builder, read(builder, advanced(builder, table, c)), WIDTH)

        for in_float32 in _each_way(builder, is_float32):
            vector = (F32X16 if in_float32 else I32X16).vector
            for centers in _batches(context, count):
                first = {c: of_center(bases, c) if in_float32 else vector(None) for c in centers}
                totals = {c: cgutils.alloca_once_value(builder, first[c]) for c in centers}
                with cgutils.for_range(builder, words) as loop:
                    values = read(builder, _at(builder, tile, loop.index, WIDTH), vector)
                    for c in centers:
                        place = _at(builder, _at(builder, qcenters, c, stride), loop.index, 4)
                        word = read(builder, place, vector.element)
                        total = builder.load(totals[c])
                        if in_float32:
                            gap = builder.fsub(values, repeated(builder, word, WIDTH))
                            total = call(builder, "llvm.fmuladd", vector, gap, gap, total)
                        else:
                            word = repeated_pair(context, builder, word)
                            total = builder.add(
                                total, pair_products(context, builder, values, word)
                            )
                        builder.store(total, totals[c])
                for c in centers:
                    square = builder.load(totals[c])
                    if not in_float32:
                        dot = builder.fmul(builder.sitofp(square, own.type), of_center(units, c))
                        squares = builder.fadd(own, of_center(bases, c))
                        square = call(builder, "llvm.fmuladd", own.type, dot, factors, squares)
                    write(builder, _at(builder, out, c, WIDTH), square)

    return emit


@_intrinsic
def byte_offsets(context: Any, builder: Any, tile: Any, words: Any, flips: Any, out: Any) -> None:
    """The sums to start from, so as to cancel the flips of a centre's bytes."""
    sums = cgutils.alloca_once_value(builder, byte_sums_type(context)(None))
    flipped = repeated(builder, builder.trunc(flips, I32), WIDTH)
    with cgutils.for_range(builder, words) as loop:
        values = read(builder, _at(builder, tile, loop.index, WIDTH), I32X16.vector)
        builder.store(
            added_byte_products(context, builder, builder.load(sums), flipped, values), sums
        )
    write(builder, out, builder.neg(builder.load(sums)))


@_intrinsic
def add_byte_dots(
    context: Any, builder: Any, tile: Any, words: Any, offsets: Any, centers: Any, ahead: Any,
    out: Any,
) -> None:  # fmt: skip
    """Add to `out[16 * c + lane]` the products of an int8 tile with eight lanes c of another.

    It also prefetches half as many words from `ahead`.
    """
    vector = I32X16.vector
    for batch in _batches(context, 8):
        first = read(builder, offsets, byte_sums_type(context))
        sums = {c: cgutils.alloca_once_value(builder, first) for c in batch}
        with cgutils.for_range(builder, words) as loop:
            if batch.start == 0:
                emit_prefetch(builder, _at(builder, ahead, loop.index, WIDTH // 2))
            values = read(builder, _at(builder, tile, loop.index, WIDTH), vector)
            for c in batch:
                word = read(builder, advanced(builder, _at(builder, centers, loop.index, WIDTH), c))
                factors = repeated(builder, word, WIDTH), values
                builder.store(
                    added_byte_products(context, builder, builder.load(sums[c]), *factors), sums[c]
                )
        for c in batch:
            place = _at(builder, out, c, WIDTH)
            total = byte_total(context, builder, builder.load(sums[c]))
            write(builder, place, builder.add(read(builder, place, vector), total))


def _reduce_vectors(builder: Any, vectors: list[Any], combine: Callable[[Any, Any], Any]) -> Any:
    """All the lanes of vector c combined, in lane c."""
    for bit in (1, 2, 4, 8):
        vectors = [*vectors, vectors[-1]] if len(vectors) % 2 else vectors
        own = [at | WIDTH if at & bit else at for at in range(WIDTH)]
        other = [place ^ bit for place in own]
        vectors = [
            combine(shuffled(builder, a, b, own), shuffled(builder, a, b, other))
            for a, b in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return vectors[0]


def _reducing(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """An intrinsic that reduces sixteen vectors in memory, six times as fast as one by one."""

    def reduce(_: Any, table: Any) -> Any:
        kind = Lanes(table.dtype)

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            starts = [_at(builder, args[0], r, WIDTH) for r in range(WIDTH)]
            vectors = [read(builder, start, kind.vector) for start in starts]
            return _reduce_vectors(builder, vectors, partial(combine, builder))

        return kind(table), lower

    return intrinsic(reduce)


vector_sums = _reducing(lambda builder, a, b: builder.fadd(a, b))
int_vector_sums = _reducing(lambda builder, a, b: builder.add(a, b))
vector_maxima = _reducing(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
)


def _by_columns(count: int) -> Any:
    """Dot products of one integer row with the `count` centres `which[step * c]`.

    That with centre j goes to `out[16 * j]`. It also prefetches the row at `ahead`.
    """

    @_intrinsic
    def emit(
        context: Any, builder: Any, is_bytes: Any, row: Any, ahead: Any, words: Any, qcenters: Any,
        stride: Any, which: Any, step: Any, out: Any,
    ) -> None:  # fmt: skip
        vector, places = I32X16.vector, (_at(builder, which, c, step) for c in range(count))
        numbers = [builder.sext(read(builder, place), I64) for place in places]
        for of_bytes in _each_way(builder, is_bytes):
            size, kind = (2, ir.VectorType(I8, 2 * WIDTH)) if of_bytes else (4, vector)
            for centers in _batches(context, count):
                totals = {c: cgutils.alloca_once_value(builder, vector(None)) for c in centers}
                with cgutils.for_range_slice(builder, I64(0), words, I64(WIDTH)) as (word, _):
                    emit_prefetch(builder, _at(builder, ahead, word, size))
                    values = read(builder, _at(builder, row, word, size), kind)
                    values = byte_pairs(builder, values) if of_bytes else values
                    for c in centers:
                        place = _at(builder, _at(builder, qcenters, numbers[c], stride), word, 4)
                        products = pair_products(
                            context, builder, values, read(builder, place, vector)
                        )
                        builder.store(builder.add(builder.load(totals[c]), products), totals[c])
                sums = _reduce_vectors(
                    builder, list(map(builder.load, totals.values())), builder.add
                )
                for lane, c in enumerate(centers):
                    total = builder.extract_element(sums, I32(lane))
                    write(builder, _at(builder, out, numbers[c], WIDTH), total)

    return emit


by_rows_4, by_rows_8, by_rows_10 = map(_by_rows, (4, 8, 10))
by_columns_4, by_columns_8, by_columns_10 = map(_by_columns, (4, 8, 10))
