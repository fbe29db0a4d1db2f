"""Tables whose columns have types: Parquet, Feather, and what Python already holds."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather, parquet
from scipy.sparse import issparse

from kmx.core.errors import InputError, NoRows
from kmx.data.cells import Cells, Stored, as_stored, require_room
from kmx.data.readers.arrays import matrix_cells
from kmx.data.source import Source
from kmx.data.spec import DataSpec


def read_parquet(source: Source, spec: DataSpec) -> Cells:
    file = parquet.ParquetFile(source.in_memory() if source.is_gzipped else source.path)
    require_room(source.name, file.metadata.num_rows, file.metadata.num_columns)
    return arrow_cells(file.read(), source.name)


def read_feather(source: Source, spec: DataSpec) -> Cells:
    return arrow_cells(feather.read_table(source.in_memory()), source.name)


def arrow_cells(table: Any, file: str) -> Cells:
    stored_index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    names = table.column_names
    header = ["" if "__index_level_" in n or n == "__null_dask_index__" else n for n in names]
    return replace(
        _typed_cells(table.columns, header, file),
        index=[at for at, name in enumerate(names) if name in stored_index],
    )


def _typed_cells(columns: list[Stored], header: list[str], file: str) -> Cells:
    cells = Cells(file, dict(enumerate(columns)), header)
    for at, column in cells.columns.items():
        if isinstance(column, np.ndarray):
            continue
        if pa.types.is_dictionary(column.type):
            cells.categories[at] = {}
            parts = getattr(column, "chunks", [column])
            column = pa.chunked_array([_plain(c.dictionary).take(c.indices) for c in parts])
        cells.columns[at] = _plain(column)
    return cells


def _plain(cells: Any) -> Any:
    """Few of Arrow's functions take text as polars writes it."""
    return cells.cast(pa.large_string()) if cells.type == "string_view" else cells


def memory_cells(source: Any, name: str) -> Cells:
    """A DataFrame, a SciPy matrix, or anything that NumPy makes an array of."""
    if isinstance(source, pd.Series) and source.dtype.kind == "O":
        source = source.to_frame(source.name or "")
    if isinstance(source, pd.DataFrame):
        return frame_cells(source, name)
    if issparse(source):
        return matrix_cells(source.copy(), name)
    try:
        array: Any = np.ma.array(source, copy=True)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Make them equal.") from None
    if array.dtype.names:
        return frame_cells(pd.DataFrame(array.ravel()), name)
    if np.ma.is_masked(array) and array.dtype.kind in "biuf":
        array = array.astype(np.result_type(array, "f4")).filled(np.nan)
    return matrix_cells(np.asarray(array), name)


def frame_cells(frame: pd.DataFrame, name: str) -> Cells:
    """An index that has a name or is not of integers comes last, so columns keep their numbers."""
    if frame.empty:
        raise NoRows(f"{name} is empty.")
    columns, header = [cells for _, cells in frame.items()], list(map(str, frame.columns))
    if has_index := frame.index.name is not None or frame.index.dtype.kind not in "iu":
        columns.append(frame.index.to_flat_index().to_series())
        header.append(str(frame.index.name or "index"))
    cells = _typed_cells(list(map(_stored, columns)), header, name)
    return replace(cells, index=[len(header) - 1] * has_index)


def _stored(column: pd.Series) -> Stored:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype):  # Its levels may be of any type.
        return pa.array(column.astype("str"), from_pandas=True).dictionary_encode()
    if column.dtype.kind in "biufmM" or isinstance(column.dtype, pd.StringDtype | pd.ArrowDtype):
        return pa.array(column.astype(float) if column.dtype == "f2" else column, from_pandas=True)
    return as_stored(column.astype(object).where(column.notna(), None).tolist())
