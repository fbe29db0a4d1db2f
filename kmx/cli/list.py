"""`kmx list`."""

from typing import Annotated, Literal

import typer
from rich.table import Column, Table

from kmx.cli.console import out

Kind = Literal["algorithms", "datasets", "metrics", "studies", "tables", "figures"]


def command(
    kind: Annotated[
        Kind | None, typer.Argument(help="One kind, in detail. Left out: the names of all.")
    ] = None,
) -> None:
    """Show the algorithms, data sets, metrics, studies and views."""
    from kmx.experiment.listing import LISTS

    lines = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for each in [kind] if kind else LISTS:
        entries = list(LISTS[each]())
        if kind is None:
            lines.add_row(each, ", ".join(dict.fromkeys(name for name, _, _ in entries)))
            continue
        for name, description, params in entries:
            lines.add_row(name, description)
            for key, field in params.model_fields.items() if params else ():
                has_default = not field.is_required() and field.default not in (None, [], {})
                default = f" Default: {field.default}." if has_default else ""
                lines.add_row(f"  {field.alias or key}", (field.description or "") + default)
    out.show(lines)
