"""`kmx assign`: new rows, prepared as the old ones were, each given to its nearest centre."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kmx.core.arrays import Array, Labels, Vector
from kmx.core.errors import InputError
from kmx.core.wording import counted, listed, quoted
from kmx.data.extract import Extract
from kmx.data.gaps import Fills
from kmx.data.load import read_content, take
from kmx.data.preparation.scaling import apply_scaling, column_ranges, require_usable
from kmx.data.spec import DataSpec, parse_spec, source_key
from kmx.data.table import Table
from kmx.model import model as engine
from kmx.rows.distance import EUCLIDEAN, WeightedDistance
from kmx.segmentation.model import Model
from kmx.segmentation.sheet import Sheet, as_table

SPELLINGS = {
    "EUR": "€", "USD": "$", "GBP": "£", "￥": "¥", "lbs": "lb", "L": "l", "μ": "µ", "u": "µ",
}  # fmt: skip


@dataclass(frozen=True)
class Assigned:
    sheet: Sheet
    labels: Labels
    distances: Vector
    is_far: Array

    @property
    def notes(self) -> list[str]:
        far = self.sheet.row_numbers[self.is_far].tolist()
        if not far:
            return self.sheet.notes
        return [
            *self.sheet.notes,
            f"Far from every cluster: {counted(len(far), 'row')} ({listed(far, 20)}). They go to "
            "the nearest all the same; --mark-far adds a column that marks them.",
        ]


def assign(model: Model, file: str, keys: dict[str, Any]) -> Assigned:
    """`keys` are the data keys that the user gave for this file."""
    for key, value in keys.items():
        if value in ("mean", "median", "half") and model.preparing.get(key, value) != value:
            raise InputError(
                f"The model was made without `{key}: {value}`, so it has no values to put in. "
                "Cluster again with it, or use `missing: drop`."
            )
    # Keys such as `sheet` and `header` described the clustered file, and may not suit another.
    reading = model.reading if Path(file).name == model.file else {}
    spec = parse_spec(source_key(file) | reading | model.preparing | keys, Path())
    content = read_content(spec)
    if isinstance(content, Table):
        spec = _with_columns(spec, content, model)
    elif content.columns != model.columns:
        raise InputError(f"{spec.file} does not have the vertices of {model.file}, in their order.")
    fills = Fills(dict(model.gap_fills), dict(model.undetected_fills))
    found = take(content, spec, needs_labels=False, fills=fills)
    data = found.data
    _require_same_units(model, found, spec.file)
    require_usable(data, *column_ranges(data.values), model.scale, spec.file)
    if model.scale != "none":
        found.data = data = replace(data, values=apply_scaling(data.X, model.scaling), divisor=1.0)
    scales = np.array(model.distance_scales)
    distance = WeightedDistance(scales) if len(scales) else EUCLIDEAN
    labels, distances = engine.Model(np.array(model.centers), distance).nearest(data.rows)
    sheet = Sheet(spec, as_table(content, spec), found)
    return Assigned(sheet, labels, distances, distances > np.array(model.reach)[labels])


def _require_same_units(model: Model, found: Extract, file: str) -> None:
    """A bare number may be in any unit but per cent, as a workbook stores 12% as 0.12."""
    for saved, column in zip(model.columns, found.data.columns, strict=True):
        old, new = model.units.get(saved), found.units.get(column)
        if old is None or new is None or _spelled(old) == _spelled(new):
            continue
        if (old and new) or "%" in (old, new):
            raise InputError(
                f"{file}, column {column!r}: its cells have {repr(new) if new else 'no unit'}, but "
                f"those of {model.file} had {repr(old) if old else 'none'}. Write them in the same "
                "way, and in the same kind of file: a workbook stores 12% as 0.12."
            )


def _spelled(unit: str) -> str:
    """The same text for mg/L and mg/l, or for EUR and €."""
    for other, usual in SPELLINGS.items():
        unit = unit.replace(other, usual)
    return unit


def _with_columns(spec: DataSpec, table: Table, model: Model) -> DataSpec:
    """The data setting that picks the model's columns from this table."""
    if missing := [name for name in model.columns if table.find(name) is None]:
        raise InputError(
            f"{table.file} lacks {quoted(missing, 20)}, which the model needs. Its columns are "
            f"{quoted(table.names, 20)}. Add or rename the missing ones."
        )
    if table.matrix is not None and table.names == model.columns:
        return spec
    return spec.model_copy(update={"columns": model.columns})
