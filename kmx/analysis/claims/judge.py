"""The five tests that a claim can apply."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kmx.analysis.claims.measure import (
    Measure,
    logarithm,
    mean_of,
    measure,
    related,
    require_trials,
    weighted_sum,
)
from kmx.analysis.claims.syntax import PRINTED, Claim, Subject
from kmx.analysis.rounding import DIGITS, digits_to_tell_apart, rounded, stated, whole
from kmx.analysis.samples import Sample, sample_of
from kmx.analysis.significance import (
    ALPHA,
    EXACT,
    NO_TEST,
    Difference,
    compare,
    corrected,
    differences,
    interval,
)
from kmx.core.arrays import Labels, Vector
from kmx.core.errors import InputError, Refused
from kmx.store.records import Cell, coordinates
from kmx.store.results import Results

HOLDS, FAILS, INCONCLUSIVE = "holds", "fails", "inconclusive"
AS_MEASURED = "the figures as measured, with no test"
INTERVAL = "the 95% sign-flip interval over the repeats"
ALL_EQUAL = "equality in every repeat"
TOO_FEW = "too few repeats"
MOST_LISTED = 12


@dataclass(frozen=True)
class Case:
    """One cell, against one other side if the claim has any. `data` names its data setting."""

    cell: Cell
    data: str
    other: Subject | None = None
    rival: Cell | None = None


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
    for i, test in enumerate(tests):
        if test:
            found[i] = replace(
                found[i],
                verdict=found[i].verdict if test.p <= ALPHA else INCONCLUSIVE,
                measured=f"{found[i].measured}, {TOO_FEW if test.too_few else stated(test.p)}",
                test=f"a two-sided {test.test} at 5%{correction}",
            )
    return [_with_beside(results, claim, *pair) for pair in zip(parts, found, strict=True)]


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
    if target.size not in (1, measured.figure.size):
        raise Refused(f"{measured.figure.size} values were measured, but {target.size} are given")
    return _within(claim, measured, family, target - tolerance, target + tolerance)


def _measure_case(results: Results, claim: Claim, case: Case) -> Measure:
    own = measure(results, claim, case.cell)
    if not (case.other and case.rival and claim.other_key):
        return own
    return related(claim.other_key, own, measure(results, case.other, case.rival))


def _beats(results: Results, claim: Claim, case: Case) -> Finding:
    assert case.other and case.rival
    sides: list[tuple[Subject, Cell]] = [(claim, case.cell), (case.other, case.rival)]
    own, other = (measure(results, *side) for side in sides)
    sign = 1 if claim.higher_is_better(results.study) else -1
    digits = digits_to_tell_apart([own.figure[0], other.figure[0]])
    text = f"{_listed(own.figure, digits)} vs {_listed(other.figure, digits)}"
    value = [_plain(own.figure), _plain(other.figure)]
    if own.too_few or other.too_few:
        return Finding(INCONCLUSIVE, f"{text}, {TOO_FEW}", value=value)
    if not (claim.averaged and case.other.averaged):
        ahead = (sign * related("minus", own, other).figure > 0).all()
        return Finding(HOLDS if ahead else FAILS, text, AS_MEASURED, value)
    samples = [_sample(results, *side, m) for side, m in zip(sides, (own, other), strict=True)]
    found = compare(*samples, same_data=case.cell.data_key == case.rival.data_key)
    if found.test == NO_TEST:
        return Finding(INCONCLUSIVE, f"{text}, the folds cannot be paired", value=value)
    if found.all_tied:
        return Finding(FAILS, f"{text}, always equal", ALL_EQUAL, value)
    verdict = HOLDS if sign * found.estimate > 0 else FAILS
    return Finding(
        verdict, text, f"the {found.test}", value, None if found.test == EXACT else found
    )


def _sample(results: Results, subject: Subject, cell: Cell, measured: Measure) -> Sample:
    if subject.per:
        return Sample(results.trials(cell).seeds, measured.values, not measured.by_seed)
    return sample_of([results], cell, str(subject.metric))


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
    same = groups == wanted
    test = "the best trial's groups, whatever their numbering"
    if sum(map(len, groups)) > MOST_LISTED:
        return Finding(HOLDS if same else FAILS, f"{'the same' if same else 'other'} groups", test)
    text = ", ".join("{" + ",".join(map(str, group)) + "}" for group in groups)
    return Finding(HOLDS if same else FAILS, text, test, groups)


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
