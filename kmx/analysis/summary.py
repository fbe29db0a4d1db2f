"""Each metric's centre and spread, by data setting and algorithm."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from kmx.analysis import outcomes
from kmx.analysis.attempts import shortened
from kmx.analysis.entry import Entry, caveats
from kmx.analysis.grid import Grid, Row
from kmx.analysis.names import budget_notes, meaning
from kmx.analysis.outcomes import INCONCLUSIVE, LOSS, MEANINGS, TESTED, WIN, Comparison
from kmx.analysis.rounding import digits_to_tell_apart, whole
from kmx.analysis.significance import SIGN, differences
from kmx.analysis.table import BEST, CLOSE, UNTESTED, Estimate, Table, Value, told_apart
from kmx.core.metric import CLUSTERS, NOISE, is_timing
from kmx.core.wording import counted, listed
from kmx.store.results import Results

HEADINGS = {"mean": "mean (std)", "median": "median [min, max]"}
DIRECTIONS = {True: ", higher is better", False: ", lower is better", None: ""}
TIMING_DIGITS = 3
MOST_ACROSS = 5


def main_table(results: Results) -> list[Table]:
    """That of the first metric with values or, for one data setting, of all; if there is any."""
    grid = Grid.of(results)
    measured = [m for m in grid.metrics if any(entry.has(m) for entry in grid.entries)]
    return centre_tables(grid, measured[:1] if len(grid.rows) > 1 else list(grid.metrics))[:1]


def centre_tables(grid: Grid, metrics: Sequence[str], centre: str = "mean") -> list[Table]:
    """A table per metric, of data by algorithms; for one data setting, algorithms by metrics."""
    metrics = list(dict.fromkeys([*metrics, *_unequal_terms(grid)]))
    if len(grid.rows) == 1:
        [(data, row)] = grid.rows.items()
        lines = {metric: (row, metric) for metric in metrics}
        table = _table(grid, data + _heading(grid, centre), lines, centre)
        return [replace(table, label=f"{centre}s").transposed("Algorithm")]
    return [
        table.transposed("Algorithm") if len(table.columns) - 1 > max(MOST_ACROSS, rows) else table
        for table in (metric_table(grid, metric, centre) for metric in metrics)
        if (rows := len(table.rows))
    ]


def metric_table(grid: Grid, metric: str, centre: str = "mean", marked: bool = True) -> Table:
    """Data settings by algorithms."""
    title = metric + _heading(grid, centre) + DIRECTIONS[grid.metrics.get(metric)]
    lines = {data: (row, metric) for data, row in grid.rows.items()}
    return replace(_table(grid, title, lines, centre, marked), label=f"{metric}-{centre}s")


def _heading(grid: Grid, centre: str) -> str:
    return f": {HEADINGS[centre]}" if grid.is_repeated else ""


def data_table(grid: Grid) -> Table:
    rows: list[list[Value]] = []
    for data, row in grid.rows.items():
        info = next(iter(row.values())).info
        k = next((entry.cell.k for entry in row.values() if entry.cell.k), None)
        rows.append([data, info.rows, info.columns, info.classes, k, info.scale])
    columns = ["Data", "Rows", "Columns", "Classes", "k", "Scaling"]
    return Table("Data sets", columns, rows, caveats(grid.entries), label="data")


def _unequal_terms(grid: Grid) -> list[str]:
    """`clusters` where algorithms differ in it, and `noise` where there is any, listed or not."""
    counts = ({e.statistic(CLUSTERS) for e in row.values()} - {None} for row in grid.rows.values())
    has_noise = any(entry.statistic(NOISE) for entry in grid.entries)
    return [CLUSTERS] * any(len(found) > 1 for found in counts) + [NOISE] * has_noise


def _table(
    grid: Grid, title: str, lines: dict[str, tuple[Row, str]], centre: str, marked: bool = True
) -> Table:
    """Each line is one metric on one data setting: the figures that are set against each other."""
    metrics = list(dict.fromkeys(metric for _, metric in lines.values()))
    in_ms = {metric: grid.is_in_ms(metric) for metric in metrics}
    figures: dict[str, dict[str, Estimate]] = {}
    notes = []
    for label, (row, metric) in lines.items():
        known = {n: x for n, e in row.items() if (x := e.statistic(metric, centre)) is not None}
        marks, own_notes = _marks(row, metric, known, grid.metrics.get(metric) if marked else None)
        notes += own_notes
        digits = TIMING_DIGITS if is_timing(metric) else digits_to_tell_apart(known.values())
        if metric == CLUSTERS or all(entry.cell.deterministic for entry in row.values()):
            known = dict(zip(known, whole(list(known.values())), strict=True))
        for name, entry in row.items():
            if (gaps := entry.gaps_text(metric)) or name in known:
                spread, mark = _spread(entry, metric, centre), marks.get(name, "")
                figure = Estimate(known.get(name), spread, digits, gaps, in_ms[metric], mark=mark)
                figures.setdefault(label, {})[name] = figure
    shown = {lines[label][0][name] for label, line in figures.items() for name in line}
    names = [name for name in grid.algorithms if any(name in line for line in figures.values())]
    rows = [told_apart([label, *map(line.get, names)]) for label, line in figures.items()]
    notes = shortened(notes) + _notes(grid, grid.only(shown).entries, metrics, centre)
    return Table(title, ["Data", *names], rows, notes, caption=meaning(grid.study, *metrics))


def _marks(
    row: Row, metric: str, figures: dict[str, float], higher: bool | None
) -> tuple[dict[str, str], list[str]]:
    """Each figure's mark, by its outcome against the best, and notes on the marks."""
    costs = {name: -figure if higher else figure for name, figure in figures.items()}
    if higher is None or not costs or not differences(min(costs.values()), max(costs.values())):
        return {}, []
    advantage = {name: row[name].advantage(metric) for name in costs}
    usual, notes = outcomes.usual_advantage(row.values(), metric), []
    eligible = sorted((name for name in costs if advantage[name] <= usual), key=costs.__getitem__)
    best = eligible[0]
    if len(set(advantage.values())) > 1:
        notes.append(MEANINGS[f"unequal {row[best].advantage_name(metric)}"])
    behind = [name for name in costs if differences(costs[name], costs[best]) > 0]
    if not (row[best].is_whole(metric) and any(advantage[n] >= advantage[best] for n in behind)):
        return dict.fromkeys(costs, UNTESTED), notes

    def against(name: str) -> dict[str, Comparison]:
        found = outcomes.comparisons(row, metric, dict.fromkeys(row.keys() - {name}, name), higher)
        return {c.entry.algorithm: c for c in found if c.entry.algorithm in costs}

    found = against(best)
    by_seeds = [n for n, c in found.items() if c.difference and c.difference.test == SIGN]
    if by_seeds:
        notes.append("Against a deterministic result, marks mean better on most seeds that differ.")
    if winners := [n for n in eligible[1:] if n in by_seeds and found[n].outcome == WIN]:
        found = against(best := winners[0])
    marks = {best: BEST}
    for name, comparison in found.items():
        if comparison.outcome != LOSS:
            marks[name] = CLOSE if comparison.outcome in TESTED else UNTESTED
            is_level = name in eligible and not differences(costs[name], costs[best])
            if is_level and row[name].is_whole(metric):
                marks[name] = BEST
        if comparison.outcome == INCONCLUSIVE and (test := comparison.difference):
            notes.append(
                f"{metric} of {name} against {best} on {row[name].data}: {test.conflict_text}."
            )
    return marks, notes


def _spread(entry: Entry, metric: str, centre: str) -> dict[str, float]:
    low, high, std = (entry.statistic(metric, name) for name in ("min", "max", "std"))
    if low is None or high is None or std is None or entry.summary["count"] < 2:
        return {}
    if centre == "median":
        return {"min": low, "max": high}
    return {"std": std if differences(low, high) else 0.0}


def _repeats_note(entries: list[Entry]) -> str:
    """The usual number of repeats, and the entries that have another."""
    planned = [entry.summary["count"] + sum(entry.gaps().values()) for entry in entries]
    [(usual, _)] = Counter(planned).most_common(1)
    unusual = [
        f"{entry.name}: {count:,}"
        for entry, count in zip(entries, planned, strict=True)
        if count != usual
    ]
    return counted(usual, "repeat") + (f" ({listed(unusual)})." if unusual else " each.")


def _notes(grid: Grid, entries: list[Entry], metrics: Sequence[str], centre: str) -> list[str]:
    random = [entry for entry in entries if not entry.cell.deterministic]
    notes = [_repeats_note(random)] if random else []
    once = dict.fromkeys(entry.algorithm for entry in entries if entry.cell.deterministic)
    if once:
        notes.append(f"Deterministic, so run once: {listed(list(once)) if random else 'all'}.")
    notes += budget_notes([entry.cell for entry in entries])
    if any(entry.gaps(metric) for entry in entries for metric in metrics):
        notes.append("Partial: figures cover the finished trials only, and the rest are counted.")
    if centre == "median" and not all(entry.sources for entry in grid.entries):
        notes.append("A folder with summaries alone has no medians.")
    elif not all(entry.sources for entry in random):
        notes.append("Summaries alone cannot be tested, so a lead may be chance.")
    return [*notes, *caveats(entries), *grid.notes]
