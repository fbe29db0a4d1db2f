"""What a worker is told about a cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kmx.experiment.user_code.code import OwnCode
from kmx.store.records import OK, TrialRow

Items = Sequence[int | TrialRow]
"""Trials to do: a seed to fit, or a stored trial that lacks a metric."""


def as_row(item: int | TrialRow) -> TrialRow:
    """The stored trial, or an empty one for a seed."""
    return item if isinstance(item, TrialRow) else TrialRow(item, OK, None, "{}", None, None)


@dataclass(frozen=True)
class Job:
    """Everything but the data that a cell's trials need.

    Attributes:
        method: A built-in algorithm's name, or the user's code.
        metrics: The metrics to compute from the labels, by the key that stores them.
        software: The hash of kmx and its libraries, which the worker's must match.
        own_code: The fingerprint of `method`, if that is the user's.
        plan_id: New for each plan. Workers outlive a run; what they loaded for it must not.
        is_isolated: Its trials get a process of their own, though the config asks for none.
    """

    cell: str
    task: str
    method: str | OwnCode
    params: dict[str, Any]
    k: int | None
    metrics: dict[str, str | OwnCode]
    software: str
    own_code: str
    plan_id: str
    threads: int
    timeout: float | None
    is_isolated: bool = False

    @property
    def has_own_code(self) -> bool:
        return any(isinstance(each, OwnCode) for each in (self.method, *self.metrics.values()))

    @property
    def is_guarded(self) -> bool:
        """Whether its trials run in a process of their own, as they may hang or crash."""
        return self.is_isolated or self.timeout is not None or self.has_own_code

    @property
    def method_name(self) -> str:
        return self.method.target if isinstance(self.method, OwnCode) else self.method
