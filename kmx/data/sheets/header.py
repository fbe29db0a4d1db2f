"""Where the table starts in a sheet that people laid out: titles, the header, a row of units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median_high

import numpy as np
import pyarrow.compute as pc

from kmx.core.errors import InputError, NoRows
from kmx.core.wording import rows_named
from kmx.data.cells import Cell, Cells, as_list, as_texts, text_of
from kmx.data.sheets.numbers import any_number, unit_of
from kmx.data.sheets.separator import FIRST_COLUMN
from kmx.data.sheets.words import FAULT, GRADE, TEXT, read_word
from kmx.data.spec import DataSpec

HEAD_ROWS, HEAD_COLUMNS = 1000, 300
SAMPLE_ROWS, SAMPLE_CELLS = 60, 1000
"""The layout is judged from the first rows and columns: at least so many rows, and cells."""
_UNIT_OR_VALUE = re.compile(r".{1,3}|[(\[].*|\S+/\S+|.*\d.*")
_LIST_OF_NUMBERS = re.compile(r"\d([\s,;]+-?[\d.e-]+){2}")
_ORANGE_NUMERIC = ("c", "continuous")
_ORANGE_FLAGS = {"class", "meta", "ignore", "weight", "c", "m", "i", "w"}


class Row:
    """A row of the sample.

    Attributes:
        index: Its position in the file.
        filled, numbers: By column, the cells that are not empty, and the values among them.
        words: The columns with other text than a gap or a value under a limit.
    """

    def __init__(self, index: int, cells: Sequence[Cell], spec: DataSpec) -> None:
        self.index = index
        self.filled = {at: text for at, cell in enumerate(cells) if (text := text_of(cell))}
        self.numbers: dict[int, float] = {}
        self.words: set[int] = set()
        for at, text in self.filled.items():
            if (number := any_number(text)) is not None:
                self.numbers[at] = number
                continue
            meaning, value, _ = read_word(text, ".", spec)
            if meaning == GRADE:
                self.numbers[at] = value
            elif meaning == TEXT or (meaning == FAULT and text[0] not in "<≤"):
                self.words.add(at)


def cut_at_header(cells: Cells, spec: DataSpec, known: Sequence[str] = ()) -> Cells:
    """The rows under the header, with its names. A model's `known` names show where it is."""
    rows = _sample(cells, spec)
    if not rows:
        raise NoRows(f"{cells.file} is empty.")
    # The lower rows of the sample are surely data, and show which columns are numeric.
    lower = rows[len(rows) // 2 :] if len(rows) < 12 else rows[len(rows) // 4 :]
    numbers = Counter(at for row in lower for at in row.numbers)
    words = Counter(at for row in lower for at in row.words)
    numeric = {at for at, count in numbers.items() if count >= words[at]}
    _take_lone_units_for_names(rows[: len(rows) - len(lower)], lower)
    sizes = _size_rows(cells, rows) if spec.header is None else 0
    if spec.header is None:
        header = _known_header(rows, known) or _guess_header(rows[sizes:], lower, numeric, spec)
        if header and known and not header.words and not _known_header([header], known):
            header = None  # The model's file had none, and numbers alone do not prove one.
        if header and _holds_table([row for row in rows if row.index < header.index]):
            raise second_table(cells.file, header.index + 1)
    elif spec.header > len(cells):
        raise InputError(f"`header: {spec.header}` is past the table in {cells.file}.", ("header",))
    else:
        header = Row(spec.header - 1, cells.row(spec.header - 1), spec) if spec.header else None

    cut = replace(cells, header=[""] * len(cells.columns), notes=list(cells.notes))
    # A title has no number where the rows have theirs.
    top = header or next((row for row in rows[sizes:] if numeric & row.numbers.keys()), rows[0])
    if titles := [row.index + 1 for row in rows if row.index < top.index]:
        cut.notes.append(f"Left out {rows_named(titles)}, above the table (`header` overrides).")
    if not header:
        cut.notes.append("No header, so the columns are x1, x2 and so on (`header: 1` overrides).")
        return cut.take(slice(top.index, None))
    under = [row for row in rows if row.index > header.index]
    cut.header = cells.row(header.index)
    cut.header_length = 0 if cells.lengths is None else int(cells.lengths[header.index])
    return cut.take(slice(_read_subheadings(cut, header, under, numeric), None))


def second_table(file: str, row: int) -> InputError:
    return InputError(
        f"{file}, row {row}: a second table starts here, with other column names. Save each table "
        f"by itself, or read this one with `header: {row}`."
    )


def _sample(cells: Cells, spec: DataSpec) -> list[Row]:
    """The first rows that are not empty."""
    columns = list(cells.columns.values())[:HEAD_COLUMNS]
    rows: list[Row] = []
    filled = 0
    for start in range(0, HEAD_ROWS, SAMPLE_ROWS):
        part = [as_list(column[start : start + SAMPLE_ROWS]) for column in columns]
        for index, record in enumerate(zip(*part, strict=True), start):
            if (row := Row(index, record, spec)).filled:
                rows.append(row)
                filled += len(row.filled)
        if len(rows) >= SAMPLE_ROWS and filled > SAMPLE_CELLS:
            break
    return rows


def _known_header(rows: list[Row], known: Sequence[str]) -> Row | None:
    """The first row that has most of the known names, as far as the sample is wide."""
    wanted = {name.casefold() for name in known}
    for row in rows if wanted else []:
        found = wanted.intersection(" ".join(t.casefold().split()) for t in row.filled.values())
        if 2 * len(found) > min(len(wanted), HEAD_COLUMNS):
            return row
    return None


def _size_rows(cells: Cells, rows: list[Row]) -> int:
    """How many first rows end with a statement of the table's size, such as "150 4"."""
    width, first = len(rows[-1].filled), int(bool(rows[0].words) and len(rows[0].filled) == 1)
    has_fractions = any(value % 1 for value in rows[-1].numbers.values())
    stated: list[float] = []
    for count, row in enumerate(rows[first : first + 2] if len(rows) > 4 else [], first + 1):
        stated += row.numbers.values()
        if row.words or len(row.numbers) > 3 or not all(value.is_integer() for value in stated):
            break
        is_short, states_width = len(row.filled) < width, width > 1 and width in stated
        is_far = not any(_is_among(v, at, rows[count:], 0) for at, v in row.numbers.items())
        if is_short or states_width or has_fractions or (is_far and width > 1):
            below = np.count_nonzero(pc.utf8_length(as_texts(cells.columns[min(rows[-1].filled)])))
            if below - count in stated or (
                is_short and states_width and (has_fractions or len(stated) == 1)
            ):
                return count + (len(stated) == len(rows[count].filled) == 1 < width)
    return 0


def _read_subheadings(cut: Cells, header: Row, under: list[Row], numeric: set[int]) -> int:
    """Note what the rows under the header say of the columns. Returns where the data start."""
    start, names = header.index + 1, cut.header or []
    if under and any(text in _ORANGE_NUMERIC for text in under[0].filled.values()):
        types, flags = under[0], Row(start + 1, [], DataSpec.model_construct())
        flags = next((row for row in under if row.index == flags.index), flags)
        if not types.numbers and set(flags.filled.values()) <= _ORANGE_FLAGS:
            plain = {at for at, text in types.filled.items() if text in _ORANGE_NUMERIC}
            cut.categories = {at: {} for at in (types.filled.keys() - plain) | set(flags.filled)}
            cut.notes.append(f"Rows {start + 1} and {start + 2} give the types of the columns.")
            return start + 2
    for row in under[:3]:
        if not _holds_units(row, header, numeric):
            break
        start = row.index + 1
        # A merged heading has its text over its first column only, and the names stand under it.
        nameless = (numeric & row.words) - header.filled.keys()
        lower = {at: name for at, name in row.filled.items() if nameless & {at, at + 1}}
        if lower and len(set(lower.values())) == len(lower):
            names[:] = [lower.get(at, name) for at, name in enumerate(names)]
            cut.notes.append(f"Took column names from row {start} too.")
        else:
            cut.units = dict(enumerate(map(text_of, cut.row(row.index)))) | cut.units
            cut.notes.append(f"Left out row {start}, which holds units or other text.")
    return start


def _take_lone_units_for_names(upper: list[Row], lower: list[Row]) -> None:
    """A cell such as 24h is a column's name, not a number, if no cell below it has a unit."""
    for row in upper:
        for at, text in row.filled.items():
            has_unit = at in row.numbers and text.strip("0123456789.,-") and unit_of(text)
            if has_unit and not any(unit_of(other.filled.get(at)) for other in lower):
                del row.numbers[at]
                row.words.add(at)


def _holds_table(rows: list[Row]) -> bool:
    """Whether three rows in succession have several numbers, in the same columns."""
    return any(
        len(a.numbers.keys() & b.numbers.keys() & c.numbers.keys()) > 1
        for a, b, c in zip(rows, rows[1:], rows[2:], strict=False)
    )


def _holds_units(row: Row, header: Row, numeric: set[int]) -> bool:
    """Whether a row under the header holds units or a ruled line, and not data with faults."""
    # Official tables number their columns, even those of text.
    is_numbered = all(abs(row.numbers.get(at, 0)) == at + 1 for at in row.filled)
    if is_numbered and len(row.filled) > 2 and row.filled.keys() - numeric:
        return True
    marks = {at for at, text in row.filled.items() if not text.strip("-–—=:")}
    words = {at for at in row.words if not re.search(r"^\d|\d[.,]\d| \d+$", row.filled[at])}
    cells = numeric & row.filled.keys()
    # Dashes alone could be a row of gaps, but such a row would have a name in its first cell.
    is_nameless = (
        len(row.filled) > 1 and min(header.filled, default=0) not in row.filled.keys() - marks
    )
    return bool(cells) and cells <= marks | words and (bool(cells - marks) or is_nameless)


def _guess_header(
    rows: list[Row], lower: list[Row], numeric: set[int], spec: DataSpec
) -> Row | None:
    """The best of the rows with words above the first typical row of data, if there are any."""
    filled = Counter(at for row in lower for at in row.filled)
    used = sorted(at for at, count in filled.items() if 2 * count > len(lower) or at in numeric)
    # The first column often has no name, and it is where titles stand.
    named = set(used[1:] or used or filled)

    def spans(row: Row) -> bool:
        is_wide = 2 * len(named & row.filled.keys()) > len(named)
        return is_wide or len(row.filled) >= max(len(used), 2)

    if not numeric:  # Among words alone, a header is a row whose cells do not come again.
        first = next(filter(spans, rows), rows[0])
        below = {cell for row in rows if row.index > first.index for cell in row.filled.items()}
        is_data = any(map(_LIST_OF_NUMBERS.search, first.filled.values()))
        most_words = 1 if spec.text in FIRST_COLUMN else 5  # More make a sentence.
        is_name = spec.text is not None and spec.text in first.filled.values()
        is_data |= all(len(t.split()) > most_words for t in first.filled.values()) and not is_name
        is_data |= 2 * len(below & first.filled.items()) >= len(first.filled)
        return None if is_data else first

    usual = max(median_high(len(numeric & row.numbers.keys()) for row in lower), 1)
    typical = next(
        (
            at
            for at, row in enumerate(rows)
            if len(numeric & row.numbers.keys()) >= usual and not numeric & row.words
        ),
        len(rows) // 2,
    )

    def merit(at: int) -> tuple[int, ...]:
        """More names are better. Of equal rows the upper wins, since units stand below the
        header, unless an empty row parts them, since one often follows a title."""
        row, texts = rows[at], list(rows[at].filled.values())
        names = {
            text
            for column, text in row.filled.items()
            if column not in row.numbers or not _is_among(row.numbers[column], column, lower)
        }
        is_comment = len(texts) == 1 and texts[0].startswith("#")
        # Over a single column a title is as wide as the name, which only its unit can follow.
        is_name = len(used) == 1 and not _UNIT_OR_VALUE.fullmatch(texts[0])
        empty_rows_above = row.index - at
        return not is_comment, len(names), empty_rows_above, at if is_name else -at

    def is_short_header(at: int) -> bool:
        return len(rows[at].words) > 1 and rows[at + 1].index == rows[at].index + 1

    candidates = [
        at
        for at, row in enumerate(rows[:typical])
        if (spans(row) or is_short_header(at)) and row.words and not _is_data(row, numeric)
    ]
    if candidates:
        return rows[max(candidates, key=merit)]
    # pandas writes nothing above its index, so its header has one number fewer than the rows.
    if typical > 0 and spans(rows[typical - 1]):
        typical -= 1
    first, *others = rows[typical:]
    return first if _names_by_number(first, others, numeric) else None


def _is_among(value: float, column: int, rows: list[Row], slack: float = 1) -> bool:
    """Whether `value` lies in the range of the rows' values, widened by `slack` times itself."""
    values = [row.numbers[column] for row in rows if column in row.numbers] or [value]
    margin = slack * (max(values) - min(values))
    return min(values) - margin <= value <= max(values) + margin


def _is_data(row: Row, numeric: set[int]) -> bool:
    """Whether a row with some text is data all the same, with a gap or an odd cell."""
    values = [row.numbers[at] for at in sorted(numeric & row.numbers.keys())]
    if numeric == {0} and 0 not in row.filled:  # pandas writes nothing above its index.
        return False
    if not numeric & row.words:
        return bool(values) or len(row.words) < len(row.filled) or not numeric & row.filled.keys()
    is_axis = len(values) > 2 and _is_monotonic(values)  # Such as wavelengths, in a header.
    is_measured = not is_axis and not all(value.is_integer() for value in values)
    return is_measured and len(values) >= len(numeric & row.words)


def _names_by_number(first: Row, others: list[Row], numeric: set[int]) -> bool:
    """Whether a row of numbers, such as years or wavelengths, differs in kind from the rest."""
    columns = sorted(numeric & first.numbers.keys())
    values = [first.numbers[at] for at in columns]
    if len(values) < 2 or len(others) < 2 or not _is_monotonic(values):
        return False
    below = [[row.numbers[at] for row in others if at in row.numbers] or [0] for at in columns]
    evens = sum(_is_evenly_spaced([row.numbers.get(at, 0) for at in columns]) for row in others)
    if 2 * evens > len(others):
        return False
    alone_even = _is_evenly_spaced(values) and not evens
    outside = not any(_is_among(first.numbers[at], at, others, 0) for at in columns)
    fractions = sum(not float(value).is_integer() for column in below for value in column)
    alone_whole = all(first.filled[at].isdigit() for at in columns) and (
        2 * fractions > sum(map(len, below))
    )
    are_years = all(value.is_integer() and 1900 <= value <= 2100 for value in values)
    are_positions = values == list(range(len(values)))
    # Any one of these could be chance in a short row.
    signs = [alone_even, outside, alone_whole, are_years, are_positions]
    return sum(signs) >= 2 or (len(values) > 4 and any(signs))


def _is_monotonic(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


def _is_evenly_spaced(values: list[float]) -> bool:
    steps = [b - a for a, b in pairwise(values)]
    return len(steps) > 1 and max(steps) - min(steps) < 0.01 * abs(steps[0])
