"""The one table model behind the terminal, CSV, JSON, Markdown, LaTeX and HTML."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kmx.analysis.rounding import DIGITS, p_text, rounded
from kmx.core.json_text import plain

BEST = "best"
CLOSE = "close"  # Tested, and not shown to be worse.
UNTESTED = "untested"  # No test was, or could be, run. A figure without a mark is worse.
MARKS = {BEST: "best", CLOSE: "not shown to be worse", UNTESTED: "not tested"}
OUTCOME_SIGNS = {"win": "+", "tie": "=", "equal": "=", "slight": "=", "loss": "−"}
MOST_ADDED_DIGITS = 4


@dataclass(frozen=True)
class Estimate:
    """A figure with its spread: one cell for people, a column per part in CSV.

    Attributes:
        spread: One named part, shown as "mean (std)", or two, shown as "median [min, max]".
        digits: Significant digits to show of the value; the spread is rounded at the same place.
        remark: Shown after the figure, such as "2 failed".
        in_ms: It is in seconds, but people are shown milliseconds.
        decimals: Places to show, in place of `digits`.
        outcome: Of its test against a baseline, shown as a sign.
    """

    value: float | None
    spread: dict[str, float] = field(default_factory=dict)
    digits: int = DIGITS
    remark: str = ""
    in_ms: bool = False
    decimals: int | None = None
    outcome: str = ""
    mark: str = ""

    def __str__(self) -> str:
        sign = f" {OUTCOME_SIGNS.get(self.outcome, '?')}" if self.outcome else ""
        if self.value is None:
            return (self.remark + sign).strip()
        scale, places = 1000 if self.in_ms else 1, self.decimals
        # An interval sets the place if it dwarfs the value; an outlying maximum does not.
        sizes = [abs(x) for name, x in self.spread.items() if name != "max" and math.isfinite(x)]
        like = scale * max([abs(self.value), *sizes])
        text, *spread = (
            rounded(scale * x, self.digits, like) if places is None else f"{scale * x:z.{places}f}"
            for x in (self.value, *self.spread.values())
        )
        if spread:
            text += f" ({spread[0]})" if len(spread) == 1 else f" [{', '.join(spread)}]"
        if self.in_ms:
            text += " ms"
        return (f"{text}, {self.remark}" if self.remark else text) + sign


class PValue(float):
    """A probability, shown to three decimals."""


class Numeral(str):
    """A number that is already worded, such as "45%". It is aligned as numbers are."""


Value = str | int | float | bool | Estimate | None


@dataclass
class Table:
    """Values at full precision; each format rounds and escapes them in its own way.

    Attributes:
        notes: Sentences shown under the table.
        keys: How many leading columns name the row. They are repeated where a table is split.
        shades: The (row, column) positions that a page tints, from -1 (low) to 1 (high).
        label: A short name, for its file and for a paper to refer to it by.
        caption: What its metric is, where the table stands without the report around it.
        is_main: It is a paper's main table, which LaTeX shrinks rather than cuts.
        totals: How many of its last rows sum up the others.
    """

    title: str
    columns: list[str]
    rows: list[list[Value]]
    notes: list[str] = field(default_factory=list)
    keys: int = 1
    shades: dict[tuple[int, int], float] = field(default_factory=dict)
    label: str = ""
    caption: str = ""
    is_main: bool = False
    totals: int = 0

    def shown(self) -> list[list[str]]:
        """The cells as people read them: rounded, and not escaped."""
        return [[as_text(value) for value in row] for row in self.rows]

    def numeric_columns(self) -> list[bool]:
        """Which columns hold numbers, and so are aligned to the right."""
        words = {j for row in self.rows for j, x in enumerate(row) if _is_word(x)}
        return [j not in words for j in range(len(self.columns))]

    def mark(self, row: int, column: int) -> str:
        return getattr(self.rows[row][column], "mark", "")

    def marked(self, mark: str) -> list[tuple[int, int]]:
        """The (row, column) positions that have it."""
        cells = ((i, j) for i, row in enumerate(self.rows) for j in range(len(row)))
        return [place for place in cells if self.mark(*place) == mark]

    def legend(self, signs: Sequence[str] = ("Bold:", "Italics:", "?")) -> list[str]:
        """The notes, after a word on the signs that a format has for the MARKS."""
        used = [(s, mark) for s, mark in zip(signs, MARKS, strict=True) if self.marked(mark)]
        return [f"{sign} {MARKS[mark]}." for sign, mark in used] + self.notes

    def transposed(self, corner: str) -> "Table":
        labels, *rows = map(list, zip(self.columns, *self.rows, strict=True))
        return replace(self, columns=[corner, *labels[1:]], rows=rows)


def as_text(value: Value) -> str:
    """A table's cell, rounded. What is undefined is empty."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return p_text(value) if isinstance(value, PValue) else rounded(value)
    return "" if value is None else str(value)


def told_apart(row: Sequence[Value]) -> list[Value]:
    """With the digits, within reason, that a best, win or loss needs to read unlike the rest."""

    def finer(more: int) -> list[Value]:
        return [
            replace(x, digits=x.digits + more, decimals=x.decimals and x.decimals + more)
            if isinstance(x, Estimate)
            else x
            for x in row
        ]

    def clashes(cells: list[Value]) -> int:
        figures = (x for x in cells if isinstance(x, Estimate) and x.value is not None)
        looks = {
            (str(x).split()[0].rstrip(","), x.mark == BEST, x.outcome == "win", x.outcome == "loss")
            for x in figures
        }
        return len(looks) - len({text for text, *_ in looks})

    return min(map(finer, range(MOST_ADDED_DIGITS + 1)), key=clashes) if clashes([*row]) else [*row]


def as_rows(*columns: Any) -> list[list[Value]]:
    """Table rows from columns of equal length. NaN becomes an empty cell."""
    return [list(row) for row in zip(*map(plain, columns), strict=True)]


def fitting_groups(sizes: Sequence[int], keys: int, room: int) -> Iterator[list[int]]:
    """Split columns, or rows, into groups that fit in `room`, each led by the first `keys`."""
    group = list(range(min(keys, len(sizes))))
    for j in range(keys, len(sizes)):
        if len(group) > keys and sum(sizes[i] for i in group) + sizes[j] > room:
            yield group
            group = list(range(keys))
        group.append(j)
    yield group


def _is_word(value: Value) -> bool:
    return isinstance(value, str | bool) and not isinstance(value, Numeral)
