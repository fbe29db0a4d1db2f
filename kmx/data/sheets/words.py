"""What a cell means if it is no plain number: a gap, a value under a limit, or just text."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmx.core.arrays import Array
from kmx.core.wording import listed
from kmx.data.sheets.numbers import any_number, read_number
from kmx.data.spec import DataSpec

NUMBER, GRADE, LIMIT, FAULT, BLANK, GAP, TEXT = range(7)
"""A GRADE has a number from the key `words`. A FAULT is nearly a number, as >100 or 5.2* is."""
VALUES = (NUMBER, GRADE, LIMIT, FAULT)

# Case matters: Na and Nd are elements, and "none" is often a category.
BLANKS = frozenset(["", "?"])
NOT_AVAILABLE = BLANKS | {"NA", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "NULL"}
GAPS = NOT_AVAILABLE | {"na", "null", "None", "\\N", "missing", ".", "..", "-", "--", "–", "—"}
_ERROR = r"#[A-Z/0]+[!?]|#N/A|#NV|Err:\d+"
_UNDETECTED = r"ND|nd|(?i:n\.d\.?|n/d|b\.?d\.?l\.?|(<\s*)?(lo[dq]|m?dl)|not detected)|未检出"
_UNDER_LIMIT = "(?:[<＜]=?|≤)(.+)"
_LIKE_A_NUMBER = r"[^a-zA-Z\pN]{0,5}\pN[^a-zA-Z:/-]*([eE][+-]?\d+)?\D{0,10}|(?i:.?(inf.*|∞))"
BRACKETS = "[](){}"
FEW_WORDS = 200
"""Python looks through so many sooner than Arrow compiles a pattern."""


def read_word(word: str, decimal: str, spec: DataSpec) -> tuple[int, float, str]:
    """A trimmed cell's meaning, its value or limit, and its unit. `ND` states no limit."""
    if (grade := spec.word_values.get(word.casefold())) is not None:
        return GRADE, grade, ""
    if word in GAPS or word in spec.gaps:
        return GAP if word else BLANK, math.nan, ""
    if number := read_number(word, decimal):
        return (GAP, math.nan, "") if number[0] in gap_codes(spec) else (NUMBER, *number)
    if re.fullmatch(_ERROR, word):
        return GAP, math.nan, ""
    if re.fullmatch(_UNDETECTED, word):
        return LIMIT, math.nan, ""
    if (under := re.fullmatch(_UNDER_LIMIT, word)) and (limit := read_number(under[1], decimal)):
        return LIMIT, *limit
    core = word.strip(BRACKETS) if has_lone_bracket(word) else word.lstrip("<≤>=≥~").rstrip("*")
    is_fault = any_number(core) is not None
    return FAULT if is_fault else TEXT, math.nan, ""


def has_lone_bracket(word: str) -> bool:
    """As the first and last cells have when a list such as [1, 2, 3] is cut at its commas."""
    return (word[0] in BRACKETS) != (word[-1] in BRACKETS)


def gap_codes(spec: DataSpec) -> list[float]:
    """The numbers among the key `gaps`, such as -999."""
    return [code for text in spec.gaps if (code := any_number(text)) is not None]


def may_have_meaning(words: Any, spec: DataSpec) -> Array:
    """False for words that are surely TEXT, so that a million names need no look each."""
    if len(words) <= FEW_WORDS:
        return np.ones(len(words), bool)
    known = pa.array([word.lower() for word in (*GAPS, *spec.gaps, *spec.word_values)])
    is_known = pc.is_in(pc.utf8_lower(words), known).to_numpy(zero_copy_only=False)
    return is_known | matches(words, f"{_LIKE_A_NUMBER}|{_ERROR}|{_UNDETECTED}")


def matches(words: Any, pattern: str) -> Array:
    """For each of Arrow's strings, whether the pattern is all of it."""
    if len(words) <= FEW_WORDS:
        return np.fromiter(map(bool, map(re.compile(pattern).fullmatch, words.to_pylist())), bool)
    return pc.match_substring_regex(words, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def look_alike_notes(names: Iterable[str]) -> list[str]:
    """A note on the names that differ only in case, blanks or a final dot, if there are any."""
    spellings = defaultdict(list)
    for name in names:
        plain = " ".join(normalize("NFKC", name).casefold().rstrip(".").split())
        spellings[plain].append(name)
    alike = [" and ".join(map(repr, group)) for group in spellings.values() if len(group) > 1]
    return [f"These names look alike, and count as different: {listed(alike, 3)}."] if alike else []
