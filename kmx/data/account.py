"""The account: why each row and column was left out, and whether what is used is the data."""

import re
from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pyarrow.compute as pc

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.core.wording import counted, quoted, rows_named
from kmx.data.cells import as_list
from kmx.data.sheets import names as usual
from kmx.data.sheets.column import SAMPLE_CELLS, is_vectors
from kmx.data.sheets.words import NUMBER, matches
from kmx.data.table import Table

NOT_CHOSEN, IDENTIFIER, CATEGORIES, TEXT = "not chosen", "an identifier", "categories", "text"
EMPTY, VECTORS, BESIDE_VECTORS = "empty", "lists of numbers", "beside the vectors"

FEW_LEVELS = 20
"""A column with so few different cells, such as age bands, holds categories whatever they are."""
_MOSTLY_NUMBERS = r"(?s:[\[({].*\d.*|[^a-zA-Z]*\d[^a-zA-Z]*([eE][-+]\d[^a-zA-Z]*)*( ?[^\s\d]+\d?)?)"
_WITH_UNIT = re.compile(r"-?\d+[.,]\d+( \S{1,8}|[^\d\s.]{1,8})?|\S{1,3} \d+[.,]\d\d")
_WITH_NAME = re.compile(r".*[\s;:|]-?\d+\.\d+")
_NUMBER = r"\d[\d.:/eE+-]*"


def rows_notes(row_numbers: Array, left_out: dict[str, Array]) -> list[str]:
    named = {reason: row_numbers[rows].tolist() for reason, rows in left_out.items() if len(rows)}
    return [f"Left out {rows_named(numbers)} ({reason})." for reason, numbers in named.items()]


def columns_note(table: Table, used: Collection[str] = ()) -> list[str]:
    """The line on the columns that are left out, but for those that were `used` after all."""
    by_reason, kept = defaultdict(list), set(used)
    for name, reason in table.left_out.items():
        is_margin = reason == EMPTY and not table.source.typed_names[table.columns[name].at]
        if name not in kept and not is_margin:
            by_reason[reason].append(name)
    parts = [f"{quoted(names, 20)} ({reason})" for reason, names in by_reason.items()]
    return [f"Columns left out: {'; '.join(parts)}."] if parts and not table.is_graph else []


def check(table: Table, used: Collection[str]) -> None:
    """Stop if the columns that a guess left out hold more numbers than those that are `used`."""
    kept = set(used)
    held = {name: _numbers_in_a_row(table, name) for name in table.left_out if name not in kept}
    numbering = [name for name in held if held[name] and table.left_out[name] == IDENTIFIER]
    held |= dict.fromkeys(numbering[:1], 0)  # Many tables have one numbering.
    is_cut_wrongly = any(_hides_value(table, name) for name in held if held[name])
    if ((total := round(sum(held.values()))) > len(kept) or is_cut_wrongly) and table.text is None:
        names = sorted((name for name in held if held[name]), key=lambda name: -held[name])
        raise InputError(
            f"{table.file}: {quoted(names)} would be left out ({table.left_out[names[0]]}, such as "
            f"{table.columns[names[0]].text_at(0)!r:.60}), with about {counted(total, 'number')} "
            f"in each row where {len(kept):,} would be used. If these are the data, give each "
            "number a plain cell of its own, check `sep`, or name the columns with `columns`. If "
            "not, leave them out with `drop`."
        )
    if not kept:
        raise InputError(
            f"{table.file} has no numeric column to cluster. {''.join(columns_note(table))} Check "
            "`sep`, `header` and `sheet`, name the columns with `columns`, or give words their "
            "numbers with `words`."
        )


def _hides_value(table: Table, name: str) -> bool:
    """Whether text is a measurement with an unknown unit, or with a name before it: "iris 5.1"."""
    if table.left_out[name] not in (TEXT, CATEGORIES):
        return False
    is_named, cells = table.source.has_header, table.columns[name].sample[:20]
    is_first = table.columns[name].at == 0  # There, 1.2a is rather the name of a sample.
    has_unit = not is_first and all(map(_WITH_UNIT.fullmatch, cells))
    return has_unit or (not is_named and all(map(_WITH_NAME.fullmatch, cells)))


def _numbers_in_a_row(table: Table, name: str) -> float:
    """On average, in a column that was left out by a guess."""
    reason = table.left_out[name]
    if reason not in (TEXT, CATEGORIES, VECTORS, IDENTIFIER) or usual.says(
        name, usual.IDENTIFIER, usual.CODE
    ):
        return 0
    if (column := table.columns[name]).at in (*table.source.categories, *table.source.index):
        return 0
    if reason == IDENTIFIER:
        return column.count(NUMBER) / len(column)
    if is_vectors(column.cells):
        return float(np.mean([len(cell or []) for cell in as_list(column.cells[:SAMPLE_CELLS])]))
    if len(column.vocabulary) <= min(FEW_LEVELS, len(column) / 2):
        return 0
    if _hides_value(table, name):
        return 1
    texts = column.texts[:: max(len(column) // SAMPLE_CELLS, 1)]
    full = texts.filter(matches(texts, _MOSTLY_NUMBERS))
    count = pc.sum(pc.count_substring_regex(full, _NUMBER)).as_py() or 0
    return count / len(texts) if 2 * len(full) > len(texts) else 0
