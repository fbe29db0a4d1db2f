"""What, besides the config, a result may depend on."""

import hashlib
import platform
import sys
from functools import cache
from pathlib import Path
from typing import Any

import kmx

TRIAL_LAYERS = ("tasks", "algorithms", "metrics", "data", "rows", "kernels", "core")
TRIAL_FILES = ("experiment/execution/trial.py", "experiment/user_code/adapters.py")
LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn", "joblib")


@cache
def software_hash() -> str:
    """A hash of all that a built-in trial runs: kmx's code, Python and the libraries."""
    versions = environment()["versions"] | {"python": sys.version_info[:2]}
    return hashlib.sha256(repr((environment()["code"], versions)).encode()).hexdigest()[:16]


@cache
def environment() -> dict[str, Any]:
    from importlib.metadata import version

    from llvmlite.binding import get_host_cpu_name

    versions = {"kmx": kmx.__version__, "python": platform.python_version()}
    return {
        "versions": versions | {library: version(library) for library in LIBRARIES},
        "code": _code_hash(*TRIAL_FILES, *(f"{layer}/**/*.py" for layer in TRIAL_LAYERS)),
        "analysis_code": _code_hash("analysis/**/*.py"),
        "cpu": f"{platform.machine()} {get_host_cpu_name()}",
        "system": platform.system(),
    }


def _code_hash(*patterns: str) -> str:
    root = Path(kmx.__file__).parent
    paths = [path for pattern in patterns for path in sorted(root.glob(pattern))]
    source = b"".join(path.read_bytes() for path in paths).replace(b"\r\n", b"\n")
    return hashlib.sha256(source).hexdigest()[:16]
