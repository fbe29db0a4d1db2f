"""Hashes of content and of code, by which stored trials are found again.

A fit's code is all that its algorithm, its task and the trial itself import, at any depth. A
registry imports nothing: of its lines, only those count whose names the fit uses. So a new
algorithm, seeding or metric reruns no fit.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import cloudpickle
import numpy as np

from kmx.data.dataset import Dataset
from kmx.data.recipe import RECIPES
from kmx.experiment.execution.environment import short_hash, sources, versions
from kmx.experiment.execution.job import Method
from kmx.tasks import TASKS

TRIAL = "kmx.experiment.execution.trial"
ADAPTERS = "kmx.experiment.user_code.adapters"
# These cannot change a fit: they carry it, list the metrics, or read data that the key covers.
PLUMBING = re.compile(r"kmx$|kmx\.(experiment|store|metrics$|data\.(load|read|spec)\b)")
# Parsing the modules would take half a second. The tests compare these with a parser's findings.
IMPORT = re.compile(r"^ *(?:from (kmx[\w.]*) import (\([^)]*\)|.*)|import (kmx[\w.]*))", re.M)
REGISTRY_LINE = re.compile(r'^ *"([^"\n]+)": "(kmx[\w.]+):[\w.]+",\n', re.M)


def key_of(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=_spelled)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def cell_key(task: str, data: Dataset, method: Method, k: int | None) -> str:
    modules = [ADAPTERS] if method.code else []
    if method.is_built_in:
        modules.append(TASKS[task].algorithms[method.name].fit.__module__)
    if data.recipe and "code" not in data.recipe:
        modules.append(RECIPES[data.recipe["name"]].__module__)
    own = [method.is_built_in and method.name, method.code and method.code.fingerprint]
    words = frozenset(_words_in([task, own[0], method.params]))
    code = [versions(), own, _fit_code(tuple(modules), words)]
    # Clustering reads no names. The other tasks do, and put them in their outputs.
    names = [] if task == "cluster" else [data.columns, data.levels]
    return key_of(task, data.digest, names, method.params, k, method.threads, code)


@cache
def metrics_code(task: str) -> str:
    """The hash for a task's built-in metrics. Short, as each trial holds it."""
    return _hash(_reached(["kmx.metrics", f"kmx.tasks.{task}"], frozenset()), frozenset())[:6]


@cache
def _fit_code(modules: tuple[str, ...], names: frozenset[str]) -> str:
    """The hash for a fit by the code in `modules`, whose config holds the words `names`."""
    return _hash(_reached(modules, names) | _reached([TRIAL], names, is_task=True), names)


def _words_in(value: Any) -> Iterator[str]:
    """The texts among some parameters, any of which may be a name in a registry."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words_in(item)


@cache
def imported_by(module: str) -> set[str]:
    found = set()
    for package, members, plain in IMPORT.findall(sources()[module]):
        found |= {package, plain, *(f"{package}.{name}" for name in re.findall(r"\w+", members))}
    return found & sources().keys()


def _reached(roots: Iterable[str], names: frozenset[str], is_task: bool = False) -> set[str]:
    """An algorithm also uses the registry names that it spells out, as in a default.

    A task spells out names that it only offers, and imports metrics that have keys of their own.
    """
    found: set[str] = set()
    new = set(roots) & sources().keys()
    while new:
        found |= new
        if is_task:
            new = {module for module in new if not module.startswith("kmx.metrics.")}
        else:
            names = names.union(*map(_literals, new))
        new = _registered(found, names).union(*map(imported_by, new))
        new = {module for module in new - found if not PLUMBING.match(module)}
    return found


def _registered(modules: Iterable[str], names: frozenset[str]) -> set[str]:
    return {line[2] for module in modules for line in _split(module)[1] if line[1] in names}


@cache
def _split(module: str) -> tuple[str, list[re.Match[str]]]:
    """A module's text without the lines of its registries, and those lines."""
    text = sources()[module]
    return REGISTRY_LINE.sub("", text), list(REGISTRY_LINE.finditer(text))


@cache
def _literals(module: str) -> set[str]:
    return set(re.findall(r'(?<=")[\w+|-]+(?=")', _split(module)[0]))


def _hash(modules: set[str], names: frozenset[str]) -> str:
    split = [_split(module) for module in sorted(modules)]
    used = [line[0] for _, lines in split for line in lines if line[1] in names]
    return short_hash([used, *map(_text_hash, sorted(modules))])


@cache
def _text_hash(module: str) -> str:
    return short_hash([_split(module)[0]])


def _spelled(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    # An object's repr may leave out most of it, as a DataFrame's does.
    return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()
