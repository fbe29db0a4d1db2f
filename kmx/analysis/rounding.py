"""Numbers as people read them. Digits are significant ones, so that units do not matter."""

import math
from collections.abc import Iterable

DIGITS = 4
MOST_DIGITS = 8
NOISE_DIGITS = 12
PLAIN_EXPONENTS = range(-4, 9)  # Beyond these, a power of ten is shorter.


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


def p_text(p: float) -> str:
    """Rounded up, so that 0.0504 does not pass for significant."""
    return "<0.001" if p < 0.001 else f"{math.ceil(round(p * 1000, 6)) / 1000:.3f}"


def stated(p: float) -> str:
    """Such as "p = 0.032" or "p < 0.001"."""
    return f"p = {p_text(p)}".replace("= <", "< ")


def _exponent(value: float, digits: int) -> int:
    """The power of ten of the first digit, after rounding."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2])
