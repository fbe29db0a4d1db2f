"""The software and the machine, as the manifest names them and as workers must match them."""

import hashlib
import platform
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from llvmlite.binding import get_host_cpu_name

import kmx

LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn", "joblib")
ROOT = Path(kmx.__file__).parent


@cache
def environment() -> dict[str, Any]:
    versions = {"kmx": kmx.__version__, "python": platform.python_version()}
    return {
        "versions": versions | {library: version(library) for library in LIBRARIES},
        "code": short_hash(list(sources().values())),
        "cpu": f"{platform.machine()} {get_host_cpu_name()}",
        "system": platform.system(),
    }


def versions() -> dict[str, Any]:
    """Those that a result may depend on."""
    return environment()["versions"] | {"python": "{}.{}".format(*sys.version_info)}


@cache
def software_hash() -> str:
    return short_hash([environment()["code"], versions()])


@cache
def sources() -> dict[str, str]:
    """The text of each of kmx's modules, by its name."""
    paths = {
        ".".join(["kmx", *path.relative_to(ROOT).with_suffix("").parts]): path
        for path in ROOT.glob("**/*.py")
    }
    return {
        name.removesuffix(".__init__"): paths[name].read_text("utf-8") for name in sorted(paths)
    }


def short_hash(parts: list[Any]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
