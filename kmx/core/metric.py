"""A column of runs.csv."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Metric:
    """A figure measured on each trial.

    Attributes:
        higher_is_better: None where values are not ranked.
        compute: Scores a stored answer, or gives None where the score is undefined.
            A metric without it is reported by the fit itself.
        needs_classes: It compares with the true classes.
    """

    description: str
    higher_is_better: bool | None
    compute: Callable[[Any], float | None] | None = None
    needs_classes: bool = False


# Stored results know a metric by its name alone, so these go by name.
CLUSTERS, NOISE, INITIAL_SSE = "clusters", "noise", "initial_sse"
COSTS = ("iterations", "evaluations", "converged", "objective", "restarts")
REWARD_CLUSTERS = ("sse", INITIAL_SSE, "gap", "reached", "jc", "objective", "accuracy")
"""More clusters improve these whatever the data: one cluster per row is perfect."""


def is_timing(metric: str) -> bool:
    return metric.startswith("seconds")


def is_quality(metric: str) -> bool:
    return not is_timing(metric) and metric not in (*COSTS, CLUSTERS, NOISE)
