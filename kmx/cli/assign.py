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
    memory: data.Memory = None,
) -> None:
    """Put new rows into saved clusters, and print them as CSV."""
    from kmx.cli.progress import showing_progress
    from kmx.core.wording import counted
    from kmx.segmentation.assignments import Assignments, marks, separator, write_rows
    from kmx.segmentation.model import load_model
    from kmx.segmentation.options import data_keys
    from kmx.segmentation.streams import checked_parts, csv_parts

    with data.speaking_of_options():
        out_sep, saved = separator(out_sep), load_model(model)
        replay, parts, table = saved.read(file, data_keys(context.params))
        found = saved.assign_table(table, replay)
        with showing_progress():  # All parts are checked before a line is printed.
            count, notes = (
                checked_parts(parts, saved, replay) if parts else (len(found.labels), found.notes)
            )
        data.say_notes([f"{table.file}: {counted(count, 'row')}.", *notes])
        more = {"far": found.is_far.astype(int)} if mark_far else {}
        lines = Assignments(table, found.kept, found.labels, found.distances, None, **more)
        form, out = marks(table, out_sep), sys.stdout.buffer
        write_rows(out, [lines.header], form[0])
        if parts:
            out.writelines(csv_parts(parts, saved, replay, lines.names, form, mark_far))
        else:
            lines.write_csv(out, *form)
    sys.stdout.flush()
