"""The numba options, and a disk cache that is never stale and that one process fills at a time."""

import hashlib
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core.compiler_lock import global_compiler_lock

from kmx.core.cache import cache_folder, mark_compiling
from kmx.core.errors import InputError
from kmx.kernels.cache import KernelCache

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_ROOT = Path(__file__).parents[2]
_IMPORTED_MODULE = re.compile(
    rb"^from (kmx\.(?:kernels|tasks\.motors)\.[\w.]+) import", re.MULTILINE
)


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    folder = cache_folder() / "kernels" / _source_hash(function.__module__)
    dispatcher = numba.njit(function, **_OPTIONS, **options)
    if not numba.config.DISABLE_JIT:
        lock = folder / f"{function.__name__}.lock"
        dispatcher.compile = partial(_compile_in_turn, dispatcher.compile, lock)
        compile_anew = dispatcher._compiler.compile
        dispatcher._compiler.compile = partial(_announced, compile_anew)
        dispatcher.get_call_template = partial(_for_any_constant, dispatcher.get_call_template)
        dispatcher._cache = KernelCache(folder / function.__name__)
    return dispatcher


kernel = _compiled
"""A compiled loop in which floating-point operations keep their written order."""

summing = partial(_compiled, fastmath={"reassoc", "nsz", "contract"})
"""A compiled loop whose sums may be reordered, which lets them use vector instructions."""


@cache
def _source_hash(module: str) -> str:
    """Covers the modules that it imports kernels from: numba itself watches only one file."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes()
    imported = [_source_hash(name.decode()) for name in _IMPORTED_MODULE.findall(source)]
    return hashlib.sha256(source + "".join(imported).encode()).hexdigest()[:16]


def _compile_in_turn(compile_or_load: Callable[[Any], Any], lock: Path, signature: Any) -> Any:
    """Whoever waits for the lock then finds the kernel on disk."""
    try:
        with global_compiler_lock, FileLock(lock, is_singleton=True):
            return compile_or_load(signature)
    except OSError as error:
        raise InputError(
            f"Cannot keep compiled kernels in {cache_folder()}: {error.strerror}. Set "
            "KMX_CACHE_DIR to a writable folder with room."
        ) from None


def _announced(compile_anew: Callable[..., Any], *signature: Any) -> Any:
    mark_compiling()
    return compile_anew(*signature)


def _for_any_constant(template: Callable[..., Any], types: Any, keywords: Any) -> Any:
    """numba would compile a kernel anew for each constant that another kernel passes to it."""
    return template(tuple(map(numba.types.unliteral, types)), keywords)
