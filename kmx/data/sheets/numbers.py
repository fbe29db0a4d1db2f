"""One cell as a number, in the many ways that people write one."""

import math
import re

from kmx.data.cells import Cell, text_of

_PLAIN = re.compile(r"-?\d+(?:\.\d+|,(?!\d{3}$)\d+)?", re.ASCII)
# Typographic and full-width signs, and the narrow blanks that group thousands.
_SIGNS = str.maketrans("−–－＋．，％’\xa0\u202f\u2009", "---+.,%'   ")
CURRENCIES = "$€£¥￥₹"
_UNIT = (
    rf"[%‰{CURRENCIES}]|°[CF]?|EUR|USD|GBP|CHF|pp[mb]"
    r"|(?:[kmµμunc]?[gmlLs]|min|h|lbs?|[kMG]B|k?Wh?|k?Hz|k?cal)(?:[²³]|/[a-zA-Z]{1,2})?"
)


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?P<sign>[+-]?)(?:(?P<currency>[{CURRENCIES}]) ?(?P<inner_sign>-?))?"
        rf"(?=\{decimal}?\d)"  # There is a digit.
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<group>[{thousands} '])(?:\d{{2,3}}(?P=group))*\d{{3}})"
        rf"(?:\{decimal}(?P<fraction>\d*))?(?P<power>[eE][+-]?\d+)?"
        r"(?: ?± ?[\d.,]+ ?[a-fA-F]{0,4})?"  # An error, with the letters of a post-hoc test.
        rf"(?: ?(?P<unit>{_UNIT}))?"
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_INFINITY = re.compile(r"[+-]?(inf|infinity|∞)", re.IGNORECASE)


def read_number(cell: Cell, decimal: str) -> tuple[float, str] | None:
    """The cell's value and its unit, if it is a number. 12% is 12, and so is 12 ± 0.3."""
    if isinstance(cell, str) and cell[:1].isalpha() and cell[0] not in "iI":
        return None  # A quick answer for most text. Only "inf" starts with a letter.
    text = text_of(cell).translate(_SIGNS).removeprefix("'")
    if text.startswith("(") and text.endswith(")"):  # Accountants' negative numbers.
        text = "-" + text[1:-1]
    elif text.endswith("-") and decimal in text and text[-2].isdigit():  # As in 12.50-.
        text = "-" + text[:-1]
    found = _NUMBER[decimal if isinstance(cell, str) else "."].fullmatch(text)
    if not found:
        return (math.inf, "") if _INFINITY.fullmatch(text) else None
    whole = found["whole"].replace(found["group"], "") if found["group"] else found["whole"]
    value = float(f"{whole}.{found['fraction'] or 0}{found['power'] or ''}")
    is_negative = "-" in (found["sign"], found["inner_sign"])
    return -value if is_negative else value, found["currency"] or found["unit"] or ""


def any_number(cell: Cell) -> float | None:
    """Its value with either decimal mark, for use before the file's mark is known."""
    if isinstance(cell, str) and _PLAIN.fullmatch(cell):  # Most cells, at a fifth of the cost.
        return float(cell.replace(",", "."))
    found = read_number(cell, ".") or read_number(cell, ",")
    return found[0] if found else None


def unit_of(cell: Cell) -> str:
    found = read_number(cell, ".") or read_number(cell, ",")
    return found[1] if found else ""
