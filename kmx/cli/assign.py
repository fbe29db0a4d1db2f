"""`kmx assign`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kmx.cli import data_options as data


def command(
    context: typer.Context,
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="model.json from `kmx cluster`, or its folder.")
    ],
    file: Annotated[str, typer.Argument(metavar="FILE", help="A table with the same columns.")],
    mark_far: Annotated[
        bool, typer.Option("--mark-far", help="Add the column far: 1 if far from every cluster.")
    ] = False,
    out_sep: data.OutSep = None,
    missing: data.Missing = None,
    below_limit: data.BelowLimit = None,
    rows: data.Rows = None,
    sheet: data.Sheet = None,
    header: data.Header = None,
    encoding: data.Encoding = None,
    sep: data.Sep = None,
    decimal: data.Decimal = None,
) -> None:
    """Put new rows into saved clusters, and print them as CSV."""
    from kmx.segmentation.assignments import Assignments, marks, separator
    from kmx.segmentation.model import load_model
    from kmx.segmentation.options import data_keys

    with data.speaking_of_options():
        out_sep = separator(out_sep)
        found = load_model(model).assign(file, data_keys(context.params))
    data.say_notes(found.notes)
    more = {"far": found.is_far.astype(int)} if mark_far else {}
    assigned = Assignments(found.table, found.kept, found.labels, found.distances, **more)
    assigned.write_csv(sys.stdout.buffer, *marks(found.table, out_sep))
    sys.stdout.flush()
