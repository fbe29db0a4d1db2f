"""Dataclasses that kernels see as C structs.

An array becomes a pointer to its first element, so a kernel with thirty arrays is as quick to call
and to compile as one with three. Only KMX_CHECK_BOUNDS=1 checks an array's type, layout and length.
Numbers are copied at each call from Python. A kernel may set those that the class names in
`VARIABLES`, for that call and thread alone.

Making thirty arrays would take longer than a small fit, so work arrays share one buffer. If a
struct's first member is `buffer`, any other may be a byte offset into it, from a `BufferLayout`.
"""

import ctypes
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar, dataclass_transform, get_args

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, models, register_model, unbox
from numpy.lib.array_utils import byte_bounds

from kmx.core.arrays import Array
from kmx.kernels.simd.memory import CACHE_LINE
from kmx.kernels.simd.pointers import CHECKS_BOUNDS, Pointer

T = TypeVar("T")

U8Ptr = Annotated[Any, Pointer(types.uint8)]
I32Ptr = Annotated[Any, Pointer(types.int32)]
I64Ptr = Annotated[Any, Pointer(types.int64)]
F32Ptr = Annotated[Any, Pointer(types.float32)]
F64Ptr = Annotated[Any, Pointer(types.float64)]
Float32 = Annotated[Any, types.float32]
_NUMBERS = {int: types.int64, bool: types.int64, float: types.float64}

_WORD = ctypes.sizeof(ctypes.py_object)


class _Region(int):
    """An offset that knows its array's size, for the bounds checks."""

    size = 0


def region(offset: int, size: int) -> int:
    """What a struct holds for the `size` bytes at an offset in its buffer."""
    if CHECKS_BOUNDS:
        offset = _Region(offset)
        offset.size = size
    return offset


class BufferLayout:
    """Gives each array its offset in a buffer, on a cache line of its own."""

    def __init__(self) -> None:
        self.size = 0

    def reserve(self, kind: Any, /, **counts: int) -> dict[str, int]:
        """The offsets of these members of a struct, given their numbers of elements."""
        offsets = {}
        for name, count in counts.items():
            size = count * kind._numba_type_.members[name].dtype.bitwidth // 8
            offsets[name] = region(self.size, size)
            self.size += -(-size // CACHE_LINE) * CACHE_LINE
        return offsets


def in_order(kind: type, /, **members: Any) -> tuple[Any, ...]:
    """The values in the struct's order, to be passed again and again by position."""
    return tuple(members[name] for name in kind.__annotations__ if name in members)


def new_buffer(size: int, make: Any = np.zeros) -> Array:
    """Bytes that start on a cache line, unless they are too few to repay finding it."""
    if size < 2**14:
        return make(size, np.uint8)
    buffer = make(size + CACHE_LINE, np.uint8)
    return buffer[-ctypes.addressof(ctypes.c_char.from_buffer(buffer)) % CACHE_LINE :]


def array_at(owner: Any, offset: int, shape: Any, dtype: Any) -> Array:
    """The array at an offset in a struct's buffer."""
    return np.ndarray(shape, dtype, owner.buffer, offset)


class Struct(types.Type):
    def __init__(self, name: str, members: dict[str, Any], variables: tuple[str, ...]) -> None:
        self.members, self.variables = members, variables
        super().__init__(name)


@dataclass_transform()
def struct(cls: type[T]) -> type[T]:
    """Declare a dataclass whose fields are numbers, arrays annotated as above, or other structs."""
    members = {
        name: _NUMBERS.get(hint) or getattr(hint, "_numba_type_", None) or get_args(hint)[1]
        for name, hint in cls.__annotations__.items()
    }
    made: Any = dataclass(slots=True)(cls)
    made._numba_type_ = Struct(
        f"{cls.__module__}.{cls.__name__}", members, getattr(cls, "VARIABLES", ())
    )
    assert made.__basicsize__ == object.__basicsize__ + _WORD * len(members)  # For `_unbox`.
    return made


@register_model(Struct)
class StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Struct) -> None:
        parts = [manager.lookup(member).get_value_type() for member in kind.members.values()]
        super().__init__(manager, kind, ir.LiteralStructType(parts).as_pointer())


@infer_getattr
class StructAttributes(AttributeTemplate):
    key = Struct

    def generic_resolve(self, kind: Struct, name: str) -> Any:
        return kind.members.get(name)


def _member(builder: Any, kind: Struct, value: Any, name: str) -> Any:
    return cgutils.gep_inbounds(builder, value, 0, list(kind.members).index(name))


@lower_getattr_generic(Struct)
def _get(context: Any, builder: Any, kind: Struct, value: Any, name: str) -> Any:
    loaded = builder.load(_member(builder, kind, value, name))
    if name not in kind.variables:  # So that loops need not read it again after each store.
        loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
    return loaded


@lower_setattr_generic(Struct)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, given = signature.args
    assert name in kind.variables
    value = context.cast(builder, args[1], given, kind.members[name])
    builder.store(value, _member(builder, kind, args[0], name))


@unbox(Struct)
def _unbox(kind: Struct, instance: Any, c: Any) -> NativeValue:
    """CPython keeps slots after the object's header, sorted by name. Asking for each is slow."""
    value = cgutils.alloca_once(c.builder, c.context.get_value_type(kind).pointee)
    slots = cgutils.pointer_add(c.builder, instance, object.__basicsize__, c.pyapi.pyobjptr)
    if CHECKS_BOUNDS:
        _store_checked_pointers(c, kind, instance, value)
    for name, member in kind.members.items():
        item = c.builder.load(cgutils.gep(c.builder, slots, sorted(kind.members).index(name)))
        target = _member(c.builder, kind, value, name)
        if member == types.int64:
            c.builder.store(c.pyapi.long_as_longlong(item), target)
        elif not isinstance(member, Pointer):
            c.builder.store(c.unbox(member, item).value, target)
        elif not CHECKS_BOUNDS:
            _store_address(c, item, value, target)
    return NativeValue(value, is_error=c.pyapi.c_api_error())


def _store_address(c: Any, item: Any, owner: Any, target: Any) -> None:
    """`item` is an array, or an offset into the buffer that is the first member of `owner`."""
    builder = c.builder
    item_type = builder.ptrtoint(c.pyapi.get_type(item), cgutils.intp_t)
    int_type = builder.ptrtoint(c.pyapi.get_c_object("PyLong_Type"), cgutils.intp_t)
    with builder.if_else(builder.icmp_signed("==", item_type, int_type)) as (if_offset, if_array):
        with if_offset:
            buffer = builder.load(builder.bitcast(owner, target.type))
            builder.store(
                cgutils.pointer_add(builder, buffer, c.pyapi.long_as_longlong(item)), target
            )
        with if_array:  # NumPy's PyArray_DATA: the word after the object's header.
            data = cgutils.pointer_add(builder, item, object.__basicsize__, target.type)
            builder.store(builder.load(data), target)


def _store_checked_pointers(c: Any, kind: Struct, instance: Any, value: Any) -> None:
    function = c.pyapi.unserialize(c.pyapi.serialize_object(_checked_pointers))
    table = c.pyapi.call_function_objargs(function, [instance])
    start = c.pyapi.bytes_as_string(table)
    for place, (name, member) in enumerate(kind.members.items()):
        if isinstance(member, Pointer):
            target = _member(c.builder, kind, value, name)
            row = cgutils.pointer_add(c.builder, start, 3 * _WORD * place, target.type)
            c.builder.store(c.builder.load(row), target)
    c.pyapi.decref(table)
    c.pyapi.decref(function)


def _checked_pointers(instance: Any) -> bytes:
    """Each member's address, start and end. An array of the wrong type or order has no extent."""
    members = instance._numba_type_.members
    table = np.zeros((len(members), 3), np.intp)
    for row, (name, member) in zip(table, members.items(), strict=True):
        item = getattr(instance, name)
        if isinstance(item, _Region):
            start = instance.buffer.ctypes.data + item
            row[:] = start, start, min(start + item.size, byte_bounds(instance.buffer)[1])
        elif isinstance(item, np.ndarray) and (
            member.dtype == types.uint8
            or (item.dtype.name == member.dtype.name and item.flags.c_contiguous)
        ):
            row[:] = item.ctypes.data, *byte_bounds(item)
    return table.tobytes()
