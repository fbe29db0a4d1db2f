"""Columns with a list of numbers in each cell, such as embeddings."""

import re
from collections.abc import Callable
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.data.cells import as_list
from kmx.data.sheets.column import Column, is_vectors
from kmx.data.sheets.words import BLANK, GAP

_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_ITEM = rf"(?:{_NUMBER}|nan|\.\.\.)"
_VECTOR = re.compile(rf"{_ITEM}(?:[\s,;]+{_ITEM})+,?")
_PHONE = re.compile(r"(\+\d+|0\d+|\(\d+\))( \(?\d+\)?)+")
_WRAPPING = r"(array|tensor|np\.\w+)\(|,\s*dtype=[\w.]+|[\[\](){}]"
_NARROW = (pa.float32(), pa.float16(), pa.int8(), pa.uint8())  # The kernels read these as they are.
SAMPLE_CELLS = 20
SHORTEST = 4
"""A shorter list is more often a place or a colour, and with no brackets a date or an answer."""


def vector_length(column: Column) -> int:
    """How many numbers each cell lists; 0 unless most have lists of one length."""
    if is_vectors(column.cells):
        lengths = [len(cell) for cell in as_list(column.cells[:SAMPLE_CELLS]) if cell]
    else:
        cells = ("" if _PHONE.fullmatch(cell) else cell for cell in column.sample[:SAMPLE_CELLS])
        sample = [re.sub(_WRAPPING, "", cell).strip() for cell in cells]
        spaced = [c.replace(",", _comma_in(c)) if _VECTOR.fullmatch(c) else "" for c in sample]
        lengths = [len(cell.replace(";", " ").split()) for cell in spaced]
    usual = mode(lengths or [0])
    is_long = usual >= (2 if is_declared(column) else SHORTEST)
    return usual if is_long and lengths.count(usual) > 0.7 * len(lengths) else 0


def is_declared(column: Column) -> bool:
    """Whether its type or its brackets say that the cells are lists."""
    return is_vectors(column.cells) or bool(re.match(_WRAPPING, "".join(column.sample[:1])))


def _comma_in(example: str) -> str:
    """What a comma stands for: a decimal point if another sign parts the numbers, else a blank."""
    return "." if re.search(r";|\d\s+[-\d]", example) else " "


def read_vectors(column: Column, place: Callable[[int], str]) -> Array:
    """The matrix with each cell's list as a row. An empty cell gives a row of gaps."""
    lists = column.cells
    if not is_vectors(lists):
        texts = pc.replace_substring_regex(column.texts, _WRAPPING, "")
        texts = pc.replace_substring(texts, ",", _comma_in("".join(column.sample[:1])))
        texts = pc.ascii_trim_whitespace(pc.replace_substring(texts, ";", " "))
        lists = pc.ascii_split_whitespace(pc.if_else(column.means(BLANK | GAP), None, texts))
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    usual = int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    if (is_odd := (lengths > 0) & (lengths != usual)).any():
        row = int(is_odd.argmax())
        raise InputError(
            f"{place(row)}: found {lengths[row]:,} values where the other cells list {usual:,}. "
            "Correct the cell, or leave the column out with `drop`."
        )
    items = pc.list_flatten(lists)
    try:
        numbers = np.asarray(items if items.type in _NARROW else items.cast(pa.float64()))
    except pa.ArrowInvalid:
        first = pc.index(pc.match_substring_regex(items, f"^({_NUMBER}|nan)$"), False).as_py()
        raise InputError(
            f"{place(np.flatnonzero(lengths)[first // usual])}: expected a list of numbers, found "
            f"{items[first].as_py()!r:.80} in it. If it was cut short, save the whole of it."
        ) from None
    dtype = numbers.dtype if lengths.all() else np.result_type(numbers, np.float16)
    matrix = np.empty((len(lengths), usual), dtype)
    if not lengths.all():
        matrix[lengths == 0] = np.nan
    matrix[lengths > 0] = numbers.reshape(-1, max(usual, 1))
    return matrix
