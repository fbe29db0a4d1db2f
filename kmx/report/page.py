"""The self-contained HTML page."""

import math
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from jinja2 import Environment, PackageLoader, select_autoescape

from kmx.analysis.table import Table
from kmx.report.drawing import Drawing

MOST_ROWS = 500
MOST_COLUMNS = 60
LONGEST_UNWRAPPED = 44
HEADING_ROWS = 5  # The room that a table's heading and notes take.


@dataclass(frozen=True)
class Note:
    """A caution, or the reason why something is not shown. It stands out from a paragraph."""

    text: str


class Question(str):
    """What a study asks. It leads the page."""


@dataclass(frozen=True)
class Card:
    """One of several like things, with a bar of its `share` in its `color`."""

    title: str
    size: str
    share: float
    color: str
    text: str
    table: Table


Item = str | Note | Table | Drawing | Card


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it. Text is a paragraph. An empty section is left out.

    Attributes:
        open_rows: Tables that would take the section past this many rows open on a click.
    """

    heading: str
    items: Sequence[Item]
    open_rows: float = math.inf

    def folds(self) -> Iterator[tuple[Item, bool]]:
        """Each item, and whether it is folded away."""
        room = self.open_rows
        for item in self.items:
            needed = len(item.rows) + HEADING_ROWS if isinstance(item, Table) and item.rows else 0
            yield item, needed > room
            room -= needed if needed <= room else 0


def write_page(
    target: Path, title: str, opening: Sequence[Item], sections: Sequence[Section]
) -> None:
    """Write one file that needs no other. `opening` stands between the title and the contents."""
    text = TEMPLATES.get_template("page.html").render(
        title=title, opening=opening, sections=[section for section in sections if section.items]
    )
    target.write_text(text, encoding="utf-8", errors="replace")


def _cut(table: Table) -> Table:
    """As much of it as a page takes, with its legend."""
    notes = table.legend()
    if len(table.rows) > MOST_ROWS:
        notes.append(f"The first {MOST_ROWS} of {len(table.rows):,} rows are shown.")
    if len(table.columns) > MOST_COLUMNS:
        notes.append(f"The first {MOST_COLUMNS} of {len(table.columns):,} columns are shown.")
    rows = [row[:MOST_COLUMNS] for row in table.rows[:MOST_ROWS]]
    return replace(table, columns=table.columns[:MOST_COLUMNS], rows=rows, notes=notes)


def _shade_class(shade: float) -> str:
    depth = min(int(4 * abs(shade)), 3)
    return f"{'high' if shade > 0 else 'low'}-{depth}" if depth else ""


def _text_class(text: str, column: str) -> str:
    if column == "Verdict" and (verdict := re.fullmatch(r"(holds|fails|inconclusive)[^,;]*", text)):
        return f"text {verdict[1]}"
    return "text long" if len(text) > LONGEST_UNWRAPPED or "\n" in text else "text"


TEMPLATES = Environment(
    loader=PackageLoader("kmx.report"),
    autoescape=select_autoescape(),
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "kind": lambda item: type(item).__name__,
    "base64": lambda content: b64encode(content).decode(),
    "cut": _cut,
    "shade_class": _shade_class,
    "text_class": _text_class,
}
