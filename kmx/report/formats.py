"""Tables as text. Users' text stays text in every format."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from kmx.analysis.table import BEST, CLOSE, UNTESTED, Estimate, Table, Value
from kmx.core.csv_text import csv_text
from kmx.core.json_text import plain, to_json
from kmx.report.latex import latex
from kmx.report.layout import numeric_columns, shown

FORMAT_VERSION = 1
_MARKDOWN = {BEST: "**{}**", CLOSE: "*{}*", UNTESTED: "{}?"}


def render(tables: Sequence[Table], format: str) -> str:
    """`format` is csv, json, markdown or latex."""
    return _FORMATS[format](tables)


def as_frame(tables: Sequence[Table]) -> pd.DataFrame:
    """One rectangle, so that any program can read it: a row per row, named by its table."""
    records = [
        {("table", 0): table.title} | _flat(table, i)
        for table in tables
        for i in range(len(table.rows))
    ]
    fields = list(dict.fromkeys(field for record in records for field in record))
    fields.sort(key=lambda field: field in _MARKS)
    rows = [[plain(record.get(field)) for field in fields] for record in records]
    return pd.DataFrame(rows, columns=[name for name, _ in fields], dtype=object)


_MARKS = ((BEST, 0), (CLOSE, 0), (UNTESTED, 0))


def _flat(table: Table, i: int) -> dict[tuple[str, int], Any]:
    """A row by field. The number in a field keeps columns of the same name apart."""
    record: dict[tuple[str, int], Any] = {}
    for j, (name, value) in enumerate(zip(table.columns, table.rows[i], strict=True)):
        parts = _parts(value) if isinstance(value, Estimate) else {"value": value}
        for part, figure in parts.items():
            heading = name if part == "value" else f"{name} {part}"
            record[heading, table.columns[: j + 1].count(name)] = figure
    for field in _MARKS if table.best or table.untested else ():
        names = [name for j, name in enumerate(table.columns) if table.mark(i, j) == field[0]]
        record[field] = "; ".join(names)
    return record


def _parts(estimate: Estimate) -> dict[str, Any]:
    words = {"remark": estimate.remark, "outcome": estimate.outcome}
    return {"value": estimate.value, **estimate.spread, **{k: w for k, w in words.items() if w}}


def _json(tables: Sequence[Table]) -> str:
    def cell(value: Value) -> Any:
        return _parts(value) if isinstance(value, Estimate) else value

    listed = [
        {
            "title": table.title,
            "columns": table.columns,
            "rows": [[cell(value) for value in row] for row in table.rows],
            BEST: sorted(table.best),
            CLOSE: sorted(table.close),
            UNTESTED: sorted(table.untested),
            "notes": table.notes,
        }
        for table in tables
    ]
    return to_json({"format_version": FORMAT_VERSION, "tables": listed})


def _markdown_table(table: Table) -> str:
    rows = [
        [_markdown_text(name) for name in table.columns],
        ["---:" if numeric else "---" for numeric in numeric_columns(table)],
    ]
    for i, row in enumerate(shown(table)):
        forms = (_MARKDOWN.get(table.mark(i, j), "{}") for j in range(len(row)))
        rows.append(list(map(str.format, forms, map(_markdown_text, row))))
    lines = [f"### {_markdown_text(table.title)}"]
    if table.columns:
        lines += ["", *(f"| {' | '.join(row)} |" for row in rows)]
    if notes := " ".join(table.legend()):
        lines += ["", _markdown_text(notes)]
    return "\n".join(lines) + "\n"


def _markdown_text(text: str) -> str:
    # A bracket starts a link only where a closing one meets a parenthesis.
    escaped = re.sub(r"[\\`*_<>|&~$#]|\](?=[(:])", r"\\\g<0>", text)
    return "<br>".join(escaped.splitlines())


_FORMATS: dict[str, Callable[[Sequence[Table]], str]] = {
    "csv": lambda tables: csv_text(as_frame(tables)),
    "json": _json,
    "markdown": lambda tables: "\n".join(map(_markdown_table, tables)),
    "latex": latex,
}
