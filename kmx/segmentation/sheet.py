"""A user's file, read once and kept at hand so that its own cells can be written out again."""

from dataclasses import dataclass, replace

import numpy as np

from kmx.core.wording import counted, quoted
from kmx.data.dataset import Dataset
from kmx.data.extract import Extract
from kmx.data.load import read_content, take
from kmx.data.preparation.scaling import column_ranges, prepare
from kmx.data.spec import DataSpec
from kmx.data.table import Table


@dataclass(frozen=True)
class Sheet:
    """`table` has the cells as typed, and `found` the prepared data and their rows in it.

    For a graph, the table is one column with the names of the vertices.
    """

    spec: DataSpec
    table: Table
    found: Extract
    is_graph: bool = False

    @property
    def data(self) -> Dataset:
        return self.found.data

    @property
    def row_numbers(self) -> np.ndarray:
        return self.table.row_numbers(self.found.rows[self.found.kept])

    @property
    def notes(self) -> list[str]:
        """What was read, then what was guessed and left out."""
        rows, columns = self.data.values.shape
        used = f"{counted(rows, 'row')} and {counted(columns, 'column')}"
        return [f"{self.spec.file}: {used}: {quoted(self.data.columns, 30)}.", *self.data.notes]


def read_sheet(spec: DataSpec) -> Sheet:
    content = read_content(spec)
    found = take(content, spec, needs_labels=False)
    if isinstance(content, Table) and content.matrix is None:
        found.data = _without_constants(found.data)
    is_graph = isinstance(content, Dataset)
    scale = "none" if is_graph and spec.scale == "auto" else spec.scale
    found.data = replace(prepare(found.data, scale, spec.file), name=spec.title)
    return Sheet(spec, as_table(content, spec), found, is_graph)


def as_table(content: Table | Dataset, spec: DataSpec) -> Table:
    if isinstance(content, Table):
        return content
    return Table(spec.file, ["vertex"], [[content.columns]].__iter__)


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
