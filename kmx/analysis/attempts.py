"""Showing what can be shown, with a note on the rest."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from kmx.core.errors import Refused

Item = TypeVar("Item")
Made = TypeVar("Made")

MOST_REASONS = 3


def attempt(items: Iterable[Item], make: Callable[[Item], Made]) -> tuple[list[Made], list[str]]:
    """What `make` gives for each item, and a note on those that it refuses.

    If it refuses them all, so does this.
    """
    made, refusals = [], []
    for item in items:
        try:
            made.append(make(item))
        except Refused as refusal:
            refusals.append(str(refusal).rstrip(".") + ".")
    reasons = shortened(refusals)
    if not made:
        raise Refused(" ".join(reasons) or "There are no trials to show.")
    return made, [f"Left out: {' '.join(reasons)}"] if reasons else []


def shortened(sentences: Iterable[str]) -> list[str]:
    """The first few different sentences, and a count of the rest."""
    kept = list(dict.fromkeys(sentences))
    if len(kept) > MOST_REASONS:
        kept[MOST_REASONS:] = [f"And {len(kept) - MOST_REASONS} more."]
    return kept


def attempt_each(
    items: Iterable[Item], make: Callable[[Item], Made]
) -> tuple[dict[Item, Made], list[str]]:
    """As `attempt`, with each result under its item."""
    pairs, notes = attempt(items, lambda item: (item, make(item)))
    return dict(pairs), notes
