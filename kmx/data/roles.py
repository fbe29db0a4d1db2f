"""What each column is for: a feature, the label, an identifier, or nothing."""

import re
from dataclasses import dataclass, field

import numpy as np

from kmx.core.arrays import Vector
from kmx.core.errors import InputError
from kmx.core.wording import quoted
from kmx.data.cells import any_number, detection_limit, is_gap, text_of
from kmx.data.column import Column
from kmx.data.spec import DataSpec
from kmx.data.table import Table

IDENTIFIER, TEXT = "an identifier", "text"
FEW_VALUES = 10

_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|identifier)|id .*|.*(学号|序号|编号|考号)"
    r"|(sample|customer|user|student|patient|subject|case|row) ?(id|no|nr|number)"
    r"|\w{4,}(nummer|nr)|(n°|numéro) .*"
)
_CODE_NAME = re.compile(r"(.* )?(zip|plz|(zip|postal|post) ?code|(tele)?phone|isbn|ean|barcode)")
_NUMBERING_NAME = re.compile(
    r"(.* )?(no|nr|num|number|nummer|code|key|n°|#)|index|idx|unnamed 0|row|serial|sample|case"
    r"|subject|patient|student|participant|respondent|customer|record|specimen|obs|name"
    r"|vial|tube|probe|échantillon|matricule"
)
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?.*|\d\d?[-/.]\d\d?[-/.]\d{2,4}.*|\d\d?:\d\d.*")
_DATE_NAME = re.compile(r"(.* )?(date|datum|datetime|timestamp)( .*)?|.*日期")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
# The years 2000 to 2040 in a spreadsheet's days, and in Unix seconds and milliseconds.
_DATE_SPANS = ((36_526, 51_136), (946_684_800, 2_208_988_800), (9.466848e11, 2.2089888e12))


@dataclass
class Roles:
    """Columns by position. `left_out` has the reason for each one that is no feature."""

    features: list[int] = field(default_factory=list)
    nominal: set[int] = field(default_factory=set)
    label: int | None = None
    id: int | None = None
    left_out: dict[int, str] = field(default_factory=dict)


def assign_roles(table: Table, columns: list[Column], spec: DataSpec, nominal: bool) -> Roles:
    roles = Roles()
    dropped = table.positions(spec.drop, "drop")
    chosen = table.positions(spec.columns or [], "columns")
    if spec.label is not None:
        roles.label = table.position(spec.label, "label")
        if roles.label in chosen:
            raise InputError(
                f"{spec.label!r} is the label, so take it out of `columns`.", ("columns",)
            )
    elif spec.labels is None and table.find("label") not in (*dropped, *chosen):
        roles.label = table.find("label")
    roles.id = None if spec.id is None else table.position(spec.id, "id")

    for column in columns:
        at = column.position
        is_numeric = _is_numeric(column, spec, table.decimal)
        if at == roles.label:
            reason = "the label"
        elif at == roles.id:
            reason = IDENTIFIER
        elif at in dropped:
            reason = "as asked"
        elif chosen and at not in chosen:
            reason = "not chosen"
        else:
            reason = "" if chosen else _why_not(table, column, is_numeric, nominal)
        if reason:
            roles.left_out[at] = reason
            continue
        roles.features.append(at)
        has_odd_cells = any(
            not (is_gap(word) or word in spec.gaps or word.casefold() in spec.word_values)
            for word in column.word_counts
        )
        is_measured = is_numeric and not (has_odd_cells and _has_few_values(column))
        if nominal and (at in table.categories or not is_measured):
            roles.nominal.add(at)
    if chosen:
        roles.features.sort(key=chosen.index)
    if not roles.features:
        raise InputError(
            f"{table.file} has no numeric column to cluster. {left_out_note(table, roles)} Check "
            "`sep`, `header` and `sheet`, name the columns with `columns`, or give words their "
            "numbers with `words`."
        )
    if roles.id is None:
        naming = [column.position for column in columns if _names_rows(table, column, roles)]
        # A name or a code says more than a running number.
        naming.sort(key=lambda at: not (columns[at].word_counts or is_padded(columns[at])))
        roles.id = table.find("id") if table.find("id") in naming else next(iter(naming), None)
    return roles


def left_out_note(table: Table, roles: Roles) -> str:
    by_reason: dict[str, list[str]] = {}
    for at, reason in roles.left_out.items():
        if reason != "empty" or text_of(table.header[at]):
            by_reason.setdefault(reason, []).append(table.names[at])
    parts = [f"{quoted(names, 20)} ({reason})" for reason, names in by_reason.items()]
    return f"Columns left out: {'; '.join(parts)}." if parts else ""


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


def is_whole(numbers: Vector) -> bool:
    return all((part == np.floor(part)).all() for part in (numbers[:100], numbers))


def _is_numeric(column: Column, spec: DataSpec, decimal: str) -> bool:
    """Whether at least half of its filled cells are numbers, or stand for numbers."""
    values, limits, others, has_graded = column.number_count, 0, 0, False
    for word, count in sorted(column.word_counts.items(), key=lambda entry: -entry[1]):
        if 2 * others > len(column.numbers) and not spec.words:
            return False
        if word.casefold() in spec.word_values:
            values, has_graded = values + count, True
        elif is_gap(word) or word in spec.gaps:
            continue
        elif detection_limit(word, decimal) is not None:
            limits += count
        elif any_number(word.lstrip("<>=≥~").rstrip("*")) is not None:
            values += count
        else:
            others += count
    # Grades with some unknown words are still grades, but one Mr Good does not make names so.
    is_graded = has_graded and 2 * len(column.word_counts) <= len(column.numbers)
    return values > 0 and (values + limits >= others or is_graded)


def _has_few_values(column: Column) -> bool:
    return len(np.unique(column.present)) <= FEW_VALUES


def _why_not(table: Table, column: Column, is_numeric: bool, nominal: bool) -> str:
    """The reason to leave a column out, if there is one."""
    words = [word for word in column.word_counts if not is_gap(word)]
    if not column.number_count and not words:
        return "empty"
    if table.matrix is not None:
        return ""
    if column.position in table.categories:
        return "" if nominal else "categories"
    is_nameless = any(table.header) and not text_of(table.header[column.position])
    if is_nameless and 2 * column.word_counts.get("", 0) > len(column.numbers):
        return "remarks beside the table"
    name = " ".join(re.findall(r"[^\W_]+°?|#", re.sub("(?<=[a-z])(?=[A-Z])", " ", column.name)))
    if is_numeric:
        if column.sample and all(_COMPACT_DATE.fullmatch(text_of(c)) for c in column.sample[:20]):
            return "dates"
        if (
            _DATE_NAME.fullmatch(name.lower())
            and column.number_count
            and column.present.min() > 9999
        ):
            return "dates"  # As a spreadsheet's serial numbers, or as seconds.
        is_identifier = column.number_count and _is_identifier(table, column, name.lower())
        if not is_identifier and (year := _year_if_dates(column.present)):
            raise InputError(
                f"{table.file}, column {column.name!r}: numbers such as {column.present[0]:.0f} "
                f"may be dates, of about {year}. Leave the column out with `drop`; if it holds "
                "measurements, name it with the others in `columns`."
            )
        return IDENTIFIER if is_identifier else ""
    if all(_DATE.fullmatch(word) for word in words[:20]):
        return "dates"
    if _ID_NAME.fullmatch(name.lower()):
        return IDENTIFIER
    if all(detection_limit(word, table.decimal) is not None for word in words) and not nominal:
        return "always under the limit"
    is_category = 2 * len(words) <= len(column.numbers) or len(words) <= 2
    return "" if nominal and is_category and not column.is_abridged else TEXT


def _year_if_dates(numbers: Vector) -> int | None:
    """Whole numbers that all fall within five years. Wages spread wider, or are round."""
    for first, last in _DATE_SPANS:
        if len(numbers) > 4 and first <= numbers[0] <= last:
            year, is_round = (last - first) / 40, not (numbers % 10).any() and last < 1e6
            if is_whole(numbers) and 0 < np.ptp(numbers) < 5 * year and not is_round:
                return 2000 + int((numbers[0] - first) / year)
    return None


def _is_identifier(table: Table, column: Column, name: str) -> bool:
    numbers = column.present
    if not is_whole(numbers):
        return bool(_ID_NAME.fullmatch(name)) and _is_distinct(numbers)
    if _ID_NAME.fullmatch(name) or is_padded(column):
        return True
    if _CODE_NAME.fullmatch(name) and numbers.max() > 999:
        return True
    if all(len(text := text_of(cell)) > 15 and text.isdecimal() for cell in column.sample[:20]):
        return True  # Too long for a float to hold.
    if len(table.names) == 1 or not _is_distinct(numbers):
        return False
    is_first = not any(map(text_of, table.header[: column.position])) and (
        column.position == 0 or any(table.header)
    )
    is_nameless = any(table.header) and not text_of(table.header[column.position])
    is_gas = column.name == "NO" and not is_first
    if (_NUMBERING_NAME.fullmatch(name) and not is_gas) or (is_first and is_nameless):
        return True
    with np.errstate(invalid="ignore"):
        steps = np.diff(numbers)
    if (steps == 1).all():
        return len(numbers) > 4
    # A numbering outlives the sorting of its sheet and the deletion of a few rows.
    fills_range = np.ptp(numbers) < 1.2 * len(numbers) and numbers.min() in (0, 1, 2)
    return is_first and len(numbers) > 9 and (fills_range or np.mean(steps == 1) > 0.8)


def _is_distinct(numbers: Vector) -> bool:
    return all(len(np.unique(part)) == len(part) for part in (numbers[:1000], numbers))


def _names_rows(table: Table, column: Column, roles: Roles) -> bool:
    """Whether reports can call the rows by this column."""
    reason = roles.left_out.get(column.position)
    if reason == IDENTIFIER and bool(text_of(table.header[column.position])):
        return True
    return reason == TEXT and (column.is_abridged or len(column.word_counts) == len(column.numbers))
