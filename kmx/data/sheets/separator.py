"""The sign between a text file's cells."""

import re
from statistics import mode

from kmx.core.errors import InputError
from kmx.data.sheets.numbers import any_number, unit_of

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " ", "none": ""}
"""Of two that fit equally, the first is taken, since cells hold it more rarely."""
QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"')
FIRST_COLUMN = ("1", "x1")
DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)


def find_separator(lines: list[str], given: str | None, documents: str | None = None) -> str:
    """The sign that the key `sep` or Excel's line "sep=" names, else the one that best cuts lines.

    That is a sign which most lines have, and equally often, even where its rivals fail, as in the
    header. Of several, it is the one that leaves the most digits in cells that are numbers.
    `documents` is the key `text`.
    """
    if given is not None:
        separator = SEPARATORS.get(given.lower(), given.replace("\\t", "\t"))
        if len(separator.encode()) > 1 or separator in ('"', "\n", "\r"):
            raise InputError(
                f"`sep` should be one ASCII character or one of {', '.join(SEPARATORS)}, but is "
                f"{given!r}.",
                ("sep",),
            )
        return separator
    if lines and (declared := DECLARATION.fullmatch(lines[0])):
        return declared[1]
    lines = [line for line in lines if not line.startswith("# ")] or lines
    signs = [s for s in SEPARATORS.values() if s and 2 * sum(s in n for n in lines) > len(lines)]
    middle, start = lines[len(lines) // 2], "\n".join(lines)
    if "\t" in signs:  # No cell holds a tab, but tabs and blanks may be mixed.
        signs = [s for s in signs if not any("\t" in cell.strip() for cell in split(middle, s))]
        signs += [" "] * (" " not in signs and any(re.search(r"\d +-?\d", n) for n in lines))
    # Blanks stand inside many cells, so they compete only where they leave no number in pieces.
    pieces = [piece for piece in middle.split() if re.search(r"[\d,;|]", piece)]
    if len(signs) > 1 and " " in signs and not all(map(_is_number, pieces[:100])):
        signs.remove(" ")
    lengths = [len(line.split()) for line in lines]
    is_ragged = 2 * lengths.count(mode(lengths)) < len(lines) > 10
    if is_ragged and 2 * len(re.findall(r"[^\W\d]", start)) > len(start):
        counts = {sign: [line.count(sign) for line in lines] for sign in signs}
        # Sentences, one in each line, unless some sign comes equally often in nearly all.
        signs = [s for s in signs if counts[s].count(mode(counts[s])) > 0.9 * len(lines)]
    if documents is not None:  # Blanks part their words, and a sign before a blank their clauses.
        clauses = [s for s in ",;" if 2 * start.count(f"{s} ") > start.count(s)]
        barred = [" ", *(clauses if documents in FIRST_COLUMN else [])]
        is_one_name = lines[0].casefold() == documents.casefold()
        signs = [sign for sign in signs if sign not in barred and not is_one_name]
    if len(signs) < 2:
        return "" if signs == [" "] and unit_of(middle) else "".join(signs)  # "12 kg" is one cell.
    rows = {sign: [split(line, sign) for line in lines] for sign in signs}
    usual = {sign: mode(map(len, rows[sign])) for sign in signs}
    fits = [{s for s in signs if len(rows[s][at]) == usual[s]} for at in range(len(lines))]

    def merit(sign: str) -> tuple[bool, int]:
        fits_alone = any(sign in fit and len(fit) < len(signs) for fit in fits)
        last = [row[:100] for row in rows[sign][len(lines) // 2 :][:10]]
        if sign == " ":  # In "Plot 1,25" the comma more likely parts two cells.
            last = [row for row in last if all(map(_is_number, row))]
        numbers = [cell for row in last for cell in row if _is_number(cell)]
        return fits_alone, sum(map(str.isdigit, "".join(numbers)))

    return max(signs, key=merit)


def split(line: str, sign: str) -> list[str]:
    """The cells of a line that has no quoted ones."""
    return line.split() if sign == " " else line.split(sign or "\n")


def _is_number(cell: str) -> bool:
    return any_number(cell.strip()) is not None
