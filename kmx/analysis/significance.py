"""Whether two samples differ: the one implementation behind `kmx compare` and the claims.

The sign-flip test is written here because SciPy's costs far more than the fits that it judges and
gives no interval. The tests hold it to SciPy's.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from scipy.special import bdtr, stdtr, stdtrit

from kmx.analysis.subsets import EXHAUSTIVE, SUBSETS, subset_sizes, subset_sums
from kmx.core.arrays import Array, Matrix, Vector

ALPHA = 0.05
TIE = 1e-9
FEWEST_PAIRS = 6  # Five differences of one sign still have p = 1/16.
MOST_PERMUTED = 1000
DRIFT = 0.1  # A machine's speed changes between one method's trials and another's.

EXACT = "difference of two deterministic results"
PAIRED = "paired sign-flip permutation test on the mean"
SIGN = "exact sign test against a deterministic result"
MEDIANS = "test that the exact intervals of the two medians lie apart"
UNPAIRED = "unpaired permutation test on Welch's t"
CORRECTED = "corrected resampled t-test on the folds (Nadeau and Bengio)"
WILCOXON = "Wilcoxon signed-rank test"


@dataclass(frozen=True)
class Sample:
    """One metric's values, by seed.

    Attributes:
        exact: The one value would be the same under any seed.
        cross_validated: The repeats share their rows, so they are not independent evidence.
        folds: Then each repeat's value on each fold, if the trials kept them.
    """

    seeds: Array
    values: Vector
    exact: bool = False
    cross_validated: bool = False
    folds: Matrix | None = None
    is_timing: bool = False


@dataclass(frozen=True)
class Difference:
    """The first mean less the second, with its approximate 95% interval and two-sided p.

    Attributes:
        count: The pairs, or the smaller sample, behind it.
        least_p: The least p that so many values could have given.
        left_out: Values of either sample whose seeds the other lacks.
        all_tied: The two agree everywhere, up to rounding.
        seeds: On how many seeds the first is lower, and on how many higher; None if unpaired.
        conflicts: Most runs point one way, and the mean significantly the other.
        is_slight: They are timings, so close that the machine's drift could explain it.
    """

    estimate: float
    test: str
    count: int
    p: float = 1.0
    low: float = -math.inf
    high: float = math.inf
    least_p: float = 0.0
    all_tied: bool = False
    left_out: int = 0
    seeds: tuple[int, int] | None = None
    conflicts: bool = False
    is_slight: bool = False

    @property
    def is_higher(self) -> bool:
        """The direction that p speaks of."""
        if self.test == SIGN and self.seeds:
            return self.seeds[1] > self.seeds[0]
        return self.estimate > 0

    @property
    def seeds_text(self) -> str:
        """Such as "lower on 8 of 10 seeds, higher on 2"."""
        if not self.seeds:
            return ""
        counts = {"lower": self.seeds[0], "higher": self.seeds[1]}
        order = sorted(counts.items(), key=lambda pair: -pair[1])
        order.append(("equal", self.count - sum(self.seeds)))
        first, *rest = (f"{word} on {count:,}" for word, count in order if count)
        return ", ".join([f"{first} of {self.count:,} seeds", *rest])

    @property
    def conflict_text(self) -> str:
        usually, on_average = ("lower", "higher") if self.estimate > 0 else ("higher", "lower")
        usual = self.seeds_text or f"{usually} in most pairs of runs"
        return f"{usual}, but significantly {on_average} on average"

    @property
    def too_few(self) -> bool:
        """No outcome could have been significant."""
        return self.least_p > ALPHA


Tested = TypeVar("Tested", Difference, Difference | None)


def differences(first: Array | float, second: Array | float) -> Array:
    """`first - second`, but zero where they are equal up to rounding."""
    gap = np.subtract(first, second)
    return np.where(np.abs(gap) < TIE * np.maximum(np.abs(first), np.abs(second)), 0.0, gap)


def compare(first: Sample, second: Sample, *, same_data: bool = True) -> Difference | None:
    """Apply the test that suits the two samples; None for folds that cannot be paired."""
    if first.exact and second.exact:
        gap = float(differences(first.values, second.values)[0])
        return Difference(gap, EXACT, 1, float(gap == 0), gap, gap, all_tied=gap == 0)
    if first.exact or second.exact:
        # A bad optimum that the repeats missed can reverse the mean, but not the count of seeds.
        gaps = differences(first.values, second.values)
        p, least_p = sign_test(gaps), 2.0 ** (1 - len(gaps))
        return replace(_with_seeds(sign_flip(gaps), gaps), test=SIGN, p=p, least_p=least_p)
    shared, mine, theirs = np.intersect1d(first.seeds, second.seeds, return_indices=True)
    gaps = differences(first.values[mine], second.values[theirs])
    paired = same_data and 2 * len(shared) > min(len(first.values), len(second.values))
    a, b = first.folds, second.folds
    if not (first.cross_validated or second.cross_validated):
        if not paired:
            return _unpaired(first.values, second.values)
        found = sign_flip(gaps)
    elif paired and a is not None and b is not None and a.shape[1] == b.shape[1]:
        found = _corrected_t(_mean(gaps), differences(a[mine], b[theirs]))
    else:
        return None
    left_out = len(first.values) + len(second.values) - 2 * len(shared)
    return replace(_with_seeds(found, gaps), left_out=left_out)


def compare_medians(first: Sample, second: Sample) -> Difference | None:
    """Look for a value that sign tests put between the two medians. Folds have no such test."""
    if first.cross_validated or second.cross_validated:
        return None
    estimate = float(differences(np.median(first.values), np.median(second.values)))
    low, high = (first, second) if estimate < 0 else (second, first)
    cuts = high.values
    strays = len(low.values) - _below(low.values, cuts), _below(high.values, cuts)
    tails = [
        count > 0 if side.exact else bdtr(count, len(side.values), 0.5)
        for side, count in zip((low, high), strays, strict=True)
    ]
    count = min(len(side.values) for side in (low, high) if not side.exact)
    p = min(1.0, 2 * float(np.maximum(*tails).min()))
    return Difference(estimate, MEDIANS, count, p, least_p=2.0 ** (1 - count))


def tested(
    test: Callable[[Sample, Sample], Difference | None], first: Sample | None, second: Sample | None
) -> Difference | None:
    """Apply `test` if both samples exist. Timings within DRIFT of each other differ slightly."""
    if not (first and second and (found := test(first, second))):
        return None
    drift = DRIFT * max(first.values.mean(), second.values.mean())
    is_slight = first.is_timing and second.is_timing and abs(found.estimate) < drift
    return replace(found, is_slight=bool(is_slight))


def sign_test(gaps: Vector) -> float:
    """The p that a gap is as likely to be positive as negative. Zeros are left out."""
    lower, higher = np.count_nonzero(gaps < 0), np.count_nonzero(gaps > 0)
    return min(1.0, 2 * float(bdtr(min(lower, higher), lower + higher, 0.5)))


def sign_flip(gaps: Vector) -> Difference:
    """Test that `gaps` centre on zero."""
    # Flipping a subset lowers the mean just when the subset's own sum is positive.
    moved = gaps[gaps != 0]
    sums = subset_sums(moved)
    # Swapping two optima in two repeats cancels only up to the rounding of each SSE.
    if sums[np.abs(sums) < TIE * np.abs(moved).sum()].any():
        sums[np.abs(sums) < TIE * subset_sums(np.abs(moved))] = 0
    rarer = int(min(np.count_nonzero(sums <= 0), np.count_nonzero(sums >= 0)))
    p, least_p = min(1.0, 2 * rarer / SUBSETS), 2.0 ** (1 - min(len(gaps), EXHAUSTIVE))
    low, high = _bounds(sums, subset_sizes(len(gaps)), ALPHA)
    return Difference(_mean(gaps), PAIRED, len(gaps), p, low, high, least_p, not gaps.any())


def interval(values: Vector, weights: Vector | None, alpha: float) -> tuple[float, float]:
    """The values of sum(values) / sum(weights), or of the mean, that sign flips do not reject."""
    sizes = subset_sizes(len(values)) if weights is None else subset_sums(weights)
    return _bounds(subset_sums(values), sizes, alpha)


def fold_error(by_fold: Matrix, alpha: float) -> tuple[float, float]:
    """The corrected standard error of a mean over repeats and folds, and its interval's margin."""
    # The second term is test rows over training rows: no number of repeats can shrink it.
    error = math.sqrt((1 / by_fold.size + 1 / (by_fold.shape[1] - 1)) * by_fold.var(ddof=1))
    return error, error * float(stdtrit(by_fold.size - 1, 1 - alpha / 2))


def signed_rank(gaps: Vector) -> Difference:
    """Wilcoxon's test, with zeros left out. The estimate is the mean signed rank."""
    from scipy import stats

    moved, least_p = gaps[gaps != 0], 2.0 ** (1 - len(gaps))
    if not len(moved):
        return Difference(0.0, WILCOXON, len(gaps), least_p=least_p, all_tied=True)
    signed = np.sign(moved) * ranks(np.abs(moved))
    # SciPy's exact table holds only for ranks without ties.
    untied = len(set(np.abs(signed))) == len(signed)
    p = stats.wilcoxon(signed).pvalue if untied else sign_flip(signed).p
    return Difference(float(signed.mean()), WILCOXON, len(gaps), float(p), least_p=least_p)


def ranks(values: Vector) -> Vector:
    """From 1 for the least. Values equal up to rounding share their mean rank."""
    return (len(values) + 1 + np.sign(differences(values[:, None], values)).sum(axis=1)) / 2


def corrected(family: Sequence[Tested]) -> list[Tested]:
    """The family with Holm's p. What involves no chance, or is too few, is no part of it."""
    tests = {i: t for i, t in enumerate(family) if t and t.test != EXACT and not t.too_few}
    p, least_p = holm([t.p for t in tests.values()]), holm([t.least_p for t in tests.values()])
    adjusted: list[Any] = list(family)
    for j, (i, found) in enumerate(tests.items()):
        adjusted[i] = replace(found, p=p[j], least_p=least_p[j])
    return adjusted


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust so that the chance of any false rejection in the family is at most the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    steps = np.asarray(p_values, dtype=float)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(steps)
    return np.minimum(adjusted, 1.0).tolist()


def _bounds(sums: Vector, sizes: Vector, alpha: float) -> tuple[float, float]:
    """Quantiles of the subsets' means (Hartigan, 1969). The empty subset lies beyond both ends."""
    means = np.sort(sums[sizes > 0] / sizes[sizes > 0])
    outside = int(alpha / 2 * SUBSETS) - (SUBSETS - len(means))
    if outside < 0:
        return -math.inf, math.inf
    return float(means[outside]), float(means[-1 - outside])


def _mean(gaps: Vector) -> float:
    return float(differences(gaps[gaps > 0].sum(), -gaps[gaps < 0].sum())) / len(gaps)


def _unpaired(first: Vector, second: Vector) -> Difference:
    from scipy import stats

    estimate = float(differences(first.mean(), second.mean()))
    count, total = min(len(first), len(second)), len(first) + len(second)
    splits = math.comb(total, min(count, EXHAUSTIVE))
    least_p = 1.0 if count < 2 else 2 / splits
    all_tied = not differences(np.concatenate([first, second]), first[0]).any()
    if least_p > ALPHA or all_tied:
        return Difference(estimate, UNPAIRED, count, least_p=least_p, all_tied=all_tied)
    unit = max(np.abs(first).max(), np.abs(second).max())  # So that squares stay in range.
    first, second = first / unit, second / unit

    def variances(*samples: Array) -> list[Array]:
        return [sample.var(axis=-1, ddof=1) / sample.shape[-1] + TIE**2 for sample in samples]

    def welch_t(a: Array, b: Array, axis: int = -1) -> Array:
        return differences(a.mean(axis=axis), b.mean(axis=axis)) / np.sqrt(sum(variances(a, b)))

    a, b = map(float, variances(first, second))
    freedom = 1 / sum((v / (a + b)) ** 2 / (len(x) - 1) for v, x in ((a, first), (b, second)))
    if count > MOST_PERMUTED:
        p = 2 * stdtr(freedom, -abs(welch_t(first, second)))
    else:
        p = stats.permutation_test((first, second), welch_t, batch=1000, rng=0).pvalue
    margin = float(unit * stdtrit(freedom, 1 - ALPHA / 2)) * math.sqrt(a + b)
    ends = estimate - margin, estimate + margin
    lead = _below(second, first).sum() - _below(first, second).sum()  # Over all pairs of runs.
    conflicts = bool(p <= ALPHA and estimate * lead < 0)
    return Difference(estimate, UNPAIRED, count, float(p), *ends, least_p, conflicts=conflicts)


def _below(values: Vector, cuts: Vector) -> Array:
    """How many values lie below each cut, by more than rounding."""
    return np.sort(values).searchsorted(cuts - TIE * np.abs(cuts))


def _with_seeds(found: Difference, gaps: Vector) -> Difference:
    """A test of the mean, with the seeds that point each way."""
    lower, higher = int(np.count_nonzero(gaps < 0)), int(np.count_nonzero(gaps > 0))
    conflicts = found.p <= ALPHA and found.estimate * (higher - lower) < 0
    return replace(found, seeds=(lower, higher), conflicts=conflicts)


def _corrected_t(estimate: float, by_fold: Array) -> Difference:
    repeats, count = len(by_fold), by_fold.size
    least_p = 2.0 ** (1 - count)
    if not by_fold.any():
        return Difference(estimate, CORRECTED, repeats, least_p=least_p, all_tied=True)
    error, margin = fold_error(by_fold, ALPHA)
    p = float(2 * stdtr(count - 1, -abs(estimate) / error)) if error else least_p
    return Difference(
        estimate, CORRECTED, repeats, p, estimate - margin, estimate + margin, least_p
    )
