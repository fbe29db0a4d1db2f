"""The bundled data sets. datasets/catalogue.toml lists them."""

import tomllib
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Bundled:
    file: str
    description: str
    credit: str
    caveat: str = ""
    keys: dict[str, Any] = field(default_factory=dict)
    divisor: float = 1.0

    @property
    def path(self) -> Path:
        return bundled_path(self.file)


def bundled_path(file: str) -> Path:
    return Path(str(files("kmx.datasets") / file))


def _entry(fields: dict[str, Any]) -> Bundled:
    if "labels" in (keys := fields.get("keys", {})):
        keys["labels"] = bundled_path(keys["labels"])
    return Bundled(**fields)


_LISTED = tomllib.loads(bundled_path("catalogue.toml").read_text("utf-8"))
CATALOGUE = {name: _entry(fields) for name, fields in _LISTED.items()}
