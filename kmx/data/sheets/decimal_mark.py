"""Whether a file's numbers have a decimal point or a decimal comma."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from kmx.data.cells import Cells, Stored, as_list, as_typed, holds_sign, is_text, trimmed
from kmx.data.sheets.column import Column
from kmx.data.sheets.numbers import any_number, read_number
from kmx.data.sheets.words import LIMIT, WRITTEN, matches

ENOUGH_VOTES = 20
TWO_READINGS = r"[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*"
"""1,234 is a little over one with a decimal comma, and over a thousand with a decimal point."""
OTHER_MARK = {".": ",", ",": "."}


def find_decimal(cells: Cells, saved: str | None) -> tuple[str | None, str | None]:
    """The mark, if any cell shows one; and a cell that only a guess could read, if there is one.

    Cells that are a number with only one of the marks vote for it. If none does, it is the `saved`
    mark of a model; failing that, the separator and the neighbours of an unclear cell decide.
    """
    for length in (2 * ENOUGH_VOTES, len(cells)):  # A clear start spares the look at every cell.
        votes: Counter[str] = Counter()
        unclear: dict[str, tuple[str, bool]] = {}
        for column in cells.columns.values():
            if abs(votes["."] - votes[","]) < 2 * ENOUGH_VOTES:
                _vote(column[:length], votes, unclear)
        if abs(votes["."] - votes[","]) >= ENOUGH_VOTES:
            break
    if votes["."] != votes[","]:
        return max(".,", key=votes.__getitem__), None
    if saved or not unclear:
        return saved, None
    mark = min(unclear)  # The comma, if both occur.
    cell, looks_grouped = unclear[mark]
    if mark == "." and (cells.separator == "," or not (looks_grouped or cells.separator == ";")):
        return ".", None
    # Semicolons go with decimal commas. Commas do not, and nor does a leading $ or £.
    has_point = cells.separator == "," or cell.lstrip("-(").startswith(tuple("$£¥￥₹"))
    is_grouping = looks_grouped and (cells.separator == ";") == (mark == ".")
    is_grouping |= has_point and mark == ","
    return OTHER_MARK[mark] if is_grouping else mark, cell


def _vote(texts: Stored, votes: Counter[str], unclear: dict[str, tuple[str, bool]]) -> None:
    if isinstance(texts, np.ndarray):
        texts = pa.array([cell for cell in texts if isinstance(cell, str)], pa.string())
    if not is_text(texts) or not (holds_sign(texts, ".") or holds_sign(texts, ",")):
        return
    sample = [cell for cell in as_list(texts[:ENOUGH_VOTES]) if cell]
    if 2 * sum(cell[0].isalpha() and len(cell) > 4 for cell in sample) > len(sample):
        return  # Among words, "1,2" is no evidence.
    texts = trimmed(texts)
    marked = texts.filter(matches(texts, r"[^a-zA-Z]*[.,]\d.*"))
    is_unclear = matches(marked, TWO_READINGS)
    for cell in as_list(marked.filter(~is_unclear)[:ENOUGH_VOTES]):
        votes.update(mark for mark in ".," if read_number(cell.lstrip("<≤"), mark))
    for cell in as_list(marked.filter(is_unclear)[:1]):
        if any_number(cell.lstrip("<≤")) is not None:
            # 832 beside 4.238: a column with three decimals would have 832.000. Euros have two.
            looks_grouped = matches(texts, r"\d{3}").any() or ("€" in cell and "." in cell)
            unclear.setdefault("," if "," in cell else ".", (cell, bool(looks_grouped)))


def grouped_cells(column: Column, decimal: str) -> list[str]:
    """The cells whose other mark was taken to group thousands."""
    words = column.read(WRITTEN | LIMIT)
    return [word for word in words if re.search(rf"\d\{OTHER_MARK[decimal]}", word)]


def decimal_notes(decimal: str, unclear: str | None, columns: Iterable[Column]) -> list[str]:
    """Which of two readings was taken, if any cell has two."""
    cells = [unclear] if unclear else (c for own in columns for c in grouped_cells(own, decimal))
    for cell in filter(re.compile(TWO_READINGS).fullmatch, cells):
        if number := read_number(cell.lstrip("<≤"), decimal):
            other = number[0] * 1000 if decimal in cell else number[0] / 1000
            return [f"Read {cell} as {as_typed(number[0])}, not {other:g} (`decimal` overrides)."]
    return ["Commas are decimal marks (`decimal` overrides)."] if decimal == "," else []
