"""Numbers as people read them. Digits are significant ones, so that units do not matter."""

import math
from collections.abc import Iterable

from kmx.analysis.table import Estimate, PValue, Value

DIGITS = 4
MOST_DIGITS = 8
NOISE_DIGITS = 12
PLAIN_EXPONENTS = range(-4, 9)  # Beyond these, a power of ten is shorter.
OUTCOME_SIGNS = {"win": "+", "tie": "=", "equal": "=", "loss": "−"}


def as_text(value: Value) -> str:
    """A table's cell, rounded. What is undefined is empty."""
    if isinstance(value, Estimate):
        return _estimate_text(value)
    if isinstance(value, PValue):
        # Rounded up, so that 0.0504 does not pass for significant.
        return "<0.001" if value < 0.001 else f"{math.ceil(round(value * 1000, 6)) / 1000:.3f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return rounded(value)
    return "" if value is None else str(value)


def rounded(value: float, digits: int = DIGITS, like: float | None = None) -> str:
    """`value` to `digits` significant digits.

    With `like`, it gets the decimals that `like` would get, as a spread beside its mean does.
    """
    if not math.isfinite(value):
        return "" if math.isnan(value) else str(value)
    if value == 0 or isinstance(value, int):
        return str(int(value))
    exponent = _exponent(like or value, digits)
    if (lost := exponent - _exponent(value, 1)) >= digits:
        # What is small must not look like zero, unless it is mere rounding.
        return rounded(value, 1) if lost < NOISE_DIGITS else "0"
    if exponent not in PLAIN_EXPONENTS:
        kept = max(digits - 1 - exponent + _exponent(value, digits), 0)
        return f"{value:.{kept}e}".replace("e+", "e").replace("e0", "e").replace("e-0", "e-")
    return f"{value:z.{max(digits - 1 - exponent, 0)}f}"


def digits_to_tell_apart(values: Iterable[float]) -> int:
    """The fewest digits at which values that differ look different, within reason."""
    numbers = [value for value in values if math.isfinite(value)]
    counts = {n: len({rounded(x, n) for x in numbers}) for n in range(DIGITS, MOST_DIGITS + 1)}
    return max(counts, key=counts.__getitem__)


def whole(values: list[float]) -> list[float]:
    """As ints if all are, so that counts are shown without decimals."""
    are_counts = all(value % 1 == 0 and abs(value) < 10**PLAIN_EXPONENTS.stop for value in values)
    return [int(value) for value in values] if are_counts else values


def stated(p: float) -> str:
    """Such as "p = 0.032" or "p < 0.001"."""
    text = as_text(PValue(p))
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def _exponent(value: float, digits: int) -> int:
    """The power of ten of the first digit, after rounding."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2])


def _estimate_text(estimate: Estimate) -> str:
    sign = f" {OUTCOME_SIGNS.get(estimate.outcome, '?')}" if estimate.outcome else ""
    if estimate.value is None:
        return (estimate.remark + sign).strip()
    scale = 1000 if estimate.in_ms else 1
    value = scale * estimate.value
    parts = {name: scale * part for name, part in estimate.spread.items()}
    # An interval sets the place if it dwarfs the value; an outlying maximum does not.
    sizes = [abs(part) for name, part in parts.items() if name != "max" and math.isfinite(part)]
    like, places = max([abs(value), *sizes]), estimate.decimals
    text, *spread = (
        rounded(part, estimate.digits, like) if places is None else f"{part:z.{places}f}"
        for part in (value, *parts.values())
    )
    if spread:
        text += f" ({spread[0]})" if len(spread) == 1 else f" [{', '.join(spread)}]"
    if estimate.in_ms:
        text += " ms"
    return (f"{text}, {estimate.remark}" if estimate.remark else text) + sign
