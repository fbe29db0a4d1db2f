"""Control over how a helper is called, and over which branch LLVM favours."""

from collections.abc import Callable, Iterable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kmx.kernels.simd.codegen import call, has_feature
from kmx.kernels.simd.jit import inline_helper
from kmx.kernels.simd.memory import allocate
from kmx.kernels.simd.pointers import Pointer

Decorator = Callable[[Callable[..., Any]], Any]


@intrinsic
def unlikely(_: Any, condition: Any) -> Any:
    """The condition itself. LLVM then keeps the cost of that branch out of the other."""
    return types.boolean(types.boolean), lambda _, builder, __, args: call(
        builder, "llvm.expect", args[0].type, args[0], cgutils.false_bit
    )


@intrinsic
def has_avx512(_: Any) -> Any:
    """A constant, so that only one branch is compiled."""
    return types.boolean(), lambda context, *_: context.get_constant(
        types.boolean, has_feature(context, "avx512f")
    )


def specialized(values: Iterable[int]) -> Decorator:
    """An inline helper with a copy for each value of its first argument, which is then constant."""

    def emit(context: Any, builder: Any, function: Any, result: Any, first: Any, *args: Any) -> Any:
        found = cgutils.alloca_once(builder, context.get_value_type(result))
        for value in map(first.type, values):
            with builder.if_then(builder.icmp_signed("==", first, value)):
                builder.store(function(builder, (value, *args)), found)
        return builder.load(found)

    return _called_by(emit)


def with_stack_array(count: int) -> Decorator:
    """An inline helper whose last argument is `count` float64 values on its caller's stack.

    The caller does not pass it. The helper may return a pointer into it.
    """

    def emit(context: Any, builder: Any, function: Any, result: Any, *args: Any) -> Any:
        return function(builder, (*args, allocate(context, builder, types.float64, count)))

    return _called_by(emit, Pointer(types.float64))


def _called_by(emit: Callable[..., Any], *hidden: Any) -> Decorator:
    """`emit` makes each call of the helper, and supplies last arguments of the `hidden` types."""

    def decorate(function: Callable[..., Any]) -> Any:
        function = inline_helper(function)

        def caller(typing: Any, *args: Any) -> Any:
            given = [types.intp if isinstance(arg, types.Integer) else arg for arg in args]
            callee = typing.resolve_value_type(function)
            signature = callee.get_call_type(typing, (*given, *hidden), {})

            def lower(context: Any, builder: Any, _: Any, packed: Any) -> Any:
                values = cgutils.unpack_tuple(builder, packed[0])
                compiled = context.get_function(callee, signature)
                return emit(context, builder, compiled, signature.return_type, *values)

            return signature.return_type(types.StarArgTuple.from_types(given)), lower

        return intrinsic(caller)

    return decorate
