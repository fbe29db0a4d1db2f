"""Columns whose values are names, even where they are written as numbers."""

import re

import numpy as np
import pandas as pd

from kmx.core.arrays import Vector

MOST_LEVELS = 30
SHORTEST_SCALE = 5  # Ratings have five points or more, and several questions share them.
SCALE_COLUMNS = 3
CODE_NAME = re.compile(
    "branch|brand|category|channel|city|class|code|country|county|department|district|ethnicity|"
    "gender|group|industry|kind|occupation|postcode|province|race|region|religion|sector|segment|"
    "sex|site|state|status|store|type|zip|zipcode|zone",
    re.IGNORECASE,
)
RARE = "(rare)"
SYNONYMS = {"y": "yes", "true": "yes", "n": "no", "false": "no", "m": "male", "f": "female"}


def coded_columns(numbers: pd.DataFrame) -> list[str]:
    """The columns with two values, with a code's name, or that just number three or four things."""
    values = {name: _few_values(column.to_numpy()) for name, column in numbers.items()}
    from_one = [name for name, own in values.items() if _counts_from_one(own)]
    lone = from_one if len(from_one) < SCALE_COLUMNS else []
    return [
        str(name)
        for name, own in values.items()
        if len(own) == 2 or (name in lone and len(own) < SHORTEST_SCALE) or _is_code(numbers[name])
    ]


def _few_values(column: Vector) -> Vector:
    """The column's different values, or none if there are too many for a category."""
    for part in (column[: 10 * MOST_LEVELS], column):  # Most columns fail at once.
        values = pd.unique(part[~np.isnan(part)])
        if len(values) > MOST_LEVELS:
            return values[:0]
    return np.sort(values)


def _counts_from_one(values: Vector) -> bool:
    return len(values) > 2 and np.array_equal(values, np.arange(len(values)) + 1)


def _is_code(column: pd.Series) -> bool:
    """Whole numbers that repeat, under a name such as Region or bloodGroup, but not group size."""
    is_named = has_code_name(column)
    return is_named and not (column % 1).any() and 2 * column.nunique() <= len(column)


def has_code_name(column: pd.Series) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", str(column.name))
    return bool(words and CODE_NAME.fullmatch(words[-1]))


def as_category(column: pd.Series, levels: list[str] | None = None) -> pd.Categorical:
    """The column with texts for its levels. Yes, YES and Y are one level.

    If `levels` are given, any other becomes a gap.
    """
    found = pd.Categorical(column)
    texts = [f"{x + 0:.15g}" if isinstance(x, float) else str(x) for x in found.categories]
    if levels is None:
        counts = found.value_counts().set_axis(texts)
        ranked = sorted(counts[counts > 0].items(), key=lambda own: (-len(own[0]), -own[1]))
        spellings = {_key(text): text for text, _ in reversed(ranked)}  # The fullest and commonest.
        levels = [text for text in dict.fromkeys(texts) if spellings.get(_key(text)) == text]
    places = {_key(level): at for at, level in enumerate(levels)}
    codes = np.array([*(places.get(_key(text), -1) for text in texts), -1])
    return pd.Categorical.from_codes(codes[found.codes], levels)


def _key(level: str) -> str:
    return SYNONYMS.get(folded := level.casefold(), folded)


def pooled(column: pd.Series, levels: list[str]) -> pd.Categorical:
    """With these levels, and a last one, RARE, for all others."""
    levels = [*(level for level in levels if level != RARE), RARE]
    found = as_category(column, levels)
    found[found.isna() & column.notna().to_numpy()] = RARE
    return found
