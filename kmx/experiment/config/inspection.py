"""Checking a user's code before any trial. Even importing it may crash, so a worker does that."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from kmx.algorithms.init import is_own
from kmx.core.errors import InputError, unknown, within
from kmx.core.params import as_list
from kmx.data.dataset import Dataset
from kmx.experiment.config.schema import OwnCodeOptions
from kmx.experiment.execution.isolation import ANY_PLAN, Lost, borrowed, stop_idle
from kmx.experiment.execution.trial import describe
from kmx.experiment.user_code.adapters import OwnAlgorithm, OwnMetric, own_seeding
from kmx.experiment.user_code.code import OwnCode, find_own_code, registered
from kmx.experiment.user_code.fingerprint import fingerprint
from kmx.experiment.user_code.generator import first_draw


def start_worker_for(entries: list[dict[str, Any]]) -> None:
    """A user's code gets a new one, with today's folder and environment and nothing imported."""
    has_own_code = any(map(_names_code, entries))
    stop_idle(keep_plain=not has_own_code)
    if has_own_code:
        with borrowed(1, ANY_PLAN) as worker:
            worker.plan = ANY_PLAN


def code_of_entry(
    kind: str, entry: dict[str, Any], built_in: list[str], task: str, folder: Path
) -> OwnCode:
    """The code behind `use:`, a bare "file.py:function", or a name that a package registers."""
    name, use = entry.get("name"), entry.get("use")
    if hasattr(given := use or name, "fit") and not callable(given):
        example = f"{{'use': {type(given).__name__}, 'PARAMETER': VALUE}}"
        raise InputError(f"Give the class and its parameters, not an instance: {example}.")
    if use is None and not is_code(name):
        offered = registered(kind)
        if str(name) not in offered:
            raise unknown(kind, name, [*built_in, *offered], ("name",))
        use = offered[str(name)]
    if task != "cluster":
        raise InputError(f"Your own {kind} works with the task `cluster`, not `{task}`.")
    return _found(use or name, "use", entry, folder)


def inspect_seeding(entry: dict[str, Any], folder: Path) -> tuple[OwnCode, str]:
    """The code behind the `init` of a built-in algorithm, and its fingerprint."""
    code = replace(_found(entry["init"], "init", entry, folder), seeds=entry["name"])
    with within("init"):
        return code, _ask_worker(code, lambda target: bool(own_seeding(target)))[0]


def _found(target: Any, key: str, entry: dict[str, Any], folder: Path) -> OwnCode:
    recheck = OwnCodeOptions.parse({"recheck": entry.get("recheck", True)}).recheck
    with within(key):
        return replace(find_own_code(target, folder), recheck=recheck)


def inspect_algorithm(code: OwnCode, params: dict[str, Any]) -> tuple[str, Any]:
    """Its fingerprint; whether it takes k, and its parameters' defaults."""
    return _ask_worker(code, partial(_describe_algorithm, params))


def inspect_metric(code: OwnCode) -> tuple[str, bool]:
    """Its fingerprint, and whether it needs true classes."""
    return _ask_worker(code, lambda target: OwnMetric(target).needs_classes)


def inspect_generator(code: OwnCode, keys: dict[str, Any], ks: list[int]) -> Dataset:
    """Its data for seed 0, with the recipe for those of any other."""
    fingerprint, (data, keys) = _ask_worker(code, partial(first_draw, keys, ks))
    recipe = {"name": code.name, "params": keys, "code": fingerprint}
    return replace(data, name=code.name, k=data.class_count or None, recipe=recipe)


def _describe_algorithm(params: dict[str, Any], target: Any) -> tuple[bool, dict[str, Any]]:
    algorithm = OwnAlgorithm(target)
    algorithm.check(params)
    return algorithm.takes_k(params), algorithm.defaults()


def _names_code(entry: dict[str, Any]) -> bool:
    sweep = entry["sweep"] if isinstance(entry.get("sweep"), dict) else {}
    inits = [entry.get("init"), *as_list(sweep.get("init"))]
    names = [entry.get("name"), entry.get("recipe"), *as_list(sweep.get("recipe"))]
    return "use" in entry or any(map(is_code, names)) or any(map(is_own, inits))


def is_code(name: Any) -> bool:
    return callable(name) or ":" in str(name)


def _ask_worker(code: OwnCode, question: Callable[[Any], Any]) -> tuple[str, Any]:
    try:
        with borrowed(1, ANY_PLAN) as worker:
            worker.plan = ANY_PLAN
            [answer] = worker.stream(_answer, code, question)
    except Lost as cause:
        raise InputError(f"{code.target}: It could not be imported. {cause}") from None
    return answer


def _answer(_: Any, code: OwnCode, question: Callable[[Any], Any]) -> Iterator[Any]:
    try:
        answer = question(code.load())
        yield fingerprint(code), answer
    except (Exception, SystemExit) as error:
        raise InputError(f"{code.target}: {describe(error)}", getattr(error, "place", ())) from None
