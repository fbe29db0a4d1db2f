"""Arithmetic on int16 and on bytes, which travel two or four to an int32 lane."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from kmx.kernels.simd.codegen import (
    I8,
    I16,
    I32,
    I64,
    call,
    has_feature,
    has_sdot,
    is_arm,
    joined,
    repeated,
    shuffled,
    split,
)
from kmx.kernels.simd.lanes import I32X16, WIDTH
from kmx.kernels.simd.pointers import advanced, read, write

_I16X32, _I32X4 = ir.VectorType(I16, 2 * WIDTH), ir.VectorType(I32, 4)
_SDOT, _UDOT = "llvm.aarch64.neon.sdot.v4i32.v16i8", "llvm.aarch64.neon.udot.v4i32.v16i8"
_UABD = "llvm.aarch64.neon.uabd.v16i8"


def byte_pairs(builder: Any, small: Any) -> Any:
    """32 bytes as 16 pairs of int16."""
    return builder.bitcast(builder.zext(small, _I16X32), I32X16.vector)


def repeated_pair(context: Any, builder: Any, word: Any) -> Any:
    """A word in every lane. Only if it is repeated as int16 does ARM multiply by its halves."""
    if not is_arm(context):
        return repeated(builder, word, WIDTH)
    pair = builder.bitcast(word, ir.VectorType(I16, 2))
    return shuffled(builder, pair, pair, [0, 1] * WIDTH)


def _by_register(builder: Any, name: str, result: Any, count: int, *vectors: Any) -> Any:
    """Apply an instruction to each of the `count` registers that the vectors take."""
    pieces = [split(builder, vector, count) for vector in vectors]
    results = [call(builder, name, result, *own) for own in zip(*pieces, strict=True)]
    return joined(builder, results)


def pair_products(context: Any, builder: Any, a: Any, b: Any) -> Any:
    """Added to a sum, these become VNNI instructions where x86 has them, and smlal on ARM."""
    a, b = builder.bitcast(a, _I16X32), builder.bitcast(b, _I16X32)
    if has_feature(context, "avx512bw"):
        return call(builder, "llvm.x86.avx512.pmaddw.d.512", I32X16.vector, a, b)
    if has_feature(context, "avx2"):
        return _by_register(builder, "llvm.x86.avx2.pmadd.wd", ir.VectorType(I32, 8), 2, a, b)

    def widened(pairs: Any, first: int) -> Any:
        return builder.sext(shuffled(builder, pairs, pairs, range(first, 32, 2)), I32X16.vector)

    return builder.add(*(builder.mul(widened(a, at), widened(b, at)) for at in (0, 1)))


@intrinsic
def dot_pairs(_: Any, a: Any, b: Any) -> Any:
    """In each lane, the dot product of a's pair with b's, as an int32."""
    return I32X16(I32X16, I32X16), lambda context, builder, _, args: pair_products(
        context, builder, *args
    )


def byte_speedup() -> int:
    """How many int8 products take the instructions of one int16 product."""
    return 4 if has_sdot(cpu_target.target_context) else 2


@intrinsic
def byte_flips(_: Any) -> Any:
    """XOR with it makes four int8 a first factor for `added_byte_products`.

    x86 wants that factor unsigned, so there it adds 128 to each.
    """
    return types.intp(), lambda context, *_: I64(0 if has_sdot(context) else -0x7F7F7F80)


def _byte_products(context: Any, builder: Any, a: Any, b: Any) -> Any:
    """Of unsigned with signed bytes, two to an int16."""
    if has_feature(context, "avx512bw"):
        return call(builder, "llvm.x86.avx512.pmaddubs.w.512", _I16X32, a, b)
    if has_feature(context, "avx2"):
        return _by_register(builder, "llvm.x86.avx2.pmadd.ub.sw", ir.VectorType(I16, 16), 2, a, b)
    a, b, eight = builder.bitcast(a, _I16X32), builder.bitcast(b, _I16X32), _I16X32(8)
    low = builder.mul(builder.and_(a, _I16X32(0xFF)), builder.ashr(builder.shl(b, eight), eight))
    return builder.add(low, builder.mul(builder.lshr(a, eight), builder.ashr(b, eight)))


def _has_vnni(context: Any) -> bool:
    return has_feature(context, "avx512vnni") or has_feature(context, "avxvnni")


def byte_sums_type(context: Any) -> Any:
    """Without sdot or VNNI, a lane's sum of byte products is a pair of int16, which wrap round."""
    return I32X16.vector if has_sdot(context) or _has_vnni(context) else _I16X32


@intrinsic
def sums_bytes_in_int16(_: Any) -> Any:
    return types.boolean(), lambda context, *_: ir.IntType(1)(byte_sums_type(context) == _I16X32)


def added_byte_products(context: Any, builder: Any, sums: Any, flipped: Any, signed: Any) -> Any:
    """Add the products of each lane's four bytes. In int16, two products must fit one."""
    a, b = (builder.bitcast(words, ir.VectorType(I8, 4 * WIDTH)) for words in (flipped, signed))
    if has_sdot(context):
        return _by_register(builder, _SDOT, _I32X4, 4, sums, a, b)
    if _has_vnni(context):
        lanes = WIDTH if has_feature(context, "avx512vnni") else WIDTH // 2
        name, result = f"llvm.x86.avx512.vpdpbusd.{32 * lanes}", ir.VectorType(I32, lanes)
        return _by_register(builder, name, result, WIDTH // lanes, sums, flipped, signed)
    return builder.add(sums, _byte_products(context, builder, a, b))


def byte_total(context: Any, builder: Any, sums: Any) -> Any:
    """Each lane's sum, as an int32."""
    return pair_products(context, builder, sums, _I16X32(1)) if sums.type == _I16X32 else sums


@intrinsic
def add_byte_squares(_: Any, total: Any, a: Any, b: Any, flips: Any) -> Any:
    """Add to any lanes the squared gaps between the 32 bytes at a and at b, each XOR `flips`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total, flips = args[0], repeated(builder, builder.trunc(args[3], I8), 32)
        a, b = (builder.xor(read(builder, start, flips.type), flips) for start in args[1:3])
        if not has_sdot(context):
            gaps = builder.sub(builder.zext(a, _I16X32), builder.zext(b, _I16X32))
            return builder.add(total, pair_products(context, builder, gaps, gaps))
        gaps = _by_register(builder, _UABD, ir.VectorType(I8, 16), 2, a, b)
        low, high = split(builder, total, 2)
        low = _by_register(builder, _UDOT, _I32X4, 2, low, gaps, gaps)
        return joined(builder, [low, high])

    return I32X16(I32X16, a, b, types.intp), lower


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
