"""Loads and stores of vectors, atomics, and arrays on the stack.

`array` is a pointer or a C-ordered NumPy array, and `offset` counts elements from its start.
"""

from typing import Any

import numpy as np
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
    is_arm,
    repeated,
    shuffled,
)
from kmx.kernels.simd.lanes import F32X16, F64X8, I32X16, MASK, WIDTH, Lanes, converted
from kmx.kernels.simd.pointers import (
    Pointer,
    advanced,
    bare,
    checked,
    pointer_into,
    read,
    recast,
    write,
)

CACHE_LINE = 64
# For each byte, the numbers of the bits that are set, then the others.
_SET_BITS = np.array(
    [sorted(range(8), key=lambda bit: ~byte >> bit & 1) for byte in range(256)], np.uint8
)


def _element(context: Any, builder: Any, kind: Any, array: Any, offset: Any = 0, *_: Any) -> Any:
    """A pointer to `array[offset]`."""
    if isinstance(kind, types.Array):
        members = context.make_array(kind)(context, builder, array)
        array = pointer_into(builder, members.data, members.nitems)
    return advanced(builder, array, offset)


def _masked(builder: Any, pointer: Any, vector: Any, count: Any) -> tuple[Any, Any, Any]:
    """The address, alignment and mask for an access to at most `count` lanes."""
    width = I64(vector.count)
    accessed = builder.select(builder.icmp_signed("<", count, width), count, width)
    address = builder.bitcast(checked(builder, pointer, accessed), vector.as_pointer())
    numbers = ir.VectorType(I32, vector.count)(list(range(vector.count)))
    counts = repeated(builder, builder.trunc(count, I32), vector.count)
    return address, I32(1), builder.icmp_signed("<", numbers, counts)


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Converts to the type of the result. A third argument limits the lanes that are read."""
    kind, result = signature.args[0], signature.return_type
    start = _element(context, builder, kind, *args)
    vector = ir.VectorType(context.get_data_type(kind.dtype), result.vector.count)
    if len(args) == 2:
        values = read(builder, start, vector)
    else:
        masked = _masked(builder, start, vector, args[2])
        values = call(builder, "llvm.masked.load", vector, *masked, vector(None))
    if kind.dtype == types.int8:
        return builder.sitofp(values, result.vector)
    if kind.dtype == types.int64 and not has_feature(context, "avx512dq"):
        return _int64_to_float64(builder, values)
    return values if vector == result.vector else converted(builder, values, result)


def _int64_to_float64(builder: Any, values: Any) -> Any:
    """LLVM would go lane by lane. Each half goes into a float's low bits; their sum rounds once."""
    ints, floats = values.type, F64X8.vector
    low = builder.or_(builder.and_(values, ints(2**32 - 1)), ints(0x43300000 << 32))
    high = builder.xor(builder.lshr(values, ints(32)), ints(0x45300000_80000000))
    high = builder.fsub(builder.bitcast(high, floats), floats(2.0**84 + 2.0**63 + 2.0**52))
    return builder.fadd(high, builder.bitcast(low, floats))


def _store(context: Any, builder: Any, signature: Any, args: Any) -> None:
    start, values = _element(context, builder, signature.args[0], *args), args[2]
    if signature.args[0].dtype == types.int32 and signature.args[2].is_real:
        values = builder.fptosi(values, ir.VectorType(I32, values.type.count))
    if len(args) == 3:
        write(builder, start, values)
        return
    is_whole = builder.icmp_signed(">=", args[3], I64(values.type.count))
    with builder.if_else(is_whole) as (whole, part):
        with whole:  # Masked stores are very slow on AMD's AVX2.
            write(builder, start, values)
        with part:
            masked = _masked(builder, start, values.type, args[3])
            call(builder, "llvm.masked.store", ir.VoidType(), values, *masked)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Sixteen values. Bytes become float32."""
    return (F32X16 if array.dtype == types.uint8 else Lanes(array.dtype))(array, types.intp), _load


@intrinsic
def load_partial(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """As `load`, but with zeros after the first `count` values, which alone are read."""
    return Lanes(array.dtype)(array, types.intp, types.intp), _load


@intrinsic
def load_f64x8(_: Any, array: Any, offset: Any) -> Any:
    """Eight values of any type, in float64."""
    return F64X8(array, types.intp), _load


@intrinsic
def load_partial_f64x8(_: Any, array: Any, offset: Any, count: Any) -> Any:
    return F64X8(array, types.intp, types.intp), _load


@intrinsic
def load_float16(_: Any, pointer: Any, offset: Any) -> Any:
    """Eight float16 values in float64. numba has no such type, so the pointer is to int16."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start, ints = advanced(builder, *args), ir.VectorType(I32, 8)
        if has_feature(context, "f16c") or is_arm(context):
            return converted(builder, read(builder, start, ir.VectorType(ir.HalfType(), 8)), F64X8)
        # Elsewhere LLVM would call a library that may be missing. So the bits go into a float32.
        bits = builder.sext(read(builder, start, ir.VectorType(I16, 8)), ints)
        bits = builder.and_(builder.shl(bits, ints(13)), ints(~0x70000000))
        is_finite = builder.icmp_signed("!=", builder.and_(bits, ints(31 << 23)), ints(31 << 23))
        bits = builder.select(is_finite, bits, builder.or_(bits, ints(0x70000000)))
        small = builder.bitcast(bits, ir.VectorType(ir.FloatType(), 8))
        return builder.fmul(converted(builder, small, F64X8), F64X8.vector(2.0**112))

    return F64X8(pointer, types.intp), lower


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    return types.none(array, types.intp, Lanes(array.dtype)), _store


@intrinsic
def store_f64x8(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Store eight values into float64, or into int32 if they are whole."""
    return types.none(array, types.intp, F64X8), _store


@intrinsic
def store_partial(_: Any, array: Any, offset: Any, value: Any, count: Any) -> Any:
    """Store no more than the first `count` lanes."""
    return types.none(array, types.intp, value, types.intp), _store


@intrinsic
def broadcast(_: Any, array: Any, offset: Any) -> Any:
    """One element in every lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return repeated(builder, read(builder, _element(context, builder, array, *args)), WIDTH)

    return Lanes(array.dtype)(array, types.intp), lower


def _gather(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (table, indices), found = args, signature.return_type.vector(None)
    for lane in range(WIDTH):
        element = advanced(builder, table, read(builder, advanced(builder, indices, lane)))
        found = builder.insert_element(found, read(builder, element), I32(lane))
    return found


@intrinsic
def gather(_: Any, table: Any, indices: Any) -> Any:
    """`table[indices[0]]` to `table[indices[15]]`. Single loads beat the CPU's own gather."""
    return Lanes(table.dtype)(table, indices), _gather


def _permuted_in_eights(builder: Any, table: Any, indices: Any) -> Any:
    floats, ints, halves = ir.VectorType(ir.FloatType(), 8), ir.VectorType(I32, 8), []
    for half in (0, 8):
        numbers, found = read(builder, advanced(builder, indices, half), ints), floats(None)
        for at in range(0, 2 * WIDTH, 8):
            eight = read(builder, advanced(builder, table, at), floats)
            values = call(builder, "llvm.x86.avx2.permps", floats, eight, numbers)
            is_here = builder.icmp_signed(">=", numbers, ints(at))
            found = builder.select(is_here, values, found) if at else values
        halves.append(found)
    return shuffled(builder, halves[0], halves[1], range(WIDTH))


@intrinsic
def gather_small(_: Any, table: Any, indices: Any) -> Any:
    """`gather`, for a table of 32 float32 values."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        checked(builder, args[0], I64(2 * WIDTH))  # The most that any CPU reads.
        if not has_feature(context, "avx2"):
            return _gather(context, builder, signature, args)
        if not has_feature(context, "avx512f"):
            return _permuted_in_eights(builder, *args)
        halves = [advanced(builder, args[0], at) for at in (0, WIDTH)]
        low, high = (read(builder, half, F32X16.vector) for half in halves)
        numbers = read(builder, args[1], I32X16.vector)
        return call(builder, "llvm.x86.avx512.vpermi2var.ps.512", low.type, low, numbers, high)

    return F32X16(table, indices), lower


@intrinsic
def append_where(_: Any, items: Any, count: Any, first: Any, mask: Any) -> Any:
    """Append `first + lane` for each set lane, or bit. Returns the count; may write 16 items."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        items, count, first, given = args
        first = builder.trunc(first, I32)
        lanes = builder.bitcast(given, I16) if mask == MASK else builder.trunc(given, I16)
        checked(builder, advanced(builder, items, count), I64(WIDTH))  # The most on any CPU.

        def append(numbers: Any, bits: Any) -> Any:
            offsets = repeated(builder, first, numbers.type.count)
            write(builder, advanced(builder, items, count), builder.add(numbers, offsets))
            return builder.add(count, builder.ctpop(builder.zext(bits, count.type)))

        if has_feature(context, "avx512f"):
            vector, name = I32X16.vector, "llvm.experimental.vector.compress"
            chosen = vector(list(range(WIDTH))), builder.bitcast(lanes, MASK.vector), vector(None)
            return append(call(builder, name, vector, *chosen), lanes)
        table = context.insert_const_bytes(builder.module, _SET_BITS.tobytes(), "set_bits")
        rows = builder.bitcast(table, ir.VectorType(I8, 8).as_pointer())
        for shift in (0, 8):
            bits = builder.trunc(builder.lshr(lanes, I16(shift)), I8)
            row = builder.load(builder.gep(rows, [builder.zext(bits, I32)]), align=1)
            count = append(builder.zext(row, ir.VectorType(I32, 8)), bits)
            first = builder.add(first, I32(8))
        return count

    return types.intp(items, types.intp, types.intp, mask), lower


def emit_prefetch(builder: Any, pointer: Any) -> None:
    start = builder.bitcast(bare(builder, pointer), cgutils.voidptr_t)
    call(builder, "llvm.prefetch", ir.VoidType(), start, I32(0), I32(3), I32(1))


@intrinsic
def prefetch(_: Any, pointer: Any) -> Any:
    """The address need not be valid."""
    return types.none(pointer), lambda _, builder, __, args: emit_prefetch(builder, *args)


@intrinsic
def atomic_read(_: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda _, builder, __, args: builder.load_atomic(
        checked(builder, args[0]), "acquire", 8
    )


@intrinsic
def atomic_add(_: Any, pointer: Any, amount: Any) -> Any:
    """Returns the value before."""
    return types.int64(pointer, types.int64), lambda _, builder, __, args: builder.atomic_rmw(
        "add", checked(builder, args[0]), args[1], "acq_rel"
    )


@intrinsic
def atomic_replace(_: Any, pointer: Any, old: Any, new: Any) -> Any:
    """Compare and swap: write `new` if the value is still `old`, and say whether it was."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        outcome = builder.cmpxchg(checked(builder, args[0]), *args[1:], "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(pointer, types.int64, types.int64), lower


@intrinsic
def pointer_to(_: Any, array: Any) -> Any:
    return Pointer(array.dtype)(array), lambda context, builder, _, args: _element(
        context, builder, array, *args
    )


@intrinsic
def reinterpret(_: Any, pointer: Any, dtype: Any) -> Any:
    """The same address, as a pointer to another type."""
    element = dtype.instance_type
    return Pointer(element)(pointer, dtype), lambda context, builder, _, args: recast(
        builder, args[0], context.get_data_type(element)
    )


def allocate(context: Any, builder: Any, element: Any, count: int) -> Any:
    """Emit an array on the stack. It lasts until the function that is being compiled returns."""
    start = cgutils.alloca_once(builder, context.get_data_type(element), count)
    start.align = CACHE_LINE
    return pointer_into(builder, start, I64(count))


def stack_array(count: int) -> Any:
    """An intrinsic that allocates `count` values of a dtype, or pointers like the one given."""

    def new_array(_: Any, like: Any) -> Any:
        element = getattr(like, "instance_type", like)
        return Pointer(element)(like), lambda context, builder, *_: allocate(
            context, builder, element, count
        )

    return intrinsic(new_array)


small_array, vector_array = stack_array(32), stack_array(WIDTH * WIDTH)
