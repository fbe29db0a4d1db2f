"""Single instructions that numba has no word for. LLVM spells them out on CPUs that lack them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kmx.kernels.simd.lanes import (
    I32,
    INTEGERS,
    MASK,
    SINGLES,
    WIDTH,
    Lanes,
    address,
    call,
    converted,
    load_vector,
    repeated,
    shuffled,
    store_vector,
)
from kmx.kernels.simd.structs import CACHE_LINE

OCTET = 8
OCTETS = Lanes(types.float64, OCTET)
"""Eight float64 lanes: the step of every loop along a row in full precision."""

_SHORTS = ir.VectorType(ir.IntType(16), 2 * WIDTH)
_SET_BITS = np.array(
    [sorted(range(8), key=lambda bit: ~byte >> bit & 1) for byte in range(256)], np.uint8
)


def has_feature(context: Any, name: str) -> bool:
    return f"+{name}" in context.codegen().magic_tuple()[2].split(",")


def _first_lanes(builder: Any, count: Any, width: int) -> Any:
    numbers = ir.VectorType(I32, width)(list(range(width)))
    return builder.icmp_signed("<", numbers, repeated(builder, builder.trunc(count, I32), width))


def _load_first(builder: Any, pointer: Any, vector: Any, count: Any) -> Any:
    mask = _first_lanes(builder, count, vector.count)
    pointer = builder.bitcast(pointer, vector.as_pointer())
    return call(builder, "llvm.masked.load", vector, pointer, I32(1), mask, vector(None))


@intrinsic
def reinterpret(_: Any, pointer: Any, dtype: Any) -> Any:
    """The same address, as a pointer to another type."""
    kind = types.CPointer(dtype.instance_type)
    return kind(pointer, dtype), lambda context, builder, _, args: builder.bitcast(
        args[0], context.get_value_type(kind)
    )


@intrinsic
def octet_of(_: Any, value: Any) -> Any:
    return OCTETS(types.float64), lambda _, builder, __, args: repeated(builder, args[0], OCTET)


@intrinsic
def octet_numbers(_: Any) -> Any:
    """0 to 7."""
    return OCTETS(), lambda *_: OCTETS.vector(list(map(float, range(OCTET))))


@intrinsic
def load_octet(_: Any, pointer: Any, offset: Any) -> Any:
    """Eight values of any type, in float64."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(args[0].type.pointee, OCTET)
        return converted(
            builder, load_vector(builder, builder.gep(args[0], args[1:]), vector), OCTETS
        )

    return OCTETS(pointer, types.intp), lower


@intrinsic
def load_partial_octet(_: Any, pointer: Any, offset: Any, count: Any) -> Any:
    """As `load_octet`, but with zeros after the first `count` values, which alone are read."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(args[0].type.pointee, OCTET)
        start = builder.gep(args[0], [args[1]])
        return converted(builder, _load_first(builder, start, vector, args[2]), OCTETS)

    return OCTETS(pointer, types.intp, types.intp), lower


@intrinsic
def load_partial(_: Any, pointer: Any, offset: Any, count: Any) -> Any:
    """Up to sixteen float32 values, then zeros."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _load_first(builder, builder.gep(args[0], [args[1]]), SINGLES.vector, args[2])

    return SINGLES(pointer, types.intp, types.intp), lower


@intrinsic
def store_octet(_: Any, pointer: Any, offset: Any, value: Any) -> Any:
    """Store eight values as float64, or as int32 if they are whole."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        is_whole = pointer.dtype == types.int32
        values = builder.fptosi(args[2], ir.VectorType(I32, OCTET)) if is_whole else args[2]
        store_vector(builder, builder.gep(args[0], [args[1]]), values)

    return types.none(pointer, types.intp, OCTETS), lower


@intrinsic
def store_partial(_: Any, pointer: Any, offset: Any, value: Any, count: Any) -> Any:
    """Store no more than the first `count` lanes."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = builder.bitcast(builder.gep(args[0], [args[1]]), value.vector.as_pointer())
        mask = _first_lanes(builder, args[3], value.vector.count)
        call(builder, "llvm.masked.store", ir.VoidType(), args[2], start, I32(1), mask)

    return types.none(pointer, types.intp, value, types.intp), lower


@intrinsic
def store_shorts(_: Any, pointer: Any, offset: Any, value: Any, is_half: Any) -> Any:
    """Store the low sixteen bits of each lane, or of the first eight lanes."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = builder.gep(args[0], [args[1]])
        shorts = builder.trunc(args[2], ir.VectorType(ir.IntType(16), WIDTH))
        with builder.if_else(args[3]) as (half, whole):
            with half:
                store_vector(builder, start, shuffled(builder, shorts, shorts, range(OCTET)))
            with whole:
                store_vector(builder, start, shorts)

    return types.none(pointer, types.intp, INTEGERS, types.boolean), lower


@intrinsic
def join_octets(_: Any, low: Any, high: Any) -> Any:
    """Two octets, rounded to sixteen float32 values."""
    return SINGLES(OCTETS, OCTETS), lambda _, builder, __, args: converted(
        builder, shuffled(builder, args[0], args[1], range(WIDTH)), SINGLES
    )


def _gathered(builder: Any, kind: Lanes, table: Any, places: Any) -> Any:
    found = kind.vector(None)
    for lane in map(I32, range(WIDTH)):
        place = builder.load(builder.gep(places, [lane]))
        found = builder.insert_element(found, builder.load(builder.gep(table, [place])), lane)
    return found


@intrinsic
def gather(_: Any, table: Any, places: Any) -> Any:
    """`table[places[0]]` to `table[places[15]]`. Single loads beat the CPU's own gather."""
    kind = Lanes(table.dtype)
    return kind(table, places), lambda _, builder, __, args: _gathered(builder, kind, *args)


@intrinsic
def gather_few(_: Any, table: Any, places: Any) -> Any:
    """`gather`, for a table of 32 float32 values."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not has_feature(context, "avx512f"):
            return _gathered(builder, SINGLES, *args)
        low, high = (
            load_vector(builder, builder.gep(args[0], [I32(at)]), SINGLES.vector)
            for at in (0, WIDTH)
        )
        numbers = load_vector(builder, args[1], INTEGERS.vector)
        return call(builder, "llvm.x86.avx512.vpermi2var.ps.512", low.type, low, numbers, high)

    return SINGLES(table, places), lower


@intrinsic
def append_set(_: Any, items: Any, count: Any, first: Any, mask: Any) -> Any:
    """Append `first + lane` for each set lane and return the new count. Writes 16 places."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        items, count, first, mask = args
        first = builder.trunc(first, I32)

        def append(numbers: Any, bits: Any) -> Any:
            offsets = repeated(builder, first, numbers.type.count)
            store_vector(builder, builder.gep(items, [count]), builder.add(numbers, offsets))
            wide = builder.zext(bits, count.type)
            return builder.add(count, builder.ctpop(wide))

        if has_feature(context, "avx512f"):
            vector, name = INTEGERS.vector, "llvm.experimental.vector.compress"
            numbers = call(builder, name, vector, vector(list(range(WIDTH))), mask, vector(None))
            return append(numbers, builder.bitcast(mask, ir.IntType(WIDTH)))
        table = context.insert_const_bytes(builder.module, _SET_BITS.tobytes(), "set_bits")
        row = ir.VectorType(ir.IntType(8), 8)
        for half in (range(8), range(8, 16)):
            bits = builder.bitcast(shuffled(builder, mask, mask, half), ir.IntType(8))
            place = builder.gep(builder.bitcast(table, row.as_pointer()), [builder.zext(bits, I32)])
            numbers = builder.zext(builder.load(place, align=1), ir.VectorType(I32, 8))
            count, first = append(numbers, bits), builder.add(first, I32(8))
        return count

    return types.intp(items, types.intp, types.intp, MASK), lower


def emit_prefetch(builder: Any, pointer: Any) -> None:
    start = builder.bitcast(pointer, cgutils.voidptr_t)
    call(builder, "llvm.prefetch", ir.VoidType(), start, I32(0), I32(3), I32(1))


@intrinsic
def prefetch(_: Any, pointer: Any) -> Any:
    """Ask memory for this address, which need not be valid."""
    return types.none(pointer), lambda _, builder, __, args: emit_prefetch(builder, *args)


@intrinsic
def rarely(_: Any, condition: Any) -> Any:
    """The condition itself. LLVM then keeps the cost of that branch out of the other."""
    return types.boolean(types.boolean), lambda _, builder, __, args: call(
        builder, "llvm.expect", args[0].type, args[0], cgutils.false_bit
    )


@intrinsic
def atomic_read(_: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda _, builder, __, args: builder.load_atomic(
        args[0], "acquire", 8
    )


@intrinsic
def atomic_add(_: Any, pointer: Any, amount: Any) -> Any:
    """Returns the value before."""
    return types.int64(pointer, types.int64), lambda _, builder, __, args: builder.atomic_rmw(
        "add", *args, "acq_rel"
    )


@intrinsic
def atomic_replace(_: Any, pointer: Any, old: Any, new: Any) -> Any:
    """Write `new` if the value is still `old`, and say whether it was."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_value(builder.cmpxchg(*args, "acq_rel", "acquire"), 1)

    return types.boolean(pointer, types.int64, types.int64), lower


def allocate(context: Any, builder: Any, element: Any, count: int) -> Any:
    """Emit room on the stack, which lasts until the function that is being compiled returns."""
    start = cgutils.alloca_once(builder, context.get_data_type(element), count)
    start.align = CACHE_LINE
    return start


def stack_room(count: int) -> Any:
    """An intrinsic that gives room for `count` values of a type, or pointers like the one given."""

    def room(_: Any, like: Any) -> Any:
        element = getattr(like, "instance_type", like)
        return types.CPointer(element)(like), lambda context, builder, *_: allocate(
            context, builder, element, count
        )

    return intrinsic(room)


scratch = stack_room(32)


@intrinsic
def pointer_to(_: Any, array: Any) -> Any:
    return types.CPointer(array.dtype)(array), lambda context, builder, _, args: address(
        context, builder, array, args[0], I32(0)
    )


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The number of the lowest bit that is set."""
    return types.intp(types.intp), lambda _, builder, __, args: builder.cttz(
        *args, cgutils.true_bit
    )


@intrinsic
def octet_bits(_: Any, value: Any) -> Any:
    return INTEGERS(OCTETS), lambda _, builder, __, args: builder.bitcast(*args, INTEGERS.vector)


def byte_pairs(builder: Any, small: Any) -> Any:
    """32 bytes as 16 words of two int16."""
    return builder.bitcast(builder.zext(small, _SHORTS), INTEGERS.vector)


def pair_products(context: Any, builder: Any, a: Any, b: Any) -> Any:
    """The dot products of the int16 pairs in each word. Added to a sum, they become VNNI."""
    a, b = builder.bitcast(a, _SHORTS), builder.bitcast(b, _SHORTS)
    if has_feature(context, "avx512bw"):
        return call(builder, "llvm.x86.avx512.pmaddw.d.512", INTEGERS.vector, a, b)
    if has_feature(context, "avx2"):
        halves = [[shuffled(builder, v, v, range(at, at + 16)) for v in (a, b)] for at in (0, 16)]
        name, result = "llvm.x86.avx2.pmadd.wd", ir.VectorType(I32, 8)
        low, high = (call(builder, name, result, *half) for half in halves)
        return shuffled(builder, low, high, range(WIDTH))
    wide = builder.mul(*(builder.sext(v, ir.VectorType(I32, 32)) for v in (a, b)))
    return builder.add(*(shuffled(builder, wide, wide, range(at, 32, 2)) for at in (0, 1)))


@intrinsic
def dot_pairs(_: Any, a: Any, b: Any) -> Any:
    return INTEGERS(INTEGERS, INTEGERS), lambda context, builder, _, args: pair_products(
        context, builder, *args
    )


@intrinsic
def load_byte_pairs(_: Any, pointer: Any, offset: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.gep(args[0], args[1:])
        return byte_pairs(builder, load_vector(builder, start, ir.VectorType(ir.IntType(8), 32)))

    return INTEGERS(pointer, types.intp), lower


@intrinsic
def subtract_pairs(_: Any, a: Any, b: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        gaps = builder.sub(*(builder.bitcast(words, _SHORTS) for words in args))
        return builder.bitcast(gaps, INTEGERS.vector)

    return INTEGERS(INTEGERS, INTEGERS), lower


@intrinsic
def load_bytes(_: Any, pointer: Any, offset: Any) -> Any:
    """Sixteen bytes, as int32."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        small = load_vector(
            builder, builder.gep(args[0], args[1:]), ir.VectorType(ir.IntType(8), WIDTH)
        )
        return builder.zext(small, INTEGERS.vector)

    return INTEGERS(pointer, types.intp), lower
