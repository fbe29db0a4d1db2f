"""Tables and verdicts on the terminal. A wide table continues below, so no figure is ever cut."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from kmx.analysis.table import BEST, CLOSE, Table
from kmx.cli.console import out
from kmx.report.layout import fitting_groups, numeric_columns, shown

GAP = 2
NARROWEST_TEXT = 14
SIGNS = {BEST: "*", CLOSE: "~", "": " "}
HOW_JUDGED = "Figures with no p or [95% interval] are judged as measured. More in claims.json."
VERDICT_STYLES = {"holds": "green", "fails": "red", "inconclusive": "yellow"}


def print_table(table: Table) -> None:
    print_tables([table])


def print_tables(tables: Sequence[Table]) -> None:
    """A note that the next table has too is left to that one."""
    legends = [table.legend(SIGNS[BEST], SIGNS[CLOSE]) for table in tables]
    text = Text()
    for table, legend, following in zip(tables, legends, [*legends[1:], []], strict=False):
        text.append(_paragraph(table.title), "bold")
        _add_columns(text, table)
        if notes := [note for note in legend if note not in following]:
            text.append(_paragraph(" ".join(notes)), "dim")
        text.append("\n")
    out.print(text, end="", soft_wrap=True)


def print_verdicts(verdicts: Sequence[dict[str, Any]]) -> None:
    """Each claim, its rule and a line for each verdict; then the count."""
    from kmx.analysis.claims import tally, verdict_tables

    if not verdicts:
        return
    text = Text()
    for table in verdict_tables(verdicts):
        text.append(_paragraph(table.title), "bold")
        text.append(_paragraph(table.notes[0], GAP), "dim")
        rows = shown(table)
        indent = max(len(row[1]) for row in rows) + 2 * GAP
        for data, verdict, measured, *printed in rows:
            figures = measured + "".join(f"; printed {figure}" for figure in printed if figure)
            separator = "\n" if "\n" in measured else " "
            text.append((" " * GAP + verdict).ljust(indent), VERDICT_STYLES[verdict])
            text.append(_paragraph(f"{data}:{separator}{figures}", indent).lstrip())
        text.append("\n")
    text.append(_paragraph(f"Verdicts: {tally(verdicts)}."), "bold")
    text.append(_paragraph(HOW_JUDGED) + "\n", "dim")
    out.print(text, end="", soft_wrap=True)


def _add_columns(text: Text, table: Table) -> None:
    if not table.columns:
        return
    numeric = numeric_columns(table)
    header, cells = list(map(_printable, table.columns)), _cells(table)
    columns = list(zip(header, *cells, strict=True))
    full = [max(map(_width, column)) for column in columns]
    least = [
        min(width, _narrowest(column, is_numeric))
        for width, column, is_numeric in zip(full, columns, numeric, strict=True)
    ]
    # Names are wrapped only where splitting the table would not help.
    is_prose = not any(numeric)
    widest = out.width * 3 // (5 * max(numeric.count(False), 2))
    wanted = [
        GAP + (low if is_prose or is_numeric else max(low, min(high, widest)))
        for low, high, is_numeric in zip(least, full, numeric, strict=True)
    ]
    for number, group in enumerate(fitting_groups(wanted, table.keys, out.width + GAP)):
        widths = _fitted({j: full[j] for j in group}, least)
        if number:
            text.append("\n")
        _add_row(text, header, widths, numeric, set())
        text.append((" " * GAP).join("-" * width for width in widths.values()) + "\n", "dim")
        for i, row in enumerate(cells):
            if any(row[j].strip() for j in group[table.keys :] or group):
                _add_row(text, row, widths, numeric, {j for j in group if (i, j) in table.best})


def _narrowest(column: Sequence[str], is_numeric: bool) -> int:
    """How far a column can shrink: its heading and any text can wrap, but a figure cannot."""
    figures = column[1:] if is_numeric else []
    return min(out.width // 2, max([NARROWEST_TEXT, *map(_width, figures)]))


def _cells(table: Table) -> list[list[str]]:
    """In a table with marks, every figure leaves room for one, so that digits stay aligned."""
    cells = [list(map(_printable, row)) for row in shown(table)]
    for j in {j for _, j in table.best | table.close}:
        for i, row in enumerate(cells):
            row[j] += SIGNS[table.mark(i, j)]
    return cells


def _fitted(widths: dict[int, int], least: list[int]) -> dict[int, int]:
    """Narrow the widest columns that can wrap, until the table fits."""
    widths = {j: min(width, out.width) for j, width in widths.items()}
    for _ in range(sum(widths.values()) + GAP * (len(widths) - 1) - out.width):
        if slack := [j for j in widths if widths[j] > least[j]]:
            widths[max(slack, key=widths.__getitem__)] -= 1
    return widths


def _add_row(
    text: Text, row: list[str], widths: dict[int, int], numeric: list[bool], bold: set[int]
) -> None:
    for parts in zip_longest(*(_lines(row[j], width) for j, width in widths.items()), fillvalue=""):
        line = Text()
        for (j, width), part in zip(widths.items(), parts, strict=True):
            padding = " " * (width - cell_len(part))
            padded = padding + part if numeric[j] else part + padding
            line.append(padded + " " * GAP, "bold" if j in bold else None)
        line.rstrip()
        text.append_text(line).append("\n")


def _lines(cell: str, width: int) -> list[str]:
    if "\n" not in cell and cell_len(cell) <= width:
        return [cell]
    return [line.plain.rstrip() for line in Text(cell).wrap(out, width)]


def _paragraph(text: str, indent: int = 0) -> str:
    lines = _lines(_printable(text), max(out.width - indent, NARROWEST_TEXT))
    return "".join(f"{' ' * indent}{line}\n" for line in lines)


def _width(cell: str) -> int:
    return max(map(cell_len, cell.split("\n")))


def _printable(text: str) -> str:
    """Without the control characters that would steer a terminal."""
    if text.isprintable():
        return text
    return "".join(sign if sign.isprintable() or sign == "\n" else " " for sign in text)
