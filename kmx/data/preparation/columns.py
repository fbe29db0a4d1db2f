"""Which of a table's columns are clustered, and which only describe the clusters."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kmx.core.errors import InputError
from kmx.core.groups import grouped
from kmx.core.sampling import sample_rows
from kmx.core.wording import quoted
from kmx.data.account import CATEGORIES, NOT_CHOSEN, TEXT
from kmx.data.preparation.categories import MOST_LEVELS, as_category, coded_columns
from kmx.data.preparation.people import names_people
from kmx.data.preparation.scaling import unlike_columns
from kmx.data.spec import DataSpec
from kmx.data.table import Table

CATEGORY_SHARE = 1 / 3
VECTOR_COLUMNS, SURE_VECTOR_COLUMNS = 32, 100
SAMPLE_ROWS = 2000


@dataclass
class Columns:
    """`frame` has all that can describe a cluster. `is_vector` if `numbers` are parts of one.

    The `others` that take part are categories, or the column of documents.
    """

    frame: pd.DataFrame
    numbers: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    is_vector: bool = False
    notes: list[str] = field(default_factory=list)


def choose_columns(table: Table, spec: DataSpec) -> Columns:
    roles = (table.label, table.id, table.weight, table.text)
    names = [name for name in table.frame if table.kinds[name] in ("number", "category")]
    words = [name for name in names if table.kinds[name] == "category" and name in table.left_out]
    people = [name for name in words if names_people(table.frame[name])]
    for name in (name for name in people if table.left_out[name] == CATEGORIES):
        table.left_out[name] = "maybe names of people; `columns` overrides"
    for name in (name for name, reason in table.left_out.items() if reason == "dates"):
        table.left_out[name] = "dates; `columns` counts them in days"
    frame = table.frame[[name for name in names if name not in (*roles, *people)]]
    numbers = [name for name in table.features if table.kinds.get(name) == "number"]
    if table.text:
        return Columns(_with_categories(frame, []).join(table.frame[table.text]), [], [table.text])
    if table.matrix is not None:
        return Columns(_with_categories(frame, []), table.features, is_vector=True)
    if spec.scale == "auto" and (vector := _vector_columns(frame[numbers])):
        return Columns(_with_categories(frame, vector), vector, is_vector=True)

    dates = [name for name in numbers if name in table.reading.dates]
    found = Columns(_with_categories(frame, dates if spec.scale == "auto" else numbers))
    offered = [name for name in frame if table.left_out.get(name, CATEGORIES) == CATEGORIES]
    offered = table.features if spec.columns else offered
    for name in _informative(found.frame[offered], spec, found.notes):
        is_category = isinstance(found.frame[name].dtype, pd.CategoricalDtype)
        (found.others if is_category else found.numbers).append(name)
    if coded := [name for name in found.others if name in numbers]:
        found.notes.append(
            f"Read as categories, not as amounts: {quoted(coded, 4)} (`scale: zscore` overrides)."
        )
    if dates:
        found.notes.append(f"Counted dates in days: {quoted(dates, 4)}.")
    found.others = _taking_part(found, spec)
    for name in found.others if spec.columns else ():
        _require_common_levels(found.frame[name], table.file)
    if not found.numbers and not found.others:
        raise InputError(
            f"{table.file} has no column to cluster. Check `sep`, `header` and `sheet`, name the "
            "columns with `columns`, or give `text` a column of documents."
        )
    return found


def documents_column(table: Table, found: Columns) -> str | None:
    """The text that is clustered, or else the text that long vectors are likely to stand for."""
    is_long = table.matrix is not None or len(found.numbers) >= SURE_VECTOR_COLUMNS
    if not (found.is_vector and is_long) or table.is_graph:
        return table.text
    lengths = {
        name: np.median([sum(map(str.islower, text.split())) for text in cells.fillna("")])
        for name, cells in table.frame.head(200).items()
        if table.kinds[name] == "text" and table.left_out.get(name) in (TEXT, NOT_CHOSEN)
    }
    longest = max(lengths, key=lengths.__getitem__, default=None)
    return longest if longest and lengths[longest] >= 2 else None


def _with_categories(frame: pd.DataFrame, amounts: list[str]) -> pd.DataFrame:
    numbers = frame.select_dtypes("number")
    names = [*frame.select_dtypes(exclude="number"), *coded_columns(numbers.drop(columns=amounts))]
    return pd.DataFrame(
        dict(frame) | {n: as_category(frame[n]) for n in names}, frame.index, copy=False
    )


def _vector_columns(numbers: pd.DataFrame) -> list[str]:
    """Many numbered columns on a like scale, such as pixels or an embedding."""
    families = grouped(numbers.columns, lambda name: re.sub(r"[\d.]+", "", name))
    names = max(families.values(), key=len, default=[])
    if len(names) < VECTOR_COLUMNS:
        return []
    sample = numbers[names].iloc[sample_rows(len(numbers), SAMPLE_ROWS)]
    unlike = unlike_columns(sample.std().to_numpy(), (sample.max() - sample.min()).to_numpy())
    return names if len(names) >= SURE_VECTOR_COLUMNS or not unlike else []


def _informative(frame: pd.DataFrame, spec: DataSpec, notes: list[str]) -> list[str]:
    """The columns that vary and, where kmx may choose, that are filled in for most rows."""
    constant = [name for name in frame if not _varies(frame[name])]
    if len(constant) == frame.shape[1]:
        return list(frame)
    if constant:
        notes.append(f"Left out as constant: {quoted(constant)}.")
    names = [name for name in frame if name not in constant]
    empty = [name for name in names if 2 * frame[name].count() < len(frame)]
    if spec.missing != "auto" or spec.columns or not 0 < 2 * len(empty) < len(names):
        return names
    notes.append(f"Mostly gaps, so they only describe: {quoted(empty)} (`columns` overrides).")
    return [name for name in names if name not in empty]


def _varies(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return len(column.cat.categories) > 1
    return bool(np.fmin.reduce(column.to_numpy()) < np.fmax.reduce(column.to_numpy()))


def _taking_part(found: Columns, spec: DataSpec) -> list[str]:
    if not (names := found.others):
        return []
    short = [name for name in names if len(found.frame[name].cat.categories) <= MOST_LEVELS]
    if spec.categories in ("use", "describe") or spec.columns:
        take_part, reason = spec.categories != "describe", "as asked"
    elif spec.scale != "auto" and found.numbers:
        take_part, reason = False, "since the scale was given"
    else:
        take_part = len(short) > CATEGORY_SHARE * len(short + found.numbers) or not found.numbers
        names = short if take_part and short else names
        reason = f"being {len(names)} of {len(names + found.numbers)} columns"
    role, other = ("take part", "describe") if take_part else ("only describe", "use")
    found.notes.append(
        f"Categories {role}, {reason}: {quoted(names, 4)} (`categories: {other}` overrides)."
    )
    return names if take_part else []


def _require_common_levels(column: pd.Series, file: str) -> None:
    """Only the commonest levels get a column, so remarks would play next to no part."""
    if 2 * (counts := column.value_counts()).head(MOST_LEVELS).sum() < counts.sum():
        raise InputError(
            f"{file}, column {column.name!r}: its {len(counts):,} different values, such as "
            f"{counts.index[0]!r:.40}, are no numbers, and too many for a category. Write dates as "
            "2021-03-25, give documents to `text`, or leave the column out."
        )
