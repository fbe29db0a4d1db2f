"""A user's file, read once and kept at hand so that its own cells can be written out again."""

from dataclasses import dataclass, field, replace

import numpy as np

from kmx.core.arrays import Array
from kmx.core.wording import counted, quoted
from kmx.data.dataset import Dataset
from kmx.data.load import dataset_of
from kmx.data.preparation.scaling import column_ranges, prepare
from kmx.data.read import read_table
from kmx.data.spec import DataSpec
from kmx.data.table import Table


@dataclass(frozen=True)
class Sheet:
    """`data` has the prepared rows, which are those that are `kept` of the `table`."""

    spec: DataSpec
    table: Table
    data: Dataset
    kept: Array
    fills: dict[str, float] = field(default_factory=dict)

    @property
    def is_graph(self) -> bool:
        return self.table.is_graph

    @property
    def row_numbers(self) -> np.ndarray:
        return self.table.row_numbers[self.kept]

    @property
    def notes(self) -> list[str]:
        """What was read, then what was guessed and left out."""
        rows, columns = self.data.values.shape
        used = f"{counted(rows, 'row')} and {counted(columns, 'column')}"
        return [f"{self.spec.file}: {used}: {quoted(self.data.columns, 30)}.", *self.data.notes]


def read_sheet(spec: DataSpec) -> Sheet:
    table, fills = read_table(spec), dict[str, float]()
    data, kept = dataset_of(table, spec, needs_labels=False, fills=fills)
    data = _without_constants(data) if table.matrix is None else data
    data = replace(prepare(data, spec.scale, spec.file), name=spec.title)
    return Sheet(spec, table, data, kept, fills)


def _without_constants(data: Dataset) -> Dataset:
    """Leave out constant columns, so that `kmx assign` neither needs nor measures them."""
    low, high = column_ranges(data.values)
    varies = (low < high) | np.isinf(low)
    if varies.all() or not varies.any():
        return data
    names = np.array(data.columns, object)
    return replace(
        data,
        values=np.compress(varies, data.values, axis=1),
        columns=names[varies].tolist(),
        notes=[*data.notes, f"Left out as constant: {quoted(names[~varies])}."],
    )
