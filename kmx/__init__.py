"""Fast exact k-means, and a runner of clustering experiments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"
__all__ = ["Clustering", "InputError", "Refused", "cluster", "load", "load_model", "run", "segment"]

# Imported on first use, so that each command pays only for the libraries it needs.
_HOMES = {
    "Clustering": "kmx.core.clustering",
    "InputError": "kmx.core.errors",
    "Refused": "kmx.core.errors",
    "cluster": "kmx.api.cluster",
    "load": "kmx.api.load",
    "load_model": "kmx.segmentation.model",
    "run": "kmx.api.run",
    "segment": "kmx.api.segment",
}

if TYPE_CHECKING:
    from kmx.api.cluster import cluster
    from kmx.api.load import load
    from kmx.api.run import run
    from kmx.api.segment import segment
    from kmx.core.clustering import Clustering
    from kmx.core.errors import InputError, Refused
    from kmx.segmentation.model import load_model


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kmx' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
