"""The features as numbers: words given their values, gaps and limits dealt with or refused."""

import math
from dataclasses import dataclass, field

import numpy as np

from kmx.core.arrays import Array, Vector
from kmx.core.errors import InputError, unknown
from kmx.core.wording import counted, rows_named
from kmx.data.cells import CURRENCIES, any_number
from kmx.data.column import Column
from kmx.data.spec import DataSpec
from kmx.data.words import detection_limit, meaning_of


@dataclass
class Fills:
    """By column name, the values for a gap and for `ND`. New rows get those of the first ones."""

    gap: dict[str, float] = field(default_factory=dict)
    undetected: dict[str, float] = field(default_factory=dict)


@dataclass
class Place:
    """Called with a row's position and a column's name, says where the user finds that cell."""

    file: str
    row_numbers: Array

    def __call__(self, row: int, name: str) -> str:
        return f"{self.file}, row {self.row_numbers[row]}, column {name!r}"


class Feature:
    """A numeric column on its way into the data set.

    Attributes:
        gaps, low: The rows with a gap, and those under a limit. `values` is NaN in both.
        limits: The limit that each word such as `<0.01` states.
    """

    def __init__(self, column: Column, spec: DataSpec, decimal: str, place: Place) -> None:
        self.column, self.values = column, column.numbers
        self.limits: dict[str, float] = {}
        _require_one_unit(column, place)
        given = {}
        for word in column.word_counts:
            meaning = meaning_of(word, spec)
            if meaning == "value":
                given[word] = spec.word_values[word.casefold()]
            elif meaning == "gap":
                continue
            elif (limit := detection_limit(word, decimal)) is not None:
                self.limits[word] = limit
            else:
                raise _odd_cell(column, word, spec, decimal, place)
        self._put(given)
        if codes := [code for text in spec.gaps if (code := any_number(text)) is not None]:
            self.values = np.where(np.isin(column.numbers, codes), np.nan, self.values)
        is_low = column.holds(self.limits)
        self.low = np.flatnonzero(is_low)
        self.gaps = np.flatnonzero(np.isnan(self.values) & ~is_low)

    def _put(self, given: dict[str, float]) -> None:
        """Put these values in the rows that hold these words."""
        if given:
            by_code = np.array([*(given.get(word, np.nan) for word in self.column.words), np.nan])
            self.values = np.where(
                self.column.holds(given), by_code[self.column.codes], self.values
            )

    def halve_limits(self, fills: Fills, place: Place) -> None:
        """`ND` states no limit, so it gets half the column's lowest limit or positive value."""
        name = self.column.name
        known = np.concatenate([list(self.limits.values()), self.values])
        if name not in fills.undetected and (known > 0).any():
            fills.undetected[name] = float(known[known > 0].min() / 2)
        halves = {
            word: fills.undetected.get(name, math.nan) if math.isnan(limit) else limit / 2
            for word, limit in self.limits.items()
        }
        if any(map(math.isnan, halves.values())):
            raise InputError(
                f"{place(self.low[0], name)}: the column has no limit or positive value to halve. "
                "Leave it out with `drop`."
            )
        self._put(halves)
        self.low = self.low[:0]

    def fill_gaps(self, how: str, fills: Fills, place: Place) -> None:
        name = self.column.name
        if name not in fills.gap:
            if len(self.gaps) == len(self.values):
                raise InputError(
                    f"{place(0, name)}: the column is empty. Leave it out with `drop`."
                )
            fills.gap[name] = float((np.nanmean if how == "mean" else np.nanmedian)(self.values))
        if len(self.gaps):
            self.values = np.where(np.isnan(self.values), fills.gap[name], self.values)
        self.gaps = self.gaps[:0]


def settle(
    features: list[Feature], spec: DataSpec, fills: Fills, place: Place, keep_gaps: bool
) -> tuple[Array, list[str]]:
    """Apply `below_limit` and `missing`. Returns the rows to drop, and notes."""
    notes = []
    if spec.below_limit == "half":
        if count := sum(len(feature.low) for feature in features):
            notes.append(f"Set {counted(count, 'cell')} under a limit to half of it.")
        for feature in features:
            feature.halve_limits(fills, place)
    if spec.missing == "drop":
        faults = [rows for feature in features for rows in (feature.gaps, feature.low)]
        return np.concatenate([np.zeros(0, int), *faults]), notes
    refuses_gaps = spec.missing == "error" and not keep_gaps
    if any(len(feature.low) or (refuses_gaps and len(feature.gaps)) for feature in features):
        raise _unsettled(features, place, with_gaps=refuses_gaps)
    if spec.missing != "error":
        if count := sum(len(feature.gaps) for feature in features):
            notes.append(f"Filled {counted(count, 'gap')} with the column's {spec.missing}.")
        for feature in features:
            feature.fill_gaps(spec.missing, fills, place)
    return np.zeros(0, int), notes


def dropped_note(row_numbers: Array) -> str:
    return (
        f"Dropped {counted(len(row_numbers), 'row')} with a gap or a value under a limit: "
        f"{rows_named(row_numbers.tolist())}."
    )


def _unsettled(features: list[Feature], place: Place, with_gaps: bool) -> InputError:
    """The error that shows the first three such cells, and the keys that would deal with them."""
    faults = [np.union1d(f.low, f.gaps) if with_gaps else f.low for f in features]
    first = sorted((row, at) for at, rows in enumerate(faults) for row in rows[:3].tolist())[:3]
    count = sum(map(len, faults))

    def found(row: int, at: int) -> str:
        column = features[at].column
        word = column.word_at(row)
        return "an empty cell" if word == "" else repr(word or float(column.numbers[row]))

    row, at = first[0]
    message = f"{place(row, features[at].column.name)}: expected a number, found {found(row, at)}."
    if count > 1:
        others = "; ".join(
            f"{found(row, at)} in row {place.row_numbers[row]}, column {features[at].column.name!r}"
            for row, at in first[1:]
        )
        message += f" There are {count:,} such cells (also {others}{'; ...' if count > 3 else ''})."
    remedies = ["`missing: drop` leaves such rows out"]
    if with_gaps and any(len(feature.gaps) for feature in features):
        remedies.append("`missing: mean` or `missing: median` fills gaps")
    if any(len(feature.low) for feature in features):
        remedies.append("`below_limit: half` takes half the limit for a value under one")
    return InputError(f"{message} {'; '.join(remedies)}.")


def _odd_cell(column: Column, word: str, spec: DataSpec, decimal: str, place: Place) -> InputError:
    where = place(int(column.holds([word]).argmax()), column.name)
    if any(meaning_of(other, spec) == "value" for other in column.word_counts):
        return InputError(f"{where}: {unknown('word', word, spec.words)} Or add it to `words`.")
    if any_number(word.lstrip("<≤")) is not None:
        return InputError(
            f"{where}: {word!r} is no number where {decimal!r} is the decimal mark, as it is in "
            "this file. Correct the cell, or set the mark with `decimal`."
        )
    return InputError(
        f"{where}: expected a number, found {word!r:.80}. Correct the cell, give it a value with "
        "`words`, count it as a gap with `gaps`, or leave the column out with `drop`."
    )


def _require_one_unit(column: Column, place: Place) -> None:
    # An amount may go without its currency sign, but 0.5 beside 50% or 500 g could mean anything.
    units = dict(column.units)
    if units.keys() & set(CURRENCIES):
        units.pop("", None)
    if len(units) > 1:
        first, second, *_ = units.values()
        raise InputError(
            f"{place.file}, column {column.name!r}: {first!r} and {second!r} are in different "
            "units. Write all its cells in one way."
        )


def nominal_codes(texts: list[str], gaps: set[str]) -> tuple[Vector, list[str]]:
    """Each text's place among the sorted levels, NaN for a gap; and those levels."""
    levels = sorted(set(texts) - gaps)
    if None not in (numbers := [any_number(level) for level in levels]):
        levels = [level for _, level in sorted(zip(numbers, levels, strict=True))]
    codes = {level: float(code) for code, level in enumerate(levels)}
    return np.array([codes.get(text, np.nan) for text in texts]), levels
