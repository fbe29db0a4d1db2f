"""Checking a user's code before any trial. Even importing it may crash, so a guard does that."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from kmx.core.errors import InputError, unknown, within
from kmx.experiment.execution.isolation import Lost
from kmx.experiment.execution.worker import own_guard
from kmx.experiment.user_code.code import OwnCode, find_own_code, registered
from kmx.experiment.user_code.fingerprint import fingerprint


def start_guard_for(entries: list[dict[str, Any]]) -> None:
    """If any entry names a user's code. The guard then does its imports while we do ours."""
    if any("use" in entry or _is_code(entry.get("name")) for entry in entries):
        own_guard().start()


def code_of_entry(
    kind: str, entry: dict[str, Any], built_in: list[str], task: str, folder: Path
) -> OwnCode:
    """The code behind `use:`, a bare "file.py:function", or a name that a package registers."""
    name, use = entry.get("name"), entry.get("use")
    if hasattr(given := use or name, "fit") and not callable(given):
        example = f"{{'use': {type(given).__name__}, 'PARAMETER': VALUE}}"
        raise InputError(f"Give the class and its parameters, not an instance: {example}.")
    if use is None and not _is_code(name):
        offered = registered(kind)
        if str(name) not in offered:
            raise unknown(kind, name, [*built_in, *offered], ("name",))
        use = offered[str(name)]
    if task != "cluster":
        raise InputError(f"Your own {kind} works with the task `cluster`, not `{task}`.")
    with within("use"):
        return find_own_code(use or name, folder)


def inspect_algorithm(
    code: OwnCode, params: dict[str, Any]
) -> tuple[str, tuple[bool, dict[str, Any]]]:
    """Its fingerprint; whether it takes k, and its parameters' defaults."""

    def describe(target: Any) -> tuple[bool, dict[str, Any]]:
        from kmx.experiment.user_code.adapters import OwnAlgorithm

        algorithm = OwnAlgorithm(target)
        algorithm.check(params)
        return algorithm.takes_k(params), algorithm.defaults()

    return _ask_guard(code, describe)


def inspect_metric(code: OwnCode) -> tuple[str, bool]:
    """Its fingerprint, and whether it needs true classes."""

    def needs_classes(target: Any) -> bool:
        from kmx.experiment.user_code.adapters import OwnMetric

        return OwnMetric(target).needs_classes

    return _ask_guard(code, needs_classes)


def _is_code(name: Any) -> bool:
    return callable(name) or ":" in str(name)


def _ask_guard(code: OwnCode, question: Callable[[Any], Any]) -> tuple[str, Any]:
    try:
        [(answer, problem, place)] = own_guard().stream(_answer, code, question)
    except Lost as cause:
        problem, place = f"It could not be imported. {cause}", ()
    if problem:
        raise InputError(f"{code.target}: {problem}", place)
    return answer


def _answer(_: Any, code: OwnCode, question: Callable[[Any], Any]) -> Iterator[Any]:
    from kmx.experiment.execution.trial import describe

    try:
        answer = question(code.load())
        yield (fingerprint(code), answer), None, ()
    except (Exception, SystemExit) as error:
        yield None, describe(error), getattr(error, "place", ())
