"""Short forms for the LLVM code that several intrinsics emit."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

I8, I16, I32, I64 = map(ir.IntType, (8, 16, 32, 64))


def has_feature(context: Any, name: str) -> bool:
    return f"+{name}" in context.codegen().magic_tuple()[2].split(",")


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Emit a call of an LLVM intrinsic. LLVM adds the suffixes for the types."""
    signature = ir.FunctionType(result, [arg.type for arg in args])
    suffix = "".join(filter(str.isalnum, str(signature)))
    name = name if name.startswith("llvm.x86") else f"{name}.{suffix}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def shuffled(builder: Any, a: Any, b: Any, places: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(I32, len(places))(list(places)))


def repeated(builder: Any, value: Any, count: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, count)(None), value, I32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(I32, count)(None))
