"""Algorithms across data sets (Demšar, 2006). A data set is one observation, never a seed."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from kmx.analysis.entry import Entry
from kmx.analysis.grid import Grid, caveats
from kmx.analysis.outcomes import LOSS, WIN, outcome_of, usual_advantage
from kmx.analysis.rounding import stated
from kmx.analysis.significance import ALPHA, corrected, differences, ranks, sign_test, signed_rank
from kmx.analysis.table import BEST, CLOSE, UNTESTED, Estimate, PValue, Table
from kmx.core.arrays import Matrix, Vector
from kmx.core.errors import Refused
from kmx.core.groups import grouped
from kmx.core.wording import counted, listed

FEWEST_SETS = 2


@dataclass(frozen=True)
class Ranking:
    """`scores` has a row per data set and a column per algorithm; lower is better in it."""

    algorithms: list[str]
    scores: Matrix
    notes: list[str]

    @cached_property
    def ranks(self) -> Matrix:
        return np.array([ranks(row) for row in self.scores])

    @property
    def mean_ranks(self) -> Vector:
        return self.ranks.mean(axis=0)

    @cached_property
    def friedman_p(self) -> float:
        """For two algorithms, Friedman's test is the sign test."""
        from scipy import stats

        if not np.ptp(self.ranks):
            return 1.0
        if len(self.algorithms) > 2:
            return float(stats.friedmanchisquare(*self.ranks.T).pvalue)
        return sign_test(self.ranks[:, 0] - self.ranks[:, 1])

    @cached_property
    def critical_difference(self) -> float:
        """The gap in mean rank that Nemenyi's test calls significant."""
        from scipy import stats

        sets, k = self.scores.shape
        spread = float(stats.studentized_range.isf(ALPHA, k, math.inf))
        return spread * math.sqrt(k * (k + 1) / (12 * sets))

    @cached_property
    def least_gap(self) -> float:
        """The least gap in mean rank that counts: infinite unless Friedman's test rejects."""
        return self.critical_difference if self.friedman_p <= ALPHA else math.inf

    @property
    def overall_test(self) -> str:
        name = "Friedman test" if len(self.algorithms) > 2 else "Sign test"
        return f"{name} over {counted(len(self.scores), 'data set')}: {stated(self.friedman_p)}."


def ranking(grid: Grid, metric: str) -> Ranking:
    """Rank on the data settings where every algorithm finished. Refused if there is too little."""
    higher = grid.metrics[metric]
    if higher is None:
        raise Refused(f"{metric} has no better direction, so it is not ranked.")
    measured = [entry for entry in grid.entries if entry.statistic(metric) is not None]
    usual = {data: usual_advantage(row.values(), metric) for data, row in grid.rows.items()}
    unlike = {e.algorithm: e for e in measured if e.advantage(metric) != usual[e.data]}
    reasons = [f"{name} ({e.advantage_text(metric)} on {e.data})" for name, e in unlike.items()]
    notes = [f"Left out as not comparable: {listed(reasons)}."] if unlike else []
    measured = [entry for entry in measured if entry.algorithm not in unlike]
    names = list(dict.fromkeys(entry.algorithm for entry in measured))
    rows = grouped([entry for entry in measured if entry.is_whole(metric)], lambda e: e.data)
    whole = [[grid.rows[data][n] for n in names] for data in rows if len(rows[data]) == len(names)]
    sets = grouped(range(len(whole)), lambda i: _origin(whole[i][0]))  # Rows of `whole`, by set.
    if len(sets) < FEWEST_SETS or len(names) < 2:
        need = "Ranks need two or more algorithms that all finished on two or more data sets."
        raise Refused(" ".join([need, *notes]))
    means = np.array([[entry.statistic(metric) for entry in row] for row in whole], float)
    is_relative = not higher or np.abs(means).max() > 1
    scores = -means if higher else means
    if is_relative:
        # Else the data set with the largest units would decide the signed-rank test.
        best, largest = np.abs(scores.min(axis=1)), np.abs(scores).max(axis=1)
        scores = scores / np.where(best > 0, best, np.where(largest > 0, largest, 1))[:, None]
    notes += _notes(grid, whole, [*names, *unlike], len(sets))
    if any(entry.gaps(metric) for row in whole for entry in row):
        notes.append("Partial: some trials have not been run.")
    if is_relative:
        notes.append(f"{metric} enters relative to each data setting's best.")
    return Ranking(names, np.array([scores[own].mean(axis=0) for own in sets.values()]), notes)


def rank_table(grid: Grid, metric: str, against: dict[str, str], baseline: str) -> Table:
    """Mean ranks. Each algorithm is tested against its baseline or, with none, against the first.

    Those tests give the marks too: an algorithm that is on the losing side of one has no mark.
    """
    found = ranking(grid, metric)
    means = dict(zip(found.algorithms, found.mean_ranks.tolist(), strict=True))
    scores = dict(zip(found.algorithms, found.scores.T, strict=True))
    order = sorted(means, key=means.__getitem__)
    table = Table(
        f"{metric}: mean rank across data sets, 1 is best",
        ["Algorithm", "Mean rank"],
        [[name, Estimate(means[name], digits=3 if means[name] < 10 else 4)] for name in order],
    )
    if not np.ptp(found.ranks):
        table.notes = ["All algorithms are equal on every data set.", *found.notes]
        return table
    pairs = {name: against[name] for name in order if against.get(name) in means}
    if not pairs:
        baseline, pairs = order[0], dict.fromkeys(order[1:], order[0])
    tests = corrected([signed_rank(differences(scores[a], scores[b])) for a, b in pairs.items()])
    marks = dict.fromkeys(order, UNTESTED)
    if not all(entry.sources for entry in grid.entries):
        table.notes = ["A folder with summaries alone is not tested."]
    elif any(test.too_few for test in tests):
        needed = math.ceil(1 + math.log2(len(pairs) / ALPHA))
        too_few = f"Too few data sets to test against {baseline}: that takes at least {needed}."
        table.notes = [found.overall_test, too_few]
    else:
        shown = {n: (PValue(t.p), outcome_of(t, False)) for n, t in zip(pairs, tests, strict=True)}
        marks |= dict.fromkeys([*pairs, *pairs.values()], CLOSE)
        marks |= {name: "" for name in pairs if shown[name][1] == LOSS}
        marks |= {pairs[name]: "" for name in pairs if shown[name][1] == WIN}
        table.columns += ["p", f"Against {baseline}"]
        for name, row in zip(order, table.rows, strict=True):
            row += shown.get(name, (None, ""))
        method = "p and the marks: two-sided Wilcoxon signed-rank test, Holm-corrected."
        table.notes = [found.overall_test, method]
    for i, name in enumerate(order):
        is_first = means[name] == means[order[0]] < means[order[-1]]
        table.set_mark(i, 1, BEST if is_first and marks[name] else marks[name])
    table.notes += found.notes
    return table


def _origin(entry: Entry) -> str:
    """Where its rows come from, whatever the config calls them."""
    shown = entry.cell.dataset
    for keys in entry.study.config.get("datasets", []):
        file = Path(keys.get("name") or keys.get("path", "")).stem
        # Without `as`, entries of one data set are told apart as in "wine (scale=zscore)".
        with_keys = rf"{re.escape(file)} \((?!.*\b(path|sheet)=).*=.*\)"
        is_this = re.fullmatch(re.escape(keys["as"]) if "as" in keys else with_keys, shown)
        if file and is_this:
            return f"{file}{keys.get('sheet', '')}"
    return shown


def _notes(grid: Grid, whole: list[list[Entry]], names: list[str], sets: int) -> list[str]:
    used, notes = {row[0].data for row in whole}, []
    if sets < len(whole):
        notes.append("The settings of one data set are averaged, since they are not independent.")
    left_out = [data for data in grid.rows if data not in used]
    left_out += [name for name in grid.algorithms if name not in names]
    if left_out:
        notes.append(f"Left out for lack of complete results: {listed(left_out)}.")
    return notes + caveats(row[0] for row in whole)
