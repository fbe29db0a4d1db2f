"""A trial's named output as a small table, and the views that show it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from kmx.analysis.attempts import attempt
from kmx.analysis.entry import Entry
from kmx.analysis.grid import Grid
from kmx.analysis.table import Table, as_rows
from kmx.analysis.views import TableView
from kmx.core.arrays import Columns
from kmx.core.clustering import HISTORY_COLUMNS
from kmx.core.errors import Refused
from kmx.store.records import coordinates

UNREDUCED = ("impedance", "detailed")
MOTOR_KEY = (
    "L is input power over rating, and share is the motor's part of the motors' active power. "
    "The load torque is Tm0·(A·(1 − slip)² + C). slip and Tm0 hold at voltage_pu, before the fault."
)


class Output(TableView):
    """A named output of the best trial, as stored. Vectors on the same data share a table."""

    name: str = Field(description="The output, such as `weights` or `history`.")

    def tables(self, grid: Grid) -> list[Table]:
        found, notes = grid.each(lambda entry: output_columns(entry, self.name))
        tables = [table for group in found.items() for table in self._of(*group)]
        tables[-1].notes += notes
        return tables

    def _of(self, data: str, outputs: dict[str, Columns]) -> Iterable[Table]:
        keys = [{name: c[name] for name in c if name != "value"} for c in outputs.values()]
        alike = all("value" in c for c in outputs.values()) and keys.count(keys[0]) == len(keys)
        if len(outputs) > 1 and alike:
            values = [*keys[0].values(), *(columns["value"] for columns in outputs.values())]
            yield Table(self.titled(self.name, data), [*keys[0], *outputs], as_rows(*values))
            return
        for algorithm, columns in outputs.items():
            title = self.titled(self.name, f"{algorithm} on {data}")
            yield Table(title, list(columns), as_rows(*columns.values()))


class Stacked(TableView):
    """The best trials' outputs of one name, one under another in a single table."""

    name: str = Field(description="The output, such as `responses`.")

    def tables(self, grid: Grid) -> list[Table]:
        return [_stacked(grid.entries, self.name, self.titled(self.name))]


class Equivalents(TableView):
    """The equivalent motors of each model, with their ratings, bases and members."""

    def tables(self, grid: Grid) -> list[Table]:
        reduced = [entry for entry in grid.entries if entry.cell.method not in UNREDUCED]
        table = _stacked(reduced, "equivalents", self.titled("Equivalents"))
        return [replace(table, notes=[MOTOR_KEY, *table.notes])]


def _stacked(entries: list[Entry], name: str, title: str) -> Table:
    """Each row starts with its algorithm, and with whatever else tells the cells apart."""
    found, notes = attempt(entries, lambda entry: output_columns(entry, name))
    places = [coordinates(entry.cell) for entry in entries]
    keys = [
        key
        for key in dict.fromkeys(key for place in places for key in place)
        if key == "algorithm" or len({repr(place.get(key)) for place in places} - {"None"}) > 1
    ]
    names = list(dict.fromkeys(column for columns in found.values() for column in columns))
    rows = [
        [*map(coordinates(e.cell).get, keys), *map(dict(zip(own, row, strict=True)).get, names)]
        for e, own in found.items()
        for row in as_rows(*own.values())
    ]
    return Table(title, [*keys, *names], rows, notes)


def best_output(entry: Entry, name: str) -> Any:
    outputs = entry.results.outputs(entry.cell)
    if outputs.get(name) is None:
        has = f"it has {', '.join(outputs)}" if outputs else "it has none"
        raise Refused(f"{entry.cell.algorithm} has no output {name!r}; {has}.")
    return outputs[name]


def output_columns(entry: Entry, name: str) -> Columns:
    """The best trial's output as lists of equal length.

    A table stays as it is. A number or text is the column `value`. A vector is `value` beside
    `column` (the data's column names) or `row`. A matrix is `row` and a column for each of its own.
    """
    output, results, cell = best_output(entry, name), entry.results, entry.cell
    if isinstance(output, dict):
        columns = {str(key): _as_list(values) for key, values in output.items()}
        length = max(map(len, columns.values()), default=0)
        return {key: values + [None] * (length - len(values)) for key, values in columns.items()}
    if not isinstance(output, list | np.ndarray) or getattr(output, "ndim", 1) == 0:
        return {"value": _as_list(output)}
    width, numbers = entry.info.columns, {"row": list(range(1, len(output) + 1))}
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
