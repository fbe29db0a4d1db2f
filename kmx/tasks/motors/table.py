"""A table of motors, read like any other data and checked before any trial."""

from dataclasses import replace

import numpy as np

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.core.wording import quoted
from kmx.data.cells import Cells
from kmx.data.dataset import Dataset
from kmx.data.load import load
from kmx.data.read import read_cells
from kmx.data.spec import DataSpec
from kmx.tasks.motors.motors import PARAMETERS, Motors, steady_slip
from kmx.tasks.motors.network import motor_voltage

REQUIRED = (*PARAMETERS, "share")
MAY_BE_ZERO = ("R1", "A", "C")
SUM_TOLERANCE = 1e-6
ROUNDED_SHARES = 0.005  # A sum that is further from 1 is more likely a slip than rounding.


def load_motor_table(spec: DataSpec) -> Dataset:
    """The columns REQUIRED, then `reference`, `id` and `name`.

    A trial's outputs hold the ids and names. As nominal columns, they are part of its key.
    """
    table = read_cells(spec)
    if spec.scale != "none" or spec.recipe or spec.columns or table.is_graph:
        raise InputError(
            "A motor table is simulated as it stands, so its data entry takes no `scale`, "
            "`columns`, `recipe` or `graph`. To scale for the grouping, give a model `scale`."
        )
    wanted = _numeric_columns(table, spec)
    naming = [name for name in ("id", "name") if table.find(name) is not None]

    def loaded(id: str | None) -> Dataset:
        return load(spec.model_copy(update={"columns": wanted, "id": id}), source=table)

    data = loaded(spec.id or (naming[0] if naming else None))
    rows = np.arange(len(data.values))
    ids = data.ids or [str(row + 1) for row in rows]
    names = loaded("name").ids if "name" in naming else None
    columns = dict(zip(wanted, data.X.T.astype(float), strict=True))
    columns.setdefault("reference", np.ones(len(rows)))

    numbers = (rows + 1 if data.row_numbers is None else data.row_numbers).tolist()
    _check_ids(table.file, numbers, ids)
    places = [f"{table.file}, row {n} (motor {id})" for n, id in zip(numbers, ids, strict=True)]
    _check_values(table.file, places, columns)
    _check_running(places, columns)
    notes = _notes(data, table, used=[*wanted, *naming, spec.id or "id"])
    if abs((total := columns["share"].sum()) - 1) > SUM_TOLERANCE:
        columns["share"] /= total
        notes.append(f"The shares add up to {total:.6g}, so each was divided by that.")
    levels = {"id": ids, "name": names or [""] * len(rows)}
    values = np.column_stack([*columns.values(), rows, rows])  # A row's number codes its id.
    return replace(
        data, values=values, columns=[*columns, *levels], ids=ids, levels=levels, notes=notes
    )


def _numeric_columns(table: Cells, spec: DataSpec) -> list[str]:
    found = [name for name in (*REQUIRED, "reference") if table.find(name) is not None]
    wanted = [name for name in found if name not in spec.drop]
    if missing := [name for name in REQUIRED if name not in wanted]:
        raise InputError(
            f"{table.file} has no column named {', '.join(missing)}. A motor table needs "
            f"{', '.join(REQUIRED)}; this one has {quoted(table.names, 20)}."
        )
    return wanted


def _notes(data: Dataset, table: Cells, used: list[str]) -> list[str]:
    """The reader's, but for the one which says that the user chose the columns."""
    notes = [note for note in data.notes if not note.startswith("Columns left out")]
    positions = {table.find(name) for name in used}
    if unused := [name for at, name in enumerate(table.names) if at not in positions]:
        notes.append(f"Columns not used: {quoted(unused, 20)}.")
    return notes


def _check_ids(file: str, numbers: list[int], ids: list[str]) -> None:
    first_row: dict[str, int] = {}
    for row, id in zip(numbers, ids, strict=True):
        if first_row.setdefault(id, row) != row:
            raise InputError(
                f"{file}, row {row}, column 'id': {id!r} is also the id in row {first_row[id]}. "
                "Give each motor its own."
            )


def _check_values(file: str, places: list[str], columns: dict[str, Array]) -> None:
    def require(holds: Array, name: str, values: Array, expected: str) -> None:
        if not holds.all():
            row = holds.argmin()
            raise InputError(
                f"{places[row]}, column {name}: expected {expected}, found {values[row]:.10g}. "
                "Correct the table."
            )

    for name in REQUIRED:
        if name in MAY_BE_ZERO:
            require(columns[name] >= 0, repr(name), columns[name], "0 or more")
        else:
            require(columns[name] > 0, repr(name), columns[name], "a number above 0")
    torque, marks = columns["A"] + columns["C"], columns["reference"]
    require(abs(torque - 1) <= SUM_TOLERANCE, "'A' plus column 'C'", torque, "1")
    require((marks == 0) | (marks == 1), "'reference'", marks, "0 or 1")
    if not marks.any():
        raise InputError(
            f"{file}, column 'reference': no motor has a 1. Mark the typical motors, or remove "
            "the column to take the weights from all."
        )
    if abs((total := columns["share"].sum()) - 1) > ROUNDED_SHARES:
        raise InputError(
            f"{file}, column 'share': the shares add up to {total:.10g}, not 1. Check them, or "
            "divide each by that sum."
        )


def _check_running(places: list[str], columns: dict[str, Array]) -> None:
    """Refuse a motor that has no steady state at its load factor."""
    values = np.column_stack([columns[name] for name in PARAMETERS])
    subjects = [f"{place}: the motor" for place in places]
    steady_slip(Motors(values, columns["share"], subjects), abs(motor_voltage()))
