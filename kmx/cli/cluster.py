"""`kmx cluster`."""

from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

import typer

from kmx.cli import data_options as data
from kmx.cli.console import say
from kmx.cli.data_options import option

if TYPE_CHECKING:
    from kmx.segmentation.findings import Findings

SHOWN_COLUMNS = 30
SHOWN_ROWS = 15
SPREADSHEET_ROWS = 1_048_576


def command(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A table, or a bundled set's name.")],
    k: Annotated[
        str, typer.Option("-k", "--k", metavar="K", help="A number, auto, or a range such as 2-15.")
    ] = "auto",
    algorithm: Annotated[
        str, typer.Option(metavar="NAME", help="One of `kmx list algorithms`.")
    ] = "kmeans-search",
    out: Annotated[
        Path | None, option("DIR", "Where to write. [default: results/FILE-clusters]")
    ] = None,
    scale: Annotated[
        str, typer.Option(metavar="HOW", help="auto, none, zscore, minmax or log.")
    ] = "auto",
    label: Annotated[str | None, option("COLUMN", "Known classes, to compare with.")] = None,
    labels: Annotated[str | None, option("FILE", "The same from a file, one per row.")] = None,
    id: Annotated[str | None, option("COLUMN", "The column that names the rows.")] = None,
    columns: Annotated[list[str] | None, option("A,B", "Use these columns only.")] = None,
    drop: Annotated[list[str] | None, option("A,B", "Leave these columns out.")] = None,
    missing: data.Missing = None,
    below_limit: data.BelowLimit = None,
    words: Annotated[list[str] | None, option("good=85,...", "Numbers for words.")] = None,
    gaps: Annotated[
        list[str] | None, option("CELL", "A further sign of a gap, such as -999.")
    ] = None,
    rows: data.Rows = None,
    sheet: data.Sheet = None,
    header: data.Header = None,
    encoding: data.Encoding = None,
    sep: data.Sep = None,
    decimal: data.Decimal = None,
    graph: Annotated[
        str | None, option("KIND", "FILE lists edges: undirected or directed.")
    ] = None,
    sha256: Annotated[str | None, option("SUM", "The checksum, if FILE is a URL.")] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The first random seed.")] = 0,
) -> None:
    """Cluster the rows of one file, with no config."""
    with data.speaking_of_options():
        from kmx.core.output_folder import write_folder
        from kmx.data.spec import parse_spec, source_key
        from kmx.segmentation.folder import FILES, require_free
        from kmx.segmentation.options import data_keys, parse_k
        from kmx.segmentation.sheet import read_sheet

        wanted = parse_k(k)
        spec = parse_spec(source_key(file) | data_keys(context.params), Path())
        folder = out or Path("results", f"{spec.title}-clusters")
        inputs = [path for path in (spec.path, spec.labels) if path]
        require_free(folder, inputs)
        table = read_sheet(spec)
        data.say_notes(table.notes)

        # After the file has been read, so that a fault in it is reported at once.
        from kmx.segmentation.findings import find_clusters
        from kmx.segmentation.output import writers

        findings = find_clusters(table, wanted, algorithm, seed)
        files = writers(findings)
        kept = write_folder(folder, files, replaces=FILES)
    _print(findings)
    for note in kept:
        say(note)
    say(f"Wrote {', '.join(files)} to {folder}")
    if len(table.table) >= SPREADSHEET_ROWS:
        say(f"A spreadsheet shows only the first {SPREADSHEET_ROWS:,} lines of assignments.csv.")


def _print(findings: "Findings") -> None:
    from kmx.cli.console import out
    from kmx.cli.terminal import print_table
    from kmx.segmentation.verdict import choice_table

    if findings.choice:
        print_table(choice_table(findings.choice, len(findings.grouping.labels)))
        out.print(fill(findings.verdict, out.width), style="bold", end="\n\n")
    print_table(findings.sizes())
    print_table(findings.centers(SHOWN_COLUMNS))
    if findings.grouping.k > 1:
        print_table(findings.separating())
    for table in findings.label_tables(SHOWN_ROWS):
        print_table(table)
