"""Arrays as users pass them, checked and made into `Rows`."""

from os import PathLike
from typing import Any

import numpy as np
from scipy.sparse import issparse

from kmx.core.arrays import Array, Vector
from kmx.core.errors import InputError
from kmx.kernels.source import DTYPE_CODES
from kmx.kernels.threads import all_cores
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows
from kmx.rows.sparse import SparseRows


def as_rows(
    X: Any, sample_weight: Any = None, threads: int | None = None, may_lack_weight: bool = False
) -> Rows:
    """Any table of real numbers, dense or sparse. By default a fit on it may use all cores."""
    is_sparse = type(X) is not np.ndarray and issparse(X)
    values = _as_sparse(X) if is_sparse else as_values(X)
    weights = None if sample_weight is None else _as_weights(sample_weight, values.shape[0])
    if weights is not None and weights.max() < 1e-100 and not may_lack_weight:
        raise InputError(
            "sample_weight is zero for every row, or below 1e-100. Give some rows more weight."
        )
    if is_sparse:
        return SparseRows(values, weights, threads or all_cores())
    return DenseRows(values, 1.0, weights, threads or all_cores())


def as_values(X: Any) -> Array:
    """Rows and columns of real numbers, in the narrowest of the kernels' types that holds them."""
    values = X if type(X) is np.ndarray and X.ndim == 2 else _as_array(X)
    _require_table(values)
    if values.dtype in DTYPE_CODES:
        return values
    kind, size = values.dtype.kind, values.itemsize
    if kind not in "biuf":
        return _as_numbers(values, "X")
    if kind == "b":
        return np.ascontiguousarray(values, np.uint8)
    fits_float32 = size <= (4 if kind == "f" else 2)
    return np.ascontiguousarray(values, np.float32 if fits_float32 else np.float64)


def _as_sparse(X: Any) -> Any:
    _require_table(X)
    if X.dtype.kind not in "biuf":
        raise InputError(f"X holds {X.dtype.name} values. Give it real numbers.")
    return X


def _require_table(values: Any) -> None:
    if 0 in values.shape:
        raise InputError(f"X is empty: its shape is {values.shape}. Give it rows and columns.")
    if values.ndim != 2:
        remedy = "X.reshape(-1, 1)" if values.ndim < 2 else "X.reshape(len(X), -1)"
        raise InputError(
            f"X should have 2 dimensions, rows and columns, but has shape {values.shape}. "
            f"{remedy} makes it so."
        )


def _as_weights(sample_weight: Any, n: int) -> Vector:
    weights = _as_numbers(_as_array(sample_weight), "sample_weight")
    if weights.shape != (n,):
        raise InputError(
            f"sample_weight has shape {weights.shape}, but X has {n} rows. Give one weight per row."
        )
    if not (is_usable := (weights >= 0) & (weights <= 1e100)).all():
        row = int(is_usable.argmin())
        raise InputError(
            f"sample_weight is {weights[row]} for row {row + 1}. Give weights from 0 to 1e100."
        )
    return weights


def _as_array(given: Any) -> Array:
    if np.ma.is_masked(given):
        return given.astype(np.float64).filled(np.nan)
    if isinstance(given, str | PathLike):
        raise InputError(
            f"Expected numbers, but found the text {str(given)!r:.60}. For a file or folder, call "
            "kmx.segment(path), or give kmx.load(path) to kmx.cluster."
        )
    try:
        array = np.asarray(given)
        holds_vectors = (
            array.dtype == object and array.ndim == 1 and np.ndim(array[:1].tolist()) > 1
        )
        return np.stack(list(array)) if holds_vectors else array  # As a column of embeddings does.
    except ValueError:
        raise InputError("The rows differ in length. Give each the same columns.") from None


def _as_numbers(values: Array, name: str) -> Array:
    if values.dtype.kind not in "biufO":
        raise InputError(f"{name} holds {values.dtype.name} values. Give it real numbers.")
    try:
        return values.astype(np.float64, order="C", copy=False)
    except (TypeError, ValueError, OverflowError):
        place = next(place for place, cell in np.ndenumerate(values) if not _is_number(cell))
        where = ", ".join(
            f"{axis} {at + 1}" for axis, at in zip(("row", "column"), place, strict=False)
        )
        raise InputError(
            f"{name} holds {values[place]!r:.40} in {where}, which is not a number. "
            "Leave out text columns, and drop or fill gaps (NaN)."
        ) from None


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError, OverflowError):
        return False
    return True
