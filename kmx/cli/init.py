"""`kmx init`."""

from pathlib import Path
from typing import Annotated

import typer

from kmx.core.errors import InputError
from kmx.core.files import replacing

TEMPLATES = Path(__file__).with_name("templates")


def command(
    config: Annotated[Path, typer.Argument(metavar="FILE", help="The config to write.")] = Path(
        "experiment.yaml"
    ),
    own: Annotated[
        bool, typer.Option("--own", help="Add an example of your own algorithm, in mylab.py.")
    ] = False,
    paper: Annotated[
        bool, typer.Option("--paper", help="A paper's experiments on a new seeding, in seeding.py.")
    ] = False,
) -> None:
    """Write a starter config."""
    if not config.suffix:
        config = config / "experiment.yaml" if config.is_dir() else config.with_suffix(".yaml")
    if own and paper:
        raise InputError("Give --own or --paper, not both.")
    files = {config: "starter.yaml"}
    if paper:
        files = {config: "paper.yaml", config.with_name("seeding.py"): "seeding.py.txt"}
    if own:
        files = {config: "own.yaml", config.with_name("mylab.py"): "mylab.py.txt"}
    for target in files:
        if target.exists():
            raise InputError(f"{target} exists already. Move it, or name a file in another folder.")
    for target, template in files.items():
        with replacing(target) as draft:
            draft.write_bytes((TEMPLATES / template).read_bytes())
    print(f"Wrote {' and '.join(map(str, files))}. Run it with: kmx run {config}")
