"""The sign between a text file's cells, which clevercsv finds."""

import re
from itertools import islice

from kmx.core.errors import InputError
from kmx.data.cells import UNIT
from kmx.data.readers.records import TextFile

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " ", "none": ""}
FIRST_LINES, SNIFFED_LINES, STEP, LONGEST_LINE = 100, 10, 10, 1000

_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"')
_NUMBER_WITH_COMMA = re.compile(
    r"(?<![^\s;|])[^\w\s,;|]?(?:[\d.]+,\d+|\d{1,3}(?:,\d{3})+\.\d+)%?(?![^\s;|])"
)
_UNIT_AFTER_BLANK = re.compile(rf" (?<=\d )(?:{UNIT})(?![^,;\t|])")


def find_separator(file: TextFile, given: str | None) -> str:
    """The sign that the key `sep` or Excel's line "sep=" names, else the sniffer's."""
    if given is not None:
        separator = SEPARATORS.get(given.lower(), given.replace("\\t", "\t"))
        if len(separator) > 1 or separator in ('"', "\n", "\r"):
            raise InputError(
                f"`sep` should be one character or one of {', '.join(SEPARATORS)}, but is "
                f"{given!r}.",
                ("sep",),
            )
        return separator
    with file.open() as stream:
        first = islice(filter(str.strip, stream), FIRST_LINES)
        lines = [line[:LONGEST_LINE].strip("\r\n ") for line in first]
    if lines and (declared := _DECLARATION.fullmatch(lines[0])):
        return declared[1]
    # The sniffer is slow, so it gets the lines around the header, and a few of the later ones.
    sample = list(map(_with_plain_cells, lines[:SNIFFED_LINES] + lines[SNIFFED_LINES::STEP]))
    usual = [sign for sign in ",;\t| " if 2 * sum(sign in line for line in sample) > len(sample)]
    # Blanks stand inside many cells, so they part the cells only where nothing else does.
    signs = [sign for sign in usual if sign != " "] or usual
    if len(signs) < 2:
        return "".join(signs)
    from clevercsv import Sniffer

    dialect = Sniffer().sniff("\n".join(sample), delimiters=signs)
    return (dialect and dialect.delimiter) or ""


def _with_plain_cells(line: str) -> str:
    """The line with 0 for each cell that the sniffer might cut, such as the number 1,5 kg."""
    line = _UNIT_AFTER_BLANK.sub("", _QUOTED_CELL.sub("0", line))
    return line if _is_parted_by_commas(line) else _NUMBER_WITH_COMMA.sub("0", line)


def _is_parted_by_commas(line: str) -> bool:
    """In "1,5" and "Plot 1,5" the comma may be a decimal mark, but more often it parts cells."""
    if re.search(r"[;|\t]|  ", line):
        return False
    return " " not in line or (line.count(",") == 1 and any(map(str.isalpha, line)))
