"""`kmx list`."""

from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table

from kmx.cli.console import out

if TYPE_CHECKING:
    from kmx.core.params import Params

DIRECTIONS = {True: " Higher is better.", False: " Lower is better.", None: ""}


class Kind(StrEnum):
    algorithms = "algorithms"
    datasets = "datasets"
    metrics = "metrics"
    studies = "studies"
    tables = "tables"
    figures = "figures"


def command(
    kind: Annotated[
        Kind | None, typer.Argument(help="One kind, in detail. Left out: the names of all.")
    ] = None,
) -> None:
    """Show the algorithms, data sets, metrics, studies and views."""
    lines = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for each in [kind] if kind else Kind:
        entries = list(LISTS[each]())
        if kind is None:
            lines.add_row(each.value, ", ".join(dict.fromkeys(name for name, _, _ in entries)))
            continue
        for name, description, params in entries:
            lines.add_row(name, description)
            for key, field in params.model_fields.items() if params else ():
                has_default = not field.is_required() and field.default not in (None, [], {})
                default = f" Default: {field.default}." if has_default else ""
                lines.add_row(f"  {field.alias or key}", (field.description or "") + default)
    out.show(lines)


Entries = Iterator[tuple[str, str, "type[Params] | None"]]


def _algorithms() -> Entries:
    from kmx.experiment.user_code.code import registered
    from kmx.tasks import TASKS

    for task in TASKS:
        for name, algorithm in TASKS[task].algorithms.items():
            yield name, algorithm.description + _of_task(task), algorithm.params
    for name, target in registered("algorithm").items():
        yield name, f"From an installed package: {target}", None


def _metrics() -> Entries:
    from kmx.tasks import TASKS

    for task in TASKS:
        for name, metric in TASKS[task].metrics_with(TASKS[task].algorithms).items():
            direction = DIRECTIONS[metric.higher_is_better]
            yield name, metric.description + direction + _of_task(task), None


def _datasets() -> Entries:
    from kmx.data.catalogue import CATALOGUE

    return ((name, entry.description, None) for name, entry in CATALOGUE.items())


def _studies() -> Entries:
    from kmx.experiment.config.reading import bundled_studies, read_config

    return (
        (name, read_config(path).config.title, None) for name, path in bundled_studies().items()
    )


def _views(kind: Kind) -> Entries:
    from kmx.analysis.views import TABLES
    from kmx.report.figures import FIGURES

    for name, view in (TABLES if kind is Kind.tables else FIGURES).items():
        yield name, (view.__doc__ or "").strip().partition("\n")[0], view


LISTS = {
    Kind.algorithms: _algorithms,
    Kind.datasets: _datasets,
    Kind.metrics: _metrics,
    Kind.studies: _studies,
    Kind.tables: lambda: _views(Kind.tables),
    Kind.figures: lambda: _views(Kind.figures),
}


def _of_task(task: str) -> str:
    return "" if task == "cluster" else f" (task: {task})"
