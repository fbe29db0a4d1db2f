"""Rows of totals, means, weights, full marks and detection limits, which are no data.

A row sums up others if its numbers are one statistic of theirs. The less its name says so, the
less likely that match must be by chance. A name alone is enough only at the end of the table,
and never one that repeats or that stands among the classes.
"""

import re
from decimal import Decimal
from itertools import islice

import numpy as np

from kmx.core.arrays import Array, Vector
from kmx.data.cells import as_slice, as_typed
from kmx.data.sheets.column import Column
from kmx.data.sheets.names import BOUND, MAYBE_STATISTIC, STATISTIC, TOTAL, WEIGHTS
from kmx.data.sheets.words import LIMIT, TEXT

MOST_SUMMARIES, LAST_ROWS, MOST_COLUMNS, SORTED_ROWS = 200, 10, 12, 5000
NAMED, DOUBTFUL, UNNAMED = 0.1, 1e-3, 1e-4
"""How likely a match may be by chance. A doubtful row lacks a name, or follows an empty row."""


def summary_rows(
    columns: list[Column],
    numeric: list[Column],
    rows: Array,
    is_doubtful: Array,
    label: int | None,
    goes_on: bool,
) -> Array:
    """For each of `rows`, whether it sums up others. If the file `goes_on`, none is a last row."""
    found, is_sure, is_marked = np.zeros((3, count := len(rows)), bool)
    if not numeric or count < 3:
        return found
    values = [column.numbers[as_slice(rows)] for column in numeric]
    groups = [np.array([at]) for at in range(is_doubtful[:LAST_ROWS].argmin())]  # Nameless, on top.
    if len(apart := np.flatnonzero(is_doubtful)) > 1 and (np.diff(apart) > 1).all():
        groups += [apart] if _chance(values, apart[0], np.arange(apart[0]), True) < DOUBTFUL else []
    for column in columns:
        for name, places in _summary_names(column, rows, column is columns[0]).items():
            groups.append(places)
            if len(places) == 1 and column.at != label:
                is_category = 2 * len(column.vocabulary) < column.count(TEXT)
                found[places] |= bool(re.fullmatch(BOUND, name))
                found[places] |= bool(re.fullmatch(WEIGHTS, name)) and not 1 < places[0] < count - 2
                sure = TOTAL if is_category else f"{TOTAL}|{STATISTIC}"
                is_sure[places] |= bool(re.fullmatch(sure, name))
    for places in groups:
        is_marked[places] = True
    if is_marked.all() or is_marked.sum() > MOST_SUMMARIES:
        return found
    plain = np.flatnonzero(~is_marked)

    def sums_up(at: int) -> bool:
        """Whether it sums up the run of plain rows before it, or all of them."""
        above = plain[plain < at]
        run = above[np.flatnonzero(np.diff(above, prepend=-2) > 1)[-1] :] if len(above) else above
        # Amid the rows, an SD is a state unless it follows a mean.
        is_amid = plain[0] < at < plain[-1] and not is_marked[at - 1]
        most = DOUBTFUL if is_doubtful[at] and at < plain[0] else NAMED
        return any(_chance(values, at, others, is_amid) < most for others in (run, plain))

    last = count if goes_on else max(count - LAST_ROWS, 2)
    for places in groups:
        found[places] |= all(map(sums_up, places.tolist()))
        if len(places) > 1 and not found[places].all():  # A class, which is data to its end.
            last = max(last, places[-1] + 1)
    if len(kept := np.flatnonzero(~found)) > 3:
        for at in kept[[0, -1]]:
            found[at] = _describes_columns(columns, rows[at], rows[kept[1:-1][:1000]])
    if len(kept) > LAST_ROWS and not goes_on:  # Such as "World", over countries.
        found[0] |= _chance(values, 0, kept[kept > 0], only_usual=True) < UNNAMED
    kept = np.flatnonzero(~found) if found.any() else kept
    for at in range(last, count):
        is_adjoining = rows[at:] - rows[at] == np.arange(count - at)
        is_excused = is_marked[at:] | (is_doubtful[at:] & is_adjoining)
        is_excused[0] = found[at] or is_sure[at]
        above, most = kept[: kept.searchsorted(at)], DOUBTFUL if is_doubtful[at] else UNNAMED
        if _end_in_summaries(values, at, above, is_excused, most):
            found[at:] = True
            break
    return found


@np.errstate(all="ignore")
def _describes_columns(columns: list[Column], row: int, others: Array) -> bool:
    """Whether a row numbers the columns or weights them, with numbers unlike theirs."""
    own = [column for column in columns if np.isfinite(column.numbers[row])]
    if len(own) < 2:
        return False
    numbers = np.abs([column.numbers[row] for column in own])  # (1) was read as -1.
    block = np.array([column.numbers[others] for column in own])
    low, high = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)
    is_outside = np.maximum(low - numbers, numbers - high) > 0
    is_outside &= len(others) >= LAST_ROWS  # Among few rows, any may lie outside.
    is_count = len(own) > 2 and numbers[0] <= 2 and (np.diff(numbers) == 1).all()
    if is_count and len(set(np.diff(block[:, 0]))) > 1:
        is_unlike = is_outside | ((block > np.floor(block)).mean(axis=1) > 0.9)
        return bool(len(own) > 7 or np.isnan(low).any() or is_unlike.mean() > 0.5)
    is_whole = np.isclose(numbers.sum(), [1, 100], 0.011).any()
    return bool(is_whole and abs(block[:, 0].sum() / numbers.sum() - 1) > 0.1 and is_outside.all())


def _end_in_summaries(
    values: list[Vector], first: int, above: Array, is_excused: Array, most: float
) -> bool:
    """Whether the rows from `first` on are all statistics of those `above`, or excused."""
    chances: list[float] = []
    for at, needs_no_match in enumerate(is_excused, first):
        chances.append(_chance(values, at, above))
        if not needs_no_match and not chances[-1] <= (1 if len(chances) > 1 else NAMED):
            return False
    chance = np.sort(np.fmin(chances, 1))[:2].prod()  # Many weak matches prove nothing.
    return is_excused[0] or (chance < most and len(above) > max(len(chances), 3))


def _summary_names(column: Column, rows: Array, is_first: bool) -> dict[str, Array]:
    """The column's words that may name a summary, each with its places among `rows`."""
    # In any other column than the first, LOD is a value under the limit or a flag on one.
    pattern = f"{TOTAL}|{STATISTIC}|{MAYBE_STATISTIC}|{BOUND}|{WEIGHTS}"
    places = np.flatnonzero(column.matches(pattern, TEXT | LIMIT * is_first)[as_slice(rows)])
    codes = column.codes[rows[places]]
    found = {column.vocabulary[c].as_py(): places[codes == c] for c in np.unique(codes)[:200]}
    # A name in two rows running is that of a class.
    return {n: at for n, at in found.items() if len(at) <= MOST_SUMMARIES and 1 not in np.diff(at)}


def _chance(values: list[Vector], row: int, others: Array, only_usual: bool = False) -> float:
    """How likely a row of data is to be so near one statistic of `others`; infinite if it is not.

    A third of its numbers may be something else, as under a column of codes. The usual statistics
    are the sum and the mean.
    """
    own = list(islice((column for column in values if np.isfinite(column[row])), MOST_COLUMNS))
    if len(others) < 2 or not own:
        return np.inf
    found = []
    for column in own:
        found.append(_matches(column[row], column[as_slice(others)])[: 2 if only_usual else None])
        if len(found) == 3 and np.isinf(found).all():  # This spares most passes over the rows.
            return np.inf
    # Columns go together, so what it shares with its most similar row is no evidence.
    same = np.array([column[others] == column[row] for column in own])
    chances = np.minimum(found, 1)[~same[:, same.sum(axis=0).argmax()]].prod(axis=0)
    return chances.min(where=3 * np.isinf(found).sum(axis=0) <= len(own), initial=np.inf)


@np.errstate(all="ignore")
def _matches(value: float, others: Vector) -> Vector:
    """For each statistic of one column, the chance of such a match; infinite if there is none."""
    if np.isnan(total := np.einsum("i->", others)):
        others = others[~np.isnan(others)]
        others = others if len(others) > 1 else np.full(2, np.nan)
        total = others.sum()
    squares = max(np.einsum("i,i", others, others) - total * total / (n := len(others)), 0)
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
