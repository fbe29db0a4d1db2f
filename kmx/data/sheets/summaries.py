"""Rows of totals, means, full marks and detection limits, which are no data.

A row sums up others if its numbers are one statistic of theirs. The less its name says so, the
less likely that match must be by chance. A name alone is enough only at the end of the table,
and never one that repeats or that stands among the classes.
"""

import math
import re
from decimal import Decimal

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
MOST_SUMMARIES, LAST_ROWS, MOST_COLUMNS, SORTED_ROWS = 200, 10, 12, 5000
NAMED, DOUBTFUL, UNNAMED = 0.1, 1e-3, 1e-4
"""How likely a match may be by chance. A doubtful row lacks a name, or follows an empty row."""


def summary_rows(
    columns: dict[int, Column],
    numeric: list[Column],
    rows: Array,
    is_doubtful: Array,
    label: int | None,
    goes_on: bool,
) -> Array:
    """For each of `rows`, whether it sums up others. If the file `goes_on`, none is a last row."""
    found, is_sure, is_marked = np.zeros((3, len(rows)), bool)
    if not numeric or len(rows) < 3:
        return found
    named = [np.array([at]) for at in range(is_doubtful[:LAST_ROWS].argmin())]  # Nameless, on top.
    if len(apart := np.flatnonzero(is_doubtful)) > 1 and (np.diff(apart) > 1).all():
        is_subtotal = _chance(numeric, rows[apart[0]], rows[: apart[0]], True) < DOUBTFUL
        named += [apart] if is_subtotal else []
    for at, column in columns.items():
        for name, places in _summary_names(column, rows, at == min(columns)).items():
            named.append(places)
            if len(places) == 1 and at != label:
                is_category = 2 * len(column.words) < column.count(TEXT)
                found[places] |= bool(re.fullmatch(BOUND, name))
                sure = TOTAL if is_category else f"{TOTAL}|{STATISTIC}"
                is_sure[places] |= bool(re.fullmatch(sure, name))
    for places in named:
        is_marked[places] = True
    if is_marked.all() or is_marked.sum() > MOST_SUMMARIES:
        return found
    plain = np.flatnonzero(~is_marked)

    def sums_up(at: int) -> bool:
        """Whether it sums up the run of plain rows before it, or all of them."""
        above = plain[plain < at]
        group = above[np.flatnonzero(np.diff(above, prepend=-2) > 1)[-1] :] if len(above) else above
        # Amid the rows, an SD is a state unless it follows a mean.
        is_amid = plain[0] < at < plain[-1] and not is_marked[at - 1]
        most = DOUBTFUL if is_doubtful[at] and at < plain[0] else NAMED
        return any(_chance(numeric, rows[at], rows[own], is_amid) < most for own in (group, plain))

    last = len(rows) if goes_on else max(len(rows) - LAST_ROWS, 2)
    for places in named:
        found[places] = found[places] | all(map(sums_up, places.tolist()))
        if len(places) > 1 and not found[places].all():  # A class, which is data to its end.
            last = max(last, places[-1] + 1)
    if len(kept := rows[~found]) > LAST_ROWS and not goes_on:  # Such as "World", over countries.
        found[0] |= _chance(numeric, rows[0], kept[kept > rows[0]], only_usual=True) < UNNAMED
        kept = rows[~found]
    for at in range(last, len(rows)):
        is_adjoining = rows[at:] - rows[at] == np.arange(len(rows) - at)
        is_excused = is_marked[at:] | (is_doubtful[at:] & is_adjoining)
        is_excused[0] = found[at] or is_sure[at]
        above, most = kept[: kept.searchsorted(rows[at])], DOUBTFUL if is_doubtful[at] else UNNAMED
        if _end_in_summaries(numeric, rows[at:], above, is_excused, most):
            found[at:] = True
            break
    return found


def _end_in_summaries(
    numeric: list[Column], last: Array, above: Array, is_excused: Array, most: float
) -> bool:
    """Whether the `last` rows are all statistics of those `above`, or excused by name or place."""
    chances: list[float] = []
    for row, needs_no_match in zip(last.tolist(), is_excused, strict=True):
        chances.append(_chance(numeric, row, above))
        if not needs_no_match and not chances[-1] <= (1 if len(chances) > 1 else NAMED):
            return False
    chance = np.sort(np.fmin(chances, 1))[:2].prod()  # Many weak matches prove nothing.
    return is_excused[0] or (chance < most and len(above) > max(len(last), 3))


def _summary_names(column: Column, rows: Array, is_first: bool) -> dict[str, Array]:
    """The column's words that may name a summary, each with its places among `rows`."""
    is_name = matches(column.words, f"{TOTAL}|{STATISTIC}|{MAYBE}|{BOUND}")
    # In any other column than the first, LOD is a value under the limit or a flag on one.
    is_name &= (column.word_counts <= MOST_SUMMARIES) & ((column.meanings == TEXT) | is_first)
    found = {
        column.words[code].as_py(): np.flatnonzero(np.isin(rows, column.rows[column.codes == code]))
        for code in np.flatnonzero(is_name)[:MOST_SUMMARIES].tolist()
    }
    # A name in two rows running is that of a class.
    return {name: at for name, at in found.items() if len(at) and not (np.diff(at) == 1).any()}


def _chance(numeric: list[Column], row: int, others: Array, only_usual: bool = False) -> float:
    """How likely a row of data is to be so near one statistic of `others`; infinite if it is not.

    A third of its numbers may be something else, as under a column of codes. The usual statistics
    are the sum and the mean.
    """
    own = [column for column in numeric if math.isfinite(column.numbers[row])][:MOST_COLUMNS]
    if len(others) < 2 or not own:
        return math.inf
    found = []
    for column in own:
        each = _matches(column.numbers[row], column.present_in(others))
        found.append(each[:2] if only_usual else each)
        if len(found) == 3 and np.isinf(found).all():  # This spares most passes over the rows.
            return math.inf
    if not (fits := 3 * np.isinf(found).sum(axis=0) <= len(own)).any():
        return math.inf
    # Columns go together, so what it shares with its most similar row is no evidence.
    same = np.array([column.numbers[others] == column.numbers[row] for column in own])
    is_evidence = ~same[:, same.sum(axis=0).argmax()]
    return np.minimum(found, 1)[is_evidence].prod(axis=0)[fits].min()


@np.errstate(all="ignore")
def _matches(value: float, others: Vector) -> Vector:
    """For each statistic of one column, the chance of such a match; infinite if there is none."""
    others = others if len(others) > 1 else np.full(2, np.nan)
    n, total = len(others), np.einsum("i->", others)
    squares = max(np.einsum("i,i", others, others) - total * total / n, 0)
    sd = np.sqrt(squares / (n - 1))
    # The order of the start stands for that of a long column, unless the value lies beyond it.
    start = others if n <= SORTED_ROWS else others[:200]
    low, lower, median, upper, high = np.quantile(start, [0, 0.25, 0.5, 0.75, 1])
    low, high = (low, high) if low < value < high else (others.min(), others.max())
    usual = [total, total / n, n, low, high, median, sd, sd**2, np.sqrt(squares / n)]
    distances = np.abs(np.array([*usual, lower, upper, high - low, sd / n**0.5]) - value)
    exponent = int((typed := Decimal(as_typed(float(value)))).as_tuple().exponent)
    rounding = 10.0**exponent / 2 + 1e-9 * abs(value)
    distances[0] /= 3 if exponent else 1  # Rounded values add up less well.
    if not (is_match := distances <= rounding).any() or low == high:
        return np.where(is_match, 1, np.inf)
    # A round value is little evidence, and so is one that many rows have, such as a least 0.
    step = 10.0 ** int(typed.normalize().as_tuple().exponent)
    ties = 3 * (1 - len(np.unique(start)) / len(start))
    share = (4 * (np.count_nonzero(others == value) - 1) + ties) / n
    chances = np.where(is_match, min(max(step / sd, share), 1), np.inf)
    chances[len(usual) :] = np.maximum(chances[len(usual) :], 1)  # These only follow others.
    if abs(value) > 1.01 * max(high, -low):  # Few rows of data lie as far out as a sum or a count.
        chances[:3] = np.where(is_match[:3], [max(0.2**n, UNNAMED / 2), 1, NAMED], np.inf)
    return chances
