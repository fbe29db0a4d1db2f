"""The data keys as options of `kmx cluster` and `kmx assign`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from kmx.cli.console import say
from kmx.core.errors import InputError
from kmx.core.wording import quoted


def option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


Files = Annotated[
    list[str], typer.Argument(metavar="FILE", help="A table, a folder or glob, or a bundled set.")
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


def one_file(files: list[str]) -> str:
    """A shell turns a bare pattern into several names."""
    if len(files) > 1:
        raise InputError(
            f"Expected one FILE, found {len(files):,}: {quoted(files, 2)}. Name their folder, or "
            "put quotation marks around a pattern or a name with spaces."
        )
    return files[0]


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
