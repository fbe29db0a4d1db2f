"""A claim's keys in words."""

from collections.abc import Sequence
from typing import Any

from kmx.analysis.claims.syntax import Claim


def condition_text(claim: Claim, is_repeated: bool) -> str:
    """Such as "for kmeans++, sse beats kmeans"."""
    quantity = claim.metric or as_typed(claim.column) or claim.output or "partition"
    if claim.row is not None:
        quantity += f" at {as_typed(claim.row)}"
    if claim.per:
        quantity += f" per {claim.per}"
    statistic = claim.statistic or (
        "mean" if claim.metric and is_repeated and not claim.beats else ""
    )
    quantity = f"{_STATISTIC_NAMES.get(statistic, statistic)} {quantity}".strip()
    if subject := as_typed(claim.where.get("algorithm")):
        quantity = f"for {subject}, {quantity}"
    other = as_typed(getattr(claim, claim.other_key)) if claim.other_key else ""
    if claim.other_key in _RELATION_NAMES:
        quantity += f" {_RELATION_NAMES[claim.other_key]} {other}"
    if claim.beats:
        condition = f"beats {other}"
    elif claim.within:
        condition = f"is {_range(claim.within)}"
    elif isinstance(claim.trend, list):
        condition = f"has a log-log slope over {claim.over} {_range(claim.trend, 'of ')}"
    elif claim.trend:
        condition = f"{claim.trend} with {claim.over}"
    elif claim.same_partition is not None:
        condition = f"is {f'that of {other}' if other else claim.same_partition}"
    else:
        margin = f"is within {as_typed(claim.tolerance)} of" if claim.tolerance else "equals"
        condition = f"{margin} {as_typed(claim.equals)}"
    return f"{quantity} {condition}"


_STATISTIC_NAMES = {
    "mean": "the repeats' mean",
    "sd": "sd of",
    "range": "range of",
    "best": "the best trial's",
}
_RELATION_NAMES = {"minus": "minus", "ratio_to": "as a ratio to", "gain_over": "as % gain over"}


def _range(bounds: Sequence[float | None], before: str = "") -> str:
    low, high = map(as_typed, bounds)
    if low and high:
        return f"from {low} to {high}"
    return f"{before}at least {low}" if low else f"{before}at most {high}"


def as_typed(value: Any) -> str:
    """A config's value, without the brackets and quotes of Python."""
    if isinstance(value, dict):
        return ", ".join(
            as_typed(item) if key == "algorithm" else f"{key}={as_typed(item)}"
            for key, item in value.items()
        )
    if isinstance(value, list):
        return ", ".join(map(as_typed, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.12g}"
    return "" if value is None else str(value)
