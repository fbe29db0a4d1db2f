"""`kmx assign`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kmx.cli import data_options as data
from kmx.core.errors import InputError


def command(
    context: typer.Context,
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="model.json from `kmx cluster`, or its folder.")
    ],
    files: data.Files,
    out: Annotated[
        Path | None, data.option("FILE", "A new CSV file to write, which Excel opens.")
    ] = None,
    mark_far: Annotated[
        bool, typer.Option("--mark-far", help="Add the column far: 1 if far from every cluster.")
    ] = False,
    out_sep: data.OutSep = None,
    missing: data.Missing = None,
    below_limit: data.BelowLimit = None,
    words: data.Words = None,
    gaps: data.Gaps = None,
    rows: data.Rows = None,
    sheet: data.Sheet = None,
    header: data.Header = None,
    encoding: data.Encoding = None,
    sep: data.Sep = None,
    decimal: data.Decimal = None,
    memory: data.Memory = None,
) -> None:
    """Put new rows into saved clusters, and print them as CSV or write them to --out."""
    from kmx.cli.progress import showing_progress
    from kmx.core.files import replacing
    from kmx.core.wording import counted
    from kmx.segmentation.assignments import Assignments, marks, separator, write_csv
    from kmx.segmentation.model import load_model
    from kmx.segmentation.options import for_new_rows
    from kmx.segmentation.streams import checked_parts, csv_lines

    with data.speaking_of_options(for_new_rows) as tell:
        file, keys = data.source_and_keys(context.params)
        out_sep, saved = separator(out_sep), load_model(model)
        if out and (out.exists() or out.suffix.lower() not in (".csv", ".tsv", ".txt")):
            raise InputError(f"--out {out}: give the name of a CSV file that does not exist yet.")
        replay, parts, table = saved.read(file, keys)
        found = saved.assign_table(table, replay)
        with showing_progress():  # All parts are checked before a line is printed.
            count, notes = (
                checked_parts(parts, saved, replay) if parts else (len(found.labels), found.notes)
            )
        tell(f"{table.file}: {counted(count, 'row')}.", *notes)
        more = {"far": found.is_far.astype(int)} if mark_far else {}
        placed = Assignments(table, found.kept, found.labels, found.distances, None, **more)
        lines = csv_lines(placed, marks(table, out_sep), parts, saved, replay, mark_far)
        if out:
            with replacing(out) as draft:
                write_csv(draft, table, lines)
            tell(f"Wrote {out}")
        else:
            sys.stdout.buffer.writelines(lines)
            sys.stdout.flush()
