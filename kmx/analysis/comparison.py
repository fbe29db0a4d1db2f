"""A paper's comparison section: which tables there are, and the sentence on their tests."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from kmx.analysis.attempts import attempt
from kmx.analysis.baseline import baseline_tables, baselines, tests_in
from kmx.analysis.effort import effort_table
from kmx.analysis.grid import Grid
from kmx.analysis.paper import paper_table
from kmx.analysis.ranks import rank_table, ranking
from kmx.analysis.selection import require_metric
from kmx.analysis.significance import EXACT
from kmx.analysis.summary import centre_tables, data_table
from kmx.analysis.table import BEST, Table
from kmx.core.errors import InputError, Refused, unknown
from kmx.core.metric import is_quality

ALL, PAPER = "all", "paper"

Maker = Callable[[Grid, Sequence[str], str | None], Sequence[Table]]


def _baseline_tables(grid: Grid, metrics: Sequence[str], baseline: str | None) -> list[Table]:
    if baseline is None:
        raise Refused("Tests need --baseline to name one of its algorithms.")
    if not any(entry.sources for entry in grid.entries):
        raise Refused("Summaries alone cannot be tested. Run the study to get its trials.")
    if tables := [table for m in metrics for table in baseline_tables(grid, m, baseline)]:
        return tables
    raise Refused(f"No other algorithm has results on the same data as {baseline}.")


def _rank_tables(grid: Grid, metrics: Sequence[str], baseline: str | None) -> list[Table]:
    against = baselines(grid, baseline) if baseline else {}
    return attempt(metrics, lambda m: rank_table(grid, m, against, baseline or ""))[0]


def _effort_tables(grid: Grid, metrics: Sequence[str], baseline: str | None) -> list[Table]:
    if not (qualities := list(filter(is_quality, metrics))):
        raise Refused("Equal effort needs a metric of quality, such as sse.")
    return attempt(qualities, lambda m: effort_table(grid, m, baseline))[0]


def _paper_tables(
    grid: Grid, metrics: Sequence[str], baseline: str | None, relative: str | None = None
) -> Sequence[Table]:
    if relative not in (None, BEST, *grid.algorithms):
        raise Refused(f"There is no {relative}.")
    return attempt(metrics, lambda m: paper_table(grid, m, baseline, relative))[0]


KINDS: dict[str, Maker] = {
    "data": lambda grid, metrics, baseline: [data_table(grid)],
    "means": lambda grid, metrics, baseline: centre_tables(grid, metrics, "mean"),
    "medians": lambda grid, metrics, baseline: centre_tables(grid, metrics, "median"),
    PAPER: _paper_tables,
    "baseline": _baseline_tables,
    "ranks": _rank_tables,
    "effort": _effort_tables,
}
"""Each kind of table. One with nothing to show raises Refused, with the reason."""


@dataclass(frozen=True)
class Request:
    """What to compare. With no kinds: the means, and with a baseline, the tests too.

    `relative` asks for the paper's table, in per cent from the best or from that algorithm.
    """

    metrics: Sequence[str] = ()
    baseline: str | None = None
    kinds: Sequence[str] = ()
    relative: str | None = None

    def tables(self, grids: Mapping[str, Grid]) -> tuple[list[Table], list[str]]:
        """The tables of each named grid, and the reasons for those that are left out."""
        self.check(list(grids.values()))
        usual = ["means", "baseline", "ranks"] if self.baseline else ["means"]
        usual = [PAPER] if self.relative else usual
        tables, reasons = [], []
        for name, grid in grids.items():
            prefix = f"{name}: " if len(grids) > 1 else ""
            for kind in KINDS if ALL in self.kinds else self.kinds or usual:
                try:
                    tables += [replace(t, title=prefix + t.title) for t in self.of(grid, kind)]
                except Refused as refusal:
                    reasons.append(f"{prefix}{refusal}")
        if not tables:
            raise InputError(" ".join(dict.fromkeys(reasons)))
        return tables, reasons

    def of(self, grid: Grid, kind: str) -> list[Table]:
        if not (metrics := self.metrics_of(grid, kind)) and kind != "data":
            raise Refused(f"There is no {' or '.join(self.metrics) or 'ranked metric'}.")
        baseline = self.baseline if self.baseline in _names(grid) else None
        make = partial(_paper_tables, relative=self.relative) if kind == PAPER else KINDS[kind]
        return list(make(grid, metrics, baseline))

    def metrics_of(self, grid: Grid, kind: str) -> list[str]:
        if self.metrics:
            return [metric for metric in self.metrics if metric in grid.metrics]
        return list(grid.metrics) if kind in ("means", "medians") else grid.ranked_metrics()

    def check(self, grids: list[Grid]) -> None:
        metrics = dict.fromkeys(metric for grid in grids for metric in grid.metrics)
        for metric in self.metrics:
            require_metric(metric, metrics)
        names = dict.fromkeys(name for grid in grids for name in _names(grid))
        if self.baseline is not None and self.baseline not in names:
            raise unknown("baseline", self.baseline, names)
        bases = [BEST, *(name for grid in grids for name in grid.algorithms)]
        if self.relative is not None and self.relative not in bases:
            choices = ", ".join(map(repr, dict.fromkeys(bases)))
            raise InputError(f"--relative {self.relative!r}: choose one of {choices}.")
        if self.relative and self.kinds and not {PAPER, ALL} & set(self.kinds):
            raise InputError("--relative is for the table `paper`. Add that to --table.")
        for kind in self.kinds:
            if kind not in (*KINDS, ALL):
                raise unknown("table", kind, [*KINDS, ALL])


def tests_sentence(grid: Grid, baseline: str) -> str:
    """The tests behind the tables, for a methods paragraph; empty if there are none."""
    used = (test for m in grid.ranked_metrics() for test in tests_in(grid, m, baseline)[1])
    if not (tests := list(dict.fromkeys(used))):
        return ""
    text = f"On each data setting, algorithms were compared with {baseline} by the "
    text += " or the ".join(tests)
    if tests != [EXACT]:
        text += ", two-sided at the 5% level with Holm's correction"
    with suppress(Refused):
        [first, *_], _ = attempt(grid.ranked_metrics(), lambda metric: ranking(grid, metric))
        overall = "Friedman" if len(first.algorithms) > 2 else "sign"
        text += (
            f"; across data sets, by the {overall} test and Holm-corrected Wilcoxon signed-rank "
            "tests on one mean per set"
        )
    return text + "."


def _names(grid: Grid) -> list[str]:
    return [*grid.algorithms, *(entry.cell.algorithm for entry in grid.entries)]
