"""SPSS and Stata files, whose values may have labels. User-defined missing values are gaps."""

import pyreadstat

from kmx.data.cells import Cells, as_stored, require_room, text_of
from kmx.data.source import Source
from kmx.data.spec import DataSpec


def read_labelled(source: Source, spec: DataSpec) -> Cells:
    read = pyreadstat.read_sav if source.start(3) == b"$FL" else pyreadstat.read_dta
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
