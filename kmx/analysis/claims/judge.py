"""The five tests that a claim can apply."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kmx.analysis.claims.measure import (
    Measure,
    by_folds,
    logarithm,
    mean_of,
    measure,
    related,
    require_trials,
    weighted_sum,
)
from kmx.analysis.claims.syntax import PRINTED, RELATIONS, Case, Claim
from kmx.analysis.entry import Entry
from kmx.analysis.outcomes import INCONCLUSIVE, LOSS, SLIGHT, WIN, outcome_of
from kmx.analysis.rounding import DIGITS, digits_to_tell_apart, rounded, stated, whole
from kmx.analysis.significance import (
    ALPHA,
    DRIFT,
    SIGN,
    Difference,
    allowing_drift,
    compare,
    compare_medians,
    corrected,
    differences,
    fold_error,
    interval,
)
from kmx.core.arrays import Labels, Vector
from kmx.core.errors import InputError, Refused
from kmx.store.records import coordinates
from kmx.store.results import Results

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


def findings(results: Results, claim: Claim, parts: Sequence[list[Case]]) -> list[Finding]:
    """The findings behind one verdict. Their tests are one family."""
    found = []
    for cases in parts:
        try:
            found.append(_find(results, claim, cases, len(parts)))
        except InputError as error:
            found.append(Finding(INCONCLUSIVE, str(error)))
    tests = corrected([finding.difference for finding in found])
    correction = ", Holm-corrected" if len(tests) - tests.count(None) > 1 else ""
    for i, (cases, test) in enumerate(zip(parts, tests, strict=True)):
        if test:
            found[i] = _tested(found[i], test, claim.higher_is_better(results.study), correction)
        checked = [_if_fair(results, claim, case, found[i]) for case in cases]
        found[i] = next((each for each in checked if each.verdict != found[i].verdict), checked[0])
    return [_with_beside(results, claim, *pair) for pair in zip(parts, found, strict=True)]


def _tested(found: Finding, test: Difference, higher: bool | None, correction: str) -> Finding:
    """A finding of `beats`, with the verdict and the words of its corrected test."""
    verdict = {WIN: HOLDS, LOSS: FAILS}.get(outcome_of(test, higher), INCONCLUSIVE)
    p = TOO_FEW if test.too_few else stated(test.p)
    if outcome_of(test, higher) == SLIGHT:
        p += f", but within the {DRIFT:.0%} by which timings may drift"
    if test.conflicts:
        text = f"{test.conflict_text}: {found.measured}"
    elif test.test == SIGN:
        text = f"{test.seeds_text}, {p}; means {found.measured}"
    else:
        text = "; ".join(filter(None, [f"{found.measured}, {p}", test.seeds_text]))
    method = f"a two-sided {test.test} at 5%{correction}"
    return replace(found, verdict=verdict, measured=text, test=method)


def _if_fair(results: Results, claim: Claim, case: Case, found: Finding) -> Finding:
    """Inconclusive if a side is ahead that has more clusters, or noise, where those alone help."""
    if not ((metric := claim.metric) and case.rival and found.value is not None):
        return found
    own, rival = Entry.of(results, case.cell), Entry.of(results, case.rival)
    more = own.advantage(metric) - rival.advantage(metric)
    # How much a figure changes with k is a fair question, unlike which k wins.
    is_over_k = None not in (own.cell.k, rival.cell.k) and own.cell.k != rival.cell.k
    if not more or not (claim.beats or (claim.other_key in RELATIONS and not is_over_k)):
        return found
    if claim.beats:
        is_ahead = found.verdict == (HOLDS if more > 0 else FAILS)
    else:
        gap = (own.statistic(metric) or 0) - (rival.statistic(metric) or 0)
        is_ahead = (gap if results.study.metrics[metric] else -gap) * more > 0
    text = f"{found.measured}; {own.advantage_text(metric)} vs {rival.advantage_text(metric)}"
    if is_ahead:
        return replace(found, verdict=INCONCLUSIVE, measured=f"{text}, so not comparable")
    return replace(found, measured=text)


def _find(results: Results, claim: Claim, cases: list[Case], family: int) -> Finding:
    if claim.beats:
        return _beats(results, claim, cases[0])
    if claim.same_partition is not None:
        return _same_partition(results, claim, cases[0])
    measures = [_measure_case(results, claim, case) for case in cases]
    if claim.trend:
        return _trend(claim, cases, measures, family)
    measured = mean_of(measures)
    if claim.within:
        return _within(claim, measured, family, *_closed(claim.within))
    target: Any = 0 if claim.other_key == "equals" else claim.equals
    if target == PRINTED:
        printed = [claim.printed_for(case.cell, case.data) for case in cases]
        target = mean_of([Measure(np.array(each, dtype=float, ndmin=1)) for each in printed]).values
    target, tolerance = np.array(target, dtype=float), claim.tolerance or 0
    if isinstance(tolerance, str):  # A percentage of what is to be equalled.
        size = target
        if claim.other_key == "equals":
            others = [measure(results, c.other, c.rival) for c in cases if c.other and c.rival]
            size = mean_of(others).figure
        tolerance = np.abs(size) * float(tolerance.rstrip(" %")) / 100
    if target.size not in (1, measured.figure.size):
        raise Refused(f"{measured.figure.size} values were measured, but {target.size} are given")
    return _within(claim, measured, family, target - tolerance, target + tolerance)


def _measure_case(results: Results, claim: Claim, case: Case) -> Measure:
    own = measure(results, claim, case.cell)
    if not (case.other and case.rival and claim.other_key):
        return own
    return related(claim.other_key, *by_folds(own, measure(results, case.other, case.rival)))


def _beats(results: Results, claim: Claim, case: Case) -> Finding:
    assert case.other and case.rival
    own, other = measure(results, claim, case.cell), measure(results, case.other, case.rival)
    sign = 1 if claim.higher_is_better(results.study) else -1
    digits = digits_to_tell_apart([own.figure[0], other.figure[0]])
    text = f"{_listed(own.figure, digits)} vs {_listed(other.figure, digits)}"
    value = [_plain(own.figure), _plain(other.figure)]
    if own.too_few or other.too_few:
        return Finding(INCONCLUSIVE, f"{text}, {TOO_FEW}", value=value)
    first, second = own.sample, other.sample
    is_one_trial = case.rival is case.cell and not (first or second)
    pairs = (first, case.cell), (second, case.rival)
    if is_one_trial or all(sample.exact if sample else c.deterministic for sample, c in pairs):
        ahead = (sign * related("minus", own, other).figure > 0).all()
        return Finding(HOLDS if ahead else FAILS, text, AS_MEASURED, value)
    found, statistics = None, {side.statistic or "mean" for side in (claim, case.other)}
    if first and second and statistics == {"mean"}:
        found = compare(first, second, same_data=case.cell.data_key == case.rival.data_key)
    elif first and second and statistics == {"median"}:
        found = compare_medians(first, second)
    if not (first and second and (found := allowing_drift(found, first, second))):
        return Finding(INCONCLUSIVE, f"{text}, with no test to rule out chance", value=value)
    if found.all_tied:
        return Finding(FAILS, f"{text}, equal in every repeat", ALL_EQUAL, value)
    return Finding(INCONCLUSIVE, text, value=value, difference=found)


def _trend(claim: Claim, cases: list[Case], measures: list[Measure], family: int) -> Finding:
    x = np.array([coordinates(case.cell)[str(claim.over)] for case in cases], dtype=float)
    if not np.ptp(x):
        raise Refused(f"a trend needs at least two values of {claim.over}")
    if isinstance(claim.trend, list):
        x, measures = logarithm(Measure(x)).values, [logarithm(m) for m in measures]
    else:
        x = np.unique(x, return_inverse=True)[1].astype(float)
    x -= x.mean()
    slope = weighted_sum((x / (x @ x)).tolist(), measures)  # Of the least-squares line.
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
            margin = fold_error(spread.reshape(-1, measured.folds), ALPHA / family)[1]
            test, margins = test.replace(INTERVAL, FOLD_INTERVAL), (-margin, margin)
        else:
            margins = interval(spread, measured.weights, ALPHA / family)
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


def _same_partition(results: Results, claim: Claim, case: Case) -> Finding:
    require_trials(results, case.cell)
    groups = _groups(results.labels(case.cell))
    if case.rival:
        require_trials(results, case.rival)
        seed = results.trials(case.cell).best_seed if results.is_drawn(case.cell) else None
        wanted = _groups(results.labels(case.rival, seed))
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


def _groups(labels: Labels) -> list[list[int]]:
    return sorted((np.flatnonzero(labels == label) + 1).tolist() for label in np.unique(labels))


def _with_beside(results: Results, claim: Claim, cases: list[Case], found: Finding) -> Finding:
    """Add the means of the metric that `beside` names to the measured figure."""
    if not claim.beside:
        return found
    sides = [[case.cell for case in cases], [case.rival for case in cases if case.rival]]
    means = [
        np.mean([results.trials(cell).values(claim.beside).mean() for cell in cells])
        for cells in sides
        if cells
    ]
    if np.isnan(means).all():
        return found
    shown = " vs ".join(rounded(float(mean)) or "undefined" for mean in means)
    return replace(found, measured=f"{found.measured}; {claim.beside} {shown}")


def _closed(bounds: Sequence[float | None]) -> tuple[float, float]:
    low, high = bounds
    return -math.inf if low is None else low, math.inf if high is None else high


def _listed(values: Vector, digits: int = DIGITS) -> str:
    if len(values) > MOST_LISTED:
        return f"{rounded(values.min(), digits)} to {rounded(values.max(), digits)}"
    return ", ".join(rounded(value, digits) for value in whole(values.tolist()))


def _plain(values: Vector) -> float | list[float]:
    return float(values[0]) if len(values) == 1 else values.tolist()
