"""What `use:` names, in a form that travels to a worker and is loaded there."""

import importlib.abc
import importlib.util
import io
import sys
from dataclasses import dataclass, field
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from kmx.core.errors import InputError, unknown
from kmx.experiment.user_code.sources import Sources, sources_of_file, sources_of_module


@dataclass(frozen=True, eq=False)
class OwnCode:
    """Files travel as source text, so that workers need no shared disk.

    Attributes:
        target: The text of `use:`.
        sources: The user's files. Empty for an installed package.
        pickled: A function or class given as an object, as from a notebook.
        pickled_needs: The modules that the pickle names, and does not hold.
    """

    target: str
    sources: Sources = field(default_factory=dict)
    pickled: bytes | None = None
    pickled_needs: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        return self.target.rpartition(":")[2]

    @property
    def module(self) -> str:
        return next(iter(self.sources), self.target.partition(":")[0])

    def load(self) -> Any:
        """Run the user's code. Only a guarded worker calls this."""
        if self.pickled is not None:
            return cloudpickle.loads(self.pickled)
        for name in self.sources:  # Another folder's file of the same name may be loaded.
            sys.modules.pop(name, None)
        sys.meta_path.insert(0, _SourceImporter(self.sources))
        module = import_module(self.module)
        for name in self.sources.keys() & sys.modules.keys():  # For the user's own joblib.
            cloudpickle.register_pickle_by_value(sys.modules[name])
        if not hasattr(module, self.name.partition(".")[0]):
            public = [name for name, value in vars(module).items() if callable(value)]
            raise unknown("function or class", self.name, public)
        return reduce(getattr, self.name.split("."), module)


def find_own_code(use: Any, folder: Path) -> OwnCode:
    if callable(use):
        return _pickled(use)
    home, _, name = str(use).rpartition(":")
    if not home or not name or home.endswith(".ipynb"):
        raise InputError(f"Expected file.py:function or module:Class, found {use!r}.")
    if not home.endswith(".py"):
        return OwnCode(use, sources_of_module(home, folder))
    path = (folder / home.replace("\\", "/")).resolve()
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path, which starts from {folder}.")
    return OwnCode(use, sources_of_file(path))


def registered(kind: str) -> dict[str, str]:
    """The algorithms or metrics that installed packages offer: a `use:` text for each name."""
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group=f"kmx.{kind}s")}


def _pickled(target: Any) -> OwnCode:
    needs = set()

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            is_module = isinstance(value, ModuleType)
            needs.add(value.__name__ if is_module else str(getattr(value, "__module__", "")))
            return super().reducer_override(value)

    name, buffer = getattr(target, "__name__", "own"), io.BytesIO()
    try:
        Pickler(buffer).dump(target)
    except Exception as error:  # An object's own `__reduce__` may raise anything.
        raise InputError(
            f"{name} cannot be sent to a worker: {error}. Make that object inside the function."
        ) from None
    return OwnCode(name, pickled=buffer.getvalue(), pickled_needs=frozenset(needs))


class _SourceImporter(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    def __init__(self, sources: Sources) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return importlib.util.spec_from_loader(name, self) if name in self.sources else None

    def get_filename(self, name: str) -> str:
        return self.sources[name].path

    def get_data(self, path: str) -> bytes:
        return dict(self.sources.values())[path]
