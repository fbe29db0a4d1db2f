"""A user's Python files: the one that `use:` names, and those beside it that it imports."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kmx.core.errors import InputError


class SourceFile(NamedTuple):
    path: str
    text: bytes


Sources = dict[str, SourceFile]
"""By module name. The module that `use:` names comes first."""


def sources_of(home: str, folder: Path) -> Sources:
    """Those of a file or a module. Empty for a module outside `folder`: it must be installed."""
    found: Sources = {}
    if not home.endswith(".py"):
        _add_module(found, home, folder)
        return {home: found[home]} | found if home in found else {}
    if not (path := (folder / home.replace("\\", "/")).resolve()).is_file():
        raise InputError(f"There is no file {path}. Check the path, which starts from {folder}.")
    # Under its own name, a file called random.py or kmx.py would hide the real module.
    _add_file(found, "kmx_own_" + hashlib.sha256(bytes(path)).hexdigest()[:8], path, path.parent)
    return found


def imports(module: str, file: SourceFile) -> Iterator[str]:
    """The full name of everything that a module imports."""
    try:
        tree = ast.parse(file.text, file.path)
    except SyntaxError as error:
        raise InputError(f"{Path(file.path).name}, line {error.lineno}: {error.msg}.") from None
    package = module.split(".") if file.path.endswith("__init__.py") else module.split(".")[:-1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = package[: len(package) - node.level + 1] if node.level else []
            home += [node.module] if node.module else []
            yield from (".".join([*home, alias.name]) for alias in node.names)


def is_installed(path: str) -> bool:
    """Is this file Python's or a package's, as opposed to one that the user edits?"""
    is_packaged = not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)
    return is_packaged or path.startswith(sysconfig.get_path("stdlib"))


def _add_file(found: Sources, module: str, path: Path, folder: Path) -> None:
    found[module] = SourceFile(str(path), path.read_bytes())
    for name in imports(module, found[module]):
        _add_module(found, name, folder)


def _add_module(found: Sources, module: str, folder: Path) -> None:
    if module in found or module.partition(".")[0] in ("kmx", *sys.stdlib_module_names):
        return
    base = folder.joinpath(*module.split("."))
    places = (base / "__init__.py", base.with_name(base.name + ".py"))
    if path := next(filter(Path.is_file, places), None):
        _add_file(found, module, path, folder)
    if parent := module.rpartition(".")[0]:
        _add_module(found, parent, folder)
        if module in found:  # A folder without __init__.py is a package too.
            found.setdefault(parent, SourceFile(str(base.parent / "__init__.py"), b""))
