"""Weka's ARFF, with all that Weka allows: comments, ranges, weights, and blanks for commas."""

import re

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array

from kmx.core.errors import InputError
from kmx.data.cells import Cells, require_room
from kmx.data.readers.arrays import matrix_cells

_QUOTED = r"""'(?:\\.|[^\n'\\])*'|"(?:\\.|[^\n"\\])*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_SPARSE_ENTRY = re.compile(rf"(\d+)\s+({_QUOTED}|[^\s,}}]+)")


def read_arff(text: str, file: str) -> Cells:
    text = re.sub(f"({_QUOTED})|%.*", r"\1", re.sub(r"\r\n?", "\n", text))
    lines = [line.strip() for line in text.split("\n")]
    start = next((at for at, line in enumerate(lines) if line.lower().startswith("@data")), None)
    if start is None:
        raise InputError(f"{file} has no @data line, which an ARFF file needs before its rows.")
    declared = [found.groups() for line in lines[:start] if (found := _ATTRIBUTE.match(line))]
    nominal = {at: kind.strip("{}") for at, (_, kind) in enumerate(declared) if kind[:1] == "{"}
    levels = {at: _values(kind, by_blanks="," not in kind) for at, kind in nominal.items()}
    numbers = [at + 1 for at, line in enumerate(lines) if at > start and line]
    is_sparse = any(lines[number - 1][0] == "{" for number in numbers)
    require_room(file, len(numbers), len(levels) if is_sparse else len(declared))
    rows = [_row(lines[number - 1], len(declared), f"{file}, line {number}") for number in numbers]
    in_matrix = {
        at
        for at, (_, kind) in enumerate(declared)
        if is_sparse and kind.lower().startswith(("numeric", "real", "integer"))
    }
    cells = _sparse_cells(rows, in_matrix, len(declared), file) if in_matrix else Cells(file, {})
    for at in sorted(set(range(len(declared))) - in_matrix):
        # What a sparse row leaves out is 0, which for a nominal attribute is its first level.
        own = [row.get(at, (levels.get(at) or [""])[0]) for row in rows]
        for value in set(own) - {"?", *levels[at]} if at in levels else ():
            raise InputError(
                f"{file}, line {numbers[own.index(value)]}: {value!r} is not declared for "
                f"{declared[at][0]}. Correct that line."
            )
        cells.columns[at] = pa.array([None if value == "?" else value for value in own], "str")
    cells.header, cells.lines = [_unquoted(name) for name, _ in declared], np.array(numbers)
    cells.categories, cells.decimal = {at: {} for at in levels}, "."
    return cells


def _sparse_cells(rows: list[dict[int, str]], columns: set[int], width: int, file: str) -> Cells:
    where = [(number, at) for number, row in enumerate(rows) for at in row if at in columns]
    values = [float(rows[number][at].replace("?", "nan")) for number, at in where]
    matrix = coo_array((values, np.array(where, int).reshape(-1, 2).T), (len(rows), width))
    return matrix_cells(matrix, file)


def _row(line: str, width: int, place: str) -> dict[int, str]:
    """Its values by column, without the weight after them."""
    line = re.sub(r"(?<=[^\s,])[\s,]+\{[\d.]+\}$", "", line) if line.endswith("}") else line
    if line.startswith("{") and line.endswith("}"):
        row = {int(at): _unquoted(value) for at, value in _SPARSE_ENTRY.findall(line)}
        if max(row, default=0) < width:
            return row
    for by_blanks in (False, True):
        if len(values := _values(line, by_blanks)) == width:
            return dict(enumerate(values))
    raise InputError(f"{place}: expected {width} values, found {line!r:.100}. Correct that line.")


def _values(text: str, by_blanks: bool) -> list[str]:
    bare = r"[^\s,]+" if by_blanks else r"[^\s,][^\t,]*"
    return [_unquoted(value.strip()) for value in re.findall(f"{_QUOTED}|{bare}", text)]


def _unquoted(value: str) -> str:
    if value[0] not in "'\"":
        return value
    return re.sub(r"\\(.)", lambda sign: " " if sign[1] in "nrt" else sign[1], value[1:-1])
