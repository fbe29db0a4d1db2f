"""Showing what can be shown, with a note on the rest."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from kmx.analysis.table import Table
from kmx.core.errors import Refused
from kmx.core.params import as_list

Item = TypeVar("Item")
Made = TypeVar("Made")

MOST_REASONS = 3


def attempt(
    items: Iterable[Item], make: Callable[[Item], Made]
) -> tuple[dict[Item, Made], list[str]]:
    """What `make` gives for each item, and a note on those that it refuses.

    If it refuses them all, so does this.
    """
    made, refusals = {}, []
    for item in items:
        try:
            made[item] = make(item)
        except Refused as refusal:
            refusals.append(str(refusal).rstrip(".") + ".")
    reasons = shortened(refusals)
    if not made:
        raise Refused(" ".join(reasons) or "There are no trials to show.")
    return made, [f"Left out: {' '.join(reasons)}"] if reasons else []


def each_table(items: Iterable[Item], make: Callable[[Item], Table | list[Table]]) -> list[Table]:
    """The table or tables of each item; the last one says which items had none."""
    made, notes = attempt(items, make)
    *tables, last = (table for each in made.values() for table in as_list(each))
    return [*tables, replace(last, notes=last.notes + notes)]


def shortened(sentences: Iterable[str]) -> list[str]:
    """The first few different sentences, and a count of the rest."""
    kept = list(dict.fromkeys(sentences))
    if len(kept) > MOST_REASONS:
        kept[MOST_REASONS:] = [f"And {len(kept) - MOST_REASONS} more."]
    return kept
