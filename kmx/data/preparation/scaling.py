"""Scaling: learnt once from the rows, then applied to them or to new ones."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from kmx.core.arrays import Array, Matrix, Vector
from kmx.core.errors import InputError
from kmx.core.memory import dense
from kmx.core.wording import quoted
from kmx.data.dataset import LARGEST, SMALLEST, Dataset

UNLIKE_SPREADS, UNLIKE_RANGES = 5, 3
RULING_SHARE = 0.8
BLOCK_VALUES = 2**18

Scaling = dict[str, Any]
"""The `method`, and for zscore and minmax each column's `offset` and `spread`."""


def prepare(data: Dataset, scale: str, file: str) -> Dataset:
    """Check the values, and scale them as the key `scale` says."""
    if data.values.dtype == np.uint8 and scale == "none":
        return data
    if issparse(data.values):
        if scale in ("none", "auto"):  # The readers have checked its values.
            return data
        remedy = f"`scale: {scale}` would fill in its zeros: remove it."
        data = replace(data, values=dense(data.values, file, remedy))
    low, high = require_usable(data.values, data.columns, data.row_numbers, scale, file)
    notes = list(data.notes)
    constant = [name for name, a, b in zip(data.columns, low, high, strict=True) if a == b]
    if constant and len(data.values) > 1:
        notes.append(f"Constant, so of no effect: {quoted(constant)}.")
    if scale != "none" and (data.levels or np.isnan(data.values.min())):
        raise InputError(
            f"{file} has gaps or nominal columns, which cannot be scaled. Remove `scale`.",
            ("scale",),
        )
    if scale == "auto":
        scale, reason = _choose_scale(data, high - low)
        notes.append(f"{reason} (`scale` overrides).")
    if scale == "none":
        return replace(data, notes=notes)
    scaling = fit_scaling(data.X, scale)
    values = apply_scaling(data.X, scaling)
    return replace(data, values=values, divisor=1.0, scaling=scaling, notes=notes)


def column_ranges(X: Array) -> tuple[Vector, Vector]:
    """Each column's least and greatest value, gaps aside."""
    return np.fmin.reduce(X).astype(float), np.fmax.reduce(X).astype(float)


def require_usable(
    X: Array, names: list[str], row_numbers: Array | None, scale: str, file: str
) -> tuple[Vector, Vector]:
    """The `column_ranges`, if all values can be squared and, under `log`, have a logarithm."""

    def refuse(at: int, row: np.intp, problem: str) -> InputError:
        number = row + 1 if row_numbers is None else row_numbers[row]
        return InputError(f"{file}, row {number}, column {names[at]!r}: {X[row, at]:g} {problem}")

    low, high = column_ranges(X)
    size = np.maximum(np.abs(low), np.abs(high))
    for at in np.flatnonzero((size > LARGEST) | ((size > 0) & (size < SMALLEST))).tolist():
        row = np.nanargmax(np.abs(X[:, at]))
        if np.isinf(size[at]):
            raise refuse(at, row, "is not a finite number. Correct the cell.")
        problem = "large" if size[at] > 1 else "small"
        raise refuse(at, row, f"is too {problem} to square. Give the column in other units.")
    for at in np.flatnonzero((low <= 0) & (scale == "log")).tolist():
        row = np.argmax(X[:, at] <= 0)
        raise refuse(at, row, "has no logarithm. Use `scale: zscore`, or `drop` the column.")
    return low, high


def _choose_scale(data: Dataset, ranges: Vector) -> tuple[str, str]:
    if data.image_shape is None and len(data.values) > 1:
        spreads = Moments.of(data.values).sd
        if unlike := unlike_columns(spreads, ranges):
            widest, narrow = unlike
            ratio = spreads[widest] / spreads[narrow]
            return "zscore", (
                f"Standardised the columns, since {data.columns[widest]!r} varies "
                f"{ratio:,.0f} times as much as {data.columns[narrow]!r}"
            )
    return "none", "Kept the columns in their own units, since they are on a like scale"


def unlike_columns(spreads: Vector, ranges: Vector) -> tuple[int, int] | None:
    """The widest column and a narrow one, if it dwarfs a quarter of them or outweighs them all.

    Its range must be wider too. That tells other units from mere rarity: a pixel that is seldom
    inked has a small sd, but the same range as any other.
    """
    varying = np.flatnonzero(ranges > 0)
    if len(varying) < 2:
        return None
    widest, narrow = varying[np.argsort(spreads[varying])[[-1, (len(varying) - 1) // 4]]]
    dwarfs = spreads[widest] > UNLIKE_SPREADS * spreads[narrow]
    outweighs_all = spreads[widest] ** 2 > RULING_SHARE * (spreads[varying] ** 2).sum()
    is_wider = ranges[widest] > UNLIKE_RANGES * np.quantile(ranges[varying], 0.25, method="lower")
    return (widest, narrow) if (dwarfs or outweighs_all) and is_wider else None


@dataclass(frozen=True)
class Moments:
    """Of each column, gaps aside. `squares` are about the mean, and `rows` counts gaps too."""

    rows: int
    count: Vector
    mean: Vector
    squares: Vector
    low: Vector
    high: Vector

    @classmethod
    def of(cls, X: Array) -> "Moments":
        """By blocks, since NumPy's `nanstd` would hold a second copy of the data."""
        step = BLOCK_VALUES // X.shape[1] + 1
        blocks = [X[start : start + step] for start in range(0, len(X), step)]
        count: Any = len(X) - sum(np.isnan(block).sum(axis=0) for block in blocks)
        mean = sum(np.nansum(block, axis=0, dtype=float) for block in blocks) / np.maximum(count, 1)
        squares: Any = sum(np.nansum(np.square(block - mean), axis=0) for block in blocks)
        return cls(len(X), count, mean, squares, *column_ranges(X))

    @property
    def sd(self) -> Vector:
        return np.sqrt(self.squares / np.maximum(self.count - 1, 1))

    def joined(self, other: "Moments") -> "Moments":
        count, gaps = self.count + other.count, other.mean - self.mean
        shares = other.count / np.maximum(count, 1)
        squares = self.squares + other.squares + self.count * shares * gaps**2
        ends = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Moments(self.rows + other.rows, count, self.mean + shares * gaps, squares, *ends)

    def filled(self, fills: Vector) -> "Moments":
        return self.joined(
            Moments(0, self.rows - self.count, fills, 0 * fills, self.low, self.high)
        )

    def scaling(self, method: str) -> Scaling:
        # The computed sd of a constant column need not be 0, nor its mean the constant.
        varies, is_minmax = self.high > self.low, method == "minmax"
        return {
            "method": method,
            "offset": self.low if is_minmax else np.where(varies, self.mean, self.low),
            "spread": np.where(varies, self.high - self.low if is_minmax else self.sd, 1.0),
        }


def fit_scaling(X: Array, method: str) -> Scaling:
    """Learn `none`, `zscore` (sd over n - 1), `minmax` or `log`. A constant column scales to 0."""
    return {"method": method} if method in ("none", "log") else Moments.of(X).scaling(method)


def apply_scaling(X: Array, scaling: Scaling) -> Matrix:
    """The scaled rows, in float64."""
    if scaling["method"] == "none":
        return np.asarray(X, dtype=float)
    if scaling["method"] == "log":
        return np.log(X, dtype=float)
    scaled = np.subtract(X, scaling["offset"], dtype=float)
    scaled /= scaling["spread"]
    return scaled
