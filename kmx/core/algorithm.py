"""An algorithm is one function with typed parameters."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from kmx.core.metric import Metric
from kmx.core.params import Params

Fit = Callable[..., Any]


@dataclass(frozen=True)
class Algorithm:
    """A function `fit(data, k, rng, params)`, and what the planner must know of it.

    Attributes:
        is_deterministic: Given the parameters: does the seed play no part? Then it runs once.
        check: `check(data, k, params)` raises InputError, before any trial, for bad input.
        reports: The metrics that it reports besides its task's.
        takes_k: False where k means nothing to it.
        takes_sparse: It takes sparse rows. Other algorithms get a dense copy.
        takes_parts: Its result on a sample is a start from which Lloyd can finish on all rows.
        is_lloyd: It runs Lloyd on all the rows, so checking them can share a pass with that.
    """

    fit: Fit
    params: type[Params]
    description: str = ""
    is_deterministic: Callable[[Any], bool] = lambda params: False
    check: Callable[[Any, Any, Any], object] | None = None
    reports: Mapping[str, Metric] = field(default_factory=dict)
    takes_k: bool = True
    takes_sparse: bool = False
    takes_parts: bool = False
    is_lloyd: bool = False


def algorithm(
    *, deterministic: bool | Callable[[Any], bool] = False, **traits: Any
) -> Callable[[Fit], Algorithm]:
    """Declare an Algorithm. Its `params` annotation and docstring supply checks and help."""

    def declare(fit: Fit) -> Algorithm:
        return Algorithm(
            fit=fit,
            params=inspect.get_annotations(fit, eval_str=True)["params"],
            description=(inspect.getdoc(fit) or "").partition("\n")[0],
            is_deterministic=deterministic if callable(deterministic) else lambda _: deterministic,
            **traits,
        )

    return declare
