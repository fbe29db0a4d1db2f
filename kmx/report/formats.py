"""Tables as text. Users' text stays text in every format."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import pandas as pd

from kmx.analysis.table import BEST, CLOSE, MARKS, UNTESTED, Estimate, Table, Value
from kmx.core.csv_text import csv_text
from kmx.core.json_text import plain, to_json
from kmx.report.latex import latex

FORMAT_VERSION = 1
_MARKDOWN = {BEST: "**{}**", CLOSE: "*{}*", UNTESTED: "{}?"}


def render(tables: Sequence[Table], format: str) -> str:
    """`format` is csv, json, markdown or latex."""
    return _FORMATS[format](tables)


def as_frame(tables: Sequence[Table]) -> pd.DataFrame:
    """One rectangle, so that any program can read it: a row per row, named by its table."""
    records = [record for table in tables for record in _records(table)]
    fields = list(dict.fromkeys(field for record in records for field in record))
    fields.sort(key=lambda field: field[0] in MARKS and not field[1])
    rows = [[plain(record.get(field)) for field in fields] for record in records]
    return pd.DataFrame(rows, columns=[name for name, _ in fields], dtype=object)


def _records(table: Table) -> Iterator[dict[tuple[str, int], Any]]:
    """Each row by field. The number in a field keeps columns of the same name apart."""
    counters = {name: count(1) for name in table.columns}
    columns = [(name, next(counters[name])) for name in table.columns]
    marks = MARKS if table.marked(BEST) or table.marked(UNTESTED) else ()
    for i, row in enumerate(table.rows):
        record: dict[tuple[str, int], Any] = {("table", 0): table.title}
        for (name, number), value in zip(columns, row, strict=True):
            parts = _parts(value) if isinstance(value, Estimate) else {"value": value}
            for part, figure in parts.items():
                record[name if part == "value" else f"{name} {part}", number] = figure
        for mark in marks:
            names = (name for j, name in enumerate(table.columns) if table.mark(i, j) == mark)
            record[mark, 0] = "; ".join(names)
        yield record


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
            **{mark: table.marked(mark) for mark in MARKS},
            "notes": table.notes,
        }
        for table in tables
    ]
    return to_json({"format_version": FORMAT_VERSION, "tables": listed})


def _markdown_table(table: Table) -> str:
    rows = [
        [_markdown_text(name) for name in table.columns],
        ["---:" if numeric else "---" for numeric in table.numeric_columns()],
    ]
    for i, row in enumerate(table.shown()):
        forms = (_MARKDOWN.get(table.mark(i, j), "{}") for j in range(len(row)))
        rows.append(list(map(str.format, forms, map(_markdown_text, row))))
    lines = [f"### {_markdown_text(table.title)}"]
    if table.columns:
        lines += ["", *(f"| {' | '.join(row)} |" for row in rows)]
    if notes := " ".join([table.caption, *table.legend()]).strip():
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
