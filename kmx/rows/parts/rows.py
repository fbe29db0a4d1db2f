"""Rows that are never all in one process."""

import copy
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from kmx.core import progress
from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.core.errors import BadRow, InputError, Refused
from kmx.kernels.exact import sphere_rounding, tie_limit
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows
from kmx.rows.distance import EUCLIDEAN, AngularDistance, Distance
from kmx.rows.parts.assignment import Assignment
from kmx.rows.parts.part import LoadedPart, Part, Task
from kmx.rows.parts.steps import PartSteps
from kmx.rows.parts.summary import Summary
from kmx.rows.parts.workers import Workers
from kmx.rows.sparse import SparseRows

_SAMPLE_BYTES, _SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLUSTER = 2**26, 200_000, 20


class PartRows(Rows):
    """Parts, each of which is dense or sparse rows. Making this reads and checks them all.

    Attributes:
        counts: The rows in each part.
        digest: A hash of the values, if a data set needs one.
        checkpoints: A folder in which a fit saves each pass, to go on from it if it is killed. The
            parts' stamps must then tell them from all other rows.
    """

    weights = None  # Each part has its own.
    digest = ""

    def __init__(
        self,
        parts: Sequence[Part],
        workers: Workers,
        threads: int = 1,
        checkpoints: Path | None = None,
    ) -> None:
        self.parts, self.workers, self.threads = parts, workers, threads
        self.checkpoints, self.distance, self._derived = checkpoints, EUCLIDEAN, {}
        self.stamps, counts, summaries, self._stored_values = [], [], list[Summary](), 0
        tasks = [Task(at, part, None, _survey, EUCLIDEAN, ()) for at, part in enumerate(parts)]
        for part, (stamp, found) in zip(parts, workers.run(tasks), strict=True):
            n, values, summary = found or (0, 0, None)
            self.stamps.append(stamp)
            counts.append(n)
            self._stored_values += values
            progress.report("Reading the parts", len(counts), len(parts))
            if summary and summaries and summary.means.shape != summaries[0].means.shape:
                raise InputError(
                    f"{part.name} has {summary.means.size:,} columns, but the parts before it "
                    f"have {summaries[0].means.size:,}. Give all the same columns."
                )
            summaries = [Summary.total([*summaries, summary])] if summary else summaries
        if not summaries or not summaries[0].sizes.any():
            raise InputError("None of the parts holds a row with any weight.")
        self.counts, self.overall = np.array(counts), summaries[0]
        self.firsts = self.counts.cumsum() - self.counts
        self.n, self.d = int(self.counts.sum()), self.overall.means.size
        self.shape, self.size = (self.n, self.d), self.n * self.d

    def map(
        self, doing: str, job: Callable[..., Any], *args: Any, each: dict[int, Any] | None = None
    ) -> Iterator[Any]:
        """`job(loaded part, distance, *args)` for each part that has rows, in their order.

        With `each`, only the parts that it numbers take part, and each gets its value too.
        """
        numbers = np.flatnonzero(self.counts).tolist() if each is None else sorted(each)
        own = {at: args if each is None else (*args, each[at]) for at in numbers}
        tasks = [
            Task(at, self.parts[at], self.stamps[at], job, self.distance, own[at]) for at in own
        ]
        for at, (_, result) in zip(numbers, self.workers.run(tasks), strict=True):
            progress.report(doing, int(self.firsts[at] + self.counts[at]), self.n)
            yield result

    def by_block(self, job: Callable[[Rows], Any], k: int = 0) -> list[Any]:
        return list(self.map("Measuring", _on_rows, job))

    def sample_for(self, k: int) -> Rows:
        """The seeded sample on which a start is found."""
        most = min(_SAMPLE_ROWS, _SAMPLE_BYTES * self.n // (8 * self.stored_values + 1))
        return self.sample(max(most, _SAMPLE_ROWS_PER_CLUSTER * k))

    def sample(self, most: int) -> Rows:
        return self.subset(np.arange(self.n)) if self.n <= most else super().sample(most)

    def subset(self, which: Array, weights: Vector | None = None) -> Rows:
        """Gathered into this process."""
        order = np.argsort(which, kind="stable")
        pieces = np.split(which[order], np.searchsorted(which[order], self.firsts[1:]))
        each = {at: own - self.firsts[at] for at, own in enumerate(pieces) if len(own)}
        blocks, own = zip(*self.map("Sampling", _chosen, each=each), strict=True)
        places, masses = order.argsort(), np.concatenate(own)
        if weights is None and (masses != 1).any():
            weights = masses[places]
        if any(map(sparse.issparse, blocks)):
            matrix = sparse.vstack(list(map(sparse.csr_array, blocks)), "csr")
            rows: Rows = SparseRows(matrix[places], weights, self.threads)
        else:
            rows = DenseRows(np.concatenate(blocks)[places], 1.0, weights, self.threads)
        rows.on_sphere = self.on_sphere
        return rows

    def take(self, which: Any) -> Matrix:
        picks = np.arange(*which.indices(self.n)) if isinstance(which, slice) else np.asarray(which)
        return self.subset(picks).take(slice(None))

    def first_distinct(self, order: Array, limit: int) -> Array:
        order = order.astype(np.int64)
        return order[self.subset(order).first_distinct(np.arange(len(order)), limit)]

    def directions(self, is_centered: bool) -> "PartRows":
        rows = copy.copy(self)
        rows.distance, rows.on_sphere, rows._derived = AngularDistance(is_centered), True, {}
        return rows

    @cached_property
    def empty_count(self) -> int:
        """The rows with weight that the distance cannot place. Any that it refuses are named."""
        each = {at: self.firsts[at] for at in np.flatnonzero(self.counts).tolist()}
        return sum(self.map("Checking the rows", _count_empty, each=each)) if self.on_sphere else 0

    @property
    def stored_values(self) -> int:
        return self._stored_values

    @property
    def _in_float64(self) -> Any:
        raise Refused("These rows are read in parts, and not held as one array. Raise `memory`.")

    def dense(self, remedy: str) -> Rows:
        return self.X

    def require_finite(self, for_lloyd: bool = False) -> None:
        """Each part is checked as it is read."""

    def require_distinct(self, k: int) -> None:
        """As far as the first rows or else a sample show."""
        if len(self.first_distinct(np.arange(min(4 * k, self.n)), k)) < k:
            self.sample_for(k).require_distinct(k)

    def _is_too_close(self) -> bool:
        return False

    def summary(self, labels: Any, k: int, with_sse: bool = True) -> Summary:
        return Summary.total(self._with_labels("Summing up", _summarize, labels, k, with_sse))

    def means(self, labels: Any, k: int) -> Matrix:
        return self.summary(labels, k, with_sse=False).means

    def sse(self, labels: Any) -> float:
        k = len(labels.assignment.centers) if isinstance(labels, PartLabels) else labels.max() + 1
        return float(self.summary(labels, int(k)).sse)

    def mean_variance(self) -> float:
        whole = self.summary(None, 1) if self.on_sphere else self.overall
        return float(whole.sse / whole.masses.sum() / self.d)

    def own_squares(self, labels: Any, centers: Matrix) -> Vector:
        return np.concatenate(list(self._with_labels("Measuring", _own_squares, labels, centers)))

    def total_squares(self, labels: Any, centers: Matrix) -> float:
        return sum(self._with_labels("Measuring", _total_squares, labels, centers))

    def distances(self, centers: Matrix) -> Matrix:
        return np.concatenate(list(self.map("Measuring", _distances, centers)))

    def nearest_labels(self, centers: Matrix) -> Labels:
        return np.asarray(self.labels_by(Assignment(centers, self.distance)))

    def labels_by(self, assignment: Assignment, sizes: Array | None = None) -> "PartLabels":
        return PartLabels(self, assignment, sizes)

    def tie_limit(self, squares: Any) -> Any:
        return tie_limit(squares, sphere_rounding(self.d) if self.on_sphere else 0.0)

    def steps(self, start: Matrix) -> PartSteps:
        return PartSteps(self, start)

    def checkpoint_for(self, start: Matrix) -> Path | None:
        if self.checkpoints is None:
            return None
        key = hashlib.sha256(repr((self.stamps, vars(self.distance), self.on_sphere)).encode())
        key.update(start.tobytes() + self.overall.means.tobytes())  # They show the preparation.
        return self.checkpoints / f"{key.hexdigest()[:32]}.npz"

    def _with_labels(self, doing: str, job: Any, labels: Any, *args: Any) -> Iterator[Any]:
        if labels is None or isinstance(labels, PartLabels):
            return self.map(doing, job, *args, labels and labels.assignment)
        pieces = np.split(labels, self.firsts[1:])
        return self.map(doing, job, *args, each={at: p for at, p in enumerate(pieces) if len(p)})


@dataclass(frozen=True)
class PartLabels:
    """The labels of all the parts' rows. `np.asarray` makes them one array."""

    rows: PartRows
    assignment: Assignment
    sizes: Array | None = None

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        labels = np.empty(self.rows.n, dtype or np.int32)
        firsts = self.rows.firsts[self.rows.counts > 0]
        for first, own in zip(
            firsts, self.rows.map("Labelling", _labels, self.assignment), strict=True
        ):
            labels[first : first + len(own)] = own
        return labels


# The jobs, which run where the parts are.


def _survey(part: LoadedPart, distance: Distance) -> tuple[int, int, Summary]:
    return part.rows.n, part.rows.stored_values, _summarize(part, distance, 1, True, None)


def _on_rows(part: LoadedPart, distance: Distance, job: Callable[[Rows], Any]) -> Any:
    return job(part.prepared(distance))


def _labels(part: LoadedPart, distance: Distance, given: Assignment | Labels | None) -> Labels:
    if isinstance(given, Assignment):
        return given.labels(part)
    return np.zeros(part.rows.n, np.int32) if given is None else given


def _summarize(part: LoadedPart, distance: Distance, k: int, with_sse: bool, given: Any) -> Summary:
    return Summary.of(part.prepared(distance), _labels(part, distance, given), k, with_sse)


def _own_squares(part: LoadedPart, distance: Distance, centers: Matrix, given: Any) -> Vector:
    return part.prepared(distance).own_squares(_labels(part, distance, given), centers)


def _total_squares(part: LoadedPart, distance: Distance, centers: Matrix, given: Any) -> float:
    return part.prepared(distance).total_squares(_labels(part, distance, given), centers)


def _distances(part: LoadedPart, distance: Distance, centers: Matrix) -> Matrix:
    return part.prepared(distance).distances(centers)


def _chosen(part: LoadedPart, distance: Distance, which: Array) -> tuple[Any, Vector]:
    rows = part.prepared(distance).subset(which)
    return rows.matrix if isinstance(rows, SparseRows) else rows.take(slice(None)), rows.masses


def _count_empty(part: LoadedPart, distance: Distance, first: int) -> int:
    rows, weighted = part.rows, np.flatnonzero(part.rows.masses)
    try:
        distance.require_defined(rows if rows.weights is None else rows.subset(weighted))
    except BadRow as error:
        raise InputError(
            f"Row {first + weighted[error.index] + 1} of all {error.problem}"
        ) from None
    return distance.count_empty(rows)
