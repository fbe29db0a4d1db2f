"""Each metric's centre and spread, by data setting and algorithm."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kmx.analysis.attempts import shortened
from kmx.analysis.entry import Entry
from kmx.analysis.grid import Grid, caveats
from kmx.analysis.marks import marks_of
from kmx.analysis.names import budget_notes
from kmx.analysis.rounding import digits_to_tell_apart, whole
from kmx.analysis.significance import differences
from kmx.analysis.table import Estimate, Table, Value
from kmx.core.metric import CLUSTERS, NOISE, is_timing
from kmx.core.wording import counted, listed
from kmx.store.results import Results

HEADINGS = {"mean": "mean (std)", "median": "median [min, max]"}
DIRECTIONS = {True: ", higher is better", False: ", lower is better", None: ""}
TIMING_DIGITS = 3
MOST_SIDE_BY_SIDE = 5


class _Line(NamedTuple):
    """The figures that are compared with each other, and their marks, by algorithm."""

    figures: dict[str, Estimate]
    marks: dict[str, str]
    notes: list[str]


def main_table(results: Results) -> list[Table]:
    """That of the first metric with values or, for one data setting, of all; if there is any."""
    grid = Grid.of(results)
    measured = [m for m in grid.metrics if any(entry.has(m) for entry in grid.entries)]
    return centre_tables(grid, measured[:1] if len(grid.rows) > 1 else list(grid.metrics))[:1]


def centre_tables(grid: Grid, metrics: Sequence[str], centre: str = "mean") -> list[Table]:
    """A table per metric, of data by algorithms; for one data setting, algorithms by metrics."""
    metrics = list(dict.fromkeys([*metrics, *_unequal_terms(grid)]))
    if len(grid.rows) == 1:
        [data] = grid.rows
        lines = {metric: _lines(grid, metric, centre)[data] for metric in metrics}
        table = _transposed(_table(data + _heading(grid, centre), lines, grid.algorithms))
        table.notes += _notes(grid, grid.entries, metrics, centre)
        return [table]
    return [
        _transposed(table) if len(table.columns) - 1 > max(MOST_SIDE_BY_SIDE, rows) else table
        for table in (metric_table(grid, metric, centre) for metric in metrics)
        if (rows := len(table.rows))
    ]


def metric_table(grid: Grid, metric: str, centre: str = "mean", marked: bool = True) -> Table:
    """Data settings by algorithms."""
    lines, direction = _lines(grid, metric, centre, marked), DIRECTIONS[grid.metrics.get(metric)]
    table = _table(metric + _heading(grid, centre) + direction, lines, grid.algorithms)
    shown = [e for e in grid.entries if e.algorithm in lines[e.data].figures]
    table.notes += _notes(grid, shown, [metric], centre)
    return table


def _heading(grid: Grid, centre: str) -> str:
    return f": {HEADINGS[centre]}" if any(e.summary["count"] > 1 for e in grid.entries) else ""


def data_table(grid: Grid) -> Table:
    rows: list[list[Value]] = []
    for data, row in grid.rows.items():
        info = next(iter(row.values())).info
        k = next((entry.cell.k for entry in row.values() if entry.cell.k), None)
        rows.append([data, info.rows, info.columns, info.classes, k, info.scale])
    columns = ["Data", "Rows", "Columns", "Classes", "k", "Scaling"]
    return Table("Data sets", columns, rows, caveats(grid.entries))


def _unequal_terms(grid: Grid) -> list[str]:
    """`clusters` where algorithms differ in it, and `noise` where there is any, listed or not."""
    counts = ({e.statistic(CLUSTERS) for e in row.values()} - {None} for row in grid.rows.values())
    has_noise = any(entry.statistic(NOISE) for entry in grid.entries)
    return [CLUSTERS] * any(len(found) > 1 for found in counts) + [NOISE] * has_noise


def _lines(grid: Grid, metric: str, centre: str, marked: bool = True) -> dict[str, _Line]:
    higher, in_ms = grid.metrics.get(metric) if marked else None, grid.is_in_ms(metric)
    return {data: _line(row, metric, centre, higher, in_ms) for data, row in grid.rows.items()}


def _line(
    row: dict[str, Entry], metric: str, centre: str, higher: bool | None, in_ms: bool
) -> _Line:
    values = {name: entry.statistic(metric, centre) for name, entry in row.items()}
    known = {name: value for name, value in values.items() if value is not None}
    if metric == CLUSTERS or all(entry.cell.deterministic for entry in row.values()):
        values |= dict(zip(known, whole(list(known.values())), strict=True))
    digits = TIMING_DIGITS if is_timing(metric) else digits_to_tell_apart(known.values())
    figures = {
        name: Estimate(values[name], _spread(entry, metric, centre), digits, remark, in_ms)
        for name, entry in row.items()
        if (remark := entry.gaps_text(metric)) or name in known
    }
    return _Line(figures, *marks_of(row, metric, known, higher))


def _spread(entry: Entry, metric: str, centre: str) -> dict[str, float]:
    low, high, std = (entry.statistic(metric, name) for name in ("min", "max", "std"))
    if low is None or high is None or std is None or entry.summary["count"] < 2:
        return {}
    if centre == "median":
        return {"min": low, "max": high}
    return {"std": std if differences(low, high) else 0.0}


def _table(title: str, lines: dict[str, _Line], algorithms: list[str]) -> Table:
    lines = {label: line for label, line in lines.items() if line.figures}
    names = [name for name in algorithms if any(name in line.figures for line in lines.values())]
    notes = shortened(note for line in lines.values() for note in line.notes)
    table = Table(title, ["Data", *names], [], notes)
    for i, (label, line) in enumerate(lines.items()):
        table.rows.append([label, *(line.figures.get(name) for name in names)])
        for j, name in enumerate(names, start=1):
            table.set_mark(i, j, line.marks.get(name, ""))
    return table


def _transposed(table: Table) -> Table:
    labels, *rows = map(list, zip(table.columns, *table.rows, strict=True))
    turned = Table(table.title, ["Algorithm", *labels[1:]], rows, table.notes)
    for mark, places in table.marks.items():
        turned.marks[mark].update((j - 1, i + 1) for i, j in places)
    return turned


def _repeats_note(entries: list[Entry]) -> str:
    """The usual number of repeats, and the entries that have another."""
    planned = [entry.summary["count"] + sum(entry.gaps().values()) for entry in entries]
    [(usual, _)] = Counter(planned).most_common(1)
    unusual = [
        f"{entry.algorithm} on {entry.data}: {count:,}"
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
