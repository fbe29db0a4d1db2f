"""What each column is for: a feature, the label, an identifier, or nothing and why."""

import re
from collections.abc import Iterator

import numpy as np

from kmx.core.errors import InputError
from kmx.core.wording import quoted
from kmx.data import account
from kmx.data.cells import Cells
from kmx.data.sheets.column import Column, read_column
from kmx.data.sheets.kinds import is_numeric, is_padded, kind_of, refuse_doubtful
from kmx.data.sheets.totals import total_columns
from kmx.data.sheets.vectors import SHORTEST, is_declared, read_vectors, vector_length
from kmx.data.sheets.words import BLANK, GAP, LIMIT, NUMBER, TEXT
from kmx.data.spec import DataSpec
from kmx.data.table import Table

ROLES = {
    "label": "the label",
    "id": account.IDENTIFIER,
    "weight": "the weights",
    "text": "the documents",
}
REASONS = {
    "category": account.CATEGORIES,
    "text": account.TEXT,
    "identifier": account.IDENTIFIER,
    "date": "dates",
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


def assign_roles(
    table: Table, asked: dict[str, int], beside: set[int], spec: DataSpec, nominal: bool
) -> None:
    """Fill in the table's kinds and features, and the reasons for all other columns."""
    cells, names = table.source, table.source.names
    chosen = dict.fromkeys(cells.positions(spec.columns or [], "columns"))
    if asked.get("label") in chosen:
        raise InputError(f"{spec.label!r} is the label, so take it out of `columns`.", ("columns",))
    reasons: dict[int, str] = {}
    for name, column in table.columns.items():
        kind, at = kind_of(cells, column, nominal), column.at
        is_feature = kind == "number" or (kind == "category" and nominal)
        if at == asked.get("text"):
            kind = "text"
        elif at == asked.get("weight") or (at in chosen and not is_feature and kind != "vector"):
            # Naming a column overrides every guess that would leave it out.
            kind = "number" if kind == "empty" or is_numeric(column) else "category"
        elif at in beside and kind != "empty":
            reasons[at] = "remarks beside the table"
        elif kind == "number" and cells.matrix is not None and not cells.categories:
            reasons[at] = account.BESIDE_VECTORS
        elif not is_feature:
            is_low = column.count(LIMIT) and column.count(LIMIT | BLANK | GAP) == len(column)
            reasons[at] = "always under the limit" if is_low else REASONS[kind]
        table.kinds[name] = kind
    if chosen:
        reasons = {at: account.NOT_CHOSEN for at in range(len(names)) if at not in chosen}
    reasons |= dict.fromkeys(cells.positions(spec.drop, "drop"), "as asked")
    reasons |= {at: ROLES[key] for key, at in asked.items()}
    if not chosen:
        numeric = [column for column in table.columns.values() if column.count(NUMBER)]
        totals = total_columns([column for column in numeric if column.at not in reasons])
        reasons |= dict.fromkeys(totals, "the total or mean of others; `columns` overrides")
        reasons = dict.fromkeys(_own_output(numeric), "from an earlier clustering") | reasons
    table.left_out = {names[at]: reason for at, reason in sorted(reasons.items())}
    features = [at for at in chosen or range(len(names)) if at not in reasons]
    table.features = [names[at] for at in features]
    if not chosen:
        own = (name for name, kind in table.kinds.items() if kind == "number")
        refuse_doubtful(cells, [table.columns[name] for name in own if name not in table.left_out])
    if cells.matrix is not None:
        take_matrix(table, features, spec)
    elif vector := _vector_column(table, is_chosen=bool(chosen)):
        table.left_out |= dict.fromkeys(table.features, account.BESIDE_VECTORS)
        take_vectors(table, vector)
    table.id = table.id or _naming_column(table)


def take_matrix(table: Table, features: list[int], spec: DataSpec) -> None:
    cells = table.source
    if cells.columns.keys() & features:  # Features beside the matrix make a plain table of it.
        for at in set(features) - cells.columns.keys():
            table.columns[cells.names[at]] = read_column(cells, at, spec)
            table.kinds[cells.names[at]] = "number"
    elif features == list(range(cells.matrix.shape[1])):
        table.matrix, table.image_shape = cells.matrix, cells.image_shape
    elif features:
        table.matrix = cells.matrix[:, features]


def take_vectors(table: Table, name: str) -> None:
    table.matrix = read_vectors(table.columns[name], lambda row: table.place(row, name))
    table.features = [f"{name}[{at + 1}]" for at in range(table.matrix.shape[1])]
    table.left_out.pop(name, None)
    table.reading = table.reading.model_copy(update={"vector": name})
    table.notes.append(f"The lists in {name!r} are the data (`columns` overrides).")


def _own_output(columns: list[Column]) -> Iterator[int]:
    """The positions of a `cluster` and of the `distance` and `far` that follow it."""
    names = {column.at: re.sub("^(kmx_)+", "", column.name.lower()) for column in columns}
    for start in (own.at for own in columns if names[own.at] == "cluster" and own.is_whole):
        added = enumerate(("cluster", "distance", "far"), start)
        yield from (at for at, name in added if names.get(at) == name)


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


def _naming_column(table: Table) -> str | None:
    """The column by which reports can best call the rows."""
    cells, naming = table.source, []
    for name, column in table.columns.items():
        reason = table.left_out.get(name)
        is_id = reason == account.IDENTIFIER and bool(cells.typed_names[column.at])
        is_text = reason in (account.IDENTIFIER, account.TEXT)
        if is_id or (is_text and len(column.words(TEXT)) == len(column)):
            is_index = is_id and column.at in cells.index
            # A name or a code says more than a running number.
            is_plain = np.isfinite(column.numbers[0]) and not is_padded(column)
            naming.append((not is_index, name.casefold() != "id", is_plain, column.at, name))
    return min(naming)[-1] if naming else None
