"""What each column is for: a feature, the label, an identifier, or nothing and why."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from kmx.core.errors import InputError
from kmx.core.memory import dense
from kmx.core.wording import quoted
from kmx.data import account
from kmx.data.cells import Cells
from kmx.data.reading import Kind, Reading
from kmx.data.sheets.column import Column
from kmx.data.sheets.identifiers import is_padded, refuse_possible_dates
from kmx.data.sheets.kinds import computed_columns, is_numeric, kind_of
from kmx.data.sheets.vectors import SHORTEST, is_declared, read_vectors, vector_length
from kmx.data.sheets.words import BLANK, GAP, LIMIT, TEXT
from kmx.data.spec import DataSpec
from kmx.data.table import Table

ROLES = {
    "label": account.LABEL,
    "id": account.IDENTIFIER,
    "weight": account.WEIGHT,
    "text": account.DOCUMENTS,
}
REASONS = {
    "category": account.CATEGORIES,
    "text": account.TEXT,
    "identifier": account.IDENTIFIER,
    "date": account.DATES,
    "vector": account.VECTORS,
    "empty": account.EMPTY,
}


def asked_roles(cells: Cells, spec: DataSpec) -> dict[str, int]:
    """The columns that the keys `label`, `id`, `weight` and `text` name."""
    given = {key: getattr(spec, key) for key in ROLES}
    asked = {key: cells.position(name, key) for key, name in given.items() if name is not None}
    if cells.label is not None:
        asked["label"] = cells.label
    elif "label" not in asked and spec.labels is None and (at := cells.find("label")) is not None:
        named = cells.positions(spec.drop, "drop") + cells.positions(spec.columns or [], "columns")
        if at not in (*named, *asked.values()) and at in cells.columns:
            asked["label"] = at
    return asked


def out_of_matrix(cells: Cells, spec: DataSpec, saved: Reading | None) -> Cells:
    """With the columns that have a role of their own taken out of the matrix."""
    if cells.matrix is None:
        return cells
    wanted = {*asked_roles(cells, spec).values(), *map(cells.find, saved.columns if saved else [])}
    inside = _matrix_columns(cells)
    if not (moved := [at for at in inside if at in wanted]):
        return cells
    part = dense(cells.matrix[:, [inside[at] for at in moved]], cells.file, "Name fewer columns.")
    columns = {at: pa.array(own, from_pandas=True) for at, own in zip(moved, part.T, strict=True)}
    rest = [place for at, place in inside.items() if at not in wanted]
    matrix = cells.matrix[:, rest] if rest else None
    columns = dict(sorted((cells.columns | columns).items()))
    return replace(cells, columns=columns, matrix=matrix, image_shape=None)


def _matrix_columns(cells: Cells) -> dict[int, int]:
    """For the position of each of the matrix's columns, its place in the matrix."""
    inside = (at for at in range(len(cells.names)) if at not in cells.columns)
    return {at: place for place, at in enumerate(inside)}


def assign_roles(
    table: Table, columns: dict[int, Column], beside: set[int], spec: DataSpec, nominal: bool
) -> None:
    """Fill in the table's kinds, roles and features, and the reasons for all other columns."""
    cells, names = table.source, table.source.names
    asked = asked_roles(cells, spec)
    chosen = dict.fromkeys(cells.positions(spec.columns or [], "columns"))
    if asked.get("label") in chosen:
        raise InputError(f"{spec.label!r} is the label, so take it out of `columns`.", ("columns",))
    if chosen:
        reasons = {at: account.NOT_CHOSEN for at in range(len(names)) if at not in chosen}
    else:
        reasons = dict.fromkeys(beside, account.BESIDE) | computed_columns(cells, columns)
    reasons |= dict.fromkeys(cells.positions(spec.drop, "drop"), account.ASKED)
    reasons |= {at: ROLES[key] for key, at in asked.items()}
    for key, at in asked.items():
        setattr(table, key, names[at])
    for at, column in columns.items():
        kind = kind_of(cells, at, column, nominal)
        if at in chosen or at == asked.get("weight"):
            kind = _chosen_kind(kind, column, nominal and at in chosen)
        elif at == asked.get("text"):
            kind = "text"
        _add(table, names[at], at, column, kind)
        if kind == "empty" and reasons.get(at) == account.BESIDE:
            del reasons[at]
        if at in reasons or chosen:
            continue
        if kind == "number" and cells.matrix is not None and not cells.categories:
            reasons[at] = account.BESIDE_VECTORS
        elif kind == "number":
            refuse_possible_dates(cells.file, names[at], column.present)
        elif kind != "empty" and column.count(LIMIT, BLANK, GAP) == len(column) and not nominal:
            reasons[at] = account.UNDER_LIMIT
        elif kind != "category" or not nominal:
            reasons[at] = REASONS[kind]
    table.left_out = {names[at]: reason for at, reason in sorted(reasons.items())}
    features = [at for at in chosen or range(len(names)) if at not in reasons]
    table.features = [names[at] for at in features]
    if cells.matrix is not None:
        _take_matrix(table, features)
    elif vector := _vector_column(table, is_chosen=bool(chosen)):
        table.left_out |= dict.fromkeys(table.features, account.BESIDE_VECTORS)
        _take_vectors(table, vector)
    table.id = table.id or _naming_column(table)


def replay_roles(table: Table, columns: dict[int, Column], spec: DataSpec, saved: Reading) -> None:
    """The model's columns, under the names and of the kinds that it knows."""
    cells = table.source
    kinds: dict[str, Kind] = {name: column.kind for name, column in saved.columns.items()}
    if has_vector := saved.vector is not None and cells.find(saved.vector) is not None:
        kinds[saved.vector or ""] = "vector"
    elif cells.matrix is None:
        kinds |= dict.fromkeys(saved.matrix, "number")
    for key, at in asked_roles(cells, spec).items():
        if getattr(spec, key) is not None:
            setattr(table, key, cells.names[at])
            kinds.setdefault(cells.names[at], "text")
    for name, kind in kinds.items():
        at = cells.position(name, "columns")
        _add(table, name, at, columns[at], kind)
    used = set(table.positions.values())
    table.left_out = {cells.names[at]: account.NOT_CHOSEN for at in columns if at not in used}
    table.features = saved.matrix or list(saved.columns)
    if has_vector:
        _take_vectors(table, saved.vector or "")
        if len(table.features) != len(saved.matrix):
            raise InputError(
                f"{cells.file}, column {saved.vector!r}: its lists have {len(table.features):,} "
                f"numbers, but those of {saved.file} had {len(saved.matrix):,}."
            )
    elif saved.matrix and cells.matrix is not None:
        _take_matrix(table, [cells.position(name, "columns") for name in saved.matrix])
    elif saved.matrix:
        table.matrix = table.values(saved.matrix)


def _add(table: Table, name: str, at: int, column: Column, kind: Kind) -> None:
    table.columns[name], table.positions[name], table.kinds[name] = column, at, kind


def _chosen_kind(kind: Kind, column: Column, nominal: bool) -> Kind:
    """Naming a column overrides every guess that would leave it out."""
    if kind == "vector" or (kind == "category" and nominal):
        return kind
    return "number" if kind == "empty" or is_numeric(column) else "category"


def _take_matrix(table: Table, features: list[int]) -> None:
    cells, inside = table.source, _matrix_columns(table.source)
    places = [inside[at] for at in features if at in inside]
    if len(places) < len(features):  # The columns beside the matrix make a plain table of it.
        for at in inside.keys() & set(features):
            own = dense(cells.matrix[:, [inside[at]]], cells.file, "").ravel().astype(float)
            _add(table, cells.names[at], at, Column.of_numbers(own), "number")
    elif places == list(range(len(inside))):
        table.matrix, table.image_shape = cells.matrix, cells.image_shape
    elif places:
        table.matrix = cells.matrix[:, places]


def _vector_column(table: Table, is_chosen: bool) -> str | None:
    """The column of vectors that is the data: the chosen one, or one that outweighs the others."""
    found = []
    for name in (name for name, kind in table.kinds.items() if kind == "vector"):
        if table.left_out.get(name, account.VECTORS) == account.VECTORS and table.text is None:
            length = vector_length(column := table.columns[name])
            outweighs = length > len(table.features) and len(set(column.sample)) > 1
            if is_chosen or outweighs or (is_declared(column) and length >= SHORTEST):
                found.append(name)
    if len(found) > 1 or (found and is_chosen and len(table.features) > 1):
        raise InputError(
            f"{table.file} has lists of numbers in {quoted(found)}. Such a column is clustered by "
            "itself: name just one with `columns`, or leave them out with `drop`."
        )
    return found[0] if found else None


def _take_vectors(table: Table, name: str) -> None:
    table.matrix = read_vectors(table.columns[name], lambda row: table.place(row, name))
    table.features = [f"{name}[{at + 1}]" for at in range(table.matrix.shape[1])]
    table.left_out.pop(name, None)
    table.reading = table.reading.model_copy(update={"vector": name})
    table.notes.append(f"The lists in {name!r} are the data (`columns` overrides).")


def _naming_column(table: Table) -> str | None:
    """The column by which reports can best call the rows."""
    cells, naming = table.source, []
    for name, column in table.columns.items():
        at, reason = table.positions[name], table.left_out.get(name)
        is_distinct = column.count(TEXT) == len(column) == np.count_nonzero(column.word_counts)
        if reason == account.IDENTIFIER and cells.typed_names[at] and at in cells.index:
            return name
        if (reason == account.IDENTIFIER and (cells.typed_names[at] or is_distinct)) or (
            reason == account.TEXT and is_distinct
        ):
            # A name or a code says more than a running number.
            is_plain = np.isfinite(column.numbers[0]) and not is_padded(column)
            naming.append((name.casefold() != "id", is_plain, at, name))
    return min(naming)[-1] if naming else None
