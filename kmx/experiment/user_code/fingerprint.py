"""A hash that changes with the code that a user's function can reach, and with no other."""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from kmx.core.errors import InputError
from kmx.experiment.user_code.code import OwnCode
from kmx.experiment.user_code.sources import SourceFile, imports, is_installed

# With any of these, a file may reach a function without naming it.
INDIRECT = {"globals", "locals", "vars", "eval", "exec", "modules"}
_loaded: dict[tuple[str, str], Any] = {}


def fingerprint(code: OwnCode) -> str:
    """Call it after `code.load()`, which may add to the places that Python imports from."""
    parts = [] if code.pickled is None else [code.pickled]
    if code.sources:
        main, *imported = (file.text for file in code.sources.values())
        parts = [_reachable_source(main, code.name.partition(".")[0]).encode(), *imported]
    packages = {name.partition(".")[0] for name in code.needs()} - code.sources.keys()
    parts += _package_contents(packages)
    return hashlib.sha256(b"\0".join([code.name.encode(), *parts])).hexdigest()[:16]


def load_as_planned(code: OwnCode) -> Any:
    """Its function or class, loaded once, if it is still the code that the trials' keys name."""
    if (key := (code.target, code.fingerprint)) not in _loaded:
        target = code.load()
        if fingerprint(code) != code.fingerprint:
            raise InputError(
                f"A package that {code.target} uses has changed since the run began, or is "
                "another version on this worker."
            )
        _loaded[key] = target
    return _loaded[key]


def _reachable_source(text: bytes, target: str) -> str:
    """The file without its comments and the functions that `target` cannot call."""
    body = ast.parse(text).body
    unused = [
        node for node in body if isinstance(node, ast.FunctionDef) and not node.decorator_list
    ]
    while True:
        kept = [statement for statement in body if statement not in unused]
        nodes = [node for statement in kept for node in ast.walk(statement)]
        names = {target, *(getattr(node, "id", "") or getattr(node, "attr", "") for node in nodes)}
        still_unused = [] if names & INDIRECT else [f for f in unused if f.name not in names]
        if still_unused == unused:
            return "\n".join(map(ast.unparse, kept))
        unused = still_unused


def _package_contents(names: set[str]) -> Iterator[bytes]:
    """Each package's version or, if it may be edited, its source and what that imports."""
    waiting, seen = sorted(names), {"kmx", "__main__", *sys.stdlib_module_names}
    for name in waiting:
        if name in seen:
            continue
        seen.add(name)
        spec = None
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(name)
        if spec is None:
            continue
        if is_installed(spec.origin or "") and (version := _version_of(name)):
            yield version.encode()
            continue
        roots = spec.submodule_search_locations or []
        paths = [path for root in roots for path in sorted(Path(root).rglob("*.py"))]
        for path in filter(Path.is_file, paths or [Path(spec.origin or "")]):
            yield (text := path.read_bytes())
            if path.suffix == ".py" and not is_installed(str(path)):
                with suppress(InputError):
                    found = imports(name, SourceFile(str(path), text))
                    waiting += sorted({each.partition(".")[0] for each in found})


def _version_of(package: str) -> str:
    with suppress(Exception):  # One that the user's code imports only if it can.
        return str(import_module(package).__version__)
    return ""
