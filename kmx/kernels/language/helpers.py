"""How the k-means kernels are compiled: as written, with no loop unrolled and no call inlined.

Their loops are vectorised by hand and often short. Left to itself LLVM makes them five times
larger, which costs compile time and gains nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.extending import register_jitable

from kmx.kernels.jit import kernel


class _CompactLower(Lower):
    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.function.attributes.add("optsize")
        if not description.inline:
            self.function.attributes.add("noinline")


@register_pass(mutates_CFG=True, analysis_only=False)
class _CompactLowering(NativeLowering):
    _name = "kmx_compact_lowering"
    lowering_class = _CompactLower


class _CompactCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_CompactLowering if step is NativeLowering else step, name)
            for step, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


# Without numba's runtime no references are counted, and nothing can be allocated.
_OPTIONS: dict[str, Any] = {"pipeline_class": _CompactCompiler, "_nrt": False}

entry: Callable[[Callable[..., Any]], Any] = partial(kernel, no_cfunc_wrapper=True, **_OPTIONS)
"""A kernel that Python calls."""

helper = register_jitable(error_model="numpy", forceinline=False, **_OPTIONS)
"""A function that only kernels call."""

inline_helper = register_jitable(error_model="numpy", forceinline=True, **_OPTIONS)
"""A small helper that is compiled into each kernel that calls it."""
