"""The figure that a claim's subject has on one cell. What cannot be had raises Refused."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import stdev
from typing import Any

import numpy as np

from kmx.analysis.claims.syntax import SPREADS, Subject
from kmx.analysis.entry import UNDEFINED, Entry
from kmx.analysis.grid import Grid
from kmx.analysis.significance import FEWEST_PAIRS, Sample, differences
from kmx.analysis.table import Estimate
from kmx.analysis.views import TABLES, parse_view
from kmx.core.arrays import Vector
from kmx.core.errors import Refused, unknown
from kmx.core.json_text import plain
from kmx.core.params import as_list

STATISTICS: dict[str, Callable[[Vector], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "sd": lambda values: stdev(values.tolist()),
    "range": np.ptp,
}


@dataclass(frozen=True)
class Measure:
    """One or more numbers.

    Attributes:
        by_seed: They are one per seed, and their mean is the figure. Ratios and slopes are
            linearised to keep this form, so that one interval serves for all.
        too_few: Chance plays a part, and there are too few repeats to tell how large.
        weights: For a ratio, each seed's divisor over their mean. They make its interval exact.
        sample: For a metric, its value on each seed.
        folds: If each seed has a value for each fold of a cross-validation, how many those are.
    """

    values: Vector
    by_seed: bool = False
    too_few: bool = False
    weights: Vector | None = None
    sample: Sample | None = None
    folds: int = 0

    @property
    def figure(self) -> Vector:
        return self.values.mean(keepdims=True) if self.by_seed else self.values


def measure(subject: Subject, entry: Entry) -> Measure:
    if subject.metric:
        return _of_metric(subject, entry, subject.metric)
    require_trials(entry)
    found = _of_output(subject, entry) if subject.output else _of_view(subject, entry)
    try:
        values = np.array(found, dtype=float).ravel()
    except (TypeError, ValueError):
        raise Refused(f"expected numbers, found {found!r:.60}") from None
    if not values.size or not np.isfinite(values).all():
        raise Refused(f"the value is undefined for {entry.algorithm}")
    return Measure(_reduced(values, subject.statistic) if subject.statistic else values)


def require_trials(entry: Entry, metric: str = "") -> None:
    """The trials that did finish may be the easy ones, so a verdict needs them all."""
    trials, is_undefined = entry.trials, metric and not entry.has(metric)
    if gaps := f"{len(trials.seeds):,} {UNDEFINED}" if is_undefined else entry.gaps_text(metric):
        reason = next(iter(trials.messages.values()), f"no {metric}" if UNDEFINED in gaps else "")
        counts = f"{entry.algorithm}: {gaps} of {len(trials.seeds):,}"
        raise Refused(f"{counts} ({reason.strip().splitlines()[-1]})" if reason else counts)


def by_folds(*sides: Measure) -> Sequence[Measure]:
    """Means of cross-validations, fold by fold: their repeats share rows, so vary too little."""
    found = [m.sample.folds for m in sides if m.by_seed and m.sample and m.sample.folds is not None]
    if len(found) < len(sides) or len({folds.shape for folds in found}) > 1:
        return sides
    return [
        replace(m, values=(own + m.figure - own.mean()).ravel(), folds=own.shape[1])
        for m, own in zip(sides, found, strict=True)
    ]


def related(relation: str, own: Measure, other: Measure) -> Measure:
    """`own` less `other`, or over it, or above it in per cent."""
    if relation not in ("ratio_to", "gain_over"):
        return _joined(differences(*_aligned(own, other)), own, other)
    mine, theirs = _aligned(own, other)
    if not other.figure.all():
        raise Refused("the divisor is zero")
    gain = differences(own.figure, other.figure) / other.figure
    # Each seed's share in the gain of the means: their mean is `gain`.
    gains = gain + differences(mine, (1 + gain) * theirs) / other.figure
    ratio = _joined(1 + gains if relation == "ratio_to" else 100 * gains, own, other)
    weights = theirs / other.figure
    if ratio.by_seed and (weights < 0).any():
        raise Refused("the divisor changes sign between repeats")
    return replace(ratio, weights=weights)


def logarithm(measured: Measure) -> Measure:
    """Of the mean. Each seed keeps its distance from it, to first order."""
    if (measured.figure <= 0).any():
        raise Refused("a log-log slope needs positive values")
    spread = differences(measured.values, measured.figure) / measured.figure
    return _joined(np.log(measured.figure) + spread, measured)


def weighted_sum(weights: Sequence[float], measures: Sequence[Measure]) -> Measure:
    terms = np.array(weights)[:, None] * np.array(_aligned(*measures))
    # Positive terms less negative ones, so that what cancels up to rounding is zero.
    return _joined(differences(terms.clip(0).sum(0), (-terms).clip(0).sum(0)), *measures)


def mean_of(measures: Sequence[Measure]) -> Measure:
    count = len(measures)
    return measures[0] if count == 1 else weighted_sum([1 / count] * count, measures)


def _aligned(*measures: Measure) -> Sequence[Vector]:
    if len({len(measured.values) for measured in measures} - {1}) > 1:
        raise Refused("the two sides have different numbers of values")
    return np.broadcast_arrays(*(measured.values for measured in measures))


def _joined(values: Vector, *parts: Measure) -> Measure:
    by_seed, too_few = any(m.by_seed for m in parts), any(m.too_few for m in parts)
    return Measure(values, by_seed, too_few, folds=max(m.folds for m in parts))


def _of_metric(subject: Subject, entry: Entry, metric: str) -> Measure:
    used = [metric, subject.per] if subject.per else [metric]
    for name in used:
        require_trials(entry, name)
    sample, is_random = entry.sample(metric), not all(map(entry.is_exact, used))
    assert sample
    if subject.per:
        if not (divisors := entry.values(subject.per)).all():
            raise Refused(f"{subject.per} is zero in some trials")
        is_exact = sample.exact and not is_random
        sample = replace(sample, values=sample.values / divisors, exact=is_exact, folds=None)
    if subject.statistic == "best":
        return Measure(sample.values[sample.seeds == entry.trials.best_seed], sample=sample)
    too_few = is_random and len(sample.values) < FEWEST_PAIRS
    if subject.statistic in (None, "mean"):
        return Measure(sample.values, is_random, too_few, sample=sample)
    return Measure(_reduced(sample.values, subject.statistic), too_few=too_few, sample=sample)


def _reduced(values: Vector, statistic: str) -> Vector:
    if statistic in SPREADS and not differences(values.max(), values.min()):
        return np.zeros(1)
    return np.array([STATISTICS[statistic](values)])


def _of_output(subject: Subject, entry: Entry) -> Any:
    outputs = entry.results.outputs(entry.cell)
    if subject.output not in outputs:
        raise unknown("output", subject.output, outputs)
    found = outputs[subject.output]
    if isinstance(found, dict):
        columns = [as_list(column) for column in plain(found).values()]
        return _picked(subject, [(list(found), list(zip(*columns, strict=False)))])
    if not subject.given("row", "column"):
        return found
    listed = enumerate(as_list(plain(found)), start=1)
    rows = [[number, *as_list(row)] for number, row in listed]
    return _picked(subject, [(["row", *range(1, min(map(len, rows), default=1))], rows)])


def _of_view(subject: Subject, entry: Entry) -> Any:
    tables = parse_view(subject.view, TABLES).tables(Grid([entry], entry.study.metrics))
    return _picked(subject, [(table.columns, table.rows) for table in tables])


def _picked(subject: Subject, tables: Sequence[tuple[list[Any], Sequence[Any]]]) -> list[Any]:
    """The cells that `column` and `row` name, from tables given as their columns and rows.

    A row goes by its first cell. By default, all rows of all the other columns are taken.
    """
    picked = []
    for name in as_list(subject.column) or tables[0][0][1:]:
        holding = [(rows, columns.index(name)) for columns, rows in tables if name in columns]
        if not holding:
            raise unknown("column", name, [str(c) for columns, _ in tables for c in columns])
        entries = [(row[0], row[at]) for rows, at in holding for row in rows]
        for wanted in as_list(subject.row):
            if all(key != wanted for key, _ in entries):
                raise unknown("row", wanted, [str(key) for key, _ in entries])
            picked += [value for key, value in entries if key == wanted]
        if subject.row is None:
            picked += [value for _, value in entries]
    return [value.value if isinstance(value, Estimate) else value for value in picked]
