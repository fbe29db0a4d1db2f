"""Learning a preparation from the first rows, with a sentence on each choice."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.core.sampling import sample_rows
from kmx.core.wording import quoted
from kmx.data.preparation.columns import SAMPLE_ROWS, Columns
from kmx.data.preparation.filling import learn_prototypes
from kmx.data.preparation.fitted import Preparation
from kmx.data.preparation.scaling import UNLIKE_RANGES, fit_scaling
from kmx.data.preparation.taming import learn_taming
from kmx.data.spec import DataSpec


def learn(
    numbers: Any,
    frame: pd.DataFrame,
    columns: Columns,
    spec: DataSpec,
    notes: list[str],
    exact: Callable[[Any], Any] = dict,
) -> Preparation:
    """`numbers` and `frame` hold the rows to cluster. The choices are added to `notes`.

    If they are a sample, `exact` corrects the steps that all rows settle.
    """
    steps: dict[str, Any] = {"columns": columns.numbers}
    if columns.is_vector and spec.scale == "auto":
        notes.append("Took each row for one vector, and scaled no column (`scale` overrides).")
    if issparse(numbers):
        return Preparation(**steps)
    is_asked = spec.missing in ("mean", "median") or spec.scale in ("zscore", "minmax")
    if is_asked and (is_empty := np.isnan(numbers).all(axis=0)).any():
        name = columns.numbers[is_empty.argmax()]
        raise InputError(f"{spec.file}: the column {name!r} is empty. Leave it out with `drop`.")
    if spec.missing in ("mean", "median"):
        fills = (np.nanmean if spec.missing == "mean" else np.nanmedian)(numbers, axis=0)
        steps["gap_fills"] = dict(zip(columns.numbers, fills.tolist(), strict=True))
        numbers = np.where(np.isnan(numbers), fills, numbers)
    if spec.scale != "auto" and columns.numbers:
        scaling = fit_scaling(numbers, spec.scale)
        steps |= {"scale": scaling.pop("method")} | {key: scaling[key].tolist() for key in scaling}
    elif not columns.is_vector:
        steps |= _tamed(numbers, columns.numbers, notes)
    steps = exact(steps)

    sample = sample_rows(len(numbers), SAMPLE_ROWS)
    if columns.categories and columns.numbers:
        # An even split in two then varies half as much as the average measurement.
        measured = Preparation(**steps).apply(numbers[sample], frame).values
        steps["level_weight"] = float(np.sqrt(pd.DataFrame(measured).var(ddof=0).mean()) or 1)
    steps["levels"] = {name: _commonest_first(frame[name]) for name in columns.categories}
    if spec.missing == "auto" or columns.categories:
        prepared = Preparation(**steps).apply(numbers[sample], frame.iloc[sample])
        steps["prototypes"] = learn_prototypes(prepared.values.astype(float)).tolist()
    return Preparation(**steps)


def _commonest_first(column: pd.Series) -> list[str]:
    counts = column.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    return counts.index[counts > 0].tolist()


def _tamed(numbers: Array, names: list[str], notes: list[str]) -> dict[str, Any]:
    """Scale by the range, which keeps groups further apart than z-scores do.

    See Milligan and Cooper (1988), Journal of Classification 5, 181-204.
    """
    tamings = dict(zip(names, map(learn_taming, numbers.T), strict=True))
    shifts = {name: own.shift for name, own in tamings.items() if own.shift is not None}
    steps = {"fences": {name: list(own.fences) for name, own in tamings.items()}, "shifts": shifts}
    if shifts:
        notes.append(f"Took logarithms, for long tails: {quoted(shifts, 4)} (`scale` overrides).")
    if len(names) < 2:
        return steps
    lows, spans, widths = np.array([(own.low, own.span, own.width) for own in tamings.values()]).T
    if not shifts and any(max(sizes) < UNLIKE_RANGES * min(sizes) for sizes in (spans, widths)):
        notes.append("Kept the columns' own units, as their spreads are alike (`scale` overrides).")
        return steps
    notes.append("Scaled the columns to one range, so that each counts alike (`scale` overrides).")
    return steps | {"scale": "range", "offset": lows.tolist(), "spread": spans.tolist()}
