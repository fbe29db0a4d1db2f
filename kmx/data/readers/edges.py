"""A text file with one edge in each row."""

import re
from collections import Counter, defaultdict
from itertools import islice
from statistics import mode
from typing import NamedTuple
from unicodedata import normalize

from kmx.core.errors import InputError
from kmx.core.wording import listed, rows_named
from kmx.data.cells import any_number
from kmx.data.readers.delimited import split_text
from kmx.data.spec import DataSpec

END_NAMES = (("source", "target"), ("from", "to"))
HEAD_ROWS = 50

# Comments, and the attributes that networkx writes after an edge. "#tag" may be a vertex.
_NOT_EDGES = re.compile(r"^[ \t]*[#%](?:[ \t#%].*)?$| \{.*\}[ \t]*$", re.MULTILINE)
_POINT_ZERO = re.compile(r"(?<=\d)[.,]0$")

Rows = dict[int, list[str]]


class Edges(NamedTuple):
    sources: list[str]
    targets: list[str]
    notes: list[str]


def read_edges(text: str, name: str, spec: DataSpec) -> Edges:
    """The ends are the columns named source and target (or from and to), else the first two."""
    text = re.sub(r"\r\n?", "\n", normalize("NFC", text))
    records = split_text(_NOT_EDGES.sub("", text), name, spec.sep)
    rows = {n: cells for n, record in enumerate(records, 1) if (cells := _trimmed(record))}
    if not rows:
        return Edges([], [], [])
    if text.startswith("%%MatrixMarket") and len(rows) > 1:
        del rows[min(rows)]  # It gives the sizes, and would pass for an edge.
    width = mode(map(len, reversed(rows.values())))
    last = _heading_end(rows, width) if spec.header is None else spec.header
    header = rows.get(last, [])
    above = [number for number in islice(rows, last) if number <= last]
    for number in above:
        del rows[number]
    ends = _named_ends(header)
    if ends is None:
        if width > 3 and width - len(rows) in (0, 1):
            raise InputError(
                f"{name} looks like an adjacency matrix, not a list of edges. Leave out `graph`, "
                "and its rows are clustered as they are."
            )
        # An empty first column is a margin, and a nameless one holds row numbers.
        first = int(header[:1] == [""] or not any(cells[0] for cells in rows.values()))
        ends = first, first + 1
    source, target = ends
    least, most = max(ends) + 1, max(width, len(header))
    for number, cells in rows.items():
        if not (least <= len(cells) <= most and cells[source] and cells[target]):
            raise InputError(
                f"{name}, row {number}: expected the two ends of one edge, found "
                f"{' '.join(cells)!r:.80}. Give each edge a row of its own, or set `sep`."
            )
    notes = []
    if above:
        notes.append(f"Left out {rows_named(above)}, above the edges (`header` overrides).")
    if width > 2 or header:
        first_end, second_end = (repr(header[at]) if header[at:] else at + 1 for at in ends)
        others = "; weights and other columns are not used" * (width > 2)
        notes.append(f"Edges run from column {first_end} to column {second_end}{others}.")
    # A spreadsheet or a data frame may write vertex 7 as 7.0, and in one column only.
    sources, targets = (
        [_POINT_ZERO.sub("", cells[end]) for cells in rows.values()] for end in ends
    )
    _check_numbered(sources, targets, rows, name)
    return Edges(sources, targets, notes + _look_alikes({*sources, *targets}))


def _look_alikes(vertices: set[str]) -> list[str]:
    spellings = defaultdict(list)
    for vertex in sorted(vertices):
        spellings[normalize("NFKC", vertex).casefold().rstrip(".")].append(vertex)
    alike = [" and ".join(map(repr, names)) for names in spellings.values() if len(names) > 1]
    return [f"Kept apart, though spelt almost alike: {listed(alike, 3)}."] if alike else []


def _check_numbered(sources: list[str], targets: list[str], rows: Rows, name: str) -> None:
    """Among numbered vertices, a word or two are gaps, units or totals rather than names."""
    vertices = {*sources, *targets}
    words = {vertex for vertex in vertices if any_number(vertex) is None}
    if 0 < len(words) <= 2 < len(vertices) / 2:
        pairs = zip(rows, sources, targets, strict=True)
        number, word = next((n, end) for n, *ends in pairs for end in ends if end in words)
        raise InputError(
            f"{name}, row {number}: expected the number of a vertex, as in the other rows, found "
            f"{word!r:.80}. Correct or remove the row."
        )


def _heading_end(rows: Rows, width: int) -> int:
    """The number of the last row of titles and column names, which name no vertex; else 0."""
    head = dict(islice(rows.items(), HEAD_ROWS))
    if named := next((number for number, cells in head.items() if _named_ends(cells)), 0):
        return named
    uses = Counter(cell for cells in rows.values() for cell in cells)
    are_numbered = _starts_with_number(next(reversed(rows.values())))
    last = 0
    for number, cells in list(head.items())[:-1]:
        if _starts_with_number(cells) and (len(cells) == width or _starts_with_number(cells[::-1])):
            break
        if not are_numbered and len(cells) == width:
            # Among names, only this row may be a header: a later one is an edge that stands alone.
            return number if all(uses[cell] == 1 for cell in cells if cell) else last
        if not are_numbered and uses[cells[0]] > 1 and cells[0]:
            break
        last = number
    return last


def _named_ends(header: list[str]) -> tuple[int, int] | None:
    names = [cell.casefold() for cell in header]
    found = (pair for pair in END_NAMES if set(pair) <= set(names))
    return next(((names.index(source), names.index(target)) for source, target in found), None)


def _starts_with_number(cells: list[str]) -> bool:
    return any_number(next(filter(None, cells))) is not None


def _trimmed(record: list[str]) -> list[str]:
    cells = [cell.strip() for cell in record]
    while cells and not cells[-1]:
        cells.pop()
    return cells
