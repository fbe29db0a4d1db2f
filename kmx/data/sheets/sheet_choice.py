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
    """The one with the most numbers, unless a sheet before it could be meant as well."""
    counts = [sheet.numbers for sheet in sheets]
    best = max(range(len(sheets)), key=lambda at: (counts[at], len(sheets[at].head)))
    for earlier, count in zip(sheets[:best], counts, strict=False):
        is_table = count >= max(ENOUGH_NUMBERS, counts[best] / DWARFED)
        if is_table and not earlier.describes(sheets[best]):
            raise InputError(
                f"{file}: the sheet {earlier.name!r} holds about {count:,} numbers, but "
                f"{sheets[best].name!r} holds {counts[best]:,}. Choose one with `sheet`."
            )
    return sheets[best].name
