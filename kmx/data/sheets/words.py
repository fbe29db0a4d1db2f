"""What a cell means if it is no plain number: a gap, a value under a limit, or just text."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmx.core.arrays import Array
from kmx.core.groups import grouped
from kmx.core.wording import listed
from kmx.data.sheets.numbers import any_number, read_number
from kmx.data.spec import DataSpec

PLAIN, WRITTEN, GRADE, LIMIT, FAULT, BLANK, GAP, TEXT = (1 << bit for bit in range(8))
"""The meanings, as flags. A WRITTEN number has a unit or other signs, and a GRADE has its number
from the key `words`. A FAULT is nearly a number, as >100 or 5.2* is."""
NUMBER = PLAIN | WRITTEN
VALUE = NUMBER | GRADE | LIMIT | FAULT
WORD = 255 - PLAIN

# Case matters: Na and Nd are elements, and "none" is often a category.
BLANKS = frozenset(["", "?"])
NOT_AVAILABLE = BLANKS | {"NA", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "NULL"}
BRACKETS = "[](){}"
_GAP = (
    r"NA|na|<NA>|NaT|None|\\N|\.{1,3}|--?|[–—…]|#[^a-z\s]+[!?]|#N/A|#NV|Err:\d+"
    r"|(?i:nan|null|missing|n[./] ?[acrvz]\.?|k\. ?a\.?|keine angabe|s/[odi]|s\.o\.|н/д)"
    r"|(?i:unknown|not known|tb[cd])"
)
_UNDETECTED = r"ND|nd|(?i:n\.d\.?|n/d|b\.?d\.?l\.?|(<\s*)?(lo[dq]|m?dl)|not detected)|未检出"
_LIKE_A_NUMBER = r"[^a-zA-Z\pN]{0,5}\pN[^a-zA-Z:/-]*([eE][+-]?\d+)?\D{0,10}|(?i:.?(inf.*|∞))"
FEW_WORDS = 200
"""Python looks through so many sooner than Arrow compiles a pattern."""


class Word(NamedTuple):
    """Under a LIMIT, the value is that limit; `ND` states none."""

    meaning: int
    value: float = math.nan
    unit: str = ""


def read_word(word: str, decimal: str, spec: DataSpec) -> Word:
    if (grade := spec.word_values.get(word.casefold())) is not None:
        return Word(GRADE, grade)
    if word in BLANKS or word in spec.gaps or re.fullmatch(_GAP, word):
        return Word(GAP if word else BLANK)
    if re.fullmatch(_UNDETECTED, word):
        return Word(LIMIT)
    amount = re.sub("^([<＜]=?|≤)", "", word)
    if number := read_number(amount, decimal):
        value, unit = number
        if amount == word and value in gap_codes(spec):
            return Word(GAP)
        if unit == "%" and spec.percent == "fraction":
            value = float(Decimal(repr(value)) / 100)  # As a workbook stores it, to the last bit.
        return Word(WRITTEN if amount == word else LIMIT, value, unit)
    has_lone_bracket = (word[0] in BRACKETS) != (word[-1] in BRACKETS)  # The end of a cut list.
    core = word.strip(BRACKETS) if has_lone_bracket else word.lstrip("<≤>=≥~").rstrip("*")
    return Word(TEXT if any_number(core) is None else FAULT)


def gap_codes(spec: DataSpec) -> list[float]:
    """The numbers among the key `gaps`, such as -999."""
    return [code for text in spec.gaps if (code := any_number(text)) is not None]


def may_have_meaning(words: Any, spec: DataSpec) -> Array:
    """False for words that are surely TEXT, so that a million names need no look each."""
    if len(words) <= FEW_WORDS:
        return np.ones(len(words), bool)
    known = pa.array([word.lower() for word in (*BLANKS, *spec.gaps, *spec.word_values)])
    is_known = np.asarray(pc.is_in(pc.utf8_lower(words), known))
    return is_known | matches(words, f"{_LIKE_A_NUMBER}|{_GAP}|{_UNDETECTED}")


def matches(words: Any, pattern: str) -> Array:
    """For each of Arrow's strings, whether the pattern is all of it."""
    if len(words) <= FEW_WORDS:
        return np.fromiter(map(bool, map(re.compile(pattern).fullmatch, words.to_pylist())), bool)
    return np.asarray(pc.match_substring_regex(words, f"^(?:{pattern})$"))


def look_alike_notes(names: Iterable[str]) -> list[str]:
    """A note on the names that differ only in case, blanks or a final dot, if there are any."""
    groups = grouped(names, lambda n: " ".join(normalize("NFKC", n).casefold().rstrip(".").split()))
    alike = [" and ".join(map(repr, group)) for group in groups.values() if len(group) > 1]
    return [f"These names look alike, and count as different: {listed(alike, 3)}."] if alike else []
