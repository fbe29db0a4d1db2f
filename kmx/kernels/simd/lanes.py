"""SIMD vectors as numba values. LLVM maps them to AVX-512, AVX2, SSE or NEON.

A vector has sixteen lanes of float32, float64, int32 or, from a comparison, booleans; or eight of
float64 (f64x8). Vectors take + - * /, the comparisons and & | ^ << >>, with a vector of their own
type or with a number on either side.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from kmx.kernels.simd.codegen import I32, call, repeated, shuffled

WIDTH = 16
F64_WIDTH = 8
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


F32X16, F64X16, I32X16, MASK = (Lanes(dtype) for dtype in _ELEMENTS)
F64X8 = Lanes(types.float64, F64_WIDTH)


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    return repeated(builder, context.cast(builder, value, given, wanted.dtype), wanted.vector.count)


def _common(*kinds: Any) -> Lanes | None:
    found = {kind for kind in kinds if isinstance(kind, Lanes)}
    return found.pop() if len(found) == 1 else None


def _elementwise(kinds: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """The signature and code of `emit(builder, kind, *vectors)`, with numbers broadcast."""
    kind: Any = _common(*kinds)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, kind, *(_as_lanes(context, builder, *pair, kind) for pair in pairs))

    return (kind(*kinds), lower) if kind else None


def _define(function: Any, real: str, whole: str, sign: str = "") -> None:
    """Give vectors an operator, from the names of the LLVM instructions that it stands for."""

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
    """Convert a vector to floats. Bytes are unsigned, and other integers signed."""
    if isinstance(element := value.type.element, ir.IntType):
        return (builder.uitofp if element.width == 8 else builder.sitofp)(value, wanted.vector)
    return (builder.fptrunc if wanted.dtype == types.float32 else builder.fpext)(
        value, wanted.vector
    )


@intrinsic
def zeros(_: Any) -> Any:
    """Float32 zeros."""
    return F32X16(), lambda *_: F32X16.vector(None)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One float32, float64 or integer in every lane."""
    kind = Lanes(value) if isinstance(value, types.Float) else I32X16
    return kind(value), lambda context, builder, _, args: _as_lanes(
        context, builder, args[0], value, kind
    )


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0 to 15."""
    return I32X16(), lambda *_: I32X16.vector(list(range(WIDTH)))


@intrinsic
def first_lanes(_: Any, count: Any) -> Any:
    """A mask of the first `count` lanes."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        numbers = I32X16.vector(list(range(WIDTH)))
        return builder.icmp_signed("<", numbers, repeated(builder, args[0], WIDTH))

    return MASK(types.int32), lower


@intrinsic
def splat_f64x8(_: Any, value: Any) -> Any:
    return F64X8(types.float64), lambda _, builder, __, args: repeated(builder, args[0], F64_WIDTH)


@intrinsic
def f64x8_numbers(_: Any) -> Any:
    """0 to 7."""
    return F64X8(), lambda *_: F64X8.vector(list(map(float, range(F64_WIDTH))))


@intrinsic
def join_f64x8(_: Any, low: Any, high: Any) -> Any:
    """Two f64x8, rounded to sixteen float32 values."""
    return F32X16(F64X8, F64X8), lambda _, builder, __, args: converted(
        builder, shuffled(builder, args[0], args[1], range(WIDTH)), F32X16
    )


def _conversion(kind: Lanes) -> Any:
    def convert(_: Any, value: Any) -> Any:
        return kind(value), lambda _, builder, __, args: converted(builder, args[0], kind)

    return intrinsic(convert)


to_float32, to_float64 = map(_conversion, (F32X16, F64X16))


@intrinsic
def as_bits(_: Any, value: Any) -> Any:
    """The bits of a vector, as sixteen int32. Float32 values from 0 up keep their order."""
    return I32X16(value), lambda _, builder, __, args: builder.bitcast(*args, I32X16.vector)


@intrinsic
def from_bits(_: Any, value: Any) -> Any:
    return F32X16(I32X16), lambda _, builder, __, args: builder.bitcast(*args, F32X16.vector)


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
    """An integer whose bit i is lane i of the mask."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.vector.count)), ir.IntType(64))

    return types.int64(mask), lower


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The number of the lowest bit that is set."""
    return types.intp(types.intp), lambda _, builder, __, args: builder.cttz(
        *args, cgutils.true_bit
    )


@intrinsic
def lane(_: Any, value: Any, index: Any) -> Any:
    return value.dtype(value, types.intp), lambda _, builder, __, args: builder.extract_element(
        *args
    )


@intrinsic
def lane_sum(_: Any, value: Any) -> Any:
    """The sum of the lanes, added in the same order on every CPU."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _reduced(builder, args[0], builder.fadd if value.is_real else builder.add)

    return value.dtype(value), lower


@intrinsic
def lane_min(_: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        compare = builder.fcmp_ordered if value.is_real else builder.icmp_signed
        return _reduced(builder, args[0], lambda a, b: builder.select(compare("<", a, b), a, b))

    return value.dtype(value), lower


def _reduced(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := value.type.count // 2) > 0:
        value = combine(
            *(shuffled(builder, value, value, range(at, at + half)) for at in (0, half))
        )
    return builder.extract_element(value, I32(0))


@intrinsic
def two_least(_: Any, value: Any) -> Any:
    """The least of float32 values from 0 up, its lane, and the next least.

    The lane number takes the four lowest bits, so the values are right to 2**-19 of their size.
    """

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = I32X16.vector
        bits = builder.and_(builder.bitcast(args[0], integers), integers([-WIDTH] * WIDTH))
        keys = builder.or_(bits, integers(list(range(WIDTH))))
        least = call(builder, "llvm.vector.reduce.umin", I32, keys)
        above = builder.add(least, I32(1))
        rest = builder.sub(keys, repeated(builder, above, WIDTH))  # The least wraps to the top.
        second = builder.add(call(builder, "llvm.vector.reduce.umin", I32, rest), above)
        parts = [
            builder.bitcast(least, ir.FloatType()),
            builder.and_(least, I32(WIDTH - 1)),
            builder.bitcast(second, ir.FloatType()),
        ]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.Tuple((types.float32, types.int32, types.float32))(F32X16), lower
