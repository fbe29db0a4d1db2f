"""A paper's main table: one metric's means, their outcomes against a baseline, and the totals."""

from contextlib import suppress
from dataclasses import replace
from statistics import fmean

from kmx.analysis.baseline import outcome_counts, tests_in, usual_baseline
from kmx.analysis.entry import Entry
from kmx.analysis.grid import Grid
from kmx.analysis.outcomes import MEANINGS, Comparison, usual_advantage
from kmx.analysis.ranks import ranking
from kmx.analysis.rounding import OUTCOME_SIGNS
from kmx.analysis.significance import EXACT, SIGN, differences
from kmx.analysis.summary import metric_table
from kmx.analysis.table import BEST, Estimate, PaperTable, Value
from kmx.core.errors import Refused
from kmx.core.groups import grouped
from kmx.core.wording import listed

ACRONYMS = ("sse", "ari", "nmi", "ami")
UNITLESS = ("gap", "centroid_index")


def paper_table(grid: Grid, metric: str, baseline: str | None, relative: str | None) -> PaperTable:
    """`relative` is BEST or an algorithm, for figures in per cent from its mean."""
    higher, means = grid.metrics[metric], metric_table(grid, metric, marked=False)
    if higher is None or not means.rows:
        raise Refused(f"{metric} has no {'better direction' if means.rows else 'values'}.")
    baseline = baseline or (relative if relative != BEST else None) or usual_baseline(grid)
    found, tests = tests_in(grid, metric, baseline)
    outcomes = {(c.entry.data, c.entry.algorithm): c.outcome for c in found}
    is_score = higher and all(abs(entry.statistic(metric) or 0) <= 1 for entry in grid.entries)
    is_plain = not relative and (is_score or metric in UNITLESS)

    title = metric.upper() if metric in ACRONYMS else metric
    if relative:
        title += f", in per cent from {'the best' if relative == BEST else relative}"
    table = PaperTable(title + means.title.removeprefix(metric), means.columns, means.rows)
    table.label = f"{metric}-relative" if relative else metric
    bases = {}
    for i, row in enumerate(table.rows):
        entries = grid.rows[data := str(row[0])]
        best = _best(entries, metric, higher)
        named = entries.get(best[0] if relative in (BEST, None) and best else relative or "")
        bases[data] = named.statistic(metric) if named else None
        for j, (name, figure) in enumerate(zip(table.columns, row, strict=True)):
            if j and isinstance(figure, Estimate) and figure.value is not None:
                outcome, places = outcomes.get((data, name), ""), 3 if is_plain else None
                figure = replace(figure, digits=4, in_ms=False, decimals=places, outcome=outcome)
                row[j] = _in_per_cent(figure, bases[data]) if relative else figure
                table.set_mark(i, j, BEST if name in best and len(best) < len(entries) else "")

    table.notes += _signs_notes(found, tests, baseline)
    if relative and (zero := [data for data, base in bases.items() if not base]):
        table.notes.append(f"No percentages of a mean that is 0 or missing: {listed(zero)}.")
    if len(bases) > 1:
        label = "Mean" if is_plain or relative else "Mean % from best"
        mean, left_out = _column_means(grid, metric, bases, is_plain)
        table.notes += [f"The mean leaves out {listed(left_out)}."] if left_out else []
        totals = {
            label: mean,
            "Mean rank": _ranks(grid, metric),
            "Wins/ties/losses": _records(found),
        }
        rows: list[list[Value]] = [
            [label, *map(own.get, table.columns[1:])] for label, own in totals.items() if own
        ]
        table.rows += rows
        table.totals = len(rows)
    table.notes += means.notes
    return table


def _signs_notes(found: list[Comparison], tests: list[str], baseline: str) -> list[str]:
    by_chance = " or ".join(test for test in tests if test != EXACT)
    how = f"{by_chance}; 5% level, Holm-corrected in each row" if by_chance else "as measured"
    signs = [f"+, =, −: better than {baseline}, not shown to differ, worse ({how})."]
    undecided = dict.fromkeys(c.outcome for c in found if c.outcome not in OUTCOME_SIGNS)
    notes = ["?: not tested, or not decided.", *(MEANINGS[outcome] for outcome in undecided)]
    by_seeds = ["Against a deterministic result, a sign says what holds on most seeds that differ."]
    return signs * bool(found) + by_seeds * (SIGN in tests) + notes * bool(undecided)


def _best(row: dict[str, Entry], metric: str, higher: bool) -> list[str]:
    """Those with the best mean. More clusters, or failed trials, make no best."""
    usual = usual_advantage(row.values(), metric)
    fair = {n: e for n, e in row.items() if e.is_whole(metric) and e.advantage(metric) <= usual}
    means = {name: mean for name, e in fair.items() if (mean := e.statistic(metric)) is not None}
    best = (max if higher else min)(means.values(), default=0)
    return [name for name, mean in means.items() if not differences(mean, best)]


def _in_per_cent(figure: Estimate, base: float | None) -> Estimate:
    if not base or figure.value is None:
        return Estimate(None, remark=figure.remark, outcome=figure.outcome)
    spread = {name: 100 * part / abs(base) for name, part in figure.spread.items()}
    excess = 100 * float(differences(figure.value, base)) / abs(base)
    return replace(figure, value=excess, spread=spread, decimals=2)


def _column_means(
    grid: Grid, metric: str, bases: dict[str, float | None], is_plain: bool
) -> tuple[dict[str, Estimate], list[str]]:
    """Over the rows that all algorithms finished, in per cent unless plain; and the other rows."""
    measured = [entry for entry in grid.entries if entry.statistic(metric) is not None]
    names = {entry.algorithm for entry in measured}
    whole = grouped((e for e in measured if e.is_whole(metric)), lambda entry: entry.data)
    used = [d for d, row in whole.items() if len(row) == len(names) and (is_plain or bases[d])]

    def mean(name: str) -> Estimate:
        own = {data: Estimate(grid.rows[data][name].statistic(metric)) for data in used}
        figures = [f if is_plain else _in_per_cent(f, bases[data]) for data, f in own.items()]
        return Estimate(fmean(f.value or 0 for f in figures), decimals=3 if is_plain else 2)

    return {name: mean(name) for name in names if used}, [d for d in bases if d not in used]


def _ranks(grid: Grid, metric: str) -> dict[str, Estimate]:
    with suppress(Refused):
        found = ranking(grid, metric)
        ranks = zip(found.algorithms, found.mean_ranks.tolist(), strict=True)
        return {name: Estimate(rank, decimals=2) for name, rank in ranks}
    return {}


def _records(found: list[Comparison]) -> dict[str, Estimate]:
    counts = {n: outcome_counts(c) for n, c in grouped(found, lambda c: c.entry.algorithm).items()}
    return {
        name: Estimate(None, remark=f"{won}/{tied}/{lost}" + f" ({rest}?)" * bool(rest))
        for name, (won, tied, lost, rest) in counts.items()
    }
