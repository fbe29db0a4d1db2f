"""Lists and counts, as notes and messages give them."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object], most: int = 8) -> str:
    """Such as "a, b and 3 more"."""
    if len(items) > most + 1:
        return f"{', '.join(map(str, items[:most]))} and {len(items) - most:,} more"
    return ", ".join(map(str, items))


def joined(names: Iterable[str]) -> str:
    """Such as "a, b and c", with each name once."""
    *rest, last = dict.fromkeys(names) or [""]
    return f"{', '.join(rest)} and {last}" if rest else last


def quoted(names: Iterable[str], most: int = 8) -> str:
    return listed([repr(name) for name in names], most)


def rows_named(numbers: Sequence[int]) -> str:
    return f"{'row' if len(numbers) == 1 else 'rows'} {listed(numbers)}"
