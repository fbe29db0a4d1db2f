"""What a test lets one say of two entries: the one rule behind marks, baselines and claims."""

from collections.abc import Collection
from dataclasses import dataclass

from kmx.analysis.entry import Entry
from kmx.analysis.significance import ALPHA, DRIFT, Difference, corrected

WIN, TIE, LOSS, EQUAL, SLIGHT = "win", "tie", "loss", "equal", "slight"
INCONCLUSIVE, TOO_FEW, PARTIAL, NOT_TESTED = "inconclusive", "too few", "partial", "untested"
TESTED = (WIN, TIE, LOSS, EQUAL, SLIGHT, INCONCLUSIVE)

MEANINGS = {
    TIE: "A tie is a difference that the test does not establish.",
    EQUAL: "Equal: the same up to rounding in every repeat.",
    SLIGHT: f"Slight: timings within {DRIFT:.0%}, as the machine's drift can cause, are a tie.",
    INCONCLUSIVE: "Inconclusive: most seeds point one way, and the mean significantly the other.",
    TOO_FEW: "Too few: with so few repeats no result could be significant.",
    PARTIAL: "Partial: ahead only on the trials that it finished, which is no win.",
    NOT_TESTED: "Untested: one side has no trials that can be compared.",
    "unequal clusters": "More clusters improve this metric by themselves, so they win nothing.",
    "unequal noise": "Leaving more rows out as noise may improve this metric, so it wins nothing.",
}


@dataclass(frozen=True)
class Comparison:
    """An algorithm against its baseline. `difference` is None where there is nothing to test."""

    entry: Entry
    baseline: Entry
    difference: Difference | None
    outcome: str


def comparisons(
    row: dict[str, Entry], metric: str, against: dict[str, str], higher: bool | None
) -> list[Comparison]:
    """The tests on one data setting, corrected together. `against` gives each name's baseline."""
    pairs = [(entry, row[against[name]]) for name, entry in row.items() if against.get(name) in row]
    pairs = [pair for pair in pairs if all(entry.has(metric) for entry in pair)]
    found, tests = [], corrected([entry.against(other, metric) for entry, other in pairs])
    for pair, test in zip(pairs, tests, strict=True):
        outcome = outcome_of(test, higher)
        if outcome in (WIN, LOSS):
            outcome = objection(*(pair if outcome == WIN else pair[::-1]), metric) or outcome
        found.append(Comparison(*pair, test, outcome))
    return found


def outcome_of(test: Difference | None, higher_is_better: bool | None) -> str:
    if test is None:
        return NOT_TESTED
    if test.too_few:
        return TOO_FEW
    if test.conflicts:
        return INCONCLUSIVE
    if test.p > ALPHA:
        return EQUAL if test.all_tied else TIE
    if test.is_slight:
        return SLIGHT
    if higher_is_better is None:
        return "higher" if test.is_higher else "lower"
    return WIN if test.is_higher == higher_is_better else LOSS


def objection(ahead: Entry, behind: Entry, metric: str) -> str:
    """Why a lead is no win, if it is none."""
    if ahead.advantage(metric) > behind.advantage(metric):
        return f"unequal {ahead.advantage_name(metric)}"
    # The trials that dropped out may be just the ones that would have gone badly.
    return "" if ahead.is_whole(metric) else PARTIAL


def usual_advantage(entries: Collection[Entry], metric: str) -> float:
    """The number of clusters that was asked for, if any entry has it; else the least."""
    amounts = [e.advantage(metric) for e in entries if e.statistic(metric) is not None]
    asked = {entry.cell.k for entry in entries} & set(amounts)
    return min(filter(None, asked), default=min(amounts, default=0))
