"""The five tests that a claim can apply."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kmx.analysis import significance
from kmx.analysis.claims import measure as measuring
from kmx.analysis.claims.measure import Measure, mean_of, measure, related, require_trials
from kmx.analysis.claims.syntax import PRINTED, RELATIONS, Case, Claim
from kmx.analysis.entry import Entry
from kmx.analysis.outcomes import INCONCLUSIVE, LOSS, SLIGHT, WIN, outcome_of
from kmx.analysis.rounding import DIGITS, digits_to_tell_apart, rounded, stated, whole
from kmx.analysis.significance import ALPHA, DRIFT, SIGN, Difference, differences
from kmx.core.arrays import Vector
from kmx.core.errors import InputError, Refused
from kmx.store.records import coordinates

HOLDS, FAILS = "holds", "fails"
AS_MEASURED = "the figures as measured, with no test"
SAME_GROUPS = "the best trial's groups, whatever their numbering"
NO_TESTS = (AS_MEASURED, SAME_GROUPS, "")
INTERVAL = "the approximate 95% sign-flip interval over the repeats"
FOLD_INTERVAL = "the 95% interval of the corrected resampled t-test on the folds"
ALL_EQUAL = "equality in every repeat"
TOO_FEW = "too few repeats"
MOST_LISTED = 12


@dataclass(frozen=True)
class Finding:
    """The outcome for one case, or for the cases of one trend or mean."""

    verdict: str
    measured: str
    test: str = ""
    value: Any = None
    difference: Difference | None = None


def findings(claim: Claim, parts: Sequence[list[Case]]) -> list[Finding]:
    """The findings behind one verdict. Their tests are one family."""
    found = []
    for cases in parts:
        try:
            found.append(_find(claim, cases, len(parts)))
        except InputError as error:
            found.append(Finding(INCONCLUSIVE, str(error)))
    tests = significance.corrected([finding.difference for finding in found])
    correction = ", Holm-corrected" if len(tests) - tests.count(None) > 1 else ""
    for i, (cases, test) in enumerate(zip(parts, tests, strict=True)):
        if test:
            higher = claim.higher_is_better(cases[0].own.entry.study)
            found[i] = _tested(found[i], test, outcome_of(test, higher), correction)
        checked = [_if_fair(claim, case, found[i]) for case in cases]
        fair = next((each for each in checked if each.verdict != found[i].verdict), checked[0])
        found[i] = replace(fair, measured=fair.measured + _beside(claim.beside, cases))
    return found


def _tested(found: Finding, test: Difference, outcome: str, correction: str) -> Finding:
    """A finding of `beats`, with the verdict and the words of its corrected test."""
    verdict = {WIN: HOLDS, LOSS: FAILS}.get(outcome, INCONCLUSIVE)
    p = TOO_FEW if test.too_few else stated(test.p)
    if outcome == SLIGHT:
        p += f", but within the {DRIFT:.0%} by which timings may drift"
    if test.conflicts:
        text = f"{test.conflict_text}: {found.measured}"
    elif test.test == SIGN:
        text = f"{test.seeds_text}, {p}; means {found.measured}"
    else:
        text = "; ".join(filter(None, [f"{found.measured}, {p}", test.seeds_text]))
    method = f"a two-sided {test.test} at 5%{correction}"
    return replace(found, verdict=verdict, measured=text, test=method)


def _if_fair(claim: Claim, case: Case, found: Finding) -> Finding:
    """Inconclusive if a side is ahead that has more clusters, or noise, where those alone help."""
    if not ((metric := claim.metric) and case.rival and found.value is not None):
        return found
    own, rival = case.entries
    more = own.advantage(metric) - rival.advantage(metric)
    # How much a figure changes with k is a fair question, unlike which k wins.
    is_over_k = None not in (own.cell.k, rival.cell.k) and own.cell.k != rival.cell.k
    if not more or not (claim.beats or (claim.other_key in RELATIONS and not is_over_k)):
        return found
    if claim.beats:
        is_ahead = found.verdict == (HOLDS if more > 0 else FAILS)
    else:
        gap = (own.statistic(metric) or 0) - (rival.statistic(metric) or 0)
        is_ahead = (gap if own.study.metrics[metric] else -gap) * more > 0
    text = f"{found.measured}; {own.advantage_text(metric)} vs {rival.advantage_text(metric)}"
    if is_ahead:
        return replace(found, verdict=INCONCLUSIVE, measured=f"{text}, so not comparable")
    return replace(found, measured=text)


def _find(claim: Claim, cases: list[Case], family: int) -> Finding:
    if claim.beats:
        return _beats(claim, cases[0])
    if claim.same_partition is not None:
        return _same_partition(claim, cases[0])
    measures = [_measure_case(claim, case) for case in cases]
    if claim.trend:
        return _trend(claim, cases, measures, family)
    measured = mean_of(measures)
    if claim.within:
        return _within(claim, measured, family, *_closed(claim.within))
    target: Any = 0 if claim.other_key == "equals" else claim.equals
    if target == PRINTED:
        printed = [claim.printed_for(case) for case in cases]
        target = mean_of([Measure(np.array(each, dtype=float, ndmin=1)) for each in printed]).values
    target, tolerance = np.array(target, dtype=float), claim.tolerance or 0
    if isinstance(tolerance, str):  # A percentage of what is to be equalled.
        size = target
        if claim.other_key == "equals":
            size = mean_of([measure(*case.rival) for case in cases if case.rival]).figure
        tolerance = np.abs(size) * float(tolerance.rstrip(" %")) / 100
    if target.size not in (1, measured.figure.size):
        raise Refused(f"{measured.figure.size} values were measured, but {target.size} are given")
    return _within(claim, measured, family, target - tolerance, target + tolerance)


def _measure_case(claim: Claim, case: Case) -> Measure:
    if not (case.rival and claim.other_key):
        return measure(*case.own)
    return related(claim.other_key, *measuring.by_folds(measure(*case.own), measure(*case.rival)))


def _beats(claim: Claim, case: Case) -> Finding:
    assert case.rival
    own, other = measure(*case.own), measure(*case.rival)
    cell, rival = (entry.cell for entry in case.entries)
    sign = 1 if claim.higher_is_better(case.own.entry.study) else -1
    digits = digits_to_tell_apart([own.figure[0], other.figure[0]])
    text = f"{_listed(own.figure, digits)} vs {_listed(other.figure, digits)}"
    value = [_plain(own.figure), _plain(other.figure)]
    if own.too_few or other.too_few:
        return Finding(INCONCLUSIVE, f"{text}, {TOO_FEW}", value=value)
    first, second = own.sample, other.sample
    is_one_trial = rival is cell and not (first or second)
    pairs = (first, cell), (second, rival)
    if is_one_trial or all(sample.exact if sample else c.deterministic for sample, c in pairs):
        ahead = (sign * related("minus", own, other).figure > 0).all()
        return Finding(HOLDS if ahead else FAILS, text, AS_MEASURED, value)
    by_mean = partial(significance.compare, same_data=cell.data_key == rival.data_key)
    tests: dict[str, Any] = {"mean": by_mean, "median": significance.compare_medians}
    mine, theirs = (side.statistic or "mean" for side in (claim, case.rival.subject))
    is_testable = mine == theirs and mine in tests
    if not (found := significance.tested(tests[mine], first, second) if is_testable else None):
        return Finding(INCONCLUSIVE, f"{text}, with no test to rule out chance", value=value)
    if found.all_tied:
        return Finding(FAILS, f"{text}, equal in every repeat", ALL_EQUAL, value)
    return Finding(INCONCLUSIVE, text, value=value, difference=found)


def _trend(claim: Claim, cases: list[Case], measures: list[Measure], family: int) -> Finding:
    x = np.array([coordinates(case.own.entry.cell)[str(claim.over)] for case in cases], dtype=float)
    if not np.ptp(x):
        raise Refused(f"a trend needs at least two values of {claim.over}")
    if isinstance(claim.trend, list):
        logs, *measures = map(measuring.logarithm, [Measure(x), *measures])
        x = logs.values
    else:
        x = np.unique(x, return_inverse=True)[1].astype(float)
    x -= x.mean()
    slope = measuring.weighted_sum((x / (x @ x)).tolist(), measures)  # Of the least-squares line.
    if isinstance(claim.trend, list):
        found = _within(claim, slope, family, *_closed(claim.trend))
        return replace(found, measured=f"log-log slope {found.measured}")
    least = math.ulp(0)  # No change at all is neither a rise nor a fall.
    low, high = (least, math.inf) if claim.trend == "rises" else (-math.inf, -least)
    found = _within(claim, slope, family, low, high)
    return replace(found, measured=f"change per step {found.measured}")


def _within(claim: Claim, measured: Measure, family: int, low: Any, high: Any) -> Finding:
    """Whether the interval lies from `low` to `high`. It is one of `family` intervals."""
    figure = least = most = measured.figure
    unit = {"ratio_to": " times", "gain_over": "%"}.get(claim.other_key or "", "")
    text = _listed(figure) + unit
    if claim.other_key in ("minus", "equals"):
        text = f"difference {text}"
    if isinstance(claim.equals, bool) and set(figure) <= {0, 1}:
        text = ", ".join(str(bool(value)).lower() for value in figure)
    test, too_few = AS_MEASURED, measured.too_few
    if measured.by_seed:
        test = f"{INTERVAL}, widened for {family} figures (Bonferroni)" if family > 1 else INTERVAL
        spread = differences(measured.values, figure)
        if measured.folds:
            margin = significance.fold_error(spread.reshape(-1, measured.folds), ALPHA / family)[1]
            test, margins = test.replace(INTERVAL, FOLD_INTERVAL), (-margin, margin)
        else:
            margins = significance.interval(spread, measured.weights, ALPHA / family)
        too_few |= math.isinf(margins[0])
        least, most = (differences(figure, -margin) for margin in margins)
    if too_few:
        return Finding(INCONCLUSIVE, f"{text}, {TOO_FEW}", test, _plain(figure))
    if measured.by_seed:
        ends = [rounded(end[0], like=figure[0]) for end in (least, most)]
        text += f" [{', '.join(ends)}]" if spread.any() else " in every repeat"
    inside = (differences(least, low) >= 0) & (differences(most, high) <= 0)
    outside = (differences(most, low) < 0) | (differences(least, high) > 0)
    verdict = FAILS if outside.any() else HOLDS if inside.all() else INCONCLUSIVE
    return Finding(verdict, text, test, _plain(figure))


def _same_partition(claim: Claim, case: Case) -> Finding:
    groups = _groups(own := case.own.entry)
    if case.rival:  # Where each seed has its own rows, the rival's trial must be on the same.
        wanted = _groups(
            case.rival.entry, None if own.common_seed is None else own.trials.best_seed
        )
    else:
        assert isinstance(claim.same_partition, list)
        wanted = sorted(sorted(group) for group in claim.same_partition if group)
        if (listed := sum(map(len, wanted))) != (rows := sum(map(len, groups))):
            raise Refused(f"the claim groups {listed} rows, but the data have {rows}")
    verdict, word = (HOLDS, "the same") if groups == wanted else (FAILS, "other")
    if sum(map(len, groups)) > MOST_LISTED:
        return Finding(verdict, f"{word} groups", SAME_GROUPS)
    text = ", ".join("{" + ",".join(map(str, group)) + "}" for group in groups)
    return Finding(verdict, text, SAME_GROUPS, groups)


def _groups(entry: Entry, seed: int | None = None) -> list[list[int]]:
    require_trials(entry)
    labels = entry.results.labels(entry.cell, seed)
    return sorted((np.flatnonzero(labels == label) + 1).tolist() for label in np.unique(labels))


def _beside(metric: str | None, cases: list[Case]) -> str:
    """Each side's mean of a second metric, to follow the measured figure."""
    sides = zip(*(case.entries for case in cases), strict=True) if metric else ()
    means = [np.mean([e.trials.values(str(metric)).mean() for e in side]) for side in sides]
    shown = " vs ".join(rounded(float(mean)) or "undefined" for mean in means)
    return "" if np.isnan(means).all() else f"; {metric} {shown}"


def _closed(bounds: Sequence[float | None]) -> tuple[float, float]:
    low, high = bounds
    return -math.inf if low is None else low, math.inf if high is None else high


def _listed(values: Vector, digits: int = DIGITS) -> str:
    if len(values) > MOST_LISTED:
        return f"{rounded(values.min(), digits)} to {rounded(values.max(), digits)}"
    return ", ".join(rounded(value, digits) for value in whole(values.tolist()))


def _plain(values: Vector) -> float | list[float]:
    return float(values[0]) if len(values) == 1 else values.tolist()
