"""How many clusters the data have, if any: the first of `kmx cluster`'s two plans."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from kmx.core.arrays import Array, Labels, Vector
from kmx.core.errors import InputError
from kmx.core.sampling import sample_rows
from kmx.data.dataset import Dataset
from kmx.experiment.run import run_in_memory
from kmx.metrics import METRICS
from kmx.metrics.partition import Partition
from kmx.rows.dense import DenseRows
from kmx.segmentation.valleys import is_skewed, valleys
from kmx.store.records import Cell
from kmx.store.results import Results

DEFAULT_KS = range(2, 11)
FURTHEST_K = 40
MOST_KS = 50
SAMPLE_ROWS = 2000
DRAWS = 20  # Resamples of the rows, and as many evenly scattered sets.

# The rule's thresholds. docs/your-data.md gives it in words.
GAP_ERRORS = 2.5
STABLE = 0.75
WEAK_SILHOUETTE = 0.25
WEAK_GAIN = 0.2
CLIMB = 0.04
SURE_VALLEY, LIKELY_VALLEY = 0.003, 0.05  # p-values. The first is for the best of many valleys.

Structure = Literal["clear", "weak", "none"]


@dataclass(frozen=True)
class Candidate:
    """One k. A figure that is undefined for it is None."""

    k: int
    silhouette: float | None
    calinski_harabasz: float | None
    gap: float | None
    gap_error: float
    stability: float | None


@dataclass(frozen=True)
class Choice:
    """`candidates` start with k = 1, and were judged on `rows` rows.

    `finer_k` is the least larger k that would have won, had some of its clusters not touched.
    """

    k: int
    structure: Structure
    candidates: list[Candidate]
    rows: int
    is_skewed: bool
    finer_k: int | None = None


def choose_k(data: Dataset, ks: range | None, seed: int) -> Choice:
    """Choose among `ks`. With None, the default range is doubled while more clusters show."""
    first = ks or DEFAULT_KS
    if len(first) > MOST_KS:
        raise InputError(f"-k spans {len(first)} values, and the limit is {MOST_KS}. Narrow it.")
    sample = _sample(data, max(SAMPLE_ROWS, 20 * first[-1]))
    points = DenseRows(sample.values, sample.divisor)
    enough = min(max(3 * FURTHEST_K, first[-1]), points.n)
    distinct = len(points.first_distinct(np.arange(points.n), enough))
    most = points.n // (2 if ks or points.n < 9 else 3)  # So many rows to a cluster, on average.
    tried = [k for k in first if 1 < k <= min(most, distinct)]
    if not tried:
        raise InputError(
            f"{data.name} has too few different rows to choose among k = {first[0]} to "
            f"{first[-1]}. Give k yourself, as in -k 2."
        )
    found = _candidates(sample, points, [1, *tried], seed)
    last, furthest = tried[-1], 0 if ks else min(distinct // 3, FURTHEST_K)
    while _may_have_more(choice := _judge(found, sample.X)) and last < furthest:
        more = range(last + 1, min(2 * last, furthest) + 1)
        found, last = found | _candidates(sample, points, more, seed), more[-1]
    return choice


def _judge(found: dict[Candidate, Labels], X: Array) -> Choice:
    """The best silhouette among the ks that beat k = 1 on the gap statistic, and are stable."""
    one, *several = candidates = list(found)
    real = [
        each
        for each in several
        if _gain(each, one) > GAP_ERRORS * max(each.gap_error, one.gap_error)
        and (each.gap is None or each.gap > 2 * each.gap_error)
    ]
    has_tail = is_skewed(X)
    if has_tail:  # Then one cloud too beats evenly scattered rows.
        real = [each for each in real if min(valleys(X, found[each])) < SURE_VALLEY]
    if not real:  # The silhouettes of slices say nothing, so the fewest slices are as good as any.
        return Choice(several[0].k, "none", candidates, len(X), has_tail)
    stable = [each for each in real if (each.stability or 0) >= STABLE]
    best = max(stable or real, key=lambda each: each.silhouette or 0)
    # The silhouette favours the coarsest split of groups within groups.
    for each in stable:
        if _is_finer(each, best) and max(valleys(X, found[each])) < LIKELY_VALLEY:
            best = each
    finer_k = next((each.k for each in stable if _is_finer(each, best)), None)
    is_clear = stable and (best.silhouette or 0) > WEAK_SILHOUETTE and _gain(best, one) > WEAK_GAIN
    return Choice(best.k, "clear" if is_clear else "weak", candidates, len(X), has_tail, finer_k)


def _is_finer(candidate: Candidate, other: Candidate) -> bool:
    return candidate.k > other.k and _gain(candidate, other) > WEAK_GAIN


def _may_have_more(choice: Choice) -> bool:
    """Whether the gap is highest, and still climbs, at the end of the range."""
    *others, last = choice.candidates
    is_tail = choice.structure == "none" and choice.is_skewed
    return not is_tail and all(_gain(last, each) > CLIMB for each in others)


def _candidates(
    sample: Dataset, points: DenseRows, ks: Sequence[int], seed: int
) -> dict[Candidate, Labels]:
    """Run k-means on the sample, on resamples of it and on evenly scattered sets, for each k."""
    drawn = [
        replace(sample, name=name, recipe={"name": name, "params": {}})
        for name in ("bootstrap", "uniform")
    ]
    results = run_in_memory(
        {
            "datasets": [sample, *drawn],
            "algorithm": {"name": "kmeans++", "candidates": 4, "n_init": 3},
            "k": list(ks),
            "seed": seed,
            "repeats": DRAWS,
            "metrics": ["sse"],
        }
    )
    return dict(_candidate(results, points, k) for k in ks)


def _sample(data: Dataset, size: int) -> Dataset:
    rows = sample_rows(len(data.values), size)
    return Dataset(data.values[rows], data.columns, "sample", data.divisor)


def _candidate(results: Results, points: DenseRows, k: int) -> tuple[Candidate, Labels]:
    cells = {cell.dataset: cell for cell in results.study.cells if cell.k == k}
    partition = Partition(points, results.labels(cells["sample"]), None)
    # The usual run, not the best: the references too get one run each.
    sse = float(np.median(_sse(results, cells["sample"])))
    references = np.log(_sse(results, cells["uniform"]))
    candidate = Candidate(
        k,
        silhouette=score("silhouette", partition),
        calinski_harabasz=score("calinski_harabasz", partition),
        gap=float(references.mean()) - math.log(sse) if sse > 0 else None,
        gap_error=float(references.std()) * math.sqrt(1 + 1 / DRAWS),
        stability=_stability(results, cells["bootstrap"], partition) if k > 1 else None,
    )
    return candidate, partition.labels


def score(metric: str, partition: Partition) -> float | None:
    compute = METRICS[metric].compute
    return compute(partition) if compute else None


def _sse(results: Results, cell: Cell) -> Vector:
    trials = results.trials(cell)
    return trials.values("sse")[trials.ok]


def _stability(results: Results, cell: Cell, whole: Partition) -> float | None:
    """The mean ARI between each resample's own clusters and those that its rows have in `whole`."""
    trials, agreements = results.trials(cell), []
    for seed in trials.seeds[trials.ok].tolist():  # A resample may have fewer than k distinct rows.
        rows = np.asarray(results.data(cell, seed).row_numbers) - 1
        again = replace(whole, labels=results.labels(cell, seed), classes=whole.labels[rows])
        agreements.append(score("ari", again) or 0.0)
    return float(np.mean(agreements)) if agreements else None


def _gain(candidate: Candidate, other: Candidate) -> float:
    """How far the gap is above the other's. With no gap, each cluster is one point, repeated."""
    return math.inf if candidate.gap is None else candidate.gap - (other.gap or 0)
