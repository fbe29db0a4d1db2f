"""The subcommands of `kmx`."""

from importlib import import_module
from typing import Annotated

import typer

import kmx

COMMANDS = ("run", "compare", "report", "cluster", "assign", "verify", "list", "init", "compile")

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"kmx {kmx.__version__}")
        raise typer.Exit


@app.callback()
def _kmx(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Fast exact k-means, and experiments from a YAML file to a paper's tables."""


for _name in COMMANDS:
    app.command(_name)(import_module(f"kmx.cli.{_name}").command)
