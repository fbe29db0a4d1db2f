"""What every format of a table needs to lay it out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kmx.analysis.rounding import as_text
from kmx.analysis.table import Table


class Numeral(str):
    """A number that is already worded, such as "45%". It is aligned as numbers are."""


@dataclass
class ShadedTable(Table):
    """On a page, the (row, column) positions in `shades` are tinted, from -1 (low) to 1 (high)."""

    shades: dict[tuple[int, int], float] = field(default_factory=dict)


def shown(table: Table) -> list[list[str]]:
    """The cells as people read them: rounded, and not escaped."""
    return [[as_text(value) for value in row] for row in table.rows]


def numeric_columns(table: Table) -> list[bool]:
    """Which columns hold numbers, and so are aligned to the right."""
    return [
        all(isinstance(row[j], Numeral) or not isinstance(row[j], str | bool) for row in table.rows)
        for j in range(len(table.columns))
    ]


def fitting_groups(sizes: Sequence[int], keys: int, room: int) -> Iterator[list[int]]:
    """Split columns, or rows, into groups that fit in `room`, each led by the first `keys`."""
    group = list(range(min(keys, len(sizes))))
    for j in range(keys, len(sizes)):
        if len(group) > keys and sum(sizes[i] for i in group) + sizes[j] > room:
            yield group
            group = list(range(keys))
        group.append(j)
    yield group
