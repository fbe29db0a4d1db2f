"""Tables and verdicts on the terminal. A wide table continues below, so no figure is ever cut."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import rich.table
from rich.box import Box
from rich.cells import cell_len
from rich.console import JustifyMethod
from rich.padding import Padding
from rich.styled import Styled
from rich.text import Text

from kmx.analysis.claims.verdicts import HOW_JUDGED, tally, verdict_tables
from kmx.analysis.table import BEST, CLOSE, MARKS, UNTESTED, Table, fitting_groups
from kmx.cli.console import out, printable

GAP = 2
NARROWEST_TEXT = 14
RULED = Box("    \n    \n -- \n" + "    \n" * 5, ascii=True)  # One rule, under the headings.
SIGNS = {BEST: "*", CLOSE: "~", UNTESTED: "?", "": "\N{NO-BREAK SPACE}"}
VERDICT_STYLES = {"holds": "green", "fails": "red", "inconclusive": "yellow"}


def print_tables(tables: Sequence[Table]) -> None:
    """A note that the next table has too is left to that one."""
    legends = [table.legend([SIGNS[mark] for mark in MARKS]) for table in tables]
    for table, legend, following in zip(tables, legends, [*legends[1:], []], strict=False):
        out.show(table.title, "bold")
        for number, part in enumerate(_parts(table) if table.columns else ()):
            out.line(min(number, 1))
            out.show(part)
        if notes := [note for note in legend if note not in following]:
            out.show(" ".join(notes), "dim")
        out.line()


def print_verdicts(verdicts: Sequence[dict[str, Any]]) -> None:
    """Each claim, its rule and a line for each verdict; then the count."""
    for table in verdict_tables(verdicts):
        lines = rich.table.Table.grid("", rich.table.Column(overflow="fold"), padding=(0, GAP))
        for data, verdict, measured, *printed in table.shown():
            figures = measured + "".join(f"; printed {figure}" for figure in printed if figure)
            separator = "\n" if "\n" in measured else " "
            styled = Styled(verdict, VERDICT_STYLES[verdict.split()[0]])
            lines.add_row(styled, f"{data}:{separator}{figures}")
        out.show(table.title, "bold")
        out.show(Padding.indent(table.notes[0], GAP), "dim")
        out.show(Padding(lines, (0, 0, 1, GAP)))
    if verdicts:
        out.show(f"Verdicts: {tally(verdicts)}.", "bold")
        out.show(HOW_JUDGED + "\n", "dim")


def _parts(table: Table) -> Iterator[rich.table.Table]:
    """The table in groups of columns that fit the terminal. Text wraps, and figures do not."""
    numeric, rows = table.numeric_columns(), _cells(table)
    # Names wrap only where splitting the table would not help.
    name_width = out.width * 3 // (5 * max(numeric.count(False), 2)) if any(numeric) else 0
    full, least = [], []
    for heading, *cells, is_numeric in zip(table.columns, *rows, numeric, strict=True):
        widest = max((_width(cell.plain) for cell in cells), default=0)
        whole = max([widest, *map(_width, heading.split())]) if is_numeric else name_width
        full.append(max(widest, _width(heading)) + GAP)
        least.append(min(full[-1], max(NARROWEST_TEXT, whole) + GAP, out.width // 2))
    for group in fitting_groups(least, table.keys, out.width + GAP):
        widths, spare = {}, max(0, out.width + GAP - sum(least[j] for j in group))
        for j in sorted(group, key=lambda j: (numeric[j], full[j])):
            more = min(spare, full[j] - least[j])
            widths[j], spare = least[j] + more - GAP, spare - more
        part = rich.table.Table(box=RULED, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for j in group:
            side: JustifyMethod = "right" if numeric[j] else "left"
            part.add_column(table.columns[j], justify=side, overflow="fold", width=widths[j])
        used = (
            row for row in rows if any(row[j].plain.strip() for j in group[table.keys :] or group)
        )
        # rich takes long over each cell, so rows of one line each are given to it as one row.
        for wraps, run in groupby(used, partial(_wraps, widths)):
            for block in [[row] for row in run] if wraps else [list(run)]:
                part.add_row(*(Text("\n").join(row[j] for row in block) for j in group))
        yield part


def _cells(table: Table) -> list[list[Text]]:
    rows = [[out.render_str(text) for text in row] for row in table.shown()]
    for j in {j for mark in MARKS for _, j in table.marked(mark)}:
        for i, row in enumerate(rows):  # Unmarked figures get a space, so that digits stay aligned.
            row[j].append(SIGNS[table.mark(i, j)])
    for i, j in table.marked(BEST):
        rows[i][j].stylize("bold")
    return rows


def _wraps(widths: dict[int, int], row: list[Text]) -> bool:
    return any("\n" in row[j] or row[j].cell_len > width for j, width in widths.items())


def _width(text: str) -> int:
    return max(map(cell_len, printable(text).split("\n")))
