"""What a cell means if it is no number: a gap, a value under a limit, or just text."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal
from unicodedata import normalize

from kmx.core.wording import listed
from kmx.data.cells import read_number
from kmx.data.spec import DataSpec

# Case matters: Na and Nd are elements, and "none" is often a category.
BLANKS = frozenset(["", "?"])
NOT_AVAILABLE = BLANKS | {"NA", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "NULL"}
GAPS = NOT_AVAILABLE | {"na", "null", "None", "\\N", "missing", ".", "..", "-", "--", "–", "—"}
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A|#NV|Err:\d+")
UNDETECTED = re.compile(
    r"ND|nd|(?i:n\.d\.?|n/d|b\.?d\.?l\.?|(<\s*)?(lo[dq]|m?dl)|not detected)|未检出"
)
UNDER_LIMIT = re.compile("(?:[<＜]=?|≤)(.+)")

Meaning = Literal["value", "gap", "limit", "text"]


def meaning_of(word: str, spec: DataSpec) -> Meaning:
    """A "value" is a word to which the key `words` gives a number. The empty word is a gap."""
    if word.casefold() in spec.word_values:
        return "value"
    if word in GAPS or word in spec.gaps or SPREADSHEET_ERROR.fullmatch(word):
        return "gap"
    if detection_limit(word, ".") is not None or detection_limit(word, ",") is not None:
        return "limit"
    return "text"


def detection_limit(word: str, decimal: str) -> float | None:
    """The limit in `<0.01`; NaN for `ND`, which states none; None for any other text."""
    if UNDETECTED.fullmatch(word):
        return math.nan
    found = UNDER_LIMIT.fullmatch(word)
    number = found and read_number(found[1], decimal)
    return number[0] if number else None


def look_alike_notes(names: Iterable[str]) -> list[str]:
    """A note on the names that differ only in case, blanks or a final dot, if there are any."""
    spellings = defaultdict(list)
    for name in names:
        plain = " ".join(normalize("NFKC", name).casefold().rstrip(".").split())
        spellings[plain].append(name)
    alike = [" and ".join(map(repr, group)) for group in spellings.values() if len(group) > 1]
    return [f"These names look alike, and count as different: {listed(alike, 3)}."] if alike else []
