"""Between Arrow's arrays and NumPy's. Arrow's own conversions would import pandas (0.2 s)."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmx.core.arrays import Array, Vector

PLAIN_NUMBER = r"^-?[0-9]+(\.[0-9]*)?([eE][+-]?[0-9]+)?$"
_EXCHANGE_MARKS = bytes.maketrans(b",.", b".,")


def as_arrow(values: Array, is_present: Array | None = None) -> pa.Array:
    """NumPy's numbers, with nulls where they are not present."""
    dtype = np.dtype(np.uint8) if values.dtype == bool else values.dtype.newbyteorder("=")
    mask = None if is_present is None else pa.py_buffer(np.packbits(is_present, bitorder="little"))
    buffers = [mask, pa.py_buffer(np.ascontiguousarray(values, dtype))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(dtype), len(values), buffers)


def holds_any(cells: pa.Array, signs: bytes) -> bool:
    """Whether any of these cells of text has one of the signs. It searches their joined bytes."""
    text = _joined_bytes(cells)
    return any(sign in text for sign in signs)


def plain_numbers(cells: pa.Array, decimal: str) -> Vector:
    """The cells that are numbers with no unit or thousands separator, and NaN for the rest."""
    if pa.types.is_string(cells.type):
        cells = _with_points(cells) if decimal == "," else cells
        # A cast that fails is slow, so it is not tried on a column that starts with text.
        if not cells.null_count and re.fullmatch(PLAIN_NUMBER, cells[0].as_py()):
            with suppress(pa.ArrowInvalid):
                return _as_floats(cells)
        cells = pc.ascii_trim_whitespace(cells)
        is_plain = pc.match_substring_regex(cells, PLAIN_NUMBER)
    elif not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        return np.full(len(cells), np.nan)
    elif not cells.null_count:
        return _as_floats(cells)
    else:
        is_plain = cells.is_valid()
    numbers = np.full(len(cells), np.nan)
    rows: Array = np.from_dlpack(pc.indices_nonzero(is_plain))
    numbers[rows] = _as_floats(cells.filter(is_plain))
    return numbers


def _joined_bytes(cells: pa.Array) -> bytes:
    return bytes(cells.buffers()[-1] or b"")


def _as_floats(cells: pa.Array) -> Array:
    return np.from_dlpack(cells.cast(pa.float64(), safe=False))


def _with_points(cells: pa.Array) -> pa.Array:
    """Commas and points exchanged, in one pass over the bytes of all the cells."""
    nulls, offsets, _ = cells.buffers()
    exchanged = pa.py_buffer(_joined_bytes(cells).translate(_EXCHANGE_MARKS))
    buffers = [nulls, offsets, exchanged]
    return pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)
