"""The innermost loops of narrow distances, written in LLVM so that their sums stay in registers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kmx.kernels.simd.lanes import (
    I32,
    INTEGERS,
    SINGLES,
    WIDTH,
    Lanes,
    call,
    load_vector,
    repeated,
    shuffled,
    store_vector,
)
from kmx.kernels.simd.machine import byte_pairs, emit_prefetch, has_feature, pair_products

STEP = 8  # Words transposed at a time.
_I8, _I64 = ir.IntType(8), ir.IntType(64)


def _code(emit: Callable[..., None]) -> Any:
    """Kernels call the result with one tuple, whose items become arguments of `emit`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit(context, builder, *cgutils.unpack_tuple(builder, args[0]))

    return intrinsic(lambda _, items: (types.none(items), lower))


def _at(builder: Any, pointer: Any, count: Any, size: Any) -> Any:
    count, size = (_I64(value) if isinstance(value, int) else value for value in (count, size))
    return builder.gep(pointer, [builder.mul(count, size)])


def _each_way(builder: Any, condition: Any) -> Any:
    """Emit a loop's body twice: for where the condition holds, and for where it does not."""
    with builder.if_else(condition) as branches:
        for branch, holds in zip(branches, (True, False), strict=True):
            with branch:
                yield holds


def _interleaved(builder: Any, a: Any, b: Any, size: int) -> list[Any]:
    """Runs of `size` lanes from a and b in turn: x86's unpack low and unpack high."""
    return [
        shuffled(builder, a, b, [
            start + half + step + side + at
            for start in range(0, WIDTH, 4) for step in range(0, 2, size)
            for side in (0, WIDTH) for at in range(size)
        ])
        for half in (0, 2)
    ]  # fmt: skip


def _transposed(builder: Any, lines: list[Any]) -> list[Any]:
    """Line r holds 8 words each of rows r and r + 8. In the result, line w holds each row's w."""
    fours = []
    for a, b, c, d in (lines[:4], lines[4:]):
        twos = zip(_interleaved(builder, a, b, 1), _interleaved(builder, c, d, 1), strict=True)
        fours.append([line for u, v in twos for line in _interleaved(builder, u, v, 2)])
    places = [start + at for start in (0, WIDTH, 8, WIDTH + 8) for at in range(4)]
    return [
        shuffled(builder, u, v, [place + half for place in places])
        for half in (0, 4)
        for u, v in zip(*fours, strict=True)
    ]


@_code
def transpose(
    context: Any, builder: Any, values: Any, stride: Any, rows: Any, words: Any, tile: Any
) -> None:
    """Copy sixteen rows into `tile[16 * word + lane]`."""
    numbers = [builder.load(builder.gep(rows, [I32(lane)])) for lane in range(WIDTH)]
    starts = [_at(builder, values, builder.sext(i, _I64), stride) for i in numbers]
    with cgutils.for_range_slice(builder, _I64(0), words, _I64(STEP)) as (word, _):
        piece = ir.VectorType(I32, STEP)
        pieces = [load_vector(builder, _at(builder, start, word, 4), piece) for start in starts]
        lines = [shuffled(builder, pieces[r], pieces[r + STEP], range(WIDTH)) for r in range(STEP)]
        for r, line in enumerate(_transposed(builder, lines)):
            store_vector(builder, _at(builder, _at(builder, tile, word, WIDTH), r, WIDTH), line)


@_code
def transpose_bytes(context: Any, builder: Any, starts: Any, words: Any, tile: Any) -> None:
    """Likewise for the rows of bytes at sixteen addresses."""
    starts = [builder.load(builder.gep(starts, [I32(lane)])) for lane in range(WIDTH)]
    with cgutils.for_range_slice(builder, _I64(0), words, _I64(STEP)) as (word, _):
        piece = ir.VectorType(_I8, 2 * STEP)
        pieces = [load_vector(builder, _at(builder, start, word, 2), piece) for start in starts]
        lines = [shuffled(builder, pieces[r], pieces[r + STEP], range(32)) for r in range(STEP)]
        for r, line in enumerate(_transposed(builder, [byte_pairs(builder, v) for v in lines])):
            store_vector(builder, _at(builder, _at(builder, tile, word, WIDTH), r, WIDTH), line)


def _batches(context: Any, count: int) -> list[range]:
    """With registers narrower than AVX-512's, the sums for a whole block do not fit in them."""
    step = count if count <= 4 or has_feature(context, "avx512f") else count // 2
    return [range(first, first + step) for first in range(0, count, step)]


def _across(count: int) -> Any:
    """Squared distances from a transposed tile to `count` centres, into `out[16 * c + lane]`."""

    @_code
    def emit(
        context: Any, builder: Any, is_singles: Any, tile: Any, words: Any, panel: Any, stride: Any,
        bases: Any, units: Any, own: Any, factors: Any, out: Any,
    ) -> None:  # fmt: skip
        def of_center(table: Any, c: int) -> Any:
            return repeated(builder, builder.load(builder.gep(table, [I32(c)])))

        for singles in _each_way(builder, is_singles):
            vector = (SINGLES if singles else INTEGERS).vector
            for centers in _batches(context, count):
                first = {c: of_center(bases, c) if singles else vector(None) for c in centers}
                totals = {c: cgutils.alloca_once_value(builder, first[c]) for c in centers}
                with cgutils.for_range(builder, words) as loop:
                    line = load_vector(builder, _at(builder, tile, loop.index, WIDTH), vector)
                    for c in centers:
                        place = _at(builder, _at(builder, panel, c, stride), loop.index, 4)
                        word = repeated(builder, load_vector(builder, place, vector.element))
                        total = builder.load(totals[c])
                        if singles:
                            gap = builder.fsub(line, word)
                            total = call(builder, "llvm.fmuladd", vector, gap, gap, total)
                        else:
                            total = builder.add(total, pair_products(context, builder, line, word))
                        builder.store(total, totals[c])
                for c in centers:
                    square = builder.load(totals[c])
                    if not singles:
                        dot = builder.fmul(builder.sitofp(square, own.type), of_center(units, c))
                        squares = builder.fadd(own, of_center(bases, c))
                        square = call(builder, "llvm.fmuladd", own.type, dot, factors, squares)
                    store_vector(builder, _at(builder, out, c, WIDTH), square)

    return emit


def _fold_lines(builder: Any, lines: list[Any], combine: Callable[[Any, Any], Any]) -> Any:
    """All the lanes of line c combined, in lane c."""
    for bit in (1, 2, 4, 8):
        lines = [*lines, lines[-1]] if len(lines) % 2 else lines
        own = [at | WIDTH if at & bit else at for at in range(WIDTH)]
        other = [place ^ bit for place in own]
        lines = [
            combine(shuffled(builder, a, b, own), shuffled(builder, a, b, other))
            for a, b in zip(lines[::2], lines[1::2], strict=True)
        ]
    return lines[0]


def _of_each_line(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """An intrinsic that folds sixteen lines in memory, in a sixth of the time of one by one."""

    def fold(_: Any, table: Any) -> Any:
        kind = Lanes(table.dtype)

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            starts = [_at(builder, args[0], r, WIDTH) for r in range(WIDTH)]
            lines = [load_vector(builder, start, kind.vector) for start in starts]
            return _fold_lines(builder, lines, partial(combine, builder))

        return kind(table), lower

    return intrinsic(fold)


line_sums = _of_each_line(lambda builder, a, b: builder.fadd(a, b))
whole_line_sums = _of_each_line(lambda builder, a, b: builder.add(a, b))
line_maxima = _of_each_line(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
)


def _along(count: int) -> Any:
    """Dot products of one whole-number row with `count` centres, into `out[16 * c]`.

    On the way it asks memory for the row at `ahead`.
    """

    @_code
    def emit(
        context: Any, builder: Any, is_bytes: Any, row: Any, ahead: Any, words: Any, panel: Any,
        stride: Any, out: Any,
    ) -> None:  # fmt: skip
        vector = INTEGERS.vector
        for of_bytes in _each_way(builder, is_bytes):
            size, kind = (2, ir.VectorType(_I8, 2 * WIDTH)) if of_bytes else (4, vector)
            for centers in _batches(context, count):
                totals = {c: cgutils.alloca_once_value(builder, vector(None)) for c in centers}
                with cgutils.for_range_slice(builder, _I64(0), words, _I64(WIDTH)) as (word, _):
                    emit_prefetch(builder, _at(builder, ahead, word, size))
                    line = load_vector(builder, _at(builder, row, word, size), kind)
                    line = byte_pairs(builder, line) if of_bytes else line
                    for c in centers:
                        place = _at(builder, _at(builder, panel, c, stride), word, 4)
                        products = pair_products(
                            context, builder, line, load_vector(builder, place, vector)
                        )
                        builder.store(builder.add(builder.load(totals[c]), products), totals[c])
                sums = _fold_lines(builder, list(map(builder.load, totals.values())), builder.add)
                for lane, c in enumerate(centers):
                    store_vector(
                        builder,
                        _at(builder, out, c, WIDTH),
                        builder.extract_element(sums, I32(lane)),
                    )

    return emit


across_4, across_8, across_10 = map(_across, (4, 8, 10))
along_4, along_8, along_10 = map(_along, (4, 8, 10))
