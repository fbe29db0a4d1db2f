"""A paper's main table: one metric's means, their outcomes against a baseline, and the totals."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from kmx.analysis.baseline import outcome_counts, tests_in, usual_baseline
from kmx.analysis.entry import Entry
from kmx.analysis.grid import Grid
from kmx.analysis.outcomes import MEANINGS, Comparison, usual_advantage
from kmx.analysis.ranks import Ranking, ranking
from kmx.analysis.rounding import DIGITS
from kmx.analysis.significance import EXACT, SIGN, differences
from kmx.analysis.summary import metric_table
from kmx.analysis.table import BEST, OUTCOME_SIGNS, Estimate, Table, Value, told_apart
from kmx.core.arrays import Array
from kmx.core.errors import Refused
from kmx.core.metric import INITIAL_SSE
from kmx.core.wording import listed

TITLES = {name: name.upper() for name in ("sse", "ari", "nmi", "ami")} | {
    INITIAL_SSE: "Initial SSE"
}
UNITLESS = ("gap", "centroid_index")


def paper_table(grid: Grid, metric: str, baseline: str | None, relative: str | None) -> Table:
    """`relative` is BEST or an algorithm, for figures in per cent from its mean."""
    if relative not in (None, BEST, *grid.algorithms):
        raise Refused(f"There is no {relative}.")
    higher, means = grid.metrics[metric], metric_table(grid, metric, marked=False)
    if higher is None or not means.rows:
        raise Refused(f"{metric} has no {'better direction' if means.rows else 'values'}.")
    baseline = baseline or (relative if relative != BEST else None) or usual_baseline(grid)
    found, tests = tests_in(grid, metric, baseline)
    outcomes = {(c.entry.data, c.entry.algorithm): c.outcome for c in found}
    is_score = higher and all(abs(entry.statistic(metric) or 0) <= 1 for entry in grid.entries)
    is_plain = not relative and (is_score or metric in UNITLESS)

    bases, (_, *names) = {}, means.columns
    for row in means.rows:
        entries = grid.rows[data := str(row[0])]
        best = _best(entries, metric, higher)
        named = entries.get(best[0] if relative in (BEST, None) and best else relative or "")
        bases[data] = named.statistic(metric) if named else None
        for j, (name, mean) in enumerate(zip(means.columns, row, strict=True)):
            if isinstance(mean, Estimate) and mean.value is not None:
                mark = BEST if name in best and len(best) < len(entries) else ""
                mean = replace(mean, digits=DIGITS, in_ms=False, decimals=3 if is_plain else None)
                mean = replace(mean, outcome=outcomes.get((data, name), ""), mark=mark)
                row[j] = _in_per_cent(mean, bases[data]) if relative else mean
        row[:] = told_apart(row)

    notes, totals = _signs_notes(found, tests, baseline), {}
    if relative and (zero := [data for data, base in bases.items() if not base]):
        notes.append(f"No percentages of a mean that is 0 or missing: {listed(zero)}.")
    if len(bases) > 1:
        whole = grid.whole_means(metric)
        if not is_plain:
            whole = whole.loc[[data for data in whole.index if bases[data]]]
            whole[:] = _per_cent(whole.to_numpy(), np.c_[[bases[data] for data in whole.index]])
        if left_out := [data for data in bases if data not in whole.index]:
            notes.append(f"The mean leaves out {listed(left_out)}.")
        label = "Mean" if is_plain or relative else "Mean % from best"
        totals[label] = _figures(whole.mean().dropna().to_dict(), 3 if is_plain else 2)
        with suppress(Refused):
            ranks = ranking(grid, metric)
            totals["Mean rank"] = _figures(ranks.mean_ranks, 2)
            notes.append(_rank_note(ranks, len(bases)))
        totals["Wins/ties/losses"] = {
            name: Estimate(None, remark=f"{won}/{tied}/{lost}" + f" ({rest}?)" * bool(rest))
            for name, (won, tied, lost, rest) in outcome_counts(found).items()
        }
    last: list[list[Value]] = [[n, *map(own.get, names)] for n, own in totals.items() if own]
    title = TITLES.get(metric, metric)
    if relative:
        title += f", in per cent from {'the best' if relative == BEST else relative}"
    return Table(
        title + means.title.removeprefix(metric),
        means.columns,
        means.rows + last,
        notes + means.notes,
        label=f"{metric}-relative" if relative else metric,
        is_main=True,
        totals=len(last),
    )


def _signs_notes(found: list[Comparison], tests: list[str], baseline: str) -> list[str]:
    by_chance = " or ".join(test for test in tests if test != EXACT)
    how = f"{by_chance}; 5% level, Holm-corrected in each row" if by_chance else "as measured"
    signs = [f"+, =, −: better than {baseline}, not shown to differ, worse ({how})."]
    undecided = dict.fromkeys(c.outcome for c in found if c.outcome not in OUTCOME_SIGNS)
    notes = ["?: not tested, or not decided.", *(MEANINGS[outcome] for outcome in undecided)]
    by_seeds = ["Against a deterministic result, a sign says what holds on most seeds that differ."]
    return signs * bool(found) + by_seeds * (SIGN in tests) + notes * bool(undecided)


def _rank_note(ranks: Ranking, rows: int) -> str:
    note = f"Mean rank: 1 is best, over {len(ranks.scores)} data sets"
    if len(ranks.scores) == rows:
        return f"{note}."
    return f"{note} that all finished; the settings of one data set are averaged first."


def _best(row: dict[str, Entry], metric: str, higher: bool) -> list[str]:
    """Those with the best mean. More clusters, or failed trials, make no best."""
    usual = usual_advantage(row.values(), metric)
    fair = {n: e for n, e in row.items() if e.is_whole(metric) and e.advantage(metric) <= usual}
    means = {name: mean for name, e in fair.items() if (mean := e.statistic(metric)) is not None}
    best = (max if higher else min)(means.values(), default=0)
    return [name for name, mean in means.items() if not differences(mean, best)]


def _in_per_cent(figure: Estimate, base: float | None) -> Estimate:
    if not base or figure.value is None:
        return replace(figure, value=None, spread={})
    spread = {name: 100 * part / abs(base) for name, part in figure.spread.items()}
    return replace(figure, value=float(_per_cent(figure.value, base)), spread=spread, decimals=2)


def _per_cent(means: Array | float, base: Array | float) -> Array:
    return 100 * differences(means, base) / np.abs(base)


def _figures(values: dict[str, float], decimals: int) -> dict[str, Estimate]:
    return {name: Estimate(value, decimals=decimals) for name, value in values.items()}
