"""Weka's ARFF. Weka allows more than liac-arff does, so the lines are tidied first."""

import re

import arff
import numpy as np
from scipy.sparse import coo_array

from kmx.core.errors import InputError
from kmx.data.cells import Cells, as_stored, require_room
from kmx.data.readers.arrays import matrix_cells

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_WEIGHT = re.compile(r"(?<=[^\s,])[\s,]+\{[\d.]+\}$")


def read_arff(text: str, file: str) -> Cells:
    lines = [_without_comment(line).strip() for line in re.split(r"\r\n?|\n", text)]
    start = next((at for at, line in enumerate(lines) if line.lower().startswith("@data")), None)
    if start is None:
        raise InputError(f"{file} has no @data line, which an ARFF file needs before its rows.")
    lines[:start] = map(_declaration, lines[:start])
    width = sum(line.startswith("@attribute") for line in lines[:start])
    lines[start + 1 :] = [_row(line, width) for line in lines[start + 1 :]]
    numbers = [at + 1 for at, line in enumerate(lines) if at > start and line]
    is_sparse = bool(numbers) and all(lines[number - 1][0] == "{" for number in numbers)
    require_room(file, len(numbers), 1 if is_sparse else width)
    try:
        content = arff.load(lines, return_type=arff.LOD if is_sparse else arff.DENSE)
    except arff.ArffException as error:
        raise InputError(f"{file}: {str(error).rstrip('.')}. Correct that line.") from None
    rows, kinds = content["data"], [kind for _, kind in content["attributes"]]
    if is_sparse:
        cells = _sparse_cells(rows, kinds, file)
    else:
        cells = Cells(file, {at: as_stored([row[at] for row in rows]) for at in range(width)})
    cells.header, cells.lines = [name for name, _ in content["attributes"]], np.array(numbers)
    cells.categories = {at: {} for at, kind in enumerate(kinds) if isinstance(kind, list)}
    return cells


def _without_comment(line: str) -> str:
    return found[0] if "%" in line and (found := _BEFORE_COMMENT.match(line)) else line


def _declaration(line: str) -> str:
    """Without ranges and date formats. liac-arff would cut off the fraction of an `integer`."""
    if not (found := _ATTRIBUTE.match(line)):
        return "@relation r" if line.lower().startswith("@relation") else ""
    name, kind = found.groups()
    if kind.startswith("{"):
        kind = "{" + ",".join(_values(kind.strip("{}"), by_blanks="," not in kind)) + "}"
    kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", kind)
    return f"@attribute {name} {re.sub(r'(?i)^date.*', 'string', kind)}"


def _row(line: str, width: int) -> str:
    """With commas between its values, and no weight after them."""
    line = _WEIGHT.sub("", line) if line.endswith("}") else line
    if line.startswith("{"):
        return line.replace("\t", " ")
    if line.count(",") == width - 1 and "\t" not in line and ", " not in line:
        return line
    values = _values(line, by_blanks=False)
    return ",".join(values if len(values) == width else _values(line, by_blanks=True))


def _values(text: str, by_blanks: bool) -> list[str]:
    bare = r"[^\s,]+" if by_blanks else r"[^\s,][^\t,]*"
    values = (value.strip() for value in re.findall(f"{_QUOTED}|{bare}", text))
    return [repr(value) if " " in value and value[0] not in "'\"" else value for value in values]


def _sparse_cells(rows: list[dict[int, object]], kinds: list[object], file: str) -> Cells:
    """A value that a row leaves out is 0, which for a nominal attribute is its first level."""
    numeric = [at for at, kind in enumerate(kinds) if kind == "NUMERIC"]
    places = {at: place for place, at in enumerate(numeric)}
    entries = [(n, places[at], row[at]) for n, row in enumerate(rows) for at in row if at in places]
    *where, values = np.array(entries, float).reshape(-1, 3).T
    matrix = coo_array((values, np.array(where, int)), (len(rows), len(numeric)))
    cells = matrix_cells(matrix, file) if numeric else Cells(file, {})
    require_room(file, len(rows), len(kinds) - len(numeric))
    for at, kind in enumerate(kinds):
        if at not in places:
            absent = kind[0] if isinstance(kind, list) else None
            cells.columns[at] = as_stored([row.get(at, absent) for row in rows])
    return cells
