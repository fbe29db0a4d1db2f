"""Learning a preparation from the first rows, with a sentence on each choice."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from kmx.core.errors import InputError
from kmx.core.sampling import sample_rows
from kmx.core.wording import counted
from kmx.data.preparation.columns import SAMPLE_ROWS, Columns
from kmx.data.preparation.filling import learn_prototypes
from kmx.data.preparation.fitted import Preparation
from kmx.data.preparation.scaling import fit_scaling
from kmx.data.preparation.taming import tamed
from kmx.data.preparation.terms import Terms
from kmx.data.preparation.usable import Prepared
from kmx.data.spec import DataSpec


def learn(
    rows: Prepared, columns: Columns, spec: DataSpec, exact: Callable[[Any], Any]
) -> tuple[Preparation, Prepared]:
    """The preparation, and the `rows` after it, with a note on each choice.

    If the rows are a sample, `exact` corrects the steps that all rows settle.
    """
    if not (name := rows.table.text):
        steps = _for_columns(rows.values, columns, spec, exact, rows.notes)
        return steps, steps.apply(rows)
    terms, vectors = Terms.learn(name, columns.frame[name])
    rows.notes.append(
        f"Weighted {counted(len(terms.terms), 'term')} by TF-IDF, without common English words or "
        "those of one document."
    )
    return Preparation(terms=terms), replace(rows, values=vectors)


def _for_columns(
    numbers: Any, columns: Columns, spec: DataSpec, exact: Callable[[Any], Any], notes: list[str]
) -> Preparation:
    frame = columns.frame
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
        steps |= tamed(numbers, columns.numbers, notes)
    steps = exact(steps)

    sample = sample_rows(len(numbers), SAMPLE_ROWS)
    if columns.others and columns.numbers:
        # An even split in two then varies half as much as the average measurement.
        measured = Preparation(**steps).transform(numbers[sample], frame)
        steps["level_weight"] = float(np.sqrt(pd.DataFrame(measured).var(ddof=0).mean()) or 1)
    counts = {name: frame[name].value_counts() for name in columns.others}
    steps["levels"] = {name: own.index[own > 0].tolist() for name, own in counts.items()}
    prepared = Preparation(**steps).transform(numbers[sample], frame.iloc[sample])
    return Preparation(**steps, prototypes=learn_prototypes(prepared.astype(float)).tolist())
