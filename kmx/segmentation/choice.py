"""How many clusters the rows have, if any. verdict.py gives the rule in words."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.data.preparation.taming import few
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows
from kmx.rows.distance import Distance
from kmx.segmentation.candidates import Candidate, Tryout

USUAL_K, FURTHEST_K, MOST_KS = 10, 40, 50
ROWS_PER_CLUSTER = 5

STABLE = 0.75
NEAR = 0.95  # Silhouettes within this share of the best are as good.
THIN = 2 / 3  # As between two like normal groups whose centres are 3 standard deviations apart.
SURE, LIKELY = 0.01, 0.05  # p-values: for all valleys together, and for each by itself.
GAP_ERRORS, LEAST_GAP, FINER_GAP = 3, 0.02, 0.2

Structure = Literal["clear", "weak", "none"]
Reason = Literal["silhouette", "near", "finer", "stability"]


@dataclass(frozen=True)
class Choice:
    """The k that won among the `candidates`, and why.

    Attributes:
        sampled: The numbers of the rows on which they were judged.
        finer_k: A larger k that is worth a look, though some of its clusters touch.
    """

    best: Candidate
    reason: Reason
    structure: Structure
    candidates: list[Candidate]
    sampled: Array = field(repr=False)
    finer_k: int | None = None

    @property
    def k(self) -> int:
        return self.best.k

    @property
    def rows(self) -> int:
        return len(self.sampled)


def choose_k(
    rows: Rows, distance: Distance, sources: list[str], ks: range | None, seed: int
) -> Choice:
    """Choose among `ks`. With None, the usual range is doubled while valleys show at its end."""
    first = ks or range(2, USUAL_K + 1)
    if len(first) > MOST_KS:
        raise InputError(f"-k spans {len(first)} values, and the limit is {MOST_KS}. Narrow it.")
    # A term that a document has or lacks opens a valley too, so valleys alone do not split them.
    may_refine = isinstance(rows, DenseRows)
    sample = Tryout(rows, distance, sources, first[-1], seed)
    rows = sample.rows
    distinct = len(rows.first_distinct(np.arange(rows.n), min(rows.n, 2 * first[-1] + 200)))
    # A table of under 25 rows may have smaller clusters, and so may a range that was asked for.
    most = max(rows.n // ROWS_PER_CLUSTER, min(rows.n // 3, 5))
    most = min(rows.n // 2 if ks or most < 2 else most, distinct)
    if not (tried := [k for k in first if 1 < k <= most]):
        raise InputError(
            f"There are too few different rows to choose among k = {first[0]} to {first[-1]}. "
            "Give k yourself, as in -k 2."
        )
    found, furthest = [sample.candidate(k) for k in tried], 0 if ks else min(most, FURTHEST_K)
    while (last := found[-1].k) < furthest and _may_have_more(found):
        found += [sample.candidate(k) for k in range(last + 1, min(2 * last, furthest) + 1)]
    return _judge(found, first[-1], sample.numbers, may_refine)


def _may_have_more(found: list[Candidate]) -> bool:
    """Whether valleys show at the end of the range, and the silhouette is still near its best."""
    top = max(each.silhouette or 0 for each in found)
    return any(_has_valleys(each) and (each.silhouette or 0) > 0.8 * top for each in found[-2:])


def _judge(found: list[Candidate], usual_k: int, sampled: Array, may_refine: bool) -> Choice:
    rivals = [each for each in found if each.k <= usual_k or is_clear(each)]
    if not (stable := [each for each in rivals if each.stability >= STABLE]):
        best = max(rivals, key=lambda each: (not _has_splinter(each), each.stability))
        structure = _structure(best, found)
        return Choice(
            found[0] if structure == "none" else best, "stability", structure, found, sampled
        )
    stable = [each for each in stable if not _has_splinter(each)] or stable
    # Slicing clear groups along a category raises the silhouette, but opens no valley.
    least_apart = next((each.k for each in stable if _is_apart(each)), found[-1].k)
    rivals = [each for each in stable if each.k <= least_apart or each.valleys.density <= THIN]
    best = max(rivals, key=lambda each: each.silhouette or 0)
    reason: Reason = "silhouette"
    steady = [each for each in rivals if each.stability >= best.stability]
    near = [each for each in steady if (each.silhouette or 0) >= NEAR * (best.silhouette or 0)]
    if not is_clear(best) and near and near[0] is not best:  # More slices must earn their place.
        best, reason = near[0], "near"
    # The silhouette favours the coarsest split of groups within groups.
    for each in rivals:
        if may_refine and each.k > best.k and _is_apart(each):
            best, reason = each, "finer"
    if (structure := _structure(best, found)) == "none":  # The silhouettes of slices say nothing.
        return Choice(stable[0], "stability", structure, found, sampled)
    finer = (each.k for each in rivals if is_clear(each) and _is_finer(each, best))
    return Choice(best, reason, structure, found, sampled, next(finer, None))


def _structure(best: Candidate, found: list[Candidate]) -> Structure:
    if is_clear(best):
        return "clear"
    beats_shuffles = any(
        each.gap is None or each.gap > GAP_ERRORS * each.gap_error + LEAST_GAP for each in found
    )
    return (
        "weak"
        if beats_shuffles or any(each.valleys.worst_p < SURE / 10 for each in found)
        else "none"
    )


def is_clear(candidate: Candidate) -> bool:
    is_thin = candidate.valleys.density <= THIN
    return candidate.stability >= STABLE and is_thin and _has_valleys(candidate)


def _is_apart(candidate: Candidate) -> bool:
    """Whether the rows thin out between every cluster and the next."""
    return is_clear(candidate) and candidate.valleys.worst_p < LIKELY


def _has_valleys(candidate: Candidate) -> bool:
    return candidate.valleys.p < SURE


def _has_splinter(candidate: Candidate) -> bool:
    """Whether a cluster has only a few rows, which do not stand apart either."""
    is_small = np.bincount(candidate.labels).min() <= few(len(candidate.labels))
    return bool(is_small and candidate.valleys.worst_p >= LIKELY)


def _is_finer(candidate: Candidate, other: Candidate) -> bool:
    return candidate.k > other.k and (candidate.gap or 0) - (other.gap or 0) > FINER_GAP
