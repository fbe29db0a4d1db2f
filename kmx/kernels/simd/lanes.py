"""Sixteen numbers as one numba value. LLVM maps them to AVX-512, AVX2, SSE or NEON.

Lanes hold float32, float64, int32 or, from a comparison, booleans. They take + - * /, the
comparisons and & | ^ << >>, with lanes of their own kind or with a number on either side.
Offsets count elements from the start of a C-ordered array or from a pointer, unchecked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
I32 = ir.IntType(32)
_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.float64: ir.DoubleType(),
    types.int32: I32,
    types.boolean: ir.IntType(1),
}


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int = WIDTH) -> None:
        self.dtype = dtype
        self.vector = ir.VectorType(_ELEMENTS[dtype], count)
        self.is_real = isinstance(dtype, types.Float)
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


SINGLES, DOUBLES, INTEGERS, MASK = (Lanes(dtype) for dtype in _ELEMENTS)


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Emit a call of an LLVM intrinsic. LLVM adds the suffixes for the types."""
    signature = ir.FunctionType(result, [arg.type for arg in args])
    suffix = "".join(filter(str.isalnum, str(signature)))
    name = name if name.startswith("llvm.x86") else f"{name}.{suffix}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def load_vector(builder: Any, pointer: Any, vector: Any) -> Any:
    return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=1)


def store_vector(builder: Any, pointer: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)


def shuffled(builder: Any, a: Any, b: Any, places: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(I32, len(places))(list(places)))


def repeated(builder: Any, value: Any, count: int = WIDTH) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, count)(None), value, I32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(I32, count)(None))


def address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    is_pointer = isinstance(kind, types.CPointer)
    start = array if is_pointer else context.make_array(kind)(context, builder, array).data
    return builder.gep(start, [offset])


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    return repeated(builder, context.cast(builder, value, given, wanted.dtype), wanted.vector.count)


def _common(*kinds: Any) -> Lanes | None:
    found = {kind for kind in kinds if isinstance(kind, Lanes)}
    return found.pop() if len(found) == 1 else None


def _elementwise(kinds: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """The signature and code of `emit(builder, kind, *lanes)`, with numbers made into lanes."""
    kind: Any = _common(*kinds)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, kind, *(_as_lanes(context, builder, *pair, kind) for pair in pairs))

    return (kind(*kinds), lower) if kind else None


def _define(function: Any, real: str, whole: str, sign: str = "") -> None:
    """Give lanes an operator, from the names of the LLVM instructions that it stands for."""

    def emit(builder: Any, kind: Lanes, *args: Any) -> Any:
        return getattr(builder, real if kind.is_real else whole)(*filter(None, [sign]), *args)

    def result(a: Any, b: Any) -> Lanes | None:
        kind = _common(a, b)
        return Lanes(types.boolean, kind.vector.count) if kind and sign else kind

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _elementwise(signature.args, emit)[1](context, builder, signature, args)

    type_callable(function)(lambda context: result)
    for pair in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *pair)(lower)


for _name, _real, _whole in [
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("mul", "fmul", "mul"),
    ("truediv", "fdiv", ""),
    ("and", "", "and_"),
    ("or", "", "or_"),
    ("xor", "", "xor"),
    ("lshift", "", "shl"),
    ("rshift", "", "ashr"),
]:
    _define(getattr(operator, f"__{_name}__"), _real, _whole)
    _define(getattr(operator, f"__i{_name}__"), _real, _whole)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), "fcmp_ordered", "icmp_signed", _sign)


def converted(builder: Any, value: Any, wanted: Lanes) -> Any:
    """Any vector as real lanes. Bytes have no sign, and other whole numbers have."""
    if isinstance(element := value.type.element, ir.IntType):
        return (builder.uitofp if element.width == 8 else builder.sitofp)(value, wanted.vector)
    return (builder.fptrunc if wanted.dtype == types.float32 else builder.fpext)(
        value, wanted.vector
    )


@intrinsic
def zeros(_: Any) -> Any:
    """Float32 zeros."""
    return SINGLES(), lambda *_: SINGLES.vector(None)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One float32, float64 or whole number in every lane."""
    kind = Lanes(value) if isinstance(value, types.Float) else INTEGERS
    return kind(value), lambda context, builder, _, args: _as_lanes(
        context, builder, args[0], value, kind
    )


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0 to 15."""
    return INTEGERS(), lambda *_: INTEGERS.vector(list(range(WIDTH)))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Sixteen values. Bytes become float32."""
    is_bytes = array.dtype == types.uint8

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
        values = load_vector(builder, address(context, builder, array, *args), vector)
        return converted(builder, values, SINGLES) if is_bytes else values

    return (SINGLES if is_bytes else Lanes(array.dtype))(array, types.intp), lower


@intrinsic
def broadcast(_: Any, array: Any, offset: Any) -> Any:
    """One element in every lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return repeated(builder, builder.load(address(context, builder, array, *args)))

    return Lanes(array.dtype)(array, types.intp), lower


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        store_vector(builder, address(context, builder, array, *args[:2]), args[2])

    return types.none(array, types.intp, Lanes(array.dtype)), lower


def _conversion(kind: Lanes) -> Any:
    def convert(_: Any, value: Any) -> Any:
        return kind(value), lambda _, builder, __, args: converted(builder, args[0], kind)

    return intrinsic(convert)


to_singles, to_doubles = map(_conversion, (SINGLES, DOUBLES))


@intrinsic
def as_bits(_: Any, value: Any) -> Any:
    """The bits of float32 lanes, as int32. Values from 0 up keep their order."""
    return INTEGERS(SINGLES), lambda _, builder, __, args: builder.bitcast(*args, INTEGERS.vector)


@intrinsic
def from_bits(_: Any, value: Any) -> Any:
    return SINGLES(INTEGERS), lambda _, builder, __, args: builder.bitcast(*args, SINGLES.vector)


def _multiply_add(builder: Any, kind: Lanes, a: Any, b: Any, total: Any) -> Any:
    return call(builder, "llvm.fmuladd", kind.vector, a, b, total)


@intrinsic
def add_product(_: Any, total: Any, a: Any, b: Any) -> Any:
    """total + a * b"""
    return _elementwise(
        (total, a, b), lambda builder, kind, total, a, b: _multiply_add(builder, kind, a, b, total)
    )


@intrinsic
def add_square(_: Any, total: Any, a: Any, b: Any) -> Any:
    """total + (a - b) ** 2"""

    def emit(builder: Any, kind: Lanes, total: Any, a: Any, b: Any) -> Any:
        gap = builder.fsub(a, b)
        return _multiply_add(builder, kind, gap, gap, total)

    return _elementwise((total, a, b), emit)


def _extreme(sign: str) -> Any:
    def emit(builder: Any, kind: Lanes, a: Any, b: Any) -> Any:
        compare = builder.fcmp_ordered if kind.is_real else builder.icmp_signed
        return builder.select(compare(sign, a, b), a, b)

    return intrinsic(lambda _, a, b: _elementwise((a, b), emit))


minimum, maximum = _extreme("<"), _extreme(">")


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    return _elementwise(
        (value,), lambda builder, kind, value: call(builder, "llvm.sqrt", kind.vector, value)
    )


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """`a` where the mask is set and `b` elsewhere. One of the two may be a number."""
    kind: Any = _common(a, b)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = _as_lanes(context, builder, args[1], a, kind)
        return builder.select(args[0], chosen, _as_lanes(context, builder, args[2], b, kind))

    return kind(mask, a, b), lower


@intrinsic
def mask_bits(_: Any, mask: Any) -> Any:
    """A whole number whose bit i is lane i of the mask."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.vector.count)), ir.IntType(64))

    return types.int64(mask), lower


@intrinsic
def lane(_: Any, value: Any, index: Any) -> Any:
    return value.dtype(value, types.intp), lambda _, builder, __, args: builder.extract_element(
        *args
    )


@intrinsic
def lane_sum(_: Any, value: Any) -> Any:
    """The sum of the lanes, added in the same order on every CPU."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _folded(builder, args[0], builder.fadd if value.is_real else builder.add)

    return value.dtype(value), lower


@intrinsic
def lane_min(_: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        compare = builder.fcmp_ordered if value.is_real else builder.icmp_signed
        return _folded(builder, args[0], lambda a, b: builder.select(compare("<", a, b), a, b))

    return value.dtype(value), lower


def _folded(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := value.type.count // 2) > 0:
        value = combine(
            *(shuffled(builder, value, value, range(at, at + half)) for at in (0, half))
        )
    return builder.extract_element(value, I32(0))


@intrinsic
def two_least(_: Any, value: Any) -> Any:
    """The least of float32 values from 0 up, its lane, and the next least.

    The lane rides in the four lowest bits, so the values are right to 2**-19 of their size.
    """

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = INTEGERS.vector
        bits = builder.and_(builder.bitcast(args[0], integers), integers([-WIDTH] * WIDTH))
        keys = builder.or_(bits, integers(list(range(WIDTH))))
        least = call(builder, "llvm.vector.reduce.umin", I32, keys)
        above = builder.add(least, I32(1))
        rest = builder.sub(keys, repeated(builder, above))  # The least wraps round to the top.
        second = builder.add(call(builder, "llvm.vector.reduce.umin", I32, rest), above)
        parts = [
            builder.bitcast(least, ir.FloatType()),
            builder.and_(least, I32(WIDTH - 1)),
            builder.bitcast(second, ir.FloatType()),
        ]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.Tuple((types.float32, types.int32, types.float32))(SINGLES), lower
