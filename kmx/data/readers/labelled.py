"""SPSS and Stata files, whose values may have labels. User-defined missing values are gaps."""

from collections.abc import Callable
from typing import Any

import pyreadstat

from kmx.data.cells import Cells, as_stored, require_room, text_of
from kmx.data.source import Source
from kmx.data.spec import DataSpec


def read_spss(source: Source, spec: DataSpec) -> Cells:
    return _read(pyreadstat.read_sav, source, spec)


def read_stata(source: Source, spec: DataSpec) -> Cells:
    return _read(pyreadstat.read_dta, source, spec)


def _read(read: Callable[..., Any], source: Source, spec: DataSpec) -> Cells:
    _, about = read(source.in_memory(), metadataonly=True, output_format="dict")
    require_room(source.name, about.number_rows or 0, about.number_columns or 0)
    columns, about = read(source.in_memory(), encoding=spec.encoding, output_format="dict")
    cells = Cells(source.name, {}, list(columns))
    for at, (name, values) in enumerate(columns.items()):
        cells.columns[at] = as_stored(list(values))
        given = about.variable_value_labels.get(name, {})
        labels = {text_of(code): text for code, text in given.items()}
        # A measurement may have labels too, but only for its ends or its missing values.
        is_labelled = labels and set(map(text_of, set(values))) <= {"", *labels}
        if is_labelled and about.variable_measure.get(name) not in ("scale", "ordinal"):
            cells.categories[at] = labels
    return cells
