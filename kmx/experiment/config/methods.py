"""The algorithms that a config names, checked before any trial."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kmx.algorithms.init import is_own
from kmx.core.algorithm import Algorithm
from kmx.core.errors import InputError
from kmx.experiment.config.entries import Setting
from kmx.experiment.config.inspection import code_of_entry, inspect_algorithm, inspect_seeding
from kmx.experiment.config.schema import Config, RunOptions
from kmx.experiment.user_code.code import OwnCode, registered
from kmx.model.budget import Budget
from kmx.tasks import TASKS


@dataclass(frozen=True)
class Method:
    """One algorithm setting.

    Attributes:
        source: A built-in's name, or the user's code, which may be a built-in's seeding.
        given, params: The parameters as the config has them, and with their defaults.
        own_code: The fingerprint of the user's code.
        algorithm: The built-in.
    """

    name: str
    source: str | OwnCode
    given: dict[str, Any]
    params: dict[str, Any]
    threads: int | str | None
    takes_k: bool
    is_deterministic: bool
    own_code: str = ""
    algorithm: Algorithm | None = None
    budget: Budget | None = None


def resolve_method(setting: Setting, config: Config, folder: Path) -> Method:
    keys, budget = dict(setting.keys), config.budget
    # A user's own function may have a parameter of that name.
    is_built_in = str(keys.get("name")) in TASKS[config.task].algorithms
    if isinstance(keys.get("budget"), dict) or (is_built_in and "budget" in keys):
        budget = RunOptions.parse({"budget": keys.pop("budget")}).budget
    method = _resolve(replace(setting, keys=keys), config.task, folder)
    if budget is None:
        return method
    if config.task != "cluster":
        raise InputError("`budget` is for the cluster task. Remove it.")
    if config.timeout and config.timeout <= (budget.seconds or 0):
        raise InputError(f"`timeout` would end each trial within its budget of {budget}. Raise it.")
    params = {"own budget" if key == "budget" else key: v for key, v in method.params.items()}
    params["budget"] = budget.model_dump(exclude_none=True)
    return replace(method, params=params, budget=budget)


def _resolve(setting: Setting, task: str, folder: Path) -> Method:
    params, built_in = dict(setting.keys), TASKS[task].algorithms
    threads = RunOptions.parse({"threads": params.pop("threads", None)}).threads
    name, use = params.pop("name", None), params.pop("use", None)
    if (name is None) == (use is None):
        raise InputError(
            "Give one of `name` (a built-in) and `use` (your own). `as` sets the name shown."
        )
    is_plain_name = isinstance(name, str) and ":" not in name
    if is_plain_name and name in built_in:
        algorithm, source, fingerprint = built_in[name], name, ""
        if is_own(init := params.get("init")) and "init" in algorithm.params.names():
            source, fingerprint = inspect_seeding(setting.keys, folder)
            params.pop("recheck", None)
            params["init"] = f"python:{source.name}" if callable(init) else init
        typed = _parse_params(algorithm, params, setting)
        return Method(
            name,
            source=source,
            given=params,
            params=typed.model_dump(by_alias=True),
            threads=threads,
            takes_k=algorithm.takes_k,
            is_deterministic=algorithm.is_deterministic(typed),
            own_code=fingerprint,
            algorithm=algorithm,
        )
    if is_plain_name and name not in registered("algorithm"):
        _explain_misplaced(name)
    code = code_of_entry("algorithm", setting.keys, list(built_in), task, folder)
    params.pop("recheck", None)
    deterministic = params.pop("deterministic", False)
    if not isinstance(deterministic, bool):
        raise InputError("'deterministic' should be true or false.", ("deterministic",))
    fingerprint, (takes_k, defaults) = inspect_algorithm(code, params)
    shown = name if is_plain_name else code.name
    return Method(
        shown, code, params, defaults | params, threads, takes_k, deterministic, fingerprint
    )


def _parse_params(algorithm: Algorithm, params: dict[str, Any], setting: Setting) -> Any:
    try:
        return algorithm.params.parse(params)
    except InputError as error:
        key = str(error.place[0]) if len(error.place) == 1 else ""
        is_known = key in algorithm.params.names() and key not in setting.swept
        if not is_known or not isinstance(params.get(key), list) or key == "init":
            raise
        hint = f"To try each value, write sweep: {{{key}: {params[key]}}}."
        raise InputError(f"{error} {hint}", error.place) from None


def _explain_misplaced(name: str) -> None:
    if name.endswith(".py"):
        raise InputError(f"Name the function too, as in {name}:my_kmeans.")
    for task in TASKS:
        if name in TASKS[task].algorithms:
            raise InputError(f"{name} belongs to another task. Add the line `task: {task}`.")
