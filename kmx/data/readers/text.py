"""Text files. Their formats are told apart here, once the bytes are decoded."""

import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.io import mmread

from kmx.core.errors import InputError
from kmx.core.text import as_utf8
from kmx.data.cells import Cells
from kmx.data.readers.arff import read_arff
from kmx.data.readers.arrays import matrix_cells
from kmx.data.readers.delimited import read_delimited
from kmx.data.readers.frames import frame_cells
from kmx.data.readers.graph import GML_OPENING, read_graph
from kmx.data.readers.libsvm import is_libsvm, read_libsvm
from kmx.data.sheets.separator import SEPARATORS
from kmx.data.source import Source
from kmx.data.spec import DataSpec

GRAPH_SUFFIXES = (".gml", ".edges", ".edgelist")
_MARKUP = re.compile(r"(?i)\s*(<(!doctype|html|table|\?xml)|\{\\rtf)")
_JSON = re.compile(r'\s*((//|```).*\s*)?(\[\s*)?\{\s*"|\s*\[\s*\[[^\]]*\]\s*,')
_ARFF_RELATION = re.compile(r"(?im)^[ \t]*@relation\s")


def read_text(source: Source, spec: DataSpec) -> Cells:
    name = source.name
    text, encoding = as_utf8(source.content(), name, spec.encoding)
    start = text[: 2**16].decode(errors="ignore").replace("\r", "\n")
    if "\0" in start:
        raise InputError(
            f"{name} holds NUL characters, so it is not text in {encoding}. Name its encoding with "
            "`encoding`, or save the table again as CSV or xlsx."
        )
    if _MARKUP.match(start) and spec.text is None:
        raise InputError(
            f"{name} is a web page, XML or rich text, which kmx cannot read. Save the table as CSV "
            "or xlsx."
        )
    is_named_graph = name.lower().removesuffix(".gz").endswith(GRAPH_SUFFIXES)
    if "@" in start and _ARFF_RELATION.search(start):
        cells = read_arff(text.decode(), name)
    elif spec.graph or is_named_graph or ("graph" in start and GML_OPENING.search(start)):
        cells = read_graph(text.decode(), name, spec)
    elif start.startswith("%%MatrixMarket"):
        cells = matrix_cells(mmread(io.BytesIO(text), spmatrix=False), name)
    elif _JSON.match(start):
        cells = _read_json(text.decode(), name)
    elif spec.sep is None and is_libsvm(start):
        cells = read_libsvm(text, name)
    else:
        cells = read_delimited(text, name, spec.sep, spec.text)
        sign = next((n for n in SEPARATORS if SEPARATORS[n] == cells.separator), cells.separator)
        note = f"Encoding {encoding}, separator {sign} (`encoding` and `sep` override)."
        cells.notes = [] if sign == "comma" and encoding.startswith(("ascii", "utf")) else [note]
    return replace(cells, csv_encoding="utf-8") if text.isascii() else cells


def _read_json(text: str, file: str) -> Cells:
    """JSON Lines, or one array of records or of rows."""
    is_array = text.lstrip().startswith("[")
    records, lines = [], []
    for number, line in enumerate([text] if is_array else re.split(r"\r\n?|\n", text), 1):
        try:
            if line.strip():
                records.append(json.loads(line))
                lines.append(number)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{file}, line {number + error.lineno - 1}: {error.msg}. JSON must have one record "
                "on each line, or be one array of records."
            ) from None
    if not is_array and len(records) == 1 and any(type(v) is dict for v in records[0].values()):
        raise InputError(f"{file} is one nested object. Save it as records, one for each row.")
    if not is_array:
        return replace(frame_cells(pd.json_normalize(records), file), lines=np.array(lines))
    if isinstance(records[0][0], dict):
        return frame_cells(pd.json_normalize(records[0]), file)
    cells = frame_cells(pd.DataFrame(records[0]), file)
    return replace(cells, header=None, is_laid_out=True)
