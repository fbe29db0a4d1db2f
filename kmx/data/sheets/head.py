"""The top of a sheet as arrays, from which its layout is judged."""

import numpy as np

from kmx.core.arrays import Array
from kmx.data.cells import Cells, as_list, text_of
from kmx.data.sheets.numbers import any_number, unit_of
from kmx.data.sheets.words import FAULT, GRADE, TEXT, read_word
from kmx.data.spec import DataSpec

MOST_ROWS, MOST_COLUMNS, LEAST_ROWS, LEAST_CELLS = 1000, 300, 60, 1000


class Head:
    """The first rows that are not empty.

    Attributes:
        rows: Their positions in the file.
        lower: Those that are surely data, and so show which columns are `numeric`.
        is_word: The cells with other text than a gap or a value under a limit.
        values, misplaced: How many numbers, and words, each row has in the numeric columns.
    """

    def __init__(self, cells: Cells, spec: DataSpec) -> None:
        columns = list(cells.columns.values())[:MOST_COLUMNS]
        texts: Array = np.zeros((0, len(columns)), object)
        for start in range(0, min(len(cells), MOST_ROWS), LEAST_ROWS):
            part = [[*map(text_of, as_list(c[start : start + LEAST_ROWS]))] for c in columns]
            texts = np.vstack([texts, np.array(part, object).T])
            if (texts != "").any(1).sum() >= LEAST_ROWS and np.sum(texts != "") > LEAST_CELLS:
                break
        self.file, self.rows = cells.file, np.flatnonzero((texts != "").any(1))
        self.texts = texts = texts[self.rows]
        self.filled, self.is_word = texts != "", np.zeros(texts.shape, bool)
        self.numbers = np.array([*map(any_number, texts.flat)], float).reshape(texts.shape)
        self.lower = slice(len(texts) // (2 if len(texts) < 12 else 4), None)
        for at in zip(*np.nonzero(self.filled & np.isnan(self.numbers)), strict=True):
            meaning, value, _ = read_word(texts[at], ".", spec)
            self.numbers[at] = value if meaning == GRADE else np.nan
            self.is_word[at] = meaning == TEXT or (meaning == FAULT and texts[at][0] not in "<≤")
        # A cell such as 24h is a column's name, not a number, if no cell below it has a unit.
        for at, text in np.ndenumerate(texts[: self.lower.start]):
            has_unit = text.strip("0123456789.,-") and unit_of(text)
            if has_unit and not any(map(unit_of, texts[self.lower, at[1]])):
                self.numbers[at], self.is_word[at] = np.nan, True
        self.is_number = ~np.isnan(self.numbers)
        self.is_fraction = self.numbers > np.floor(self.numbers)
        numbers, words = self.is_number[self.lower].sum(0), self.is_word[self.lower].sum(0)
        self.numeric = numbers >= np.maximum(words, 1)
        self.values = self.is_number[:, self.numeric].sum(1)
        self.misplaced = self.is_word[:, self.numeric].sum(1)

    def __len__(self) -> int:
        return len(self.rows)

    @np.errstate(all="ignore")
    def is_outside(self, at: int, rows: slice, slack: float = 0) -> Array:
        """Which of a row's numbers lie beyond the range of `rows` by over `slack` ranges."""
        low, high = np.fmin.reduce(self.numbers[rows]), np.fmax.reduce(self.numbers[rows])
        return np.maximum(low - self.numbers[at], self.numbers[at] - high) > slack * (high - low)
