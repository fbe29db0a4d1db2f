"""The sign between a text file's cells. Python's sniffer finds it, from rows of data alone."""

import csv
import re
from collections import defaultdict
from itertools import islice

from kmx.core.errors import InputError
from kmx.data.cells import UNIT
from kmx.data.readers.records import TextFile

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " ", "none": ""}
"""Those that are rare inside a cell come first, and win where several fit."""
FIRST_LINES, SAMPLE_LINES, SNIFFED_LINES = 100, 12, 4
LONGEST_LINE = 5000

_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\s', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'"(?<![^\s,;|]")(?:[^"]|"")*"')
_NUMBER_WITH_COMMA = re.compile(
    r"(?<![^\s;|])[^\w\s,;|]?(?:[\d.]+,\d+|\d{1,3}(?:,\d{3})+\.\d+)%?(?![^\s;|])"
)
_UNIT_AFTER_BLANK = re.compile(rf" (?<=\d )(?:{UNIT})(?![^,;\t|])")
_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d])[,;| ]+(?=[^\W\d])")
_NUMBER = re.compile(r"\b\d[\d.]*")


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
        lines = islice(filter(str.strip, stream), FIRST_LINES)
        start = "\n".join(line[:LONGEST_LINE].strip("\r\n ") for line in lines)
    if declared := _DECLARATION.match(start):
        return declared[1]
    sample, sniffer = _rows_of_data(start), csv.Sniffer()
    sniffer.preferred = list(SEPARATORS.values())
    # Cells such as "1; 2" can fill every row of a short table, but not its header too.
    every_line = [*start.split("\n"), sample]
    throughout = [sign for sign in "\t;|," if all(sign in line for line in every_line)]
    signs = ["\t", *throughout] if throughout else SEPARATORS.values()
    try:
        return sniffer.sniff(sample, "".join(signs)).delimiter
    except csv.Error:  # It found no separator.
        return ""


def _rows_of_data(start: str) -> str:
    """A few lines of the usual shape, which titles, footnotes and short rows do not have."""
    lines = _QUOTED_CELL.sub("0", start).split("\n")
    first = max(3 * len(lines) // 4 - SAMPLE_LINES // 2, len(lines) // 4)
    by_shape = defaultdict(list)
    for line in map(_without_inner_signs, lines[first : first + SAMPLE_LINES]):
        shape = (len(_NUMBER.findall(line)), *map(line.count, "\t;|,"), " " in line)
        by_shape[shape].append(line)
    # Of shapes that are equally common, the one with the most numbers.
    usual = max(by_shape, key=lambda shape: (len(by_shape[shape]), shape))
    return "\n".join(by_shape[usual][:SNIFFED_LINES])


def _without_inner_signs(line: str) -> str:
    """The line without the commas and blanks that belong to a number or to a text."""
    line = _UNIT_AFTER_BLANK.sub("", re.sub("['\"]", "", line))
    if not _is_parted_by_commas(line):
        line = _NUMBER_WITH_COMMA.sub("0", line)
    line = re.sub("  +", " ", line)
    return _BETWEEN_LETTERS.sub("", line) if _NUMBER.search(line) else line


def _is_parted_by_commas(line: str) -> bool:
    """In "1,5" and "Plot 1,5" the comma may be a decimal mark, but more often it parts cells."""
    if re.search(r"[;|\t]|  ", line):
        return False
    return " " not in line or (line.count(",") == 1 and any(map(str.isalpha, line)))
