"""A trial's named output, as a small table."""

from typing import Any

import numpy as np

from kmx.core.arrays import Columns
from kmx.core.clustering import HISTORY_COLUMNS
from kmx.core.errors import Refused
from kmx.store.records import Cell
from kmx.store.results import Results


def best_output(results: Results, cell: Cell, name: str) -> Any:
    outputs = results.outputs(cell)
    if outputs.get(name) is None:
        has = f"it has {', '.join(outputs)}" if outputs else "it has none"
        raise Refused(f"{cell.algorithm} has no output {name!r}; {has}.")
    return outputs[name]


def output_columns(results: Results, cell: Cell, name: str) -> Columns:
    """The best trial's output as lists of equal length.

    A table stays as it is. A number or text is the column `value`. A vector is `value` beside
    `column` (the data's column names) or `row`. A matrix is `row` and a column for each of its own.
    """
    output = best_output(results, cell, name)
    if isinstance(output, dict):
        columns = {str(key): _as_list(values) for key, values in output.items()}
        length = max(map(len, columns.values()), default=0)
        return {key: values + [None] * (length - len(values)) for key, values in columns.items()}
    if not isinstance(output, list | np.ndarray) or getattr(output, "ndim", 1) == 0:
        return {"value": _as_list(output)}
    width = results.study.datasets[cell.data_key].columns
    numbers = {"row": list(range(1, len(output) + 1))}
    if isinstance(output, list) or output.ndim != 2:
        key = {"column": results.columns(cell)} if len(output) == width else numbers
        return key | {"value": _as_list(output)}
    if name == "history":
        return dict(zip(HISTORY_COLUMNS, output.T.tolist(), strict=False))
    count = output.shape[1]
    names = results.columns(cell) if count == width else [str(j + 1) for j in range(count)]
    return numbers | dict(zip(names, output.T.tolist(), strict=True))


def _as_list(values: Any) -> list[Any]:
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if not isinstance(values, list):
        values = [values]
    return [str(value) if isinstance(value, list | dict | complex) else value for value in values]
