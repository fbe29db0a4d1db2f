"""The algorithms that a config names, checked before any trial."""

from functools import partial
from typing import Any

from kmx.algorithms.init import is_own
from kmx.core.algorithm import Algorithm
from kmx.core.errors import InputError
from kmx.experiment.config.entries import Setting
from kmx.experiment.config.inspection import inspect_code, target_of
from kmx.experiment.config.reading import LoadedConfig
from kmx.experiment.config.schema import MethodOptions
from kmx.experiment.execution.job import Method
from kmx.experiment.user_code.adapters import OwnAlgorithm, own_seeding
from kmx.experiment.user_code.code import is_code, registered
from kmx.tasks import TASKS


def resolve_method(source: LoadedConfig, setting: Setting[Any]) -> Method:
    config, given, code = source.config, dict(setting.keys), None
    name, use = given.pop("name", None), given.pop("use", None)
    built_in, may_count = TASKS[config.task].algorithms, True
    if (name is None) == (use is None):
        raise InputError(
            "Give one of `name` (a built-in) and `use` (your own). `as` sets the name shown."
        )
    if is_built_in := isinstance(name, str) and name in built_in:
        algorithm, init = built_in[name], given.get("init")
        has_seeding = is_own(init) and "init" in algorithm.params.names()
        options = MethodOptions.take(given, ["threads", "budget", *["recheck"] * has_seeding])
        if has_seeding:
            code, may_count = inspect_code(source, "init", init, _check_seeding, options.recheck)
            given["init"] = f"python:{code.name}" if callable(init) else init
        typed = _parse_params(algorithm, given, setting)
        params, takes_k = typed.model_dump(by_alias=True), algorithm.takes_k
        is_deterministic = algorithm.is_deterministic(typed)
    else:
        if is_registered := isinstance(name, str) and not is_code(name):
            _explain_misplaced(name)
        # A user's own function may have a parameter called budget.
        ours = ["budget"] * isinstance(given.get("budget"), dict)
        options = MethodOptions.take(given, ["threads", "recheck", "deterministic", *ours])
        target = target_of("algorithm", name, use, built_in, config.task)
        code, (takes_k, defaults) = inspect_code(
            source, "use", target, partial(_check_algorithm, given), options.recheck
        )
        name, params = name if is_registered else code.name, defaults | given
        is_deterministic = options.deterministic
    if budget := options.budget if "budget" in options.model_fields_set else config.budget:
        if config.task != "cluster":
            raise InputError("`budget` is for the cluster task. Remove it.")
        if config.timeout and config.timeout <= (budget.seconds or 0):
            raise InputError(
                f"`timeout` would end each trial within its budget of {budget}. Raise it."
            )
        if budget.evaluations and not may_count:
            raise InputError(
                "A budget of evaluations must know how many distances your seeding computes. Add "
                "a line such as `f.evaluations = lambda n, k: n * k` below the function f, or use "
                "`budget: {seconds: 0.1}`.",
                ("init",),
            )
        params = {"own budget" if key == "budget" else key: v for key, v in params.items()}
        params["budget"] = budget.model_dump(exclude_none=True)
    threads = options.threads or config.threads
    return Method(
        name, is_built_in, code, given, params, takes_k, is_deterministic, threads, budget
    )


def _check_seeding(target: Any) -> bool:
    """Returns whether it says how many distances it computes."""
    return hasattr(own_seeding(target), "evaluations")


def _check_algorithm(params: dict[str, Any], target: Any) -> tuple[bool, dict[str, Any]]:
    """Returns whether it takes k, and its parameters' defaults."""
    algorithm = OwnAlgorithm(target)
    algorithm.check(params)
    return algorithm.takes_k(params), algorithm.defaults()


def _parse_params(algorithm: Algorithm, params: dict[str, Any], setting: Setting[Any]) -> Any:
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
    for task in () if name in registered("algorithm") else TASKS:
        if name in TASKS[task].algorithms:
            raise InputError(f"{name} belongs to another task. Add the line `task: {task}`.")
