"""Keeping people's names out of a report that may be passed on."""

import re
from collections import Counter

import pandas as pd

from kmx.data.preparation.categories import MOST_LEVELS, has_code_name, pooled

HEADING = re.compile(
    r"((first|last|full|given|family|sur)[ _]?)?name|e-?mail([ _]?address)?|"
    r"(customer|client|user|person|student|patient|employee|member|respondent)([ _]?name)?",
    re.IGNORECASE,
)
ADDRESS = re.compile(r"\S+@\S+\.\w+|(Mrs?|Ms|Miss|Dr|Prof|Herr|Frau|Mme|Sra?)\.? \D+")
MOST_KINDS = 4  # Under such a heading, a few levels are kinds, as new and returning customers are.
LEAST_ROWS = 10


def names_people(column: pd.Series) -> bool:
    """By a category's heading, or because four in five of its levels are written as names are."""
    if HEADING.fullmatch(str(column.name)) and len(column.cat.categories) > MOST_KINDS:
        return True
    if not len(levels := column.cat.categories[:: len(column.cat.categories) // 200 + 1]):
        return False
    words = [level.replace(",", " ").split() for level in levels]
    # Very High and North East are written so too, but such labels share their words.
    uses = Counter(word for own in words for word in own)
    are_varied = max(uses.values(), default=0) <= len(levels) / 3
    count = sum(map(_is_full_name, words)) if are_varied and not has_code_name(column) else 0
    return max(count, sum(map(bool, map(ADDRESS.fullmatch, levels)))) >= 0.8 * len(levels)


def _is_full_name(words: list[str]) -> bool:
    are_letters = all(re.sub("['’.-]", "", word).isalpha() for word in words)
    return 2 <= len(words) <= 4 and are_letters and (words[0][0] + words[-1][0]).isupper()


def without_rare_levels(column: pd.Series, takes_part: bool) -> pd.Categorical:
    """A level of a few rows may be one person, whatever it reads. So may one of very many."""
    counts = column.value_counts(sort=False)
    is_shown = counts >= min(LEAST_ROWS, max(len(column) / 10, 3))
    is_shown &= takes_part or len(counts) <= MOST_LEVELS
    return pooled(column, list(counts.index[is_shown])) if len(counts) > 2 else column.array
