"""Rows of totals, means, full marks and detection limits, which are no data.

A row sums up others if its numbers are one statistic of theirs. The less its name says so, the
less likely that match must be by chance. A name alone is enough only at the end of the table,
and never one that repeats or that stands among the classes.
"""

import math
import re
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from kmx.core.arrays import Array, Vector
from kmx.data.cells import as_typed
from kmx.data.sheets.column import Column
from kmx.data.sheets.words import TEXT, matches

_FORM = (
    r"(?i:((grand|sub|class|column|overall)[ -]?)?({})( (of|de|der|des|du) .*)?[ .:%]*(\(.*\))?)"
)
TOTAL = _FORM.format("totals?|sum|summe|gesamt|totale|totaal|suma|合计|总计|小计")
STATISTIC = _FORM.format(
    r"mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|median|st(d|\.) ?dev|std|stabw"
    r"|standard deviation|standardabweichung|écart.type|variance|count|minimum|maximum"
    r"|平均[值分]?|标准差|最[高低]分"
)
MAYBE = _FORM.format(
    r"min|max|n|all|cv|rsd|s\.?d|sem|range|.*\b((sub-?)?total|sum|result|limit)|.*(summe|ergebnis)"
    r"|((sub-?)?total|summe)\b.*"
)
BOUND = _FORM.format(
    r"max(imum|\.)? (points|marks?|score)|points possible|out of|满分"
    r"|lo[dq]|detection limit|limit of (detection|quanti\w+)"
)
"""Full marks and detection limits, which are no statistic of the rows."""
MOST_SUMMARIES, LAST_ROWS, MOST_COLUMNS = 200, 8, 12
UNNAMED_BY_CHANCE, NAMED_BY_CHANCE = 1e-4, 0.1

_SPREADS = [np.std, partial(np.std, ddof=1), partial(np.var, ddof=1)]
STATISTICS = [np.sum, np.mean, np.min, np.max, *_SPREADS, np.median, len]
UNNAMED = [np.sum, np.mean]
"""The statistics that are looked for in a row that nothing else sets apart."""


def summary_rows(
    columns: dict[int, Column],
    numeric: list[Column],
    rows: Array,
    is_doubtful: Array,
    label: int | None,
) -> Array:
    """For each of `rows`, whether it sums up others. A doubtful one lacks a name or a neighbour."""
    found, is_sure, is_marked = np.zeros((3, len(rows)), bool)
    if not numeric or len(rows) < 3:
        return found
    named = []
    for at, column in columns.items():
        for name, places in _summary_names(
            column, rows, is_first=at == next(iter(columns))
        ).items():
            named.append(places)
            is_marked[places] = True
            if len(places) == 1 and at != label:
                is_category = 2 * len(column.words) < column.count(TEXT)
                found[places] |= _is(name, BOUND)
                is_sure[places] |= _is(name, TOTAL) or (_is(name, STATISTIC) and not is_category)
    if is_marked.all() or is_marked.sum() > MOST_SUMMARIES:
        return found
    plain = np.flatnonzero(~is_marked)

    def chance(at: int, others: Array, statistics: list[Any]) -> float:
        return _chance(numeric[:MOST_COLUMNS], rows[at], rows[others], statistics)

    def sums_up(at: int) -> bool:
        """Whether it sums up the run of plain rows before it, or all of them."""
        above = plain[plain < at]
        group = above[np.flatnonzero(np.diff(above, prepend=-2) > 1)[-1] :] if len(above) else above
        # Amid the rows, an SD is a state unless it follows a mean.
        statistics = STATISTICS if at > plain[-1] or is_marked[at - 1] else UNNAMED
        return any(chance(at, each, statistics) < NAMED_BY_CHANCE for each in (group, plain))

    for places in named:
        found[places] |= all(map(sums_up, places.tolist()))
    # What follows the first of the final summaries is one too, if it has such a name or numbers.
    is_class = np.zeros(len(rows), bool)
    for places in named:
        is_class[places] |= len(places) > 1 and not found[places].all()
    may_follow = (is_marked & ~is_class) | (is_doubtful & ~is_marked)
    above_rows = rows[plain]
    for at in range(max(len(rows) - LAST_ROWS, 2), len(rows)):
        above = plain[: plain.searchsorted(at)]
        if is_doubtful[at]:
            starts = chance(at, above, STATISTICS) < UNNAMED_BY_CHANCE * 10
        else:  # Each statistic costs a pass over the rows, so only the first columns are asked.
            tried = _chance(numeric[:3], rows[at], above_rows[: len(above)], UNNAMED)
            starts = tried <= 1 and chance(at, above, UNNAMED) < UNNAMED_BY_CHANCE
            starts = starts and not is_marked[at]
        if (starts or found[at] or is_sure[at]) and all(
            may_follow[later] or chance(later, above, STATISTICS) <= 1
            for later in range(at + 1, len(rows))
        ):
            found[at:] = True
            break
    return found


def _is(name: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, name))


def _summary_names(column: Column, rows: Array, is_first: bool) -> dict[str, Array]:
    """The column's words that may name a summary, each with its places among `rows`."""
    if column.codes is None:
        return {}
    is_name = matches(column.words, f"{TOTAL}|{STATISTIC}|{MAYBE}|{BOUND}")
    # In any other column than the first, LOD is a value under the limit or a flag on one.
    is_name &= (column.word_counts <= MOST_SUMMARIES) & ((column.meanings == TEXT) | is_first)
    codes = column.codes[rows] if is_name.any() else column.codes[:0]
    found = {
        column.words[code].as_py(): np.flatnonzero(codes == code)
        for code in np.flatnonzero(is_name)[:MOST_SUMMARIES].tolist()
    }
    # A name in two rows running is that of a class.
    return {name: at for name, at in found.items() if len(at) and not (np.diff(at) == 1).any()}


def _chance(numeric: list[Column], row: int, others: Array, statistics: list[Any]) -> float:
    """How likely a row of data is to be so near one statistic of `others`; infinite if it is not.

    A third of its numbers may be something else, as under a column of codes.
    """
    own = [column for column in numeric if math.isfinite(column.numbers[row])]
    chances, misses = np.ones(len(statistics)), np.zeros(len(statistics))
    if len(others) < 2 or not own:
        return math.inf
    is_run = others[-1] - others[0] == len(others) - 1
    for column in own:
        values = column.numbers[slice(others[0], others[-1] + 1) if is_run else others]
        values = values if column.codes is None else values[np.isfinite(values)]
        for at in np.flatnonzero(3 * misses <= len(own)).tolist():
            match = _match(column.numbers[row], values, statistics[at])
            chances[at] *= min(match, 1)
            misses[at] += match > 1
    return chances[3 * misses <= len(own)].min(initial=math.inf)


def _match(value: float, others: Vector, statistic: Any) -> float:
    """The chance of such a match in one column; infinite if there is none."""
    exponent = Decimal(as_typed(float(value))).as_tuple().exponent
    rounding = 10.0 ** int(exponent) / 2 + 1e-9 * abs(value)
    with np.errstate(all="ignore"):
        slack = 3 if statistic is np.sum and exponent else 1  # Rounded values add up less well.
        if len(others) < 2 or not abs(value - statistic(others)) <= slack * rounding:
            return math.inf
        if others.min() == others.max():
            return 1.0
        if statistic is np.sum:  # No row of data lies so far out, unless one makes up the sum.
            is_far = np.abs(others - value).min() > 1e-2 * abs(value)
            if is_far and abs(value) > np.abs(others).max():
                return 1e-3 if len(others) < 10 else UNNAMED_BY_CHANCE / 2
        # A value that many rows have, such as the 0 that is their least, is no evidence.
        repeats = np.count_nonzero(others == value) - 1
        return min(max(2 * rounding / others.std(), 4 * repeats / len(others)), 1.0)
