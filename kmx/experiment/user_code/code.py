"""What `use:` names, in a form that travels to a worker and is loaded there."""

import importlib.abc
import importlib.util
import io
import os
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

import kmx
from kmx.core.errors import InputError, unknown
from kmx.core.files import scratch_folder
from kmx.core.urls import without_secrets
from kmx.experiment.user_code.reads import file_watch
from kmx.experiment.user_code.sources import Sources, imports, is_installed, sources_of

STUB = """
from importlib import import_module
from kmx.experiment.user_code.code import import_from
from kmx.experiment.user_code.sources import SourceFile

import_from({!r})
import_module(__name__)
"""


@dataclass(frozen=True, eq=False)
class OwnCode:
    """Files travel as source text, so that workers need no shared disk.

    Attributes:
        target: The text of `use:`.
        sources: The user's files. Empty for an installed package.
        pickled: A function or class given as an object, as from a notebook.
        pickled_needs: The modules that the pickle names, and does not hold.
        recheck: Whether to run a stored trial again before the others are reused.
        fingerprint: A hash of all the code that it can reach, once a worker has looked.
    """

    target: str
    sources: Sources = field(default_factory=dict)
    pickled: bytes | None = None
    pickled_needs: frozenset[str] = frozenset()
    recheck: bool = True
    fingerprint: str = ""

    @property
    def name(self) -> str:
        return self.target.rpartition(":")[2]

    @property
    def module(self) -> str:
        return next(iter(self.sources), self.target.partition(":")[0])

    def load(self) -> Any:
        """Run the user's code. Only a worker process calls this."""
        file_watch()
        importlib.invalidate_caches()
        if self.pickled is not None:
            return cloudpickle.loads(self.pickled)
        import_from(self.sources)
        _write_stubs(self.sources)
        module = import_module(self.module)
        for name in self.sources.keys() & sys.modules.keys():  # For the user's own joblib.
            cloudpickle.register_pickle_by_value(sys.modules[name])
        if not hasattr(module, self.name.partition(".")[0]):
            public = [name for name, value in vars(module).items() if callable(value)]
            raise unknown("function or class", self.name, public)
        return reduce(getattr, self.name.split("."), module)

    def import_packages(self) -> None:
        """Those that its functions would import only when they are called."""
        for name in self.needs():
            with suppress(Exception):  # Such as a name in a module, or an optional package.
                if name.partition(".")[0] not in self.sources:
                    import_module(name.rpartition(".")[0] or name)
                    import_module(name)

    def needs(self) -> set[str]:
        """The full names of what it imports."""
        named = {name for source in self.sources.items() for name in imports(*source)}
        return named | self.pickled_needs | ({self.module} if self.pickled is None else set())


def import_from(sources: Sources) -> None:
    """Make `import` find these modules, in place of any others of their names."""
    for name in sources:
        sys.modules.pop(name, None)
    sys.meta_path.insert(0, _SourceImporter(sources))


def _write_stubs(sources: Sources) -> None:
    """A pool that a user's code starts without forking, as on macOS, imports it by name."""
    (folder := scratch_folder() / str(os.getpid())).mkdir(exist_ok=True)
    sys.path.insert(0, str(folder))
    for name in sources:
        (folder / f"{name.partition('.')[0]}.py").write_text(STUB.format(sources), "utf-8")


def is_code(name: Any) -> bool:
    return callable(name) or ":" in str(name)


def find_own_code(use: Any, folder: Path) -> OwnCode:
    if callable(use):
        return _pickled(use)
    home, _, name = str(use).rpartition(":")
    if not home or not name or home.endswith(".ipynb"):
        raise InputError(f"Expected file.py:function or module:Class, found {use!r}.")
    return OwnCode(use, sources_of(home, folder))


def registered(kind: str) -> dict[str, str]:
    """The algorithms or metrics that installed packages offer: a `use:` text for each name."""
    return {entry.name: entry.value for entry in entry_points(group=f"kmx.{kind}s")}


def describe(error: BaseException) -> str:
    """An error in one line, with the place in the user's code that raised it."""
    if isinstance(error, InputError):
        return str(error)
    text = f"{type(error).__name__}: {error}"
    if isinstance(error, ValueError) and any(sign in text for sign in ("read-only", "WRITEABLE")):
        text = "X is read-only, as every trial shares it. Work on X.copy()"
    elif isinstance(error, MemoryError):
        text = f"It ran out of memory. {error}"
    ours = str(Path(kmx.__file__).parent), "<"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not (frame.filename.startswith(ours) or is_installed(frame.filename)):
            text += f" ({Path(frame.filename).name}, line {frame.lineno})"
            break
    return without_secrets(" ".join(text.split()))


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
