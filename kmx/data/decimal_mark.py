"""Whether a table's numbers have a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from itertools import chain, zip_longest

from kmx.data.cells import Cell, as_typed, read_number
from kmx.data.spec import DataSpec

VOTES_PER_COLUMN = 20
# 1,234 is a little over one with a decimal comma, and over a thousand with a decimal point.
_TWO_READINGS = re.compile(r"[^\d.,]*[1-9]\d{0,2}([.,])\d{3}[^\d.,]*")


def find_decimal(
    rows: Sequence[Sequence[Cell]], spec: DataSpec, separator: str
) -> tuple[str, list[str]]:
    """The decimal mark of these rows of data, and notes on it. A workbook has no `separator`."""
    if spec.decimal:
        return spec.decimal, []
    if not separator:  # Only cells of text have a decimal mark.
        with_text = (row for row in rows if str in map(type, row))
        rows = [[cell if isinstance(cell, str) else "" for cell in row] for row in with_text]
    mark, unclear = _choose(rows, separator)
    if unclear and (number := read_number(unclear, mark)):
        other = number[0] * 1000 if mark in unclear else number[0] / 1000
        readings = f"{as_typed(number[0])}, not {other:g}"
        return mark, [f"Read {unclear} as {readings} (`decimal` overrides)."]
    return mark, ["Commas are decimal marks (`decimal` overrides)."] if mark == "," else []


def _choose(rows: Sequence[Sequence[str]], separator: str) -> tuple[str, str | None]:
    """The mark, and a cell that could have been read in another way, if there is one.

    Cells that are a number with only one of the marks vote for it. If none does, the separator
    and the neighbours of the unclear cells decide.
    """
    text = "".join(chain.from_iterable(rows))
    if "," not in text and (separator == "," or "." not in text):
        return ".", None
    has_both = "," in text and "." in text
    votes = {".": 0, ",": 0}
    unclear: dict[str, str] = {}
    groups_thousands = set()
    for cells in zip_longest(*rows, fillvalue=""):
        if not has_both and abs(votes["."] - votes[","]) >= VOTES_PER_COLUMN:
            break
        column = [cell.strip().lstrip("<≤") for cell in cells]
        marked = [cell for cell in column if "." in cell or "," in cell]
        readings = list(map(_TWO_READINGS.fullmatch, marked))
        clear = [cell for cell, two in zip(marked, readings, strict=True) if not two]
        for cell in clear[:VOTES_PER_COLUMN]:
            for mark in votes:
                votes[mark] += read_number(cell, mark) is not None
        first_unclear = {two[1]: two[0] for two in reversed(readings) if two}
        for mark, cell in first_unclear.items():
            if read_number(cell, "."):
                unclear.setdefault(mark, cell)
                # 832 beside 4.238: a column with three decimals would have 832.000.
                # Euros have two decimals.
                has_hundreds = any(len(other) == 3 and other.isdigit() for other in column)
                if has_hundreds or (mark == "." and "€" in cell):
                    groups_thousands.add(mark)
    if votes["."] > votes[","]:
        return ".", unclear.get(",")
    if votes[","] > votes["."]:
        return ",", unclear.get(".")
    if "," in unclear:
        return "." if separator == "," or "," in groups_thousands else ",", unclear[","]
    if "." in unclear and separator == ";":
        return "," if "." in groups_thousands else ".", unclear["."]
    return ".", unclear["."] if "." in groups_thousands else None
