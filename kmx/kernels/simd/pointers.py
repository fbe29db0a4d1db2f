"""The pointer type of kernels, and the LLVM code for every access through one.

Normally a pointer is a bare address. With KMX_CHECK_BOUNDS=1 it is (address, start, end), where
the last two bound the array that it came from, and an access outside them ends the process.
"""

import operator
import os
import re
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

CHECKS_BOUNDS = os.environ.get("KMX_CHECK_BOUNDS", "0") not in ("", "0")
_ADDRESS = cgutils.intp_t


class _CheckedPointer(types.CPointer):
    pass


Pointer = _CheckedPointer if CHECKS_BOUNDS else types.CPointer


@register_model(_CheckedPointer)
class _CheckedModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        address = manager.lookup(kind.dtype).get_data_type().as_pointer()
        super().__init__(manager, kind, ir.LiteralStructType([address, _ADDRESS, _ADDRESS]))


def pointer_into(builder: Any, address: Any, count: Any) -> Any:
    """A pointer to the first of `count` elements at a bare address."""
    if not CHECKS_BOUNDS:
        return address
    bounds = [builder.ptrtoint(at, _ADDRESS) for at in (address, builder.gep(address, [count]))]
    return cgutils.make_anonymous_struct(builder, [address, *bounds])


def bare(builder: Any, pointer: Any) -> Any:
    return builder.extract_value(pointer, 0) if CHECKS_BOUNDS else pointer


def _with_address(builder: Any, pointer: Any, address: Any) -> Any:
    if not CHECKS_BOUNDS:
        return address
    bounds = [builder.extract_value(pointer, place) for place in (1, 2)]
    return cgutils.make_anonymous_struct(builder, [address, *bounds])


def advanced(builder: Any, pointer: Any, count: Any) -> Any:
    count = _ADDRESS(count) if isinstance(count, int) else count
    return _with_address(builder, pointer, builder.gep(bare(builder, pointer), [count]))


def recast(builder: Any, pointer: Any, element: Any) -> Any:
    address = builder.bitcast(bare(builder, pointer), element.as_pointer())
    return _with_address(builder, pointer, address)


def checked(builder: Any, pointer: Any, count: Any = None) -> Any:
    """The bare address, for an access to one element or to `count` of them."""
    address = bare(builder, pointer)
    if CHECKS_BOUNDS:
        past = builder.gep(address, [count or _ADDRESS(1)])
        access = [builder.ptrtoint(at, _ADDRESS) for at in (address, past)]
        bounds = [builder.extract_value(pointer, place) for place in (1, 2)]
        builder.call(_check_function(builder.module), [*access, *bounds, _function_name(builder)])
    return address


def read(builder: Any, pointer: Any, kind: Any = None) -> Any:
    """Load one element, or a value of another LLVM type, such as a vector."""
    if kind is None:
        return builder.load(checked(builder, pointer))
    return builder.load(checked(builder, recast(builder, pointer, kind)), align=1)


def write(builder: Any, pointer: Any, value: Any) -> None:
    builder.store(value, checked(builder, recast(builder, pointer, value.type)), align=1)


def _check_function(module: Any) -> Any:
    """One call per access compiles far sooner than a branch per access."""
    signature = ir.FunctionType(ir.VoidType(), [_ADDRESS] * 4 + [cgutils.voidptr_t])
    function = cgutils.get_or_insert_function(module, signature, "kmx_check_bounds")
    if function.is_declaration:
        function.linkage = "linkonce_odr"
        function.attributes.add("noinline")
        builder = ir.IRBuilder(function.append_basic_block())
        first, past, start, end, name = function.args
        is_outside = builder.or_(
            builder.icmp_signed("<", first, start), builder.icmp_signed(">", past, end)
        )
        with builder.if_then(builder.and_(is_outside, builder.icmp_signed("<", first, past))):
            sizes = [builder.sub(at, start) for at in (first, past, end)]
            words = "out of bounds in %s: bytes %lld to %lld of an array of %lld"
            message = cgutils.snprintf_stackbuffer(builder, 256, words, name, *sizes)
            fatal = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
            builder.call(cgutils.get_or_insert_function(module, fatal, "Py_FatalError"), [message])
        builder.ret_void()
    return function


def _function_name(builder: Any) -> Any:
    """As a C string. numba's mangled name gives the length of each part, then the part."""
    parts: list[str] = []
    rest = builder.function.name.removeprefix("_ZN")
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        parts, rest = [*parts, rest[length.end() : end]], rest[end:]
    name = ".".join(parts)
    text = builder.module.globals.get(f"name.{name}") or cgutils.global_constant(
        builder.module, f"name.{name}", cgutils.make_bytearray(name.encode() + b"\0")
    )
    return builder.bitcast(text, cgutils.voidptr_t)


@type_callable(operator.add)
def _type_offset(context: Any) -> Any:
    """`pointer + count` points that many elements further on."""
    return lambda pointer, count: pointer if isinstance(pointer, types.CPointer) else None


@lower_builtin(operator.add, types.CPointer, types.Integer)
def _offset(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return advanced(builder, *args)


@lower_builtin(operator.getitem, _CheckedPointer, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return read(builder, advanced(builder, *args))


@lower_builtin(operator.setitem, _CheckedPointer, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, args: Any) -> None:
    write(builder, advanced(builder, *args[:2]), args[2])
