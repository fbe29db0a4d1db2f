"""A DataFrame or an array that Python already holds."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from kmx.core.errors import InputError
from kmx.data.dataset import Dataset
from kmx.data.readers.arrays import array_table
from kmx.data.table import Table


def read_frame(frame: Any, name: str, with_index: bool) -> Table:
    """A pandas DataFrame. Its index, if wanted, comes last, so that columns keep their numbers."""
    columns = [cells for _, cells in frame.items()]
    header = [str(label) for label in frame.columns]
    if with_index:
        columns.append(frame.index.to_flat_index().to_series())
        header.append(str(frame.index.name or "index"))
    if frame.empty:
        raise InputError(f"{name} is empty.")
    return Table(
        name,
        header,
        [list(map(_cells, columns))].__iter__,
        categories={at: {} for at, cells in enumerate(columns) if cells.dtype == "category"},
    )


def read_array(values: Any, name: str) -> Table:
    try:
        array = np.array(values)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Make them equal.") from None
    return array_table(array, name)


def read_sparse(matrix: Any, name: str) -> Dataset:
    values = csr_array(matrix, dtype=np.float32 if matrix.dtype == "f4" else float, copy=True)
    values.sum_duplicates()
    values.eliminate_zeros()
    if not np.isfinite(values.data).all():
        raise InputError(f"{name} holds a value that is not a finite number. Correct it.")
    return Dataset(values, [f"x{at + 1}" for at in range(values.shape[1])])


def _cells(column: Any) -> Any:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return column.to_numpy()
    return column.astype(object).where(column.notna(), None).tolist()
