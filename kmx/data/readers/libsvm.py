"""LIBSVM and SVMlight files: in each line a class, then pairs such as 3:0.5."""

import io
import re

import numpy as np
import pyarrow as pa

from kmx.core.errors import InputError
from kmx.data.cells import Cells
from kmx.data.readers.arrays import matrix_cells

_LINE = re.compile(r"(?:[-+\d.,eE]+|)(?:\s+qid:\d+)?((?:(?:^|\s+)\d+:[-+\d.eE]+)*)\s*(?:#.*)?")


def is_libsvm(start: str) -> bool:
    lines = [
        line[:200].rpartition(" ")[0] if len(line) > 200 else line for line in start.split("\n")
    ]
    found = [_LINE.fullmatch(line) for line in lines[: min(len(lines) - 1, 20) or 1]]
    pairs = [pair for line in found if line for pair in line[1].split()]
    # 12:30 is a time of day.
    return all(found) and not all(re.fullmatch(r"[012]\d:[0-5]\d", pair) for pair in pairs)


def read_libsvm(text: bytes, file: str) -> Cells:
    """Column x3 is index 3, whether or not the file has an index 0."""
    from sklearn.datasets import load_svmlight_file  # It takes a second to import.

    content = re.sub(rb"(?m)^[ \t]*(?=\d+:)", b"nan ", re.sub(rb"\r\n?", b"\n", text))
    has_several = bool(re.search(rb"(?m)^[^\s#]*,", content))
    try:
        X, y = load_svmlight_file(io.BytesIO(content), zero_based=True, multilabel=has_several)
    except ValueError as error:
        raise InputError(f"{file} is not valid LIBSVM: {error}. Correct it.") from None
    first = 0 if X.indices.min(initial=1) == 0 else 1
    cells = matrix_cells(X[:, first:], file)
    cells.header = [f"x{index}" for index in range(first, X.shape[1])]
    cells.lines = (
        np.flatnonzero([line.strip()[:1] not in b"#" for line in content.split(b"\n")]) + 1
    )
    cells.is_open_ended = True
    if has_several or not np.isnan(y).all():
        labels = [" ".join(f"{one:g}" for one in own) for own in y] if has_several else y
        cells.columns[len(cells.header)] = pa.array(labels, from_pandas=True)
        # Fractions are the targets of a regression, and no classes.
        cells.header.append("label" if has_several or not (y % 1 > 0).any() else "target")
    return cells
