"""Arithmetic on pairs of int16, which travel two to an int32 lane."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from kmx.kernels.simd.codegen import I8, I16, I32, call, has_feature, shuffled
from kmx.kernels.simd.lanes import I32X16, WIDTH
from kmx.kernels.simd.pointers import advanced, read, write

_I16X32 = ir.VectorType(I16, 2 * WIDTH)


def byte_pairs(builder: Any, small: Any) -> Any:
    """32 bytes as 16 pairs of int16."""
    return builder.bitcast(builder.zext(small, _I16X32), I32X16.vector)


def pair_products(context: Any, builder: Any, a: Any, b: Any) -> Any:
    """Added to a sum, these become VNNI instructions where the CPU has them."""
    a, b = builder.bitcast(a, _I16X32), builder.bitcast(b, _I16X32)
    if has_feature(context, "avx512bw"):
        return call(builder, "llvm.x86.avx512.pmaddw.d.512", I32X16.vector, a, b)
    if has_feature(context, "avx2"):
        halves = [[shuffled(builder, v, v, range(at, at + 16)) for v in (a, b)] for at in (0, 16)]
        name, result = "llvm.x86.avx2.pmadd.wd", ir.VectorType(I32, 8)
        low, high = (call(builder, name, result, *half) for half in halves)
        return shuffled(builder, low, high, range(WIDTH))
    wide = builder.mul(*(builder.sext(v, ir.VectorType(I32, 32)) for v in (a, b)))
    return builder.add(*(shuffled(builder, wide, wide, range(at, 32, 2)) for at in (0, 1)))


@intrinsic
def dot_pairs(_: Any, a: Any, b: Any) -> Any:
    """In each lane, the dot product of a's pair with b's, as an int32."""
    return I32X16(I32X16, I32X16), lambda context, builder, _, args: pair_products(
        context, builder, *args
    )


def _byte_products(context: Any, builder: Any, unsigned: Any, signed: Any) -> Any:
    a, b = (builder.bitcast(words, ir.VectorType(I8, 4 * WIDTH)) for words in (unsigned, signed))
    if has_feature(context, "avx512bw"):
        return call(builder, "llvm.x86.avx512.pmaddubs.w.512", _I16X32, a, b)
    if has_feature(context, "avx2"):
        halves = [[shuffled(builder, v, v, range(at, at + 32)) for v in (a, b)] for at in (0, 32)]
        name, result = "llvm.x86.avx2.pmadd.ub.sw", ir.VectorType(I16, WIDTH)
        low, high = (call(builder, name, result, *half) for half in halves)
        return shuffled(builder, low, high, range(2 * WIDTH))
    a, b, eight = builder.bitcast(a, _I16X32), builder.bitcast(b, _I16X32), _I16X32(8)
    low = builder.mul(builder.and_(a, _I16X32(0xFF)), builder.ashr(builder.shl(b, eight), eight))
    return builder.add(low, builder.mul(builder.lshr(a, eight), builder.ashr(b, eight)))


@intrinsic
def add_byte_products(_: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    """Add to each int16 the dot product of two bytes, which must fit one. The total wraps round."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        products = _byte_products(context, builder, *args[1:])
        return builder.bitcast(
            builder.add(builder.bitcast(args[0], _I16X32), products), args[0].type
        )

    return I32X16(I32X16, I32X16, I32X16), lower


@intrinsic
def subtract_pairs(_: Any, a: Any, b: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        gaps = builder.sub(*(builder.bitcast(words, _I16X32) for words in args))
        return builder.bitcast(gaps, I32X16.vector)

    return I32X16(I32X16, I32X16), lower


@intrinsic
def load_byte_pairs(_: Any, pointer: Any, offset: Any) -> Any:
    """32 bytes, as pairs of int16."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return byte_pairs(builder, read(builder, advanced(builder, *args), ir.VectorType(I8, 32)))

    return I32X16(pointer, types.intp), lower


@intrinsic
def load_bytes(_: Any, pointer: Any, offset: Any) -> Any:
    """Sixteen bytes, as int32."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        small = read(builder, advanced(builder, *args), ir.VectorType(I8, WIDTH))
        return builder.zext(small, I32X16.vector)

    return I32X16(pointer, types.intp), lower


@intrinsic
def store_int16(_: Any, pointer: Any, offset: Any, value: Any, is_half: Any) -> Any:
    """Store the low sixteen bits of each lane, or of the first eight lanes."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = advanced(builder, *args[:2])
        values = builder.trunc(args[2], ir.VectorType(I16, WIDTH))
        with builder.if_else(args[3]) as (half, whole):
            with half:
                write(builder, start, shuffled(builder, values, values, range(WIDTH // 2)))
            with whole:
                write(builder, start, values)

    return types.none(pointer, types.intp, I32X16, types.boolean), lower
