"""Algorithms across data sets (Demšar, 2006). A data set is one observation, never a seed."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from kmx.analysis.baseline import baselines
from kmx.analysis.entry import Entry, caveats
from kmx.analysis.grid import Grid
from kmx.analysis.outcomes import LOSS, WIN, outcome_of, usual_advantage
from kmx.analysis.rounding import stated
from kmx.analysis.significance import ALPHA, corrected, differences, ranks, sign_test, signed_rank
from kmx.analysis.table import BEST, CLOSE, UNTESTED, Estimate, PValue, Table, Value
from kmx.core.arrays import Matrix
from kmx.core.errors import Refused
from kmx.core.wording import counted, listed


@dataclass(frozen=True)
class Ranking:
    """`scores` has a row per data set and a column per algorithm; lower is better in it."""

    scores: pd.DataFrame
    notes: list[str]

    @cached_property
    def ranks(self) -> Matrix:
        return np.array([ranks(row) for row in self.scores.to_numpy()])

    @property
    def mean_ranks(self) -> dict[str, float]:
        """By algorithm, from the first in rank."""
        means = pd.Series(self.ranks.mean(axis=0), self.scores.columns)
        return means.sort_values(kind="stable").to_dict()

    @property
    def test_name(self) -> str:
        """For two algorithms, Friedman's test is the sign test."""
        return "Friedman" if self.scores.shape[1] > 2 else "sign"

    @cached_property
    def friedman_p(self) -> float:
        from scipy import stats

        if self.test_name == "sign":
            return sign_test(self.ranks[:, 0] - self.ranks[:, 1])
        return float(stats.friedmanchisquare(*self.ranks.T).pvalue) if np.ptp(self.ranks) else 1.0

    @cached_property
    def critical_difference(self) -> float:
        """The gap in mean rank that Nemenyi's test calls significant."""
        from scipy import stats

        sets, k = self.scores.shape
        spread = float(stats.studentized_range.isf(ALPHA, k, math.inf))
        return spread * math.sqrt(k * (k + 1) / (12 * sets))

    @property
    def overall_test(self) -> str:
        sets = counted(len(self.scores), "data set")
        return f"{self.test_name.capitalize()} test over {sets}: {stated(self.friedman_p)}."


def ranking(grid: Grid, metric: str) -> Ranking:
    """Rank on the data settings where every algorithm finished. Refused if there is too little."""
    if (higher := grid.metrics[metric]) is None:
        raise Refused(f"{metric} has no better direction, so it is not ranked.")
    usual = {data: usual_advantage(row.values(), metric) for data, row in grid.rows.items()}
    unlike = {
        e.algorithm: f"{e.algorithm} ({e.advantage_text(metric)} on {e.data})"
        for e in grid.entries
        if e.statistic(metric) is not None and e.advantage(metric) != usual[e.data]
    }
    notes = [f"Left out as not comparable: {listed([*unlike.values()])}."] if unlike else []
    means = grid.whole_means(metric, without=unlike)
    used = [e for e in grid.entries if e.data in means.index and e.algorithm in means]
    sets = {entry.data: _origin(entry) for entry in used}
    if min(len(set(sets.values())), len(means.columns)) < 2:
        need = "Ranks need two or more algorithms that all finished on two or more data sets."
        raise Refused(" ".join([need, *notes]))
    if len(set(sets.values())) < len(sets):
        notes.append("The settings of one data set are averaged, since they are not independent.")
    left_out = [data for data in grid.rows if data not in sets]
    if left_out := left_out + [n for n in grid.algorithms if n not in means and n not in unlike]:
        notes.append(f"Left out for lack of complete results: {listed(left_out)}.")
    notes += caveats(used)
    if any(entry.gaps(metric) for entry in used):
        notes.append("Partial: some trials have not been run.")
    scores = -means if higher else means
    if not higher or means.abs().max(axis=None) > 1:
        # Else the data set with the largest units would decide the signed-rank test.
        best, largest = scores.min(axis=1).abs(), scores.abs().max(axis=1).replace(0, 1)
        scores = scores.div(best.where(best > 0, largest), axis=0)
        notes.append(f"{metric} enters relative to each data setting's best.")
    return Ranking(scores.groupby(sets, sort=False).mean(), notes)


def rank_table(grid: Grid, metric: str, baseline: str | None) -> Table:
    """Mean ranks. Each algorithm is tested against its baseline or, with none, against the first.

    Those tests give the marks too: an algorithm that is on the losing side of one has no mark.
    """
    against, found = baselines(grid, baseline) if baseline else {}, ranking(grid, metric)
    means, scores = found.mean_ranks, {name: own.to_numpy() for name, own in found.scores.items()}
    first, *others = means
    if not (pairs := {name: against[name] for name in means if against.get(name) in means}):
        baseline, pairs = first, dict.fromkeys(others, first)
    tests = corrected([signed_rank(differences(scores[a], scores[b])) for a, b in pairs.items()])
    marks = dict.fromkeys(means, UNTESTED)
    shown: dict[str, tuple[PValue, str]] = {}
    if not np.ptp(found.ranks):
        marks, notes = dict.fromkeys(means, ""), ["All algorithms are equal on every data set."]
    elif not all(entry.sources for entry in grid.entries):
        notes = ["A folder with summaries alone is not tested."]
    elif any(test.too_few for test in tests):
        needed = math.ceil(1 + math.log2(len(pairs) / ALPHA))
        too_few = f"Too few data sets to test against {baseline}: that takes at least {needed}."
        notes = [found.overall_test, too_few]
    else:
        shown = {n: (PValue(t.p), outcome_of(t, False)) for n, t in zip(pairs, tests, strict=True)}
        marks |= dict.fromkeys([*pairs, *pairs.values()], CLOSE)
        marks |= {name: "" for name in pairs if shown[name][1] == LOSS}
        marks |= {pairs[name]: "" for name in pairs if shown[name][1] == WIN}
        method = "p and the marks: two-sided Wilcoxon signed-rank test, Holm-corrected."
        notes = [found.overall_test, method]
    rows: list[list[Value]] = []
    for name, rank in means.items():
        mark = BEST if marks[name] and rank == means[first] < means[others[-1]] else marks[name]
        figure = Estimate(rank, digits=3 if rank < 10 else 4, mark=mark)
        rows.append([name, figure, *(shown.get(name, (None, "")) if shown else ())])
    columns = ["Algorithm", "Mean rank", *(["p", f"Against {baseline}"] if shown else [])]
    title = f"{metric}: mean rank across data sets, 1 is best"
    return Table(title, columns, rows, notes + found.notes)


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
