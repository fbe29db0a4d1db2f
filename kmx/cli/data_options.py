"""The data keys as options of `kmx cluster` and `kmx assign`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from kmx.cli.console import say
from kmx.core.errors import InputError


def option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


Files = Annotated[
    list[str], typer.Argument(metavar="FILE", help="A table; its folder or files; a bundled set.")
]
Sheet = Annotated[str | None, option("NAME", "A workbook's sheet, or a MAT or NPZ variable.")]
Header = Annotated[int | None, option("ROW", "The row of column names; 0 for none.")]
Encoding = Annotated[str | None, option("NAME", "A text file's encoding, such as cp1251.")]
Sep = Annotated[str | None, option("SIGN", "The separator: a character, tab, space or none.")]
Decimal = Annotated[str | None, option("SIGN", "The decimal mark: a point or a comma.")]
Rows = Annotated[int | None, option("N", "Use the first N rows.")]
Missing = Annotated[str | None, option("HOW", "For gaps: auto, error, drop, mean, median or zero.")]
BelowLimit = Annotated[str | None, option("HOW", "For cells such as <0.01 or ND: half or error.")]
Words = Annotated[list[str] | None, option("good=85,...", "Numbers for words.")]
Gaps = Annotated[list[str] | None, option("CELL", "A further sign of a gap, such as -999.")]
Memory = Annotated[str | None, option("SIZE", "Read in parts what needs more, such as 500MB.")]
OutSep = Annotated[str | None, option("SIGN", "The separator to write. [default: that of FILE]")]


def source_and_keys(options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """FILE and the data keys. Several files, as a shell makes of a glob, are one table."""
    from kmx.segmentation.options import data_keys

    keys = data_keys(options)
    if len(names := keys.pop("files")) == 1:
        return names[0], keys
    for name in (name for name in names if not Path(name).exists()):
        raise InputError(
            f"Found {len(names):,} arguments for FILE, but there is no file {name!r}. Put "
            "quotation marks around a name with spaces, and commas between an option's values."
        )
    for name in (name for name in names if Path(name).is_dir() and "=" not in Path(name).name):
        raise InputError(f"{name} is a folder among several arguments. Name its files: {name}/*")
    paths = [Path(name).parent.resolve() / Path(name).name for name in names]
    try:
        folder = os.path.commonpath([path.parent for path in paths])
    except ValueError:
        raise InputError("The files are on different drives. Put them on one.") from None
    return folder, keys | {"files": [*map(str, paths)]}


@contextmanager
def speaking_of_options(adapt: Callable[[str], str] = str) -> Iterator[Callable[..., None]]:
    """Errors name options in place of data keys, as do the notes that its value says."""
    from kmx.segmentation.options import as_options

    def tell(*notes: str) -> None:
        for note in notes:
            say(as_options(adapt(note)))

    try:
        yield tell
    except InputError as error:
        raise InputError(as_options(adapt(str(error).removeprefix("config: ")))) from None
