"""The figures that a config can list. Each file here is one view, named after it."""

from typing import Any

from kmx.core.registry import Registry

FIGURES: Registry[Any] = Registry.of_files("figure", __name__, __path__, "VIEW")
