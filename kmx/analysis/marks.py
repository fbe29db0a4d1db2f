"""The marks on one data setting's figures: each algorithm's outcome against the best."""

from kmx.analysis.entry import Entry
from kmx.analysis.outcomes import (
    INCONCLUSIVE,
    LOSS,
    MEANINGS,
    TESTED,
    WIN,
    Comparison,
    comparisons,
    usual_advantage,
)
from kmx.analysis.significance import SIGN, differences
from kmx.analysis.table import BEST, CLOSE, UNTESTED


def marks_of(
    row: dict[str, Entry], metric: str, figures: dict[str, float], higher: bool | None
) -> tuple[dict[str, str], list[str]]:
    """Each figure's mark, and notes on them. One that is shown to be worse has none."""
    if (
        higher is None
        or not figures
        or not differences(min(figures.values()), max(figures.values()))
    ):
        return {}, []
    costs = {name: -figure if higher else figure for name, figure in figures.items()}
    advantage = {name: row[name].advantage(metric) for name in costs}
    usual, notes = usual_advantage(row.values(), metric), []
    if len(set(advantage.values())) > 1:
        notes.append(MEANINGS[f"unequal {row[next(iter(costs))].advantage_name(metric)}"])
    eligible = sorted((name for name in costs if advantage[name] <= usual), key=costs.__getitem__)
    best = eligible[0]
    behind = [name for name in costs if differences(costs[name], costs[best]) > 0]
    if not (row[best].is_whole(metric) and any(advantage[n] >= advantage[best] for n in behind)):
        return dict.fromkeys(costs, UNTESTED), notes

    def against(name: str) -> dict[str, Comparison]:
        found = comparisons(row, metric, {other: name for other in row if other != name}, higher)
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
