"""Each metric's centre and spread, by data setting and algorithm."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from kmx.analysis.baseline import close_to
from kmx.analysis.grid import Entry, Grid, best_of, caveats
from kmx.analysis.rounding import digits_to_tell_apart, whole
from kmx.analysis.samples import gaps_text, is_timing
from kmx.analysis.significance import differences
from kmx.analysis.table import Estimate, Table, Value
from kmx.core.wording import counted, listed
from kmx.store.results import Results

HEADINGS = {"mean": "mean (std)", "median": "median [min, max]"}
DIRECTIONS = {True: ", higher is better", False: ", lower is better", None: ""}
TIMING_DIGITS = 3
MOST_SIDE_BY_SIDE = 5


@dataclass(frozen=True)
class _Line:
    """The figures that are compared with each other, by algorithm."""

    figures: dict[str, Estimate]
    best: list[str]
    close: list[str]


def summary_tables(results: Results) -> list[Table]:
    grid = Grid.of(results)
    return centre_tables(grid, list(grid.metrics))


def centre_tables(grid: Grid, metrics: Sequence[str], centre: str = "mean") -> list[Table]:
    """A table per metric, of data by algorithms; for one data setting, algorithms by metrics."""
    is_repeated = any(entry.count() > 1 for entry in grid.entries)
    heading = f": {HEADINGS[centre]}" if is_repeated else ""
    if len(grid.rows) == 1:
        [data] = grid.rows
        lines = {metric: _lines(grid, metric, centre)[data] for metric in metrics}
        table = _transposed(_table(data + heading, lines, grid.algorithms))
        table.notes = _notes(grid, grid.entries, metrics, centre)
        return [table]
    tables = []
    for metric in metrics:
        lines = _lines(grid, metric, centre)
        table = _table(metric + heading + DIRECTIONS[grid.metrics[metric]], lines, grid.algorithms)
        if len(table.columns) - 1 > max(MOST_SIDE_BY_SIDE, len(table.rows)):
            table = _transposed(table)
        if table.rows:
            shown = [e for e in grid.entries if e.algorithm in lines[e.data].figures]
            table.notes = _notes(grid, shown, [metric], centre)
            tables.append(table)
    return tables


def data_table(grid: Grid) -> Table:
    rows: list[list[Value]] = []
    for data, row in grid.rows.items():
        info = next(iter(row.values())).info
        k = next((entry.cell.k for entry in row.values() if entry.cell.k), None)
        rows.append([data, info.rows, info.columns, info.classes, k, info.scale])
    columns = ["Data", "Rows", "Columns", "Classes", "k", "Scaling"]
    return Table("Data sets", columns, rows, caveats(grid.entries))


def _lines(grid: Grid, metric: str, centre: str) -> dict[str, _Line]:
    higher, in_ms = grid.metrics[metric], grid.is_in_ms(metric)
    return {data: _line(row, metric, centre, higher, in_ms) for data, row in grid.rows.items()}


def _line(
    row: dict[str, Entry], metric: str, centre: str, higher: bool | None, in_ms: bool
) -> _Line:
    values = {name: entry.statistic(metric, centre) for name, entry in row.items()}
    known = {name: value for name, value in values.items() if value is not None}
    if all(entry.cell.deterministic for entry in row.values()):
        values |= dict(zip(known, whole(list(known.values())), strict=True))
    digits = TIMING_DIGITS if is_timing(metric) else digits_to_tell_apart(known.values())
    figures = {
        name: Estimate(values[name], _spread(entry, metric, centre), digits, remark, in_ms)
        for name, entry in row.items()
        if (remark := gaps_text(entry.gaps(metric))) or name in known
    }
    # The trials that dropped out may be just the ones that would have gone badly.
    best = [name for name in best_of(known, higher) if row[name].is_whole(metric)]
    close = close_to(best[0], row, metric, higher) if best else []
    return _Line(figures, best, [name for name in close if name not in best])


def _spread(entry: Entry, metric: str, centre: str) -> dict[str, float]:
    low, high, std = (entry.statistic(metric, name) for name in ("min", "max", "std"))
    if low is None or high is None or std is None or entry.count() < 2:
        return {}
    if centre == "median":
        return {"min": low, "max": high}
    return {"std": std if differences(low, high) else 0.0}


def _table(title: str, lines: dict[str, _Line], algorithms: list[str]) -> Table:
    lines = {label: line for label, line in lines.items() if line.figures}
    names = [name for name in algorithms if any(name in line.figures for line in lines.values())]
    table = Table(title, ["Data", *names], [])
    for i, (label, line) in enumerate(lines.items()):
        table.rows.append([label, *(line.figures.get(name) for name in names)])
        table.best |= {(i, 1 + names.index(name)) for name in line.best}
        table.close |= {(i, 1 + names.index(name)) for name in line.close}
    return table


def _transposed(table: Table) -> Table:
    labels, *rows = map(list, zip(table.columns, *table.rows, strict=True))
    best, close = ({(j - 1, i + 1) for i, j in marks} for marks in (table.best, table.close))
    return Table(table.title, ["Algorithm", *labels[1:]], rows, best=best, close=close)


def _repeats_note(entries: list[Entry]) -> str:
    """The usual number of repeats, and the entries that have another."""
    planned = [entry.count() + sum(entry.gaps("").values()) for entry in entries]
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
    if any(entry.gaps(metric) for entry in entries for metric in metrics):
        notes.append("Partial: figures cover the finished trials only, and the rest are counted.")
    if centre == "median" and not all(entry.sources for entry in grid.entries):
        notes.append("A folder with summaries alone has no medians.")
    elif not all(entry.sources for entry in random):
        notes.append("Summaries alone cannot be tested, so a lead may be chance.")
    return [*notes, *caveats(entries), *grid.notes]
