"""Compiled kernels on disk: one file each, with a checksum, named by all that its code depends on.

numba's own cache watches one source file only, and would run a damaged file.
"""

import hashlib
import inspect
import logging
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core import event
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from kmx.core.cache import cache_folder, kernel_folder, mark_compiling
from kmx.core.errors import InputError
from kmx.core.files import replacing
from kmx.kernels.simd.pointers import CHECKS_BOUNDS

_CHECKSUM_BYTES = 32
_SIMD = Path(__file__).parent
_ROOT = _SIMD.parents[2]
_IMPORT = re.compile(r"^from (kmx\.(?:kernels|tasks\.motors)[\w.]*) import (\([^)]*|.*)", re.M)


class KernelCache(NullCache):
    """After a miss it holds a lock, so that other processes wait for the file, and load it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        # Hashed on import, since the files may have changed by the time of the first call.
        self.folder = kernel_folder() / _source_hash(Path(inspect.getfile(function)))
        self.name, self.lock = function.__name__, ExitStack()

    def load_overload(self, signature: Any, context: Any) -> Any:
        path = self._path(signature, context.codegen())
        if (code := _read(path)) is None:
            with suppress(OSError):
                self.lock.enter_context(FileLock(f"{path}.lock"))
            if (code := _read(path)) is None:
                return None
            self.lock.close()
        rtsys.initialize(context)  # Machine code needs the runtime, but none of the compiler.
        return CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            with self.lock, replacing(self._path(signature, result.codegen)) as draft:
                code = dumps(result._reduce())
                draft.write_bytes(hashlib.sha256(code).digest() + code)
        except (InputError, OSError):
            _warn_once(cache_folder())

    def _path(self, signature: Any, codegen: Any) -> Path:
        versions = numba.__version__, sys.version_info[:2]
        key = repr((str(signature), codegen.magic_tuple(), versions, CHECKS_BOUNDS))
        return self.folder / f"{self.name}.{_digest(key.encode())}.bin"


class _CompileListener(event.Listener):
    def on_start(self, compiling: event.Event) -> None:
        if isinstance(compiling.data["dispatcher"]._cache, KernelCache):
            mark_compiling()

    def on_end(self, compiling: event.Event) -> None:
        dispatcher = compiling.data["dispatcher"]
        has_failed = tuple(compiling.data["args"]) not in dispatcher.overloads
        if has_failed and isinstance(dispatcher._cache, KernelCache):
            dispatcher._cache.lock.close()


event.register("numba:compile", _CompileListener())


def _read(path: Path) -> bytes | None:
    """None for a file that is missing or damaged."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return code if hashlib.sha256(code).digest() == checksum else None


@cache
def _source_hash(path: Path) -> str:
    """Covers the file, the kernel modules that it imports with `from`, and all of simd/."""
    if path == _SIMD:
        return _digest(b"".join(path.read_bytes() for path in sorted(_SIMD.glob("*.py"))))
    source, imported = path.read_text("utf-8"), [_SIMD]
    for module, names in _IMPORT.findall(source):
        stem = _ROOT.joinpath(*module.split("."))
        stems = [stem, *(stem / name for name in re.findall(r"\w+", names))]
        imported += filter(Path.is_file, (stem.with_suffix(".py") for stem in stems))
    return _digest((source + "".join(map(_source_hash, imported))).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@cache
def _warn_once(folder: Path) -> None:
    logging.getLogger("kmx").warning(
        f"Cannot keep compiled kernels in {folder}, so each run compiles them again. "
        "Set KMX_CACHE_DIR to a writable folder."
    )
