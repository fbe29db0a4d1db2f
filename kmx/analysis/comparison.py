"""A paper's comparison section: which tables there are, and the sentence on their tests."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from kmx.analysis.attempts import attempt
from kmx.analysis.baseline import baseline_tables, tests_in
from kmx.analysis.effort import effort_table
from kmx.analysis.grid import Grid
from kmx.analysis.names import meaning
from kmx.analysis.paper import paper_table
from kmx.analysis.ranks import rank_table, ranking
from kmx.analysis.selection import require_metric
from kmx.analysis.significance import EXACT
from kmx.analysis.summary import centre_tables, data_table
from kmx.analysis.table import BEST, Table
from kmx.core.errors import InputError, Refused, unknown
from kmx.core.metric import is_quality
from kmx.core.params import as_list

ALL, PAPER = "all", "paper"
CENTRES = {"means": "mean", "medians": "median"}
KINDS = ("data", *CENTRES, PAPER, "baseline", "ranks", "effort")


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
                    tables += [
                        replace(t, title=prefix + t.title, label=prefix + t.label)
                        for t in self.of(grid, kind)
                    ]
                except Refused as refusal:
                    reasons.append(f"{prefix}{refusal}")
        if not tables:
            raise InputError(" ".join(dict.fromkeys(reasons)))
        return tables, reasons

    def of(self, grid: Grid, kind: str) -> list[Table]:
        """The tables of one kind. With nothing to show it raises Refused, with the reason."""
        if kind == "data":
            return [data_table(grid)]
        if not (metrics := self.metrics_of(grid, kind)):
            raise Refused(f"There is no {' or '.join(self.metrics) or 'ranked metric'}.")
        if kind in CENTRES:
            return centre_tables(grid, metrics, CENTRES[kind])
        baseline = self.baseline if self.baseline in _names(grid) else None
        makers: dict[str, Callable[[str], Table | list[Table]]] = {
            PAPER: lambda metric: paper_table(grid, metric, baseline, self.relative),
            "baseline": lambda metric: baseline_tables(grid, metric, baseline),
            "ranks": lambda metric: rank_table(grid, metric, baseline),
            "effort": lambda metric: effort_table(grid, metric, baseline),
        }
        made, _ = attempt(metrics, makers[kind])
        return [
            replace(t, label=t.label or f"{metric}-{kind}", caption=meaning(grid.study, metric))
            for metric, own in made.items()
            for t in as_list(own)
        ]

    def metrics_of(self, grid: Grid, kind: str) -> list[str]:
        usual = list(grid.metrics) if kind in CENTRES else grid.ranked_metrics()
        metrics = [m for m in self.metrics if m in grid.metrics] if self.metrics else usual
        qualities = list(filter(is_quality, metrics))
        return qualities if kind == "effort" and qualities else metrics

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
        found, _ = attempt(grid.ranked_metrics(), lambda metric: ranking(grid, metric))
        metric, first = next(iter(found.items()))
        text += f"; across data sets, by the {first.test_name} test"
        if "p" in rank_table(grid, metric, baseline).columns:  # Else the data sets are too few.
            text += " and Holm-corrected Wilcoxon signed-rank tests"
        text += " on one mean per set"
    return text + "."


def _names(grid: Grid) -> list[str]:
    return [*grid.algorithms, *(entry.cell.algorithm for entry in grid.entries)]
