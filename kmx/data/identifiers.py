"""Columns that hold numbers but no measurements: identifiers and dates."""

import re

import numpy as np

from kmx.core.arrays import Vector
from kmx.core.errors import InputError
from kmx.data.cells import any_number, text_of
from kmx.data.column import Column
from kmx.data.table import Table

_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|identifier)|id .*|.*(学号|序号|编号|考号)"
    r"|(sample|customer|user|student|patient|subject|case|row) ?(id|no|nr|number)"
    r"|\w{4,}(nummer|nr)|(n°|numéro) .*"
)
_CODE_NAME = re.compile(r"(.* )?(zip|plz|(zip|postal|post) ?code|(tele)?phone|isbn|ean|barcode)")
# Too long for a float to hold, or a telephone number.
_LONG_CODE = re.compile(r"\d{16,}|\+\d{9,}")
# These name an identifier only if the column's numbers all differ.
_NUMBERING_NAME = re.compile(
    r"(.* )?(no|nr|num|number|nummer|code|key|n°|#)|index|idx|unnamed 0|row|serial|sample|case"
    r"|subject|patient|student|participant|respondent|customer|record|specimen|obs|name"
    r"|roll|vial|tube|probe|échantillon|matricule"
)
WRITTEN_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?.*|\d\d?[-/.]\d\d?[-/.]\d{2,4}.*|\d\d?:\d\d.*")
_DATE_NAME = re.compile(r"(.* )?(date|datum|datetime|timestamp)( .*)?|.*日期")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
# The years 2000 to 2040 in a spreadsheet's days, and in Unix seconds and milliseconds.
_DATE_SPANS = ((36_526, 51_136), (946_684_800, 2_208_988_800), (9.466848e11, 2.2089888e12))


def has_id_name(column: Column) -> bool:
    return bool(_ID_NAME.fullmatch(_plain_name(column)))


def _plain_name(column: Column) -> str:
    """Its name as words in lower case: "sample no" for SampleNo or sample_no."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", column.name)
    return " ".join(re.findall(r"[^\W_]+°?|#", spaced)).lower()


def is_identifier(table: Table, column: Column) -> bool:
    """Whether a column of numbers names or counts the rows."""
    numbers, name = column.present, _plain_name(column)
    if not is_whole(numbers):
        return has_id_name(column) and _is_distinct(numbers)
    if has_id_name(column) or is_padded(column):
        return True
    if _CODE_NAME.fullmatch(name) and numbers.max() > 999:
        return True
    if _is_written_as(_LONG_CODE, column):
        return True
    if len(table.names) == 1 or not _is_distinct(numbers):
        return False
    # Nameless columns to its left, such as an empty margin, do not count.
    is_first = not any(map(text_of, table.header[: column.position])) and (
        column.position == 0 or any(table.header)
    )
    is_gas = column.name == "NO" and not is_first  # Nitric oxide.
    if (_NUMBERING_NAME.fullmatch(name) and not is_gas) or (
        is_first and table.is_nameless(column.position)
    ):
        return True
    with np.errstate(invalid="ignore"):
        steps = np.diff(numbers)
    if (steps == 1).all():
        return len(numbers) > 4
    # A numbering outlives the sorting of its sheet and the deletion of a few rows.
    fills_range = np.ptp(numbers) < 1.2 * len(numbers) and numbers.min() in (0, 1, 2)
    return is_first and len(numbers) > 9 and (fills_range or np.mean(steps == 1) > 0.8)


def _is_written_as(pattern: re.Pattern[str], column: Column) -> bool:
    """Whether all the numbers among its first cells have this form."""
    texts = [text_of(cell) for cell in column.sample[:20] if any_number(cell) is not None]
    return bool(texts) and all(map(pattern.fullmatch, texts))


def is_padded(column: Column) -> bool:
    """Whether it has leading zeros, and not just one cell mistyped with one."""
    texts = [text for cell in column.sample if (text := text_of(cell)).isdecimal()]
    padded = sum(len(text) > 1 and text.startswith("0") for text in texts)
    if not padded or not is_whole(column.present):
        return False
    widths = set(map(len, texts))
    if len(widths) > 1:
        return 4 * padded > len(texts) > 4
    # 07 among marks of two digits, or one 098 among hundreds, is still a number.
    is_numbering = len(set(texts)) == len(texts) < 4 * padded
    return max(widths) > 4 or (max(widths) > 2 and padded > 1) or is_numbering


def holds_dates(column: Column) -> bool:
    """Whether its numbers are surely dates: as 20210301, or large and under a name that says so."""
    if _is_written_as(_COMPACT_DATE, column):
        return True
    return bool(_DATE_NAME.fullmatch(_plain_name(column)) and column.present.min() > 9999)


def refuse_possible_dates(table: Table, column: Column) -> None:
    """Whole numbers that would all be dates within five years. Wages spread wider, or are round."""
    numbers = column.present
    for first, last in _DATE_SPANS:
        if len(numbers) > 4 and first <= numbers[0] <= last:
            year = (last - first) / 40
            are_round = last < 1e6 and not (numbers % 10).any()
            if is_whole(numbers) and 0 < np.ptp(numbers) < 5 * year and not are_round:
                raise InputError(
                    f"{table.file}, column {column.name!r}: numbers such as {numbers[0]:.0f} may "
                    f"be dates, of about {2000 + int((numbers[0] - first) / year)}. Leave the "
                    "column out with `drop`; if it holds measurements, name it with the others in "
                    "`columns`."
                )


def is_whole(numbers: Vector) -> bool:
    # The first few usually settle it, which saves a pass over a long column.
    return all((part == np.floor(part)).all() for part in (numbers[:100], numbers))


def _is_distinct(numbers: Vector) -> bool:
    return all(len(np.unique(part)) == len(part) for part in (numbers[:1000], numbers))
