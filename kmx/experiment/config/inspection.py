"""Checking a user's code before any trial. Even importing it may crash, so a worker does that."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from kmx.core.errors import InputError, unknown, within
from kmx.experiment.config.reading import LoadedConfig
from kmx.experiment.execution.worker import Lost, borrowed
from kmx.experiment.user_code.code import OwnCode, describe, find_own_code, is_code, registered
from kmx.experiment.user_code.fingerprint import fingerprint


def target_of(kind: str, name: Any, use: Any, built_in: Iterable[str], task: str) -> Any:
    """An entry's `use:`, a bare "file.py:function", or what a package registers by that name."""
    if hasattr(target := use or name, "fit") and not callable(target):
        example = f"{{'use': {type(target).__name__}, 'PARAMETER': VALUE}}"
        raise InputError(f"Give the class and its parameters, not an instance: {example}.")
    if use is None and not is_code(name) and not (target := registered(kind).get(str(name))):
        raise unknown(kind, name, [*built_in, *registered(kind)], ("name",))
    if task != "cluster":
        raise InputError(f"Your own {kind} works with the task `cluster`, not `{task}`.")
    return target


def inspect_code(
    source: LoadedConfig, key: str, target: Any, ask: Callable[[Any], Any], recheck: bool = True
) -> tuple[OwnCode, Any]:
    """The code that an entry names under `key`, and what `ask` says of its function or class."""
    with within(key):
        code = find_own_code(target, source.folder)
    try:
        with borrowed(1, source.plan_id) as worker:
            [(digest, answer)] = worker.stream(_answer, code, ask)
    except Lost as cause:
        raise InputError(f"{code.target}: It could not be imported. {cause}", (key,)) from None
    except InputError as error:
        raise InputError(f"{code.target}: {error}", error.place or (key,)) from None
    return replace(code, recheck=recheck, fingerprint=digest), answer


def _answer(_: Any, code: OwnCode, ask: Callable[[Any], Any]) -> Iterator[Any]:
    try:
        answer = ask(code.load())
        yield fingerprint(code), answer
    except (Exception, SystemExit) as error:
        raise InputError(describe(error), getattr(error, "place", ())) from None
