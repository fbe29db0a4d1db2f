"""The decorators that compile a function."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.extending import register_jitable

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


summing = partial(kernel, fastmath={"reassoc", "nsz", "contract"})
"""A `kernel` whose sums may be reordered, which lets LLVM vectorise them."""

entry: Callable[[Callable[..., Any]], Any] = partial(kernel, **_COMPACT)
"""A `kernel` that is vectorised by hand. It cannot allocate, and is compiled as written."""

helper = register_jitable(forceinline=False, **_OPTIONS, **_COMPACT)
"""A function that only kernels call."""

inline_helper = register_jitable(forceinline=True, **_OPTIONS, **_COMPACT)
"""A small `helper` that is compiled into each caller."""
