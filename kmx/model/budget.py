"""Equal budgets: restart a method until its budget is spent, and keep its best run."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from kmx.core.clustering import Clustering
from kmx.core.errors import InputError, Refused
from kmx.core.params import Params

ONE_LIMIT = "Give `budget` one limit: {seconds: 0.5} or {evaluations: 1e7}."


class Budget(Params):
    seconds: float | None = Field(None, gt=0, le=1e6, description="Of fitting, in each trial.")
    evaluations: float | None = Field(
        None, ge=1, description="Distances that the method's plain form would compute."
    )

    @model_validator(mode="before")
    @classmethod
    def _has_a_unit(cls, given: Any) -> Any:
        if not isinstance(given, dict | Budget):
            raise InputError(ONE_LIMIT)
        return given

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if (self.seconds is None) == (self.evaluations is None):
            raise InputError(ONE_LIMIT)
        return self

    def __str__(self) -> str:
        return f"{self.seconds:g} s" if self.seconds else f"{self.evaluations:,.0f} evaluations"


def best_within(
    budget: Budget,
    fit: Callable[[Generator], Clustering],
    rng: Generator,
    restarts: int | None = None,
    is_replay: bool = False,
) -> Clustering:
    """The run of lowest objective among those that end within the budget, the earliest on a tie.

    The first is the run that `rng` gives without a budget. The result's history has a row for each
    run that was the best so far and one for the last, and `outputs["seconds"]` has their times.

    Args:
        restarts: The most runs to make.
        is_replay: Make just so many, however long they now take.
    """
    best, count, progress = None, 0, list[tuple[float, ...]]()
    seconds = cpu = evaluations = 0.0
    while count != restarts:
        run = fit(rng.spawn(1)[0] if count else rng)
        cost = math.nan if run.history is None or not len(run.history) else run.history[-1, 1]
        if budget.evaluations and not cost > 0:
            raise Refused(
                "It reports no evaluations, so it cannot be given a budget of them. Use "
                "`budget: {seconds: S}`, or have your own code count them: in its `history` or, "
                "for a seeding f, as `f.evaluations = lambda n, k: ...`."
            )
        spent = seconds + (run.seconds or 0.0) if budget.seconds else evaluations + cost
        if spent > (budget.seconds or budget.evaluations or 0) and not is_replay:
            break
        count, seconds, evaluations = count + 1, seconds + (run.seconds or 0.0), evaluations + cost
        cpu += run.scores.get("seconds_cpu", math.nan)
        if best is None or _objective(run) < _objective(best) - 1e-11 * abs(_objective(best)):
            best = run
            progress.append((count, evaluations, _objective(best), seconds))
    if best is None:
        raise InputError(f"One fit takes more than the budget of {budget}. Raise the budget.")
    if progress[-1][0] != count:
        progress.append((count, evaluations, _objective(best), seconds))
    table = np.array(progress)
    best.history, best.outputs["seconds"], best.seconds = table[:, :3], table[:, 3], seconds
    best.scores |= {"restarts": count, "seconds_cpu": cpu}
    return best


def _objective(run: Clustering) -> float:
    return math.inf if run.objective is None else run.objective
