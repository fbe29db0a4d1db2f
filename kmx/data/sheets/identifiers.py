"""Columns that hold numbers but no measurements: identifiers and dates."""

import re

import numpy as np

from kmx.core.arrays import Vector
from kmx.core.errors import InputError
from kmx.data.cells import Cells
from kmx.data.sheets.column import Column
from kmx.data.sheets.numbers import any_number

_THINGS = (
    "sample|customer|client|user|student|patient|subject|case|row|participant|respondent|record"
    "|specimen|invoice|order|account|employee|member|serial|transaction|ticket|product|item"
)
_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|identifier)( \d+)?|id .*|.*(学号|序号|编号|考号)|\w{4,}(nummer|nr)"
    rf"|({_THINGS}|id) ?(id|no|nr|num|number|key)|(n°|numéro) .*|row ?names?|(unnamed|level) 0( 1)?"
)
# These name an identifier if the column has many different numbers, or large ones.
_KEY_NAME = re.compile(r".+ (no|nr|key|code)|(?!.*(ac|lip|u|m|p|a|l|r|o)id$)\w{3,}id")
_CODE_NAME = re.compile(r"(.* )?(zip|plz|(zip|postal|post) ?code|(tele)?phone|isbn|ean|barcode)")
# And these only if its numbers all differ, or are long and all of one length.
_NUMBERING_NAME = re.compile(
    rf"(.* )?(no|nr|num|number|nummer|code|key|n°|#)|index|idx|obs|name|{_THINGS}"
    r"|(?!.*(ac|lip|qu|lu|hum|rap|pa|ol|gr|o|b|m)id$)\w+id|seqn?|roll|vial|tube|probe|échantillon"
    r"|matricule|\w+num|(.* )?(ref|sku|mrn|fips|geoid|ids?\d?|pk|acct|accession|c[oó]digo)"
)
_LONG_CODE = re.compile(r"\d{16,}|\+\d{9,}")  # Too long for a float, or a telephone number.
_DATE_NAME = re.compile(r"(.* )?(date|datum|datetime|timestamp)( .*)?|.*日期")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
# The years 2000 to 2040 in a spreadsheet's days, and in Unix seconds and milliseconds.
_DATE_SPANS = ((36_526, 51_136), (946_684_800, 2_208_988_800), (9.466848e11, 2.2089888e12))
MANY_KEYS = 20


def _plain(name: str) -> str:
    """The name as words in lower case: "id number" for IDNumber or id_number."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+°?|#", spaced)).lower()


def has_id_name(name: str) -> bool:
    return any(pattern.fullmatch(_plain(name)) for pattern in (_ID_NAME, _CODE_NAME))


def is_identifier(cells: Cells, at: int, column: Column) -> bool:
    """Whether a column of numbers names or counts the rows."""
    numbers, name = column.present, _plain(cells.names[at])
    if not is_whole(numbers):
        return bool(_ID_NAME.fullmatch(name)) and _is_distinct(numbers)
    if _ID_NAME.fullmatch(name) or is_padded(column) or _is_written_as(_LONG_CODE, column):
        return True
    if _CODE_NAME.fullmatch(name) and numbers.max() > 999:
        return True
    if len(cells.names) == 1:
        return False
    if _KEY_NAME.fullmatch(name) and (numbers.min() > 99 or len(np.unique(numbers)) > MANY_KEYS):
        return True
    # Nameless columns to its left, such as an empty margin, do not count.
    is_first = at == 0 or (cells.has_header and not any(cells.typed_names[: min(at, 20)]))
    if is_first and cells.has_header and cells.typed_names[at] in ("", "...1"):
        return True  # Row names, as pandas and R write them.
    # Among other columns, NO is nitric oxide. R calls its row names X once it has read them.
    is_numbering = _NUMBERING_NAME.fullmatch(name) and (is_first or name != "no")
    is_numbering = is_numbering or (is_first and cells.names[at] == "X" and cells.find("y") is None)
    if not _is_distinct(numbers):
        lengths = {len(f"{end:.0f}") for end in (numbers.min(), numbers.max()) if is_numbering}
        return len(lengths) == 1 and min(lengths) > 4
    if is_numbering:
        return True
    with np.errstate(invalid="ignore"):
        steps = np.diff(numbers)
    if (steps == 1).all() or (cells.files and np.array_equal(steps, np.diff(cells.row_numbers))):
        return len(numbers) > 4
    # A numbering outlives the sorting of its sheet and the deletion of a few rows.
    stride = (np.ptp(cells.row_numbers) + 1) / len(cells) if cells.files else 1  # Of a sample.
    starts_low = 0 <= numbers.min() <= 2 + 20 * (stride - 1)
    fills_range = np.ptp(numbers) < 1.2 * stride * len(numbers) and starts_low
    return is_first and len(numbers) > 9 and (fills_range or np.mean(steps == 1) > 0.8)


def _is_written_as(pattern: re.Pattern[str], column: Column) -> bool:
    """Whether all the numbers among its first cells have this form."""
    texts = [text for text in column.sample[:20] if any_number(text) is not None]
    return bool(texts) and all(map(pattern.fullmatch, texts))


def is_padded(column: Column) -> bool:
    """Whether its whole numbers have leading zeros, and not just one cell mistyped with one."""
    texts = [text for text in column.sample if text.isdecimal()]
    padded = sum(len(text) > 1 and text.startswith("0") for text in texts)
    widths = set(map(len, texts))
    if not padded or len(widths) > 1:
        return 4 * padded > len(texts) > 4
    # 07 among marks of two digits, or one 098 among hundreds, is still a number.
    is_numbering = len(set(texts)) == len(texts) < 4 * padded
    return max(widths) > 4 or (max(widths) > 2 and padded > 1) or is_numbering


def holds_dates(name: str, column: Column) -> bool:
    """Whether its numbers are surely dates: as 20210301, or large and under a name that says so."""
    if column.present[0] > 1e7 and _is_written_as(_COMPACT_DATE, column):
        return True
    return bool(_DATE_NAME.fullmatch(_plain(name)) and column.present.min() > 9999)


def refuse_possible_dates(file: str, name: str, numbers: Vector) -> None:
    """Whole numbers that would all be dates within five years. Wages spread wider, or are round."""
    for first, last in _DATE_SPANS:
        if len(numbers) > 4 and first <= numbers[0] <= last:
            year = (last - first) / 40
            are_round = last < 1e6 and not (numbers % 10).any()
            if is_whole(numbers) and 0 < np.ptp(numbers) < 5 * year and not are_round:
                raise InputError(
                    f"{file}, column {name!r}: numbers such as {numbers[0]:.0f} may be dates, of "
                    f"about {2000 + int((numbers[0] - first) / year)}. Leave the column out with "
                    "`drop`; if it holds measurements, name it with the others in `columns`."
                )


def is_whole(numbers: Vector) -> bool:
    # The first few usually settle it, which saves a pass over a long column.
    return all((part == np.floor(part)).all() for part in (numbers[:100], numbers))


def _is_distinct(numbers: Vector) -> bool:
    return all(len(np.unique(part)) == len(part) for part in (numbers[:1000], numbers))
