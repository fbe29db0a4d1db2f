"""The errors that users see as a message, with no traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from kmx.core.urls import without_secrets

Place = tuple[str | int, ...]


class InputError(ValueError):
    """Bad input. The message says where, what was found and what to do.

    `place` is the path of keys to the fault within a config, from which its line is found.
    An address in the message keeps only its public part.
    """

    def __init__(self, message: str, place: Place = ()) -> None:
        super().__init__(without_secrets(message))
        self.place = place


class Refused(InputError):
    """A method declines its input for a stated reason. In a run, this is not a failure."""


class NoRows(InputError):
    """There is no row to use, which is no fault in one part of a table."""


class TooFewDistinct(InputError):
    """k is above the number of distinct rows."""

    distinct: int


class BadRow(InputError):
    """One row is at fault. A caller that knows the file can number the row as the file does."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(f"Row {index + 1} {problem}")
        self.index, self.problem = index, problem


@contextmanager
def within(*place: str | int) -> Iterator[None]:
    """Put the keys in `place` before the place of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        error.place = (*place, *error.place)
        raise


def unknown(kind: str, name: object, valid: Iterable[str], place: Place = ()) -> InputError:
    """The error for a name that is none of `valid`, with the nearest that is."""
    by_folded = {choice.casefold(): choice for choice in valid}
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1):
        remedy = f"Did you mean {by_folded[nearest[0]]!r}?"
    else:
        remedy = f"Choose from: {', '.join(by_folded.values())}." if by_folded else "Remove it."
    return InputError(f"Unknown {kind} {name!r}. {remedy}", place)
