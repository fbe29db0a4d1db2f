"""Each algorithm against a baseline, on one data setting at a time."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from kmx.analysis.grid import Entry, Grid, caveats
from kmx.analysis.samples import gaps_text
from kmx.analysis.significance import ALPHA, EXACT, NO_TEST, Difference, compare, corrected
from kmx.analysis.table import Estimate, PValue, Table, Value
from kmx.core.errors import InputError
from kmx.core.groups import grouped
from kmx.core.wording import listed

WIN, TIE, LOSS = "win", "tie", "loss"
EQUAL, TOO_FEW, PARTIAL, UNTESTED = "equal", "too few", "partial", "untested"
DIFFERENCE_DIGITS = 3

_MEANINGS = {
    TIE: "A tie is a difference that the test does not establish.",
    EQUAL: "Equal: the same up to rounding in every repeat.",
    TOO_FEW: "Too few: with so few repeats no result could be significant.",
    PARTIAL: "Partial: ahead only on the trials that it finished, which is no win.",
    UNTESTED: "Untested: one side has no trials that can be compared.",
}


@dataclass(frozen=True)
class Contest:
    """An algorithm against its baseline. `difference` is None where there is nothing to test."""

    entry: Entry
    baseline: Entry
    difference: Difference | None
    outcome: str


def baselines(grid: Grid, name: str) -> dict[str, str]:
    """The baseline of each other algorithm.

    The bare name of a swept algorithm, such as khm, sets wkhm (p=3) against khm (p=3). An
    algorithm that matches none of its settings, or several, gets no baseline.
    """
    if name in grid.algorithms:
        return {other: name for other in grid.algorithms if other != name}
    cells = {entry.algorithm: entry.cell for entry in grid.entries}
    named = [shown for shown, cell in cells.items() if cell.algorithm == name]
    matched = {}
    for other, cell in cells.items():
        alike = [n for n in named if _agree(cells[n].algorithm_settings, cell.algorithm_settings)]
        if other not in named and len(alike) == 1:
            matched[other] = alike[0]
    if not matched:
        choices = ", ".join(map(repr, named))
        raise InputError(f"{name!r} stands for several algorithms. Choose one of: {choices}.")
    return matched


def usual_baseline(grid: Grid) -> str:
    """k-means++, else k-means, else the first: by its bare name, if `baselines` takes that."""
    entry = grid.plainest("kmeans++") or grid.plainest("kmeans") or grid.entries[0]
    with suppress(InputError):
        baselines(grid, entry.cell.algorithm)
        return entry.cell.algorithm
    return entry.algorithm


def contests(grid: Grid, metric: str, against: dict[str, str]) -> list[Contest]:
    higher = grid.metrics[metric]
    return [found for row in grid.rows.values() for found in _family(row, metric, against, higher)]


def close_to(best: str, row: dict[str, Entry], metric: str, higher: bool | None) -> list[str]:
    """The algorithms on one data setting that the tests do not show to be worse than `best`."""
    found = _family(row, metric, {name: best for name in row if name != best}, higher)
    return [c.entry.algorithm for c in found if c.outcome not in (LOSS, UNTESTED)]


def _family(
    row: dict[str, Entry], metric: str, against: dict[str, str], higher: bool | None
) -> list[Contest]:
    """The tests on one data setting, corrected together."""
    pairs = [(entry, row[against[name]]) for name, entry in row.items() if against.get(name) in row]
    pairs = [pair for pair in pairs if all(entry.has(metric) for entry in pair)]
    tested = corrected([_difference(*pair, metric) for pair in pairs])
    return [
        Contest(*pair, difference, _outcome(*pair, metric, difference, higher))
        for pair, difference in zip(pairs, tested, strict=True)
    ]


def contest_tables(grid: Grid, metric: str, name: str) -> list[Table]:
    """The tests, then each algorithm's wins, ties and losses if there are several settings."""
    against = baselines(grid, name)
    found = contests(grid, metric, against)
    if not found:
        return []
    title = f"{metric}: difference from {name}"
    columns = ["Data", "Algorithm", "Difference", "p", "Outcome"]
    in_ms = grid.is_in_ms(metric)
    rows = [_row(contest, metric, in_ms) for contest in found]
    if tests_in(found) == [EXACT]:
        columns.remove("p")
        rows = [[*row[:3], row[4]] for row in rows]
    else:
        title += " [95% interval]"
    notes = _notes(found)
    if name not in grid.algorithms:
        notes.append(f"Each algorithm is set against {name} at its own swept values.")
        others = {e.algorithm: None for e in grid.entries if e.cell.algorithm != name}
        if unmatched := [other for other in others if other not in against]:
            notes.append(f"Left out, since none or several of those fit: {listed(unmatched)}.")
    tables = [Table(title, columns, rows, notes, keys=2)]
    if len({contest.entry.data for contest in found}) > 1 and grid.metrics[metric] is not None:
        tables.append(_tally(found, f"{metric}: wins, ties and losses against {name}"))
    return tables


def tests_in(found: list[Contest]) -> list[str]:
    tests = [contest.difference.test for contest in found if contest.difference]
    return list(dict.fromkeys(tests))


def _agree(first: dict, second: dict) -> bool:
    """Whether the keys that both have hold the same values."""
    return all(first[key] == second[key] for key in first.keys() & second.keys())


def _difference(entry: Entry, baseline: Entry, metric: str) -> Difference | None:
    if not (entry.sources and baseline.sources):
        return None
    if metric == "objective" and entry.cell.method != baseline.cell.method:
        return None  # Each minimises something else.
    samples = entry.sample(metric), baseline.sample(metric)
    found = compare(*samples) if all(len(sample.values) for sample in samples) else None
    return None if found is None or found.test == NO_TEST else found


def _outcome(
    entry: Entry, baseline: Entry, metric: str, found: Difference | None, higher: bool | None
) -> str:
    if found is None:
        return UNTESTED
    if found.too_few:
        return TOO_FEW
    if found.p > ALPHA:
        return EQUAL if found.all_tied else TIE
    if higher is None:
        return "higher" if found.estimate > 0 else "lower"
    wins = (found.estimate > 0) == higher
    # The trials that dropped out may be just the ones that would have gone badly.
    if not (entry if wins else baseline).is_whole(metric):
        return PARTIAL
    return WIN if wins else LOSS


def _row(contest: Contest, metric: str, in_ms: bool) -> list[Value]:
    entry, found = contest.entry, contest.difference
    own, baselines = gaps_text(entry.gaps(metric)), gaps_text(contest.baseline.gaps(metric))
    remark = ", ".join(filter(None, [own, f"baseline {baselines}" if baselines else ""]))
    if found is None:
        return [entry.data, entry.algorithm, Estimate(None, remark=remark), None, contest.outcome]
    is_tested = found.test != EXACT and not found.too_few
    has_interval = is_tested and not found.all_tied and math.isfinite(found.low)
    interval = {"low": found.low, "high": found.high} if has_interval else {}
    difference = Estimate(found.estimate, interval, DIFFERENCE_DIGITS, remark, in_ms)
    p = PValue(found.p) if is_tested else None
    return [entry.data, entry.algorithm, difference, p, contest.outcome]


def _notes(found: list[Contest]) -> list[str]:
    notes = ["Difference: the algorithm's mean less the baseline's."]
    if tests := [test for test in tests_in(found) if test != EXACT]:
        notes.append(
            f"p: two-sided {' or '.join(tests)}, Holm-corrected within each data setting, at 5%. "
            "Intervals are not corrected."
        )
    if EXACT in tests_in(found):
        notes.append("Two deterministic methods are judged by their difference alone.")
    unequal = [
        f"{c.entry.algorithm} on {c.entry.data} ({c.difference.count})"
        for c in found
        if c.difference and c.difference.left_out
    ]
    if unequal:
        notes.append(f"Only the seeds that both sides finished are compared: {listed(unequal)}.")
    outcomes = {contest.outcome for contest in found}
    notes += [meaning for outcome, meaning in _MEANINGS.items() if outcome in outcomes]
    if not all(contest.entry.sources and contest.baseline.sources for contest in found):
        notes.append("A folder with summaries alone cannot be tested.")
    return notes + caveats(contest.entry for contest in found)


def _tally(found: list[Contest], title: str) -> Table:
    rows: list[list[Value]] = []
    for name, own in grouped(found, lambda contest: contest.entry.algorithm).items():
        counts = Counter(contest.outcome for contest in own)
        decided = [counts[WIN], counts[TIE] + counts[EQUAL], counts[LOSS]]
        rows.append([name, *decided, len(own) - sum(decided)])
    columns = ["Algorithm", "Wins", "Ties", "Losses", "Undecided"]
    if not any(row[-1] for row in rows):
        columns, rows = columns[:-1], [row[:-1] for row in rows]
    return Table(title, columns, rows, caveats(contest.entry for contest in found))
