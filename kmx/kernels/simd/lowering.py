"""A numba pipeline that compiles code as written, with no loop unrolled and no call inlined.

The k-means loops are vectorised by hand and often short. Left to itself LLVM makes them five times
larger, which costs compile time and gains nothing. A helper is only ever linked into an entry, so
it is neither optimised nor made machine code on its own, which saves a third of the time.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba import _dynfunc
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import InlineOverloads, NativeLowering, NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

_UNUSED_PASSES = (InlineClosureLikes, InlineOverloads, NopythonRewrites)  # For array expressions.


class _CompactLower(Lower):
    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.function.attributes.add("optsize")
        if not description.inline:
            self.function.attributes.add("noinline")


class _EntryLibrary(JITCodeLibrary):
    """numba optimises three times to prune reference counts, of which an entry has none."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        builder = self._codegen._pass_builder(loop_vectorize=False)
        builder.getModulePassManager().run(self._final_module, builder)


class _HelperLibrary(_EntryLibrary):
    """numba would copy a helper into every helper above it. Here only a kernel gets the copy."""

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        module, called = self._final_module.clone(), list(dict.fromkeys(self._linking_libraries))
        for library in called:  # The list grows on the way.
            if isinstance(library, _HelperLibrary):
                called[:] = dict.fromkeys(called + library._linking_libraries)
                module.link_in(library._final_module, preserve=True)
            else:
                module.link_in(library._get_module_for_linking(), preserve=True)
        for function in module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr
        return module


@register_pass(mutates_CFG=True, analysis_only=False)
class _CompactLowering(NativeLowering):
    _name = "kmx_compact_lowering"
    lowering_class = _CompactLower

    def run_pass(self, state: Any) -> bool:
        named = state.targetctx.codegen(), state.func_id.func_qualname
        if not state.flags.no_cpython_wrapper:
            state.library = _EntryLibrary(*named)
            state.library.enable_object_caching()
            return super().run_pass(state)
        state.library = _HelperLibrary(*named)
        state.flags.no_compile = state.flags.no_cfunc_wrapper = True
        super().run_pass(state)
        # numba finds a function's code by its Python entry point, so one stands in, never called.
        result = state.cr
        stand_in = _dynfunc.make_function(result.fndesc.lookup_module(), "", "", 0, result.env, ())
        state.targetctx.insert_user_function(stand_in, result.fndesc, [state.library])
        state.cr = result._replace(cfunc=stand_in)
        return True


class CompactCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_CompactLowering if step is NativeLowering else step, name)
            for step, name in pipeline.passes
            if step not in _UNUSED_PASSES
        ]
        pipeline.finalize()
        return [pipeline]
