"""What each column is for: a feature, the label, an identifier, or nothing."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from kmx.core.errors import InputError
from kmx.core.wording import quoted
from kmx.data.cells import any_number, text_of
from kmx.data.column import Column
from kmx.data.identifiers import (
    WRITTEN_DATE,
    has_id_name,
    holds_dates,
    is_identifier,
    is_padded,
    refuse_possible_dates,
)
from kmx.data.spec import DataSpec
from kmx.data.table import Table
from kmx.data.words import meaning_of

IDENTIFIER, TEXT = "an identifier", "text"
FEW_VALUES = 10


@dataclass
class Roles:
    """Columns by position. `left_out` has the reason for each one that is no feature."""

    features: list[int] = field(default_factory=list)
    nominal: set[int] = field(default_factory=set)
    label: int | None = None
    id: int | None = None
    left_out: dict[int, str] = field(default_factory=dict)


def assign_roles(table: Table, columns: list[Column], spec: DataSpec, nominal: bool) -> Roles:
    """With `nominal`, categories and repeated text are features too."""
    roles = Roles()
    dropped = table.positions(spec.drop, "drop")
    chosen = table.positions(spec.columns or [], "columns")
    if spec.label is not None:
        roles.label = table.position(spec.label, "label")
        if roles.label in chosen:
            raise InputError(
                f"{spec.label!r} is the label, so take it out of `columns`.", ("columns",)
            )
    elif spec.labels is None and table.find("label") not in (*dropped, *chosen):
        roles.label = table.find("label")
    roles.id = None if spec.id is None else table.position(spec.id, "id")

    for column in columns:
        at = column.position
        is_numeric = _is_numeric(column, spec)
        if at == roles.label:
            reason = "the label"
        elif at == roles.id:
            reason = IDENTIFIER
        elif at in dropped:
            reason = "as asked"
        elif chosen and at not in chosen:
            reason = "not chosen"
        else:
            reason = "" if chosen else _why_not(table, column, spec, is_numeric, nominal)
        if reason:
            roles.left_out[at] = reason
            continue
        roles.features.append(at)
        if nominal and (at in table.categories or not is_numeric or _is_coded(column, spec)):
            roles.nominal.add(at)
    if chosen:
        roles.features.sort(key=chosen.index)
    if not roles.features:
        left_out = "".join(left_out_notes(table, roles))
        raise InputError(
            f"{table.file} has no numeric column to cluster. {left_out} Check "
            "`sep`, `header` and `sheet`, name the columns with `columns`, or give words their "
            "numbers with `words`."
        )
    if roles.id is None:
        naming = [column.position for column in columns if _names_rows(table, column, roles)]
        # A name or a code says more than a running number.
        naming.sort(key=lambda at: not (columns[at].word_counts or is_padded(columns[at])))
        roles.id = table.find("id") if table.find("id") in naming else next(iter(naming), None)
    return roles


def left_out_notes(table: Table, roles: Roles) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for at, reason in roles.left_out.items():
        if reason != "empty" or text_of(table.header[at]):
            by_reason.setdefault(reason, []).append(table.names[at])
    parts = [f"{quoted(names, 20)} ({reason})" for reason, names in by_reason.items()]
    return [f"Columns left out: {'; '.join(parts)}."] if parts else []


def _is_numeric(column: Column, spec: DataSpec) -> bool:
    """Whether at least half of its filled cells are numbers, or stand for numbers."""
    cells: Counter[str] = Counter(number=column.number_count)
    for word, count in Counter(column.word_counts).most_common():  # So that text ends it early.
        meaning = meaning_of(word, spec)
        # Cells such as >100 or 5.2* are faults in a numeric column, not signs of a text column.
        is_faulty = meaning == "text" and any_number(word.lstrip("<>=≥~").rstrip("*")) is not None
        cells["number" if is_faulty else meaning] += count
        if 2 * cells["text"] > len(column.numbers) and not spec.words:
            return False
    values = cells["number"] + cells["value"]
    # Grades with some unknown words are still grades, but one Mr Good does not make names so.
    is_graded = cells["value"] > 0 and 2 * len(column.word_counts) <= len(column.numbers)
    return values > 0 and (values + cells["limit"] >= cells["text"] or is_graded)


def _is_coded(column: Column, spec: DataSpec) -> bool:
    """Whether it mixes a few numbers with words, as the categories 1, 2 and "more" do."""
    has_words = any(meaning_of(word, spec) in ("text", "limit") for word in column.word_counts)
    return has_words and len(np.unique(column.present)) <= FEW_VALUES


def _why_not(table: Table, column: Column, spec: DataSpec, is_numeric: bool, nominal: bool) -> str:
    """The reason to leave a column out, if there is one."""
    words = (word for word in column.word_counts if meaning_of(word, spec) != "gap")
    first_words = list(islice(words, 20))
    if not column.number_count and not first_words:
        return "empty"
    if table.matrix is not None:
        return ""
    if column.position in table.categories:
        return "" if nominal else "categories"
    is_mostly_empty = 2 * column.word_counts.get("", 0) > len(column.numbers)
    if is_mostly_empty and table.is_nameless(column.position):
        return "remarks beside the table"
    if is_numeric:
        return _why_no_measurement(table, column) if column.number_count else ""
    if all(map(WRITTEN_DATE.fullmatch, first_words)):
        return "dates"
    if has_id_name(column):
        return IDENTIFIER
    if nominal:
        levels = sum(meaning_of(word, spec) != "gap" for word in column.word_counts)
        is_category = levels <= max(len(column.numbers) / 2, 2) and not column.is_abridged
        return "" if is_category else TEXT
    if all(meaning_of(word, spec) in ("limit", "gap") for word in column.word_counts):
        return "always under the limit"
    return TEXT


def _why_no_measurement(table: Table, column: Column) -> str:
    if holds_dates(column):
        return "dates"
    if is_identifier(table, column):
        return IDENTIFIER
    refuse_possible_dates(table, column)
    return ""


def _names_rows(table: Table, column: Column, roles: Roles) -> bool:
    """Whether reports can call the rows by this column."""
    reason = roles.left_out.get(column.position)
    if reason == IDENTIFIER and bool(text_of(table.header[column.position])):
        return True
    return reason == TEXT and (column.is_abridged or len(column.word_counts) == len(column.numbers))
