"""Where the table starts in a sheet that people laid out: titles, the header, a row of units."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kmx.core.arrays import Array
from kmx.core.errors import InputError, NoRows
from kmx.core.wording import rows_named
from kmx.data.cells import Cells, as_texts, text_of
from kmx.data.sheets.head import MOST_COLUMNS, Head
from kmx.data.sheets.names import HEADING, says
from kmx.data.sheets.numbers import any_number
from kmx.data.sheets.separator import FIRST_COLUMN
from kmx.data.spec import DataSpec

_ORANGE_NUMERIC = ["c", "continuous"]
_ORANGE_FLAGS = {"", "class", "meta", "ignore", "weight", "c", "m", "i", "w"}


def cut_at_header(cells: Cells, spec: DataSpec, known: Sequence[str] = ()) -> Cells:
    """The rows under the header, with its names. A model's `known` names show where it is."""
    head = Head(cells, spec)
    if not len(head):
        raise NoRows(f"{cells.file} is empty.")
    if (spec.header or 0) > len(cells):
        raise InputError(f"`header: {spec.header}` is past the table in {cells.file}.", ("header",))
    header, first, notes = spec.header, 0, list(cells.notes)
    if header is None:
        first = _size_rows(cells, head)
        if (at := _known_header(head, known)) is None:
            at = _guess_header(head, first, spec, may_be_numbers=not known)
        header = 0 if at is None else int(head.rows[at]) + 1
        if at is not None and head.values[at] and not head.misplaced[at]:
            notes.append(f"The numbers in row {header} name the columns (`header` overrides).")
        has_numbers = head.is_number[:at]
        if header and ((has_numbers[2:] & has_numbers[1:-1] & has_numbers[:-2]).sum(1) > 1).any():
            raise second_table(cells.file, header)
    # A title has no number where the rows have theirs.
    top = header or head.rows[first + (head.values[first:] > 0).argmax()] + 1
    cut = replace(cells, header=[""] * len(cells.columns), notes=notes)
    if titles := (head.rows[head.rows + 1 < top] + 1).tolist():
        cut.notes.append(f"Left out {rows_named(titles)}, above the table (`header` overrides).")
    if not header:
        _refuse_split_decimals(cells, top - 1, spec)
        cut.notes.append("No header, so the columns are x1, x2 and so on (`header: 1` overrides).")
        return cut.take(slice(top - 1, None))
    cut.header = cells.row(header - 1)
    cut.header_length = 0 if cells.lengths is None else int(cells.lengths[header - 1])
    return cut.take(slice(_read_subheadings(cut, head, header), None))


def second_table(file: str, row: int) -> InputError:
    return InputError(
        f"{file}, row {row}: a second table starts here, with other column names. Save each table "
        f"by itself, or read this one with `header: {row}`."
    )


def _known_header(head: Head, known: Sequence[str]) -> int | None:
    """The first row that has most of the known names, as far as the sample is wide."""
    wanted = {name.casefold() for name in known}
    for at, texts in enumerate(head.texts if wanted else []):
        found = wanted.intersection(" ".join(text.casefold().split()) for text in texts)
        if 2 * len(found) > min(len(wanted), MOST_COLUMNS):
            return at
    return None


def _size_rows(cells: Cells, head: Head) -> int:
    """How many first rows end with a statement of the table's size, such as "150 4"."""
    sizes, is_plain = head.filled.sum(1), head.is_word.sum(1) == 0
    first, width = int(sizes[0] == 1 and not is_plain[0]), sizes[-1]
    if len(head) < 5 or sizes[first] > 3:
        return 0
    has_fractions = head.is_fraction[-1].any()
    for end in [first + 2] * int(sizes[first : first + 2].max() == 1) + [first + 1]:
        if not is_plain[first:end].all() or head.is_fraction[first:end].any():
            continue
        stated = head.numbers[first:end][head.is_number[first:end]]
        is_short, states_width = sizes[first] < width, width > 1 and width in stated
        is_far = width > 1 and head.is_outside(first, slice(end, None))[head.is_number[first]].all()
        if is_short or states_width or has_fractions or is_far:
            texts = as_texts(cells.columns[head.filled[-1].argmax()])[head.rows[end] :]
            if np.count_nonzero(np.asarray(texts) != "") in stated:
                return end
        if is_short and states_width and (has_fractions or len(stated) == 1):
            return end
    return 0


def _guess_header(head: Head, first: int, spec: DataSpec, may_be_numbers: bool) -> int | None:
    """The best of the rows with names above the first typical row of data, if there are any."""
    filled, numeric, sizes = head.filled, head.numeric, head.filled.sum(1)
    used = np.flatnonzero(numeric | (filled[head.lower].mean(0) > 0.5))
    # The first column often has no name, and it is where titles stand.
    named = used[1:] if len(used) > 1 else used if len(used) else filled[head.lower].any(0)
    spans = (filled[:, named].mean(1) > 0.5) | (sizes >= max(len(used), 2))
    if not numeric.any():
        return _header_among_words(head, first + int(spans[first:].argmax()), spec.text)
    usual = max(np.quantile(head.values[head.lower], 0.5, method="higher"), 1)
    is_typical = ((head.values >= usual) & (head.misplaced == 0))[first:]
    typical = first + int(is_typical.argmax() if is_typical.any() else len(is_typical) // 2)

    def may_be_header(at: int) -> bool:
        values = head.numbers[at, numeric & head.is_number[at]]
        # Fractions among the names are data with an odd cell, unless in order, as wavelengths are.
        is_measured = head.is_fraction[at, numeric].any() and len(values) >= head.misplaced[at]
        is_measured = is_measured and not (len(values) > 2 and _is_monotonic(values))
        is_short = head.is_word[at].sum() > 1 and head.rows[at + 1] == head.rows[at] + 1
        is_over_index = numeric[0] and numeric.sum() == 1 and not filled[at, 0]  # As in pandas.
        has_names = head.misplaced[at] or (is_over_index and head.is_word[at].any())
        return bool((spans[at] or is_short) and has_names and not is_measured)

    def merit(at: int) -> tuple[int, ...]:
        """More names are better. Of equal rows the upper wins, since units stand below the
        header, unless an empty row parts them, since one often follows a title."""
        text = head.texts[at, filled[at].argmax()]
        is_name = filled[at] & (~head.is_number[at] | head.is_outside(at, head.lower, slack=1))
        is_comment = sizes[at] == 1 and text.startswith("#")
        # Over a single column a title is as wide as the name, which only its unit can follow.
        is_late = len(used) == 1 and not re.fullmatch(r".{1,3}|[(\[].*|\S+/\S+|.*\d.*", text)
        names, empty_rows_above = len(set(head.texts[at, is_name])), head.rows[at] - at
        return not is_comment, names, empty_rows_above, at if is_late else -at

    if candidates := list(filter(may_be_header, range(first, typical))):
        return max(candidates, key=merit)
    # pandas writes nothing above its index, so its header has one number fewer than the rows.
    at = typical - int(typical > first and spans[typical - 1])
    return at if may_be_numbers and _names_by_number(head, at) else None


def _header_among_words(head: Head, at: int, documents: str | None) -> int | None:
    """Among words alone, a header is a row of short cells that do not come again."""
    texts = head.texts[at, head.filled[at]].tolist()
    most_words = 1 if documents in FIRST_COLUMN else 5  # More make a sentence.
    is_data = documents not in texts and all(len(text.split()) > most_words for text in texts)
    is_data |= any(re.search(r"\d([\s,;]+-?[\d.e-]+){2}", text) for text in texts)
    comes_again = (head.texts[at + 1 :] == head.texts[at]).any(0)
    return None if is_data or comes_again[head.filled[at]].mean() >= 0.5 else at


def _names_by_number(head: Head, at: int) -> bool:
    """Whether a row of numbers, such as years or wavelengths, differs in kind from the rest."""
    own, below = head.numeric & head.is_number[at], slice(at + 1, None)
    values, others = head.numbers[at, own], head.numbers[below][:, own]
    if not 0 < len(values) == len(set(values)) or len(others) < 2:
        return False
    is_unique = head.is_word[at] & (head.texts[below] != head.texts[at]).all(0)
    if any(says(text, HEADING) for text in head.texts[at, is_unique]):
        return True
    evens, fractions = _is_evenly_spaced(others).mean(), head.is_fraction[below][:, own].mean()
    is_whole = all(text.isdigit() for text in head.texts[at, own])
    are_years = not head.is_fraction[at].any() and 1900 <= values.min() < values.max() <= 2100
    # Where most rows are in order, as in growing series, the first one is just outside the rest.
    slack = int(np.mean([*map(_is_monotonic, others)]) > 0.5)
    signs = [
        _is_evenly_spaced(values) and not evens,
        head.is_outside(at, below, slack)[own].all(),
        is_whole and fractions > 0.5,
        are_years,
        are_years and np.ptp(values) < len(values) < np.median(np.ptp(others, axis=1)),
        (values == np.arange(len(values))).all(),
    ]
    # Any one sign could be chance in a short row.
    count = sum(signs) if len(values) > 1 and _is_monotonic(values) and evens <= 0.5 else 0
    if count >= (1 if len(values) > 4 else 2):
        return True
    by_chance = (1 - fractions + 1 / others.size) ** len(values)
    is_far = len(others) > 9 and head.is_outside(at, below, slack=10)[own].all()
    is_doubtful = count and len(values) > 3 and len(others) > 9
    if is_doubtful or (is_whole and (by_chance < 1e-4 or is_far)):
        raise InputError(
            f"{head.file}, row {head.rows[at] + 1}: its numbers are unlike those below, and may "
            f"name the columns. If so, give `header: {head.rows[at] + 1}`; if not, `header: 0`."
        )
    return False


def _read_subheadings(cut: Cells, head: Head, header: int) -> int:
    """Note what the rows under the header say of the columns. Returns where the data start."""
    names, start = cut.header or [], header
    is_named = np.array([bool(text_of(name)) for name in names[:MOST_COLUMNS]])
    for at in np.flatnonzero(head.rows >= header)[:3]:
        texts, filled, row = head.texts[at], head.filled[at], int(head.rows[at])
        is_type = np.isin(texts, _ORANGE_NUMERIC)
        if start == header and is_type.any() and not head.is_number[at].any():
            flags = head.texts[head.rows == row + 1]
            if set(flags.ravel()) <= _ORANGE_FLAGS:
                is_category = (filled & ~is_type) | (flags != "").any(0)
                cut.categories = {own: {} for own in np.flatnonzero(is_category).tolist()}
                cut.notes.append(f"Rows {row + 1} and {row + 2} give the types of the columns.")
                return row + 2
        if not _holds_units(head, at, int(is_named.argmax())):
            break
        start = row + 1
        # A merged heading has its text over its first column only, and the names stand under it.
        nameless = head.numeric & head.is_word[at] & ~is_named
        merged = np.flatnonzero(filled & (nameless | np.append(nameless[1:], False)))
        if len(set(texts[merged])) == len(merged) > 0:
            for own in merged:
                names[own] = texts[own]
            cut.notes.append(f"Took column names from row {start} too.")
        else:
            cut.units = dict(enumerate(map(text_of, cut.row(row)))) | cut.units
            cut.notes.append(f"Left out row {start}, which holds units or other text.")
    return start


def _holds_units(head: Head, at: int, first_named: int) -> bool:
    """Whether a row under the header holds units or a ruled line, and not data with faults."""
    texts, filled = head.texts[at], head.filled[at]
    is_mark = np.array([not text.strip("-–—=:") for text in texts])
    is_unit = head.is_word[at] & [not re.search(r"^\d|\d[.,]\d| \d+$", text) for text in texts]
    # Dashes alone could be a row of gaps, but such a row would have a name in its first cell.
    is_nameless = filled.sum() > 1 and is_mark[first_named]
    own = head.numeric & filled
    return own.any() and (is_mark | is_unit)[own].all() and (is_nameless or not is_mark[own].all())


def _refuse_split_decimals(cells: Cells, top: int, spec: DataSpec) -> None:
    """Rows such as 13,83 may be one column or two. A single name, or a 13,05, speaks for one."""
    if cells.separator != "," or spec.header is not None or len(cells.columns) > 8:
        return
    rows = [cells.line(row) for row in range(top, min(len(cells), top + 50))]
    lines = [",".join(row) for row in rows if row and any_number(row[0]) is not None]
    has_one_name = len(above := cells.line(top - 1) if top else []) == 1
    is_suspect = has_one_name or any(re.search(r"(^|,)0\d[^,]*$", line) for line in lines)
    if lines and is_suspect and None not in map(any_number, lines):
        name = f"one name, {above[0].strip()!r}, over" if has_one_name else "no header, and"
        raise InputError(
            f"{cells.file} has {name} rows such as {lines[0].strip()!r}. If these are decimal "
            "commas, use `sep: none`; if they are two columns, `header: 0`."
        )


def _is_monotonic(values: Array) -> bool:
    return bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())


@np.errstate(all="ignore")
def _is_evenly_spaced(values: Array) -> Array:
    """Along the last axis."""
    steps = np.diff(values)
    return (np.abs(steps / steps[..., :1] - 1) < 0.01).all(axis=-1) & (steps.shape[-1] > 1)
