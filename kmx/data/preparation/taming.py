"""Long tails and wild values in a column of measurements."""

import math
from typing import Any, NamedTuple

import numpy as np

from kmx.core.arrays import Array, Vector
from kmx.core.wording import quoted
from kmx.data.preparation.scaling import UNLIKE_RANGES

SKEWED = 1.0
SCALE_POINTS = 10  # A column with no more values than this is a scale, and has no tail to tame.
FENCE = 0.5  # A value is wild if it is beyond the usual range by this share of that range.


def few(count: int) -> int:
    """How many of `count` rows are too few to be a cluster: 1%, or more in a small table."""
    return int(max(count / 100, math.sqrt(count) / 3))


def tamed(numbers: Array, names: list[str], notes: list[str]) -> dict[str, Any]:
    """The steps of a `Preparation`. Ranges keep groups further apart than z-scores do.

    See Milligan and Cooper (1988), Journal of Classification 5, 181-204.
    """
    tamings = dict(zip(names, map(_taming, numbers.T), strict=True))
    shifts = {name: own.shift for name, own in tamings.items() if own.shift is not None}
    steps = {"fences": {name: own.fences for name, own in tamings.items()}, "shifts": shifts}
    if shifts:
        notes.append(f"Took logarithms, for long tails: {quoted(shifts, 4)} (`scale` overrides).")
    if len(names) < 2:
        return steps
    *_, lows, spans, widths = map(list, zip(*tamings.values(), strict=True))
    if not shifts and any(max(sizes) < UNLIKE_RANGES * min(sizes) for sizes in (spans, widths)):
        notes.append("Kept the columns' own units, as their spreads are alike (`scale` overrides).")
        return steps
    notes.append("Scaled the columns to one range, so that each counts alike (`scale` overrides).")
    return steps | {"scale": "range", "offset": lows, "spread": spans}


class _Taming(NamedTuple):
    """`low` and `span` give the usual range of the tamed values: all but a few at each end.

    `width` is that of its widest group of values; `span` unless they fall into groups.
    """

    fences: list[float]
    shift: float | None
    low: float
    span: float
    width: float


def _taming(column: Vector) -> _Taming:
    values = np.sort(column[~np.isnan(column)])
    if values[0] == values[-1]:
        return _Taming([values[0] - 1, values[0] + 1], None, values[0], 1, 1)
    outer = few(len(values))
    usual = values[outer : len(values) - outer]
    usual = usual if usual[0] < usual[-1] else values
    shift = None
    if np.count_nonzero(np.diff(usual)) >= SCALE_POINTS and _skewness(usual) > SKEWED:
        # A small value of the column's own is added, so that a 0 lands just below the others.
        origin = min(usual[0], 0.0)
        shift = float(np.quantile(usual[usual > origin] - origin, 0.1) - origin)
        usual = np.log(usual + shift)
    low, span, rises = usual[0], usual[-1] - usual[0], np.diff(usual)
    fences = np.array([low - FENCE * span, low + span + FENCE * span])
    fences = fences if shift is None else np.exp(fences) - shift
    # A scale of three points covers three steps, not two. Otherwise it would outweigh the rest.
    step = np.median(rises[rises > 0])
    width = _widest_group(usual) if span > SCALE_POINTS * step else span
    return _Taming(fences.tolist(), shift, low, span + step, width + step)


def _widest_group(values: Vector) -> float:
    """Groups end where a tenth of the range holds under a fiftieth of the sorted values."""
    marks = values[np.linspace(0, len(values) - 1, 51).astype(int)]
    ends = np.flatnonzero(np.diff(marks) > (marks[-1] - marks[0]) / 10)
    return max(np.ptp(group) for group in np.split(marks, ends + 1))


def _skewness(values: Vector) -> float:
    centred = values - values.mean()
    centred /= np.abs(centred).max()  # Cubes overflow sooner than squares.
    squares = centred * centred
    return float(squares @ centred / len(values) / squares.mean() ** 1.5)
