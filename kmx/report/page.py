"""The self-contained HTML page."""

import math
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from kmx.analysis.table import Table
from kmx.report.drawing import Drawing
from kmx.report.layout import ShadedTable, numeric_columns, shown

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


def write_page(
    target: Path, title: str, opening: Sequence[Item], sections: Sequence[Section]
) -> None:
    """Write one file that needs no other. `opening` stands between the title and the contents."""
    templates = Environment(
        loader=PackageLoader("kmx.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    text = templates.get_template("page.html").render(
        title=title,
        opening=[_prepare(item) for item in opening],
        sections=[(s.heading, list(_prepare_section(s))) for s in sections if s.items],
    )
    target.write_text(text, encoding="utf-8", errors="replace")


def _prepare_section(section: Section) -> Iterator[dict[str, Any]]:
    room = section.open_rows
    for item in section.items:
        needed = len(item.rows) + HEADING_ROWS if isinstance(item, Table) and item.rows else 0
        yield _prepare(item) | {"folded": needed > room}
        if needed <= room:
            room -= needed


def _prepare(item: Item) -> dict[str, Any]:
    """What the template needs to show the item."""
    if isinstance(item, Drawing):
        png = b64encode(item.png).decode()
        return vars(item) | {"kind": "figure", "png": png}
    if isinstance(item, Card):
        return vars(item) | {"kind": "card", "table": _prepare_table(item.table)}
    if isinstance(item, Table):
        return _prepare_table(item)
    if isinstance(item, Note):
        return {"kind": "note", "text": item.text}
    return {"kind": "question" if isinstance(item, Question) else "paragraph", "text": item}


def _prepare_table(table: Table) -> dict[str, Any]:
    notes = table.legend()
    if len(table.rows) > MOST_ROWS:
        notes.append(f"The first {MOST_ROWS} of {len(table.rows):,} rows are shown.")
    if len(table.columns) > MOST_COLUMNS:
        notes.append(f"The first {MOST_COLUMNS} of {len(table.columns):,} columns are shown.")
    rows = [row[:MOST_COLUMNS] for row in table.rows[:MOST_ROWS]]
    part = Table(table.title, table.columns[:MOST_COLUMNS], rows)
    numeric = numeric_columns(part)
    cells = [
        [
            (
                text,
                _shade(table, i, j) if numeric[j] else _text_class(text, part.columns[j]),
                table.mark(i, j),
            )
            for j, text in enumerate(row)
        ]
        for i, row in enumerate(shown(part))
    ]
    return {
        "kind": "table",
        "title": table.title,
        "columns": list(zip(part.columns, numeric, strict=True)),
        "rows": cells,
        "notes": " ".join(notes),
    }


def _shade(table: Table, i: int, j: int) -> str:
    shade = table.shades.get((i, j), 0) if isinstance(table, ShadedTable) else 0
    depth = min(int(4 * abs(shade)), 3)
    return f"{'high' if shade > 0 else 'low'}-{depth}" if depth else ""


def _text_class(text: str, column: str) -> str:
    if column == "Verdict" and (verdict := re.fullmatch(r"(holds|fails|inconclusive)[^,;]*", text)):
        return f"text {verdict[1]}"
    return "text long" if len(text) > LONGEST_UNWRAPPED or "\n" in text else "text"
