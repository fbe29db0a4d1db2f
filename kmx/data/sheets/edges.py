"""Which rows and columns of an edge list hold the edges."""

from dataclasses import dataclass
from statistics import mode

import numpy as np
import pandas as pd

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.core.wording import rows_named
from kmx.data.cells import Cells
from kmx.data.sheets.numbers import any_number

END_NAMES = (("source", "target"), ("from", "to"))
HEAD_ROWS = 50


@dataclass
class Edges:
    """`ends` has a row for each edge: the places in `vertices` of its source and its target."""

    vertices: list[str]
    ends: Array
    notes: list[str]


def find_edges(cells: Cells, header_row: int | None) -> Edges:
    """The ends are the columns named source and target (or from and to), else the first two."""
    rows = pd.DataFrame({at: _tidied(own) for at, own in cells.columns.items()}).assign(spare="")
    rows = rows.set_axis(cells.row_numbers)[rows.ne("").any(axis=1).to_numpy()]
    extents = rows.shape[1] - rows.ne("").to_numpy()[:, ::-1].argmax(axis=1)
    width = mode(extents[::-1].tolist())
    heading = _count_heading(rows, width) if header_row is None else sum(rows.index <= header_row)
    header = rows.iloc[heading - 1, : extents[heading - 1]].tolist() if heading else []
    above, rows = rows.index[:heading].tolist(), rows.iloc[heading:]
    if not _named_ends(header) and width > 3 and width - len(rows) in (0, 1):
        raise InputError(
            f"{cells.file} looks like an adjacency matrix, not a list of edges. Leave out `graph`, "
            "and its rows are clustered as they are."
        )
    filled = np.flatnonzero(rows.ne("").any()).tolist()
    has_counter = header[:1] == [""] and len(filled) > 2 and filled[0] == 0
    columns = _named_ends(header) or (filled[has_counter:][:2] if len(filled) > 1 else [0, 1])
    codes, names = pd.concat([rows.iloc[:, at] for at in columns]).factorize(sort=True)
    ends, values = codes.reshape(2, -1).T, np.array(list(map(any_number, names.tolist())), float)
    is_word = np.isnan(values)
    # Among numbered vertices, a word or two are gaps, units or totals rather than names.
    is_stray = is_word & (is_word.sum() <= 2 < len(names) / 2)
    is_uneven = (names == "")[ends].any(axis=1) | (extents[heading:] > max(width, len(header)))
    for is_faulty, expected in (
        (is_uneven, "the two ends of one edge"),
        (is_stray[ends].any(axis=1), "the number of a vertex, as in the other rows"),
    ):
        for number, row in rows[is_faulty].iterrows():
            raise InputError(
                f"{cells.file}, row {number}: expected {expected}, found "
                f"{', '.join(map(repr, filter(None, row))):.80}. Correct the row, or set `sep`."
            )
    notes = [f"Left out {rows_named(above)}, above the edges (`header` overrides)."] * bool(above)
    if width > 2 or header:
        source, target = (repr(header[at]) if at < len(header) else at + 1 for at in columns)
        others = "; weights and other columns are not used" if width > 2 else ""
        notes.append(f"Edges run from column {source} to column {target}{others}.")
    order = values.argsort(kind="stable")  # Numbers by value, and then words.
    return Edges(names[order].tolist(), order.argsort()[ends], notes)


def _tidied(cells: object) -> pd.Series:
    """A spreadsheet or a data frame may write vertex 7 as 7.0, and in one column only."""
    texts = pd.Series(cells, dtype="str").fillna("").str.replace("[\\s\xa0]+", " ", regex=True)
    return texts.str.strip().str.replace(r"(\d)[.,]0$", r"\1", regex=True)


def _count_heading(rows: pd.DataFrame, width: int) -> int:
    """How many rows hold titles and column names. Unlike a table's, these name no vertex."""
    head = [list(filter(None, cells)) for cells in rows.iloc[:HEAD_ROWS].to_numpy().tolist()]
    if named := [count for count, cells in enumerate(head, 1) if _named_ends(cells)]:
        return named[0]
    are_numbered = any_number(next(filter(None, rows.iloc[-1]))) is not None
    for count, cells in enumerate(head[:-1]):
        is_full = len(cells) == width
        if any_number(cells[0]) is not None and (is_full or any_number(cells[-1]) is not None):
            return count
        if not are_numbered:
            # Among names, only the first full row may be a header, if none of them comes again.
            is_edge = rows.iloc[count + 1 :].isin(cells if is_full else cells[:1]).any(axis=None)
            if is_edge or is_full:
                return count + (not is_edge)
    return len(head) - 1


def _named_ends(header: list[str]) -> list[int]:
    names = [cell.casefold() for cell in header]
    pair = next((pair for pair in END_NAMES if set(pair) <= set(names)), ())
    return [names.index(end) for end in pair]
