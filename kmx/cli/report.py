"""`kmx report`."""

from pathlib import Path
from typing import Annotated

import typer

from kmx.cli.console import say


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")],
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="ALGORITHM",
            help="Test the others against it. [default: kmeans++, else kmeans, else the first]",
        ),
    ] = None,
) -> None:
    """Write one self-contained HTML page, with its figures and tables as files."""
    from kmx.report.study import PAGE_NAME, write_report

    for warning in write_report(folder, baseline):
        say(warning)
    say(f"Figures (PNG, PDF) are in {folder / 'figures'}, and tables (CSV) in {folder / 'tables'}.")
    print(folder / PAGE_NAME)
