"""Compiled kernels on disk: one file each, under a checksum, wherever kmx is installed."""

import hashlib
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from kmx.core.errors import InputError
from kmx.core.files import replacing

_CHECKSUM_BYTES = 32


class KernelCache(NullCache):
    """Stands in for numba's own, which would run a damaged file. `stem` names the source."""

    def __init__(self, stem: Path) -> None:
        self.stem = stem

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(code).digest() != checksum:
            return None
        rtsys.initialize(context)  # Machine code needs the runtime, but none of the compiler.
        return CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        code = dumps(result._reduce())
        with suppress(InputError), replacing(self._path(signature, result.codegen)) as draft:
            draft.write_bytes(hashlib.sha256(code).digest() + code)

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = (str(signature), codegen.magic_tuple(), numba.__version__, sys.version_info[:2])
        return self.stem.with_suffix("." + hashlib.sha256(repr(key).encode()).hexdigest()[:16])
