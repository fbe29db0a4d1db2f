"""From a table's cells to a data set in the user's units."""

from dataclasses import dataclass, field

import numpy as np

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.core.wording import quoted
from kmx.data.body import data_rows
from kmx.data.cells import text_of
from kmx.data.column import Column, read_columns
from kmx.data.dataset import Dataset
from kmx.data.gaps import Feature, Fills, Place, dropped_note, nominal_codes, settle
from kmx.data.identifiers import is_padded, is_whole
from kmx.data.roles import assign_roles, left_out_notes
from kmx.data.spec import DataSpec
from kmx.data.table import Table, rows_per_block
from kmx.data.words import BLANKS, NOT_AVAILABLE, look_alike_notes

MOST_GUESSED_IDS = 100_000


@dataclass
class Extract:
    """A data set, and how it sits in its table.

    Attributes:
        rows: The positions of the table's rows of data.
        kept: For each of these, whether the data set has it, or dropped it for a gap.
        plain: The positions of the columns that hold nothing but numbers.
        unused: The positions of the columns with neither a name nor a cell.
        units: By name, each feature's unit; "" for bare numbers. Zeros and gaps show none.
    """

    data: Dataset
    rows: Array
    kept: Array
    fills: Fills = field(default_factory=Fills)
    plain: set[int] = field(default_factory=set)
    unused: set[int] = field(default_factory=set)
    units: dict[str, str] = field(default_factory=dict)


def extract(
    table: Table,
    spec: DataSpec,
    *,
    nominal: bool = False,
    needs_labels: bool = True,
    fills: Fills | None = None,
) -> Extract:
    """Choose the rows and columns, and make numbers of them.

    With `nominal`, text columns become codes and gaps stay NaN. Without `needs_labels`, a row
    with no label is kept, with the class "". `fills` are a saved model's values for gaps.
    """
    if table.matrix is not None and _is_taken_whole(table.matrix, spec):
        return _whole_array(table, table.matrix, spec)
    notes = list(table.notes)
    columns = read_columns(table)
    plain = {column.position for column in columns if not column.words}
    rows = data_rows(table, columns, spec, notes)
    columns = [column.take(rows) for column in columns]
    roles = assign_roles(table, columns, spec, nominal)
    place = Place(table.file, table.row_numbers(rows))
    fills = fills or Fills()

    numeric = [at for at in roles.features if at not in roles.nominal]
    features = [Feature(columns[at], spec, table.decimal, place) for at in numeric]
    to_drop, settled = settle(features, spec, fills, place, keep_gaps=nominal)
    kept = np.ones(len(rows), bool)
    kept[to_drop] = False
    values = {at: feature.values for at, feature in zip(numeric, features, strict=True)}
    levels = {}
    for at in sorted(roles.nominal, key=roles.features.index):
        gaps = {*NOT_AVAILABLE, *spec.gaps}
        values[at], levels[table.names[at]] = nominal_codes(table.texts(at, rows), gaps)
        if spec.missing == "drop":
            kept &= ~np.isnan(values[at])
    if roles.label is not None and needs_labels:
        kept &= _has_label(columns[roles.label], spec, place)
    if not kept.any():
        raise InputError(
            f"Every row of {table.file} has a gap, so `missing: drop` leaves none. Leave the "
            "emptiest columns out with `drop`, or use `missing: mean`."
        )

    notes += [*_renamed_notes(table), *left_out_notes(table, roles), *settled]
    if not kept.all():
        notes.append(dropped_note(place.row_numbers[~kept]))
    # Names cost a second pass over the file, which a huge one gets only if the user asks.
    has_ids = roles.id is not None and (spec.id is not None or len(rows) <= MOST_GUESSED_IDS)
    data = Dataset(
        _side_by_side([values[at] for at in roles.features], kept),
        [table.names[at] for at in roles.features],
        y=None if roles.label is None else _classes(table, columns[roles.label], rows, kept),
        ids=table.texts(roles.id or 0, rows[kept]) if has_ids else None,
        row_numbers=place.row_numbers[kept],
        levels=levels,
        notes=notes,
    )
    notes += look_alike_notes(data.class_names.astype(str).tolist())
    unused = {
        column.position
        for column in columns
        if column.word_counts == {"": len(rows)} and not text_of(table.header[column.position])
    }
    units = {columns[at].name: max(columns[at].units) for at in numeric if columns[at].units}
    return Extract(data, rows, kept, fills, plain, unused, units)


def read_classes(table: Table) -> Array:
    """The classes in a file that holds nothing else."""
    if table.matrix is not None and table.matrix.size == max(table.matrix.shape):
        return table.matrix.ravel()
    columns = read_columns(table)
    spec = DataSpec.model_construct()
    rows = data_rows(table, columns, spec, [])
    if len(columns) > 1 and table.find("label") is None:
        raise InputError(
            f"{table.file} has {len(columns)} columns. A file of labels has one, or one called "
            "'label'.",
            ("labels",),
        )
    column = columns[table.find("label") or 0].take(rows)
    kept = _has_label(column, spec, Place(table.file, table.row_numbers(rows)))
    return _classes(table, column, rows, kept)


def _renamed_notes(table: Table) -> list[str]:
    typed = [" ".join(text_of(name).split()) for name in table.header]
    renamed = [new for old, new in zip(typed, table.names, strict=True) if old and old != new]
    return [f"Repeated column names became {quoted(renamed)}."] if renamed else []


def _is_taken_whole(matrix: Array, spec: DataSpec) -> bool:
    """Whether an array can be used as it is, with no look at its single columns."""
    picks = spec.label or spec.id or spec.columns or spec.drop or spec.gaps
    if picks or spec.missing != "error" or spec.below_limit != "error":
        return False
    return (spec.rows or 0) <= len(matrix) and not np.isnan(matrix[: spec.rows].min())


def _whole_array(table: Table, matrix: Array, spec: DataSpec) -> Extract:
    """Bytes and float32 stay as they are, since the kernels are faster on them."""
    array = matrix[: spec.rows]
    dtype = {"u1": np.uint8, "b1": np.uint8, "f4": np.float32}.get(array.dtype.str[1:], np.float64)
    data = Dataset(
        np.ascontiguousarray(array.reshape(len(array), -1), dtype),
        table.names,
        image_shape=list(array.shape[1:]) if array.ndim == 3 else None,
        notes=list(table.notes),
    )
    return Extract(
        data, np.arange(len(array)), np.ones(len(array), bool), plain=set(range(len(table.names)))
    )


def _has_label(column: Column, spec: DataSpec, place: Place) -> Array:
    # Among words NA may be a region; among numbers it is a gap.
    is_numeric = column.number_count and column.word_counts.keys() <= NOT_AVAILABLE
    blank = column.holds({*(NOT_AVAILABLE if is_numeric else BLANKS), *spec.gaps})
    if blank.any() and spec.missing != "drop":
        raise InputError(
            f"{place(int(blank.argmax()), column.name)}: the label is missing ({blank.sum():,} in "
            "all). Fill it in, if only with 'unknown', or leave such rows out with `missing: drop`."
        )
    return ~blank


def _classes(table: Table, column: Column, rows: Array, kept: Array) -> Array:
    """Whole numbers as integers, and all other labels as the text that the file shows."""
    numbers = column.numbers[kept]
    is_coded = table.categories.get(column.position) or is_padded(column)
    if not is_coded and is_whole(numbers) and np.abs(numbers).max() < 2**53:
        return numbers.astype(np.int64)
    if not column.number_count and not column.is_abridged:
        return np.array(column.words)[np.asarray(column.codes)[kept]]
    return np.array(table.texts(column.position, rows[kept]))


def _side_by_side(columns: list[Array], kept: Array) -> Array:
    """The kept rows as a matrix, filled a block at a time so that the writes stay in cache."""
    rows = np.flatnonzero(kept)
    matrix = np.empty((len(rows), len(columns)))
    step = max(rows_per_block(len(columns)) // 2, 256)
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        chosen = part if len(rows) == len(kept) else rows[part]
        matrix[part] = np.array([column[chosen] for column in columns]).T
    return matrix
