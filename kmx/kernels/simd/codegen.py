"""Short forms for the LLVM code that several intrinsics emit."""

from functools import cache
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils

I8, I16, I32, I64 = map(ir.IntType, (8, 16, 32, 64))
_SUM_OF_SQUARES = """define i32 @sum(<16 x i8> %bytes) {
  %wide = sext <16 x i8> %bytes to <16 x i32>
  %squares = mul <16 x i32> %wide, %wide
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %squares)
  ret i32 %sum
}"""


def has_feature(context: Any, name: str) -> bool:
    return f"+{name}" in context.codegen().magic_tuple()[2].split(",")


def is_arm(context: Any) -> bool:
    return context.codegen().magic_tuple()[0].startswith(("aarch64", "arm64"))


def has_sdot(context: Any) -> bool:
    """Whether the CPU has ARM's dot products of bytes."""
    return is_arm(context) and _uses_sdot(*context.codegen().magic_tuple())


@cache
def _uses_sdot(triple: str, cpu: str, features: str) -> bool:
    """LLVM is asked, since a CPU may come with only its name, and no list of features."""
    machine = binding.Target.from_triple(triple).create_target_machine(cpu, features)
    return "sdot" in machine.emit_assembly(binding.parse_assembly(_SUM_OF_SQUARES))


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Emit a call of an LLVM intrinsic. LLVM adds the suffixes for the types."""
    signature = ir.FunctionType(result, [arg.type for arg in args])
    suffix = "".join(filter(str.isalnum, str(signature)))
    name = name if name.startswith(("llvm.x86", "llvm.aarch64")) else f"{name}.{suffix}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def shuffled(builder: Any, a: Any, b: Any, places: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(I32, len(places))(list(places)))


def split(builder: Any, vector: Any, count: int) -> list[Any]:
    size = vector.type.count // count
    starts = range(0, vector.type.count, size)
    return [shuffled(builder, vector, vector, range(at, at + size)) for at in starts]


def joined(builder: Any, pieces: list[Any]) -> Any:
    while len(pieces) > 1:
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        pieces = [shuffled(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
    return pieces[0]


def repeated(builder: Any, value: Any, count: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, count)(None), value, I32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(I32, count)(None))
