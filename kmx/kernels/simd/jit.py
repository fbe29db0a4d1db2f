"""The decorators that compile a function."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Annotated, Any, Union, get_args, get_origin

import numba
import numpy as np
from numba.core.compiler import Flags
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import infer_global, make_overload_template
from numba.extending import is_jitted

from kmx.kernels.simd.cache import KernelCache
from kmx.kernels.simd.lowering import CompactCompiler
from kmx.kernels.simd.pointers import CHECKS_BOUNDS

_OPTIONS = {"error_model": "numpy", "boundscheck": CHECKS_BOUNDS}
# Without numba's runtime no references are counted, and nothing can be allocated.
_COMPACT: dict[str, Any] = {"pipeline_class": CompactCompiler, "_nrt": False}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """A cached numba function that releases the GIL. Float operations keep their written order."""
    dispatcher = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **_OPTIONS, **options)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def _helper(function: Callable[..., Any], **options: Any) -> Any:
    """Like numba's `register_jitable`, which compiles it again for each caller's options."""
    options |= _OPTIONS | _COMPACT | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    overload: Any = make_overload_template(function, lambda *_: function, options, False, "never")

    class Shared(overload):
        def _get_impl(self, *call: Any) -> Any:
            with ConfigStack().enter(Flags()):
                return super()._get_impl(*call)

    infer_global(function, numba.types.Function(Shared))
    return function


def kernels_in(module: ModuleType) -> list[Any]:
    found = (each for each in vars(module).values() if is_jitted(each))
    return [each for each in found if each.__module__ == module.__name__]


def declared_signatures(dispatcher: Any) -> list[tuple[Any, ...]]:
    """The argument types that its annotations name. Unions choose their alternatives in step."""
    hints = [hint for name, hint in dispatcher.py_func.__annotations__.items() if name != "return"]
    choices = [get_args(hint) if get_origin(hint) is Union else [hint] for hint in hints]
    return [
        tuple(_numba_type(choice[turn % len(choice)]) for choice in choices)
        for turn in range(max(map(len, choices)))
    ]


def _numba_type(hint: Any) -> Any:
    if get_origin(hint) is not Annotated:
        return getattr(hint, "_numba_type_", None) or numba.typeof(hint())
    dtype, axes, *flags = hint.__metadata__
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), axes, "C", "read-only" in flags)


summing = partial(kernel, fastmath={"reassoc", "nsz", "contract"})
"""A `kernel` whose sums may be reordered, which lets LLVM vectorise them."""

entry: Callable[[Callable[..., Any]], Any] = partial(kernel, **_COMPACT)
"""A `kernel` that is vectorised by hand. It cannot allocate, and is compiled as written."""

helper = partial(_helper, forceinline=False)
"""A function that only kernels call."""

inline_helper = partial(_helper, forceinline=True)
"""A small `helper` that is compiled into each caller."""
