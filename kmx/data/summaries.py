"""Rows of totals, means, full marks and detection limits, which are no data."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from kmx.core.arrays import Array, Vector
from kmx.data.cells import as_typed
from kmx.data.column import Column

SUMMARY = re.compile(
    r"((grand|sub|class|column|overall)[ -]?)?(totals?|sum|summe|gesamt|totale|totaal|suma|mean"
    r"|average|avg|mittelwert|durchschnitt|moyenne|promedio|median|s\.?d|st(d|\.) ?dev|std|stabw"
    r"|standard deviation|standardabweichung|écart.type|variance|count|minimum|maximum"
    r"|合计|总计|小计|平均[值分]?|标准差|最[高低]分)( (of|de|der|des|du) .*)?\W*(\(.*\))?",
    re.IGNORECASE,
)
MAYBE_SUMMARY = re.compile(
    r"(min|max|n|all|cv|rsd|sem|range)\W*|((sub-?)?total|summe)\b.*"
    r"|.*(\b(sub)?total|\bsum|\bresult|summe|ergebnis)",
    re.IGNORECASE,
)
"""These are also names, so they mark a summary only if its numbers bear them out."""
FULL_MARKS = re.compile(
    r"max(imum|\.)? (points|marks?|score)|points possible|out of|满分", re.IGNORECASE
)
LIMITS = re.compile(r"(lo[dq]|detection limit|limit of (detection|quanti\w+))\W*", re.IGNORECASE)
MOST_SUMMARIES = 200
LAST_SUMMARIES = 6
"""A row of means with no name is looked for among so many final rows."""
BY_CHANCE, NAMED_BY_CHANCE = 1e-4, 0.1
"""A row holds the means if a row of data would be this unlikely to match them so well."""

Statistic = Callable[..., Any]
STATISTICS: list[Statistic] = [partial(np.std, ddof=1), np.std, np.median, np.min, np.max, np.sum]


def summary_rows(columns: list[Column], rows: Array) -> Array:
    """Those of `rows` that sum up others.

    Under the table, a name such as "Total" is enough. Anywhere else, and with a doubtful name or
    none, the row's numbers must match.
    """
    numeric = [column for column in columns if column.is_mostly_numbers(len(rows))]
    if not numeric or len(rows) < 3:
        return rows[:0]

    def marked_by(pattern: re.Pattern[str], among: list[Column], most: int) -> Array:
        """For each of `rows`, whether it has such a name. One in over `most` rows is a category."""
        is_marked = np.zeros(len(rows), bool)
        for column in among:
            matching = filter(pattern.fullmatch, column.words)
            if names := {name for name in matching if column.word_counts.get(name, 0) <= most}:
                is_marked |= column.holds(names)[rows]
        return is_marked

    def sums_up(at: int, others: Array, *statistics: Statistic) -> bool:
        """Whether most numbers of rows[at] are one of these statistics of the rows `others`."""
        own = np.array([column.numbers[rows[at]] for column in numeric])
        known = np.flatnonzero(np.isfinite(own) & (own != 0))
        if len(others) < 2 or not len(known):
            return False
        agree = sum(_agrees(own[j], numeric[j].take(others).numbers, statistics) for j in known)
        return 2 * agree > len(known)

    sure = marked_by(SUMMARY, columns, MOST_SUMMARIES)
    # In any other column than the first, LOD is a value under the limit or a flag on one.
    is_bound = marked_by(FULL_MARKS, columns, MOST_SUMMARIES) | marked_by(LIMITS, columns[:1], 1)
    marked = sure | is_bound | marked_by(MAYBE_SUMMARY, columns, MOST_SUMMARIES)
    if marked.sum() > MOST_SUMMARIES or marked.all():  # Then the word is a category.
        return rows[:0]
    if (mean := _row_of_means(numeric, rows, marked)) is not None:
        sure[mean] = marked[mean:] = True
    plain = rows[~marked]
    table_end = np.flatnonzero(~marked)[-1] + 1
    found: list[int] = []
    above = rows[:0]
    for at in np.flatnonzero(marked).tolist():
        follows_summary = at - 1 in found  # As a group's SD follows its mean.
        if not follows_summary:
            above = rows[found[-1] + 1 if found else 0 : at]
        if at >= table_end:
            follows_sure = sure[table_end : at + 1].any()
            is_summary = follows_sure or sums_up(at, plain, np.sum, np.min, np.max, len)
        else:
            of_group: list[Statistic] = STATISTICS if follows_summary else [np.sum]
            is_summary = sums_up(at, above, np.mean, *of_group)
            is_summary = is_summary or sums_up(at, plain, np.sum, np.mean)
        if is_summary or is_bound[at] or sums_up(at, above, np.sum):
            found.append(at)
    # An unmarked total must be told from chance, which takes several rows and columns or a blank.
    is_nameless = any(column.word_at(rows[-1]) == "" for column in columns)
    could_be_total = (
        not marked[-1] and len(plain) > 4 and (len(numeric) > 1 or is_nameless or len(plain) > 9)
    )
    if could_be_total and sums_up(len(rows) - 1, plain[:-1], np.sum):
        found.append(len(rows) - 1)
    return rows[found]


def _row_of_means(numeric: list[Column], rows: Array, marked: Array) -> int | None:
    """The place in `rows` of a final row of means, which other statistics may follow."""
    is_plain = ~marked

    def chance(at: int, end: int, *statistics: Statistic) -> float:
        """How likely a row of data is to be so near these statistics; infinite if it is not."""
        product = 1.0
        for column in numeric:
            if np.isfinite(value := column.numbers[rows[at]]):
                others = column.take(rows[:end]).numbers
                if not (counts := is_plain[:end] & np.isfinite(others)).all():
                    others = others[counts]
                rounding = _rounding(value)
                if len(others) < 4 or min(abs(value - f(others)) for f in statistics) > rounding:
                    return math.inf
                product *= rounding / max(others.std() / 2, rounding)
        return product

    with np.errstate(over="ignore"):
        for start in range(max(len(rows) - LAST_SUMMARIES, 0), len(rows)):
            is_mean = chance(start, start, np.mean) < (
                NAMED_BY_CHANCE if marked[start] else BY_CHANCE
            )
            if not is_mean:
                continue
            below = range(start + 1, len(rows))
            known = [marked[at] or chance(at, start, *STATISTICS) <= 1 for at in below]
            # What ends a block of statistics is one too. A last group would end in its own mean.
            if all(known) or (marked[start] and known[0] and not known[-1]):
                return start
    return None


def _rounding(value: float) -> float:
    """Half a unit of its last digit."""
    exponent = Decimal(as_typed(float(value))).as_tuple().exponent
    return 10.0 ** int(exponent) / 2 + 1e-12 * abs(value)


def _agrees(value: float, others: Vector, statistics: tuple[Statistic, ...]) -> bool:
    """Whether `value` is one of these statistics of `others`, but for rounding."""
    if not (is_finite := np.isfinite(others)).all():
        others = others[is_finite]
    if len(others) < 2:
        return False
    with np.errstate(over="ignore"):
        slack = max(1e-3 * abs(value), _rounding(value) if value % 1 else 0)
        matches = [each for each in statistics if abs(value - each(others)) <= slack]
    if not matches or others.min() == others.max():
        return False
    # A sum that one row makes up alone says nothing: that row may just be repeated.
    return matches != [np.sum] or np.abs(others - value).min() > 1e-2 * abs(value)
