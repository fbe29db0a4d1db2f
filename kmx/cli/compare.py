"""kmx compare"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from kmx.cli.console import say
from kmx.core.errors import InputError

if TYPE_CHECKING:
    from kmx.analysis.comparison import Request
    from kmx.analysis.grid import Grid

PICTURE_FORMATS = (".pdf", ".png")


def command(
    folders: Annotated[
        list[Path] | None,
        Argument(metavar="DIR", help="Result folders; by default the runs under results/."),
    ] = None,
    metric: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A metric to show; may be repeated. By default, all."),
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="ALGORITHM", help="Test the other algorithms against it.")
    ] = None,
    relative: Annotated[
        str | None,
        Option(metavar="best|ALGORITHM", help="Show the table `paper` in per cent from that mean."),
    ] = None,
    table: Annotated[
        list[str] | None,
        Option(
            metavar="KIND",
            help="means, medians, paper, baseline, ranks, effort, data or all; may be repeated.",
        ),
    ] = None,
    format: Annotated[
        Literal["table", "csv", "json", "markdown", "latex"], Option(help="How to write them.")
    ] = "table",
    diagram: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the critical-difference diagram, as PDF or PNG."),
    ] = None,
) -> None:
    """Tables and significance tests over one or many result folders."""
    from kmx.analysis.comparison import Request
    from kmx.analysis.folders import open_grids

    if diagram and diagram.suffix.lower() not in PICTURE_FORMATS:
        raise InputError(f"--diagram {diagram}: give a name that ends in .pdf or .png.")
    grids, remarks = open_grids(folders or []), []
    request = Request(_listed(metric), baseline, _listed(table), relative)
    tables, left_out = request.tables(grids)
    if diagram:
        remarks.append(_draw(diagram, request, list(grids.values())))
    if format == "table":
        from kmx.cli.terminal import print_tables

        print_tables(tables)
        if any(grid.has_trials for grid in grids.values()) and not (baseline or table or relative):
            remarks.append(
                "--baseline NAME adds p-values and intervals; --table all shows every table."
            )
    else:
        from kmx.report.formats import render

        # As bytes, so that a redirected file is UTF-8 whatever the terminal's encoding.
        sys.stdout.buffer.write(render(tables, format).encode(errors="replace"))
        sys.stdout.buffer.flush()
        if format == "csv":
            remarks += [note for shown in tables for note in shown.notes]
    for remark in dict.fromkeys([*left_out, *remarks]):
        say(remark)


def _listed(options: list[str] | None) -> list[str]:
    """Values given one by one, or with commas."""
    return list(dict.fromkeys(name.strip() for text in options or [] for name in text.split(",")))


def _draw(target: Path, request: "Request", grids: list["Grid"]) -> str:
    from kmx.analysis.ranks import ranking
    from kmx.core.files import replacing
    from kmx.report.drawing import draw
    from kmx.report.figures.critical_difference import CriticalDifference

    if len(grids) > 1:
        raise InputError("--diagram needs folders that share their data or their algorithms.")
    [grid] = grids
    metric = next(iter(request.metrics_of(grid, "ranks") or grid.metrics))
    drawing = draw(CriticalDifference().of(ranking(grid, metric), metric), pdf=True)
    with replacing(target) as draft:
        draft.write_bytes(drawing.pdf if target.suffix.lower() == ".pdf" else drawing.png)
    return f"Wrote {target}. {drawing.title}. {drawing.caption}"
