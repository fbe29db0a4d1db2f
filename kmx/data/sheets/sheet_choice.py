"""Which of a workbook's sheets holds the data."""

from dataclasses import dataclass

from kmx.core.errors import InputError
from kmx.data.cells import Cell, text_of
from kmx.data.sheets.numbers import any_number

ENOUGH_NUMBERS = 10
"""A sheet with fewer may be a cover with a year and a version."""
DWARFED = 5


@dataclass
class Glimpse:
    """A sheet's first rows, and how many times as many cells the whole has."""

    name: str
    head: list[list[Cell]]
    scale: float

    @property
    def numbers(self) -> int:
        count = sum(any_number(cell) is not None for row in self.head for cell in row if cell != "")
        return round(count * self.scale)

    def describes(self, other: "Glimpse") -> bool:
        """Whether one of its columns lists the other's column names, as a codebook does."""
        columns = [set(map(text_of, cells)) for cells in zip(*self.head, strict=True)]
        for row in other.head[:10]:
            names = {cell.strip() for cell in row if isinstance(cell, str)} - {""}
            if any(2 * len(names & cells) > max(len(names), 3) for cells in columns):
                return True
        return False


def choose_sheet(sheets: list[Glimpse], file: str) -> str:
    """The one with the most numbers, unless it is a codebook or an earlier one is a table too."""
    counts = [sheet.numbers for sheet in sheets]
    best = max(range(len(sheets)), key=lambda at: (counts[at], len(sheets[at].head)))
    for at, (other, count) in enumerate(zip(sheets, counts, strict=True)):
        cells = sum(cell != "" for row in other.head for cell in row) * other.scale
        is_table = count >= max(ENOUGH_NUMBERS, min(counts[best] / DWARFED, 0.7 * cells))
        is_rival = (at < best and not other.describes(sheets[best])) or sheets[best].describes(
            other
        )
        if at != best and is_table and is_rival:
            raise InputError(
                f"{file}: the sheet {other.name!r} holds about {count:,} numbers, but "
                f"{sheets[best].name!r} holds {counts[best]:,}. Choose one with `sheet`."
            )
    return sheets[best].name
