"""A user's table, read and prepared for clustering, with a sentence on each choice."""

from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from kmx.core.arrays import Array, Vector
from kmx.core.errors import InputError
from kmx.core.wording import counted, quoted
from kmx.data import account
from kmx.data.dataset import Dataset
from kmx.data.gaps import gap_error, may_be_zeros
from kmx.data.parts import PartTable, Replay
from kmx.data.preparation.categories import RARE
from kmx.data.preparation.columns import choose_columns, documents_column
from kmx.data.preparation.fitted import Preparation, wild_note
from kmx.data.preparation.learn import learn
from kmx.data.preparation.people import without_rare_levels
from kmx.data.preparation.usable import Prepared, table_of, usable_rows
from kmx.data.sheets.words import WRITTEN, look_alike_notes
from kmx.data.spec import DataSpec, spec_for


@dataclass(eq=False, repr=False)
class Sheet(Prepared):
    """The rows that the `preparation` was learnt from.

    Attributes:
        frame: The columns that can describe a cluster, whether or not they take part, in the
            user's units: floats with NaN for a gap, or categoricals; and any documents.
            Rare levels are pooled, here and in the names of the columns of `data`.
        documents: The column of text whose words name the clusters, if any.
        reading: What was read, guessed and left out, a sentence each.
        parts: The table in parts, if these rows are its sample.
    """

    spec: DataSpec
    preparation: Preparation
    frame: pd.DataFrame
    documents: str | None
    reading: list[str]
    parts: PartTable | None

    @property
    def kind(self) -> Literal["table", "vectors", "text", "graph"]:
        """Vectors are any matrix: embeddings, images, sparse rows."""
        if self.table.text or self.table.is_graph:
            return "text" if self.table.text else "graph"
        return "table" if self.table.matrix is None else "vectors"

    @property
    def replay(self) -> Replay:
        return Replay.of(self.table, self.spec, self.preparation)

    @cached_property
    def weights(self) -> Vector | None:
        if (weights := self.table.weights(self.kept)) is not None and not weights.any():
            raise InputError(f"{self.table.file}: every weight in {self.table.weight!r} is 0.")
        return weights

    @cached_property
    def data(self) -> Dataset:
        """A report may be passed on, so it has the rows' names only if the user asked."""
        table, steps = self.table, self.preparation
        levels = [
            f"{name}={level if level in self.frame[name].cat.categories else RARE}"
            for name, level in steps.indicators
        ]
        return Dataset(
            self.values,
            steps.columns + levels if levels else steps.features,
            self.spec.title,
            y=None if table.y is None else table.y[self.kept],
            ids=None if self.spec.id is None else np.array(table.ids, object)[self.kept].tolist(),
            row_numbers=self.row_numbers,
            scaling={"method": "none"} if steps.shifts or steps.levels else steps.scaling,
            image_shape=table.image_shape,
        )

    def unit(self, name: str) -> str:
        """That in a column's cells or under its heading; "fraction" if 0.12 is 12%; or "date"."""
        record, column = self.table.reading.columns[name], self.table.columns[name]
        words = column.take(slice(200)).read(WRITTEN).values()
        unit = record.unit or max((word.unit for word in words), default="")
        if unit == "%" and self.spec.percent == "fraction":
            return "fraction"
        return "date" if record.kind == "date" else unit or record.stated_unit.strip("()[]")

    def texts(self, rows: Array) -> pd.Series:
        """The documents of these rows."""
        return self.table.frame[self.documents].iloc[np.flatnonzero(self.kept)[rows]].fillna("")

    def row_name(self, row: int) -> str:
        """Its number in the file, unless the user asked for names."""
        unit = "vertex" if self.table.is_graph else "row"
        return self.data.ids[row] if self.data.ids else f"{unit} {self.row_numbers[row]}"

    def only(self, rows: Array) -> Self:
        """With its other rows left out too."""
        kept = np.isin(np.arange(len(self.kept)), np.flatnonzero(self.kept)[rows])
        wild = self.wild[self.wild.row.isin(rows)]
        wild = wild.assign(row=rows.searchsorted(wild.row))
        frame = self.frame.iloc[rows]
        return replace(self, kept=kept, values=self.values[rows], wild=wild, frame=frame)


def sheet_spec(source: Any, keys: dict[str, Any]) -> DataSpec:
    """kmx chooses what the user leaves open. If gaps stop the run or drop rows, so do limits."""
    missing = keys.get("missing", "auto")
    limits = "error" if missing in ("error", "drop") else "auto"
    return spec_for(source, {"scale": "auto", "missing": missing, "below_limit": limits} | keys)


def read_sheet(source: Any, spec: DataSpec, parts: PartTable | None = None) -> Sheet:
    table = table_of(source, spec)
    if table.text and (spec.scale not in ("auto", "none") or spec.categories == "use"):
        raise InputError("With `text`, only the documents are clustered, and none is scaled.")
    columns = choose_columns(table, spec)
    account.check(table, [*table.features, *columns.others])
    # Where words have gaps too, a blank cell is an answer that is missing, and no 0.
    words = table.frame[[name for name in columns.others if table.kinds[name] == "category"]]
    if (
        spec.missing == "auto"
        and may_be_zeros(table, table.features)
        and words.notna().all(axis=None)
    ):
        raise gap_error(table, table.features)

    rows = usable_rows(table, columns.numbers, columns.others, spec.missing, spec.scale)
    columns.frame, rows.notes = columns.frame[rows.kept], columns.notes + rows.notes
    exact: Any = partial(parts.exact, table, columns.others) if parts else dict
    steps, rows = learn(rows, columns, spec, exact)
    if len(rows.wild):
        rows.notes.append(f"{wild_note(rows)} (`scale` overrides).")

    if (documents := documents_column(table, columns)) != table.text:
        rows.notes.append(
            f"Described the clusters by the common words in {documents!r}, but for those with a "
            "capital, which may be names (`drop` overrides)."
        )
    frame = columns.frame
    for name in (name for name in frame if table.kinds[name] == "category"):
        frame[name] = without_rare_levels(frame[name], name in steps.levels)
    records = table.reading.columns
    for name in (name for name in steps.levels if table.kinds[name] == "number"):
        records[name] = records[name].model_copy(update={"is_code": True})

    used = f"{counted(len(frame), 'row')} and {counted(len(steps.inputs), 'column')}"
    if table.matrix is None:  # A graph's columns are its vertices, which may be people.
        used += f": {quoted(steps.inputs, 6)}"
    told = [name for name in frame if table.left_out.get(name) == account.CATEGORIES]
    reading = [
        f"{table.file}: {used}.",
        *table.notes,
        *account.columns_note(table, [*steps.inputs, *told, documents or ""]),
        *look_alike_notes([] if table.y is None else np.unique(table.y).astype(str).tolist()),
    ]
    return Sheet(
        **{each.name: getattr(rows, each.name) for each in fields(rows)},
        spec=spec,
        preparation=steps,
        frame=frame,
        documents=documents,
        reading=reading,
        parts=parts,
    )
