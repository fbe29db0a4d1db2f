"""The files under figures/ and tables/, by name."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from kmx.analysis.table import Table
from kmx.core.csv_text import write_csv
from kmx.core.output_folder import Content
from kmx.report.formats import as_frame

if TYPE_CHECKING:  # `kmx run` writes tables, and has no need of matplotlib.
    from kmx.report.drawing import Drawing

FIGURES, TABLES = "figures", "tables"
LONGEST_SLUG = 60
DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d")  # Windows allows no file of such a name.


def table_files(tables: Iterable[Table]) -> dict[str, Content]:
    files = (
        (t.label or t.title, {".csv": partial(write_csv, as_frame([t]))}) for t in tables if t.rows
    )
    return _named(TABLES, files)


def figure_files(drawings: Iterable["Drawing"]) -> dict[str, Content]:
    return _named(FIGURES, ((d.title, {".png": d.png, ".pdf": d.pdf}) for d in drawings))


def _named(folder: str, exports: Iterable[tuple[str, Mapping[str, Content]]]) -> dict[str, Content]:
    """Each export is a title, and the content for each suffix."""
    files: dict[str, Content] = {}
    stems: set[str] = set()
    for title, contents in exports:
        stems.add(stem := _stem(title, stems))
        files |= {f"{folder}/{stem}{suffix}": content for suffix, content in contents.items()}
    return files


def _stem(title: str, taken: set[str]) -> str:
    """The same title gives the same name in every report, so a paper can refer to it."""
    letters = unicodedata.normalize("NFKD", title.replace("+", "p")).encode("ascii", "ignore")
    slug = "-".join(re.findall("[a-z0-9]+", letters.decode().lower()))[:LONGEST_SLUG].rstrip("-")
    stem = slug = slug or "untitled"
    numbers = count(2)
    while stem in taken or DEVICES.fullmatch(stem):
        stem = f"{slug}-{next(numbers)}"
    return stem
