"""`kmx assign`: new rows, prepared as the old ones were, each given to its nearest centre."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from kmx.core.arrays import Array, Labels, Vector
from kmx.core.errors import InputError
from kmx.core.wording import counted, listed
from kmx.data.load import dataset_of
from kmx.data.preparation.scaling import apply_scaling, column_ranges, require_usable
from kmx.data.read import read_table
from kmx.data.spec import spec_for
from kmx.model import model as engine
from kmx.rows.distance import EUCLIDEAN, WeightedDistance
from kmx.segmentation.model import Model
from kmx.segmentation.sheet import Sheet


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
    spec = spec_for(file, model.preparing | keys)
    table = read_table(spec, reading=model.replayed)
    data, kept = dataset_of(table, spec, needs_labels=False, fills=dict(model.gap_fills))
    if not issparse(data.values):
        require_usable(data, *column_ranges(data.values), model.scale, spec.file)
    if model.scale != "none":
        data = replace(data, values=apply_scaling(data.X, model.scaling), divisor=1.0)
    scales = np.array(model.distance_scales)
    distance = WeightedDistance(scales) if len(scales) else EUCLIDEAN
    labels, distances = engine.Model(np.array(model.centers), distance).nearest(data.rows)
    sheet = Sheet(spec, table, data, kept)
    return Assigned(sheet, labels, distances, distances > np.array(model.reach)[labels])
