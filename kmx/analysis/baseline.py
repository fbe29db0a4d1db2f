"""Each algorithm against a baseline, on one data setting at a time."""

import math
from contextlib import suppress

from kmx.analysis.entry import caveats
from kmx.analysis.grid import Grid
from kmx.analysis.outcomes import EQUAL, LOSS, MEANINGS, SLIGHT, TIE, WIN, Comparison, comparisons
from kmx.analysis.significance import EXACT, SIGN
from kmx.analysis.table import Estimate, PValue, Table, Value
from kmx.core.errors import InputError, Refused
from kmx.core.wording import listed

DIFFERENCE_DIGITS = 3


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
    entry = grid.textbook("kmeans++") or grid.textbook("kmeans") or grid.entries[0]
    with suppress(InputError):
        baselines(grid, entry.cell.algorithm)
        return entry.cell.algorithm
    return entry.algorithm


def tests_in(grid: Grid, metric: str, name: str) -> tuple[list[Comparison], list[str]]:
    """Each comparison with the baseline `name`, and the tests behind them."""
    against, higher = baselines(grid, name), grid.metrics[metric]
    found = [c for row in grid.rows.values() for c in comparisons(row, metric, against, higher)]
    return found, list(dict.fromkeys(c.difference.test for c in found if c.difference))


def baseline_tables(grid: Grid, metric: str, name: str | None) -> list[Table]:
    """The tests, then each algorithm's wins, ties and losses if there are several settings."""
    if name is None:
        raise Refused("Tests need --baseline to name one of its algorithms.")
    if not grid.has_trials:
        raise Refused("Summaries alone cannot be tested. Run the study to get its trials.")
    found, tests = tests_in(grid, metric, name)
    if not found:
        raise Refused(f"No other algorithm has results on the same data as {name}.")
    higher, in_ms = grid.metrics[metric], grid.is_in_ms(metric)
    seeds = ["Lower", "Higher"] if higher is None else ["Won", "Lost"]
    table = Table(
        f"{metric}: difference from {name}",
        ["Data", "Algorithm", "Difference", "p", *seeds, "Outcome"],
        [_row(comparison, metric, higher, in_ms) for comparison in found],
        _notes(found, tests),
        keys=2,
    )
    if tests == [EXACT]:
        del table.columns[3:-1]
        for row in table.rows:
            del row[3:-1]
    else:
        table.title += " [approximate 95% interval]"
    if name not in grid.algorithms:
        table.notes.append(f"Each algorithm is set against {name} at its own swept values.")
        others = {e.algorithm: None for e in grid.entries if e.cell.algorithm != name}
        against = baselines(grid, name)
        if left := [other for other in others if other not in against]:
            table.notes.append(f"Left out, since none or several of those fit: {listed(left)}.")
    if len({c.entry.data for c in found}) == 1 or higher is None:
        return [table]
    return [table, _tally(found, metric, name)]


def _agree(first: dict, second: dict) -> bool:
    """Whether the keys that both have hold the same values."""
    return all(first[key] == second[key] for key in first.keys() & second.keys())


def _row(comparison: Comparison, metric: str, higher: bool | None, in_ms: bool) -> list[Value]:
    entry, baseline, found = comparison.entry, comparison.baseline, comparison.difference
    remarks = [entry.gaps_text(metric), (gaps := baseline.gaps_text(metric)) and f"baseline {gaps}"]
    if found and entry.advantage(metric) != baseline.advantage(metric):
        remarks.append(entry.advantage_text(metric))
    interval, p, remark = {}, None, ", ".join(filter(None, remarks))
    if found and found.test != EXACT and not found.too_few:
        p = PValue(found.p)
        if not found.all_tied and math.isfinite(found.low):
            interval = {"low": found.low, "high": found.high}
    estimate = found.estimate if found else None
    difference = Estimate(estimate, interval, DIFFERENCE_DIGITS, remark, in_ms)
    seeds = (found and found.seeds) or (None, None)
    won, lost = seeds[::-1] if higher else seeds
    return [entry.data, entry.algorithm, difference, p, won, lost, comparison.outcome]


def _notes(found: list[Comparison], tests: list[str]) -> list[str]:
    notes = ["Difference: the algorithm's mean less the baseline's."]
    if by_chance := [test for test in tests if test != EXACT]:
        notes.append(
            f"p: two-sided {' or '.join(by_chance)}, Holm-corrected within each data setting, at "
            "5%; then the seeds that point each way. Intervals are not corrected. No test can see "
            "a result that the repeats missed."
        )
        notes.append("A win means better on average or on most seeds that differ.")
    if SIGN in tests:
        notes.append("Against a deterministic result, it means better on most seeds that differ.")
    if EXACT in tests:
        notes.append("Two deterministic methods are judged by their difference alone.")
    tested = {c.entry.name: c.difference for c in found if c.difference}
    if unequal := [f"{name} ({test.count})" for name, test in tested.items() if test.left_out]:
        notes.append(f"Only the seeds that both sides finished are compared: {listed(unequal)}.")
    outcomes = {c.outcome for c in found}
    notes += [meaning for outcome, meaning in MEANINGS.items() if outcome in outcomes]
    if not all(c.entry.sources and c.baseline.sources for c in found):
        notes.append("A folder with summaries alone cannot be tested.")
    return notes + caveats(c.entry for c in found)


def outcome_counts(found: list[Comparison]) -> dict[str, list[int]]:
    """Each algorithm's wins, ties, losses, and undecided comparisons."""
    counts: dict[str, list[int]] = {}
    for each in found:
        place = {WIN: 0, TIE: 1, EQUAL: 1, SLIGHT: 1, LOSS: 2}.get(each.outcome, 3)
        counts.setdefault(each.entry.algorithm, [0, 0, 0, 0])[place] += 1
    return counts


def _tally(found: list[Comparison], metric: str, baseline: str) -> Table:
    rows: list[list[Value]] = [[name, *counts] for name, counts in outcome_counts(found).items()]
    columns = ["Algorithm", "Wins", "Ties", "Losses", "Undecided"]
    if not any(row[-1] for row in rows):
        columns, rows = columns[:-1], [row[:-1] for row in rows]
    title = f"{metric}: wins, ties and losses against {baseline}"
    return Table(title, columns, rows, caveats(c.entry for c in found), label=f"{metric}-wins")
