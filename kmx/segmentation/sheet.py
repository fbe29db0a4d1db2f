"""A user's table, read and prepared for clustering, with a sentence on each choice."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kmx.core.arrays import Array, Vector
from kmx.core.errors import InputError
from kmx.core.wording import counted, quoted
from kmx.data import account
from kmx.data.dataset import Dataset
from kmx.data.gaps import gap_error, may_be_zeros
from kmx.data.parts import PartTable, Replay
from kmx.data.preparation.columns import choose_columns
from kmx.data.preparation.fitted import Preparation, wild_note
from kmx.data.preparation.learn import learn
from kmx.data.preparation.terms import Terms
from kmx.data.preparation.usable import table_of, usable_rows
from kmx.data.sheets.words import look_alike_notes
from kmx.data.spec import DataSpec, spec_for
from kmx.data.table import Table


@dataclass(frozen=True)
class Sheet:
    """`kept` marks the table's rows that get a cluster. The other fields have only those.

    Attributes:
        frame: The columns that can describe a cluster, in the user's units.
        data: The prepared rows.
        reading, choices: What was read and left out, and how it was prepared.
        parts: The table in parts, if these rows are its sample.
    """

    spec: DataSpec
    table: Table
    kept: Array
    frame: pd.DataFrame
    preparation: Preparation
    data: Dataset
    weights: Vector | None
    wild: pd.DataFrame
    reading: list[str]
    choices: list[str]
    parts: PartTable | None = None

    @property
    def replay(self) -> Replay:
        return Replay.of(self.table, self.spec, self.preparation)

    def without(self, is_out: Array) -> "Sheet":
        """With these of its rows left out too."""
        kept, rows, data = self.kept.copy(), np.flatnonzero(~is_out), self.data
        kept[self.kept] = ~is_out
        wild = self.wild[self.wild.row.isin(rows)]
        return replace(
            self,
            kept=kept,
            frame=self.frame.iloc[rows].reset_index(drop=True),
            data=replace(data, values=data.values[rows], **_of_rows(self.table, self.spec, kept)),
            weights=_weights(self.table, kept),
            wild=wild.assign(row=rows.searchsorted(wild.row)),
        )


def sheet_spec(source: Any, keys: dict[str, Any]) -> DataSpec:
    """kmx chooses what the user leaves open. With `missing`, limits stop the run again."""
    missing = keys.get("missing", "auto")
    limits = "auto" if missing == "auto" else "error"
    return spec_for(source, {"scale": "auto", "missing": missing, "below_limit": limits} | keys)


def read_sheet(source: Any, spec: DataSpec, parts: PartTable | None = None) -> Sheet:
    table = table_of(source, spec)
    if table.text and (spec.scale not in ("auto", "none") or spec.categories == "use"):
        raise InputError("With `text`, only the documents are clustered, and none is scaled.")
    columns = choose_columns(table, spec)
    others = [table.text] if table.text else columns.categories
    account.check(table, [*table.features, *others])
    if spec.missing == "auto" and _may_be_pivot(table, columns.categories):
        raise gap_error(table, table.features)
    usable = usable_rows(table, columns.numbers, others, spec.missing, spec.scale)
    kept, choices = usable.kept, [*columns.notes, *usable.notes]
    frame = columns.frame.join(table.frame[others]) if table.text else columns.frame
    frame = frame if kept.all() else frame[kept].reset_index(drop=True)

    if table.text:
        steps = Preparation(terms=Terms.learn(table.text, frame[table.text]))
        choices.append(
            f"Weighted {counted(len(steps.features), 'term')} by TF-IDF, without common English "
            "words or those of one document."
        )
    else:
        exact: Any = partial(parts.exact, table, others) if parts else dict
        steps = learn(usable.numbers, frame, columns, spec, choices, exact)
    prepared, row_numbers = steps.apply(usable.numbers, frame), table.row_numbers[kept]
    if len(prepared.wild):
        choices.append(f"{wild_note(prepared.wild, row_numbers)} (`scale` overrides).")
    data = Dataset(
        prepared.values,
        steps.features,
        spec.title,
        scaling={"method": "none"} if steps.shifts or steps.levels else steps.scaling,
        image_shape=table.image_shape,
        **_of_rows(table, spec, kept),
    )
    used = f"{counted(len(frame), 'row')} and {counted(len(steps.inputs), 'column')}"
    if table.matrix is None:  # A graph's columns are its vertices, which may be people.
        used += f": {quoted(steps.inputs, 6)}"
    told = [name for name in frame if table.left_out.get(name) == account.CATEGORIES]
    reading = [
        f"{table.file}: {used}.",
        *table.notes,
        *account.columns_note(table, [*steps.inputs, *told]),
        *look_alike_notes(data.class_names.astype(str).tolist()),
    ]
    weights = _weights(table, kept)
    return Sheet(
        spec, table, kept, frame, steps, data, weights, prepared.wild, reading, choices, parts
    )


def _of_rows(table: Table, spec: DataSpec, kept: Array) -> dict[str, Any]:
    """A report may be passed on, so it has the rows' names only if the user asked."""
    return {
        "y": None if table.y is None else table.y[kept],
        "ids": None if spec.id is None else np.array(table.ids, object)[kept].tolist(),
        "row_numbers": table.row_numbers[kept],
    }


def _may_be_pivot(table: Table, categories: list[str]) -> bool:
    """Where words have gaps too, a blank cell is an answer that is missing."""
    words = [name for name in categories if table.kinds[name] == "category"]
    return may_be_zeros(table, table.features) and not table.frame[words].isna().any(axis=None)


def _weights(table: Table, kept: Array) -> Vector | None:
    if (weights := table.weights(kept)) is not None and not weights.any():
        raise InputError(f"{table.file}: every weight in {table.weight!r} is 0.")
    return weights
