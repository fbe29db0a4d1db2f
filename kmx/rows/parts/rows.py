"""Rows that are never all in one process."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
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
from kmx.rows.parts.labels import Assignment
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
        self, parts: Sequence[Part], workers: Workers, checkpoints: Path | None = None
    ) -> None:
        self.parts, self.workers, self.checkpoints = parts, workers, checkpoints
        self.distance, self._derived = EUCLIDEAN, {}
        self.counts, self._stored_values = np.zeros(len(parts), int), 0
        whole: Any = None
        tasks = [Task(at, part, _survey, keeps=True) for at, part in enumerate(parts)]
        for at, found in enumerate(workers.run(tasks)):
            progress.report("Reading the parts", at + 1, len(parts))
            self.counts[at], values, summary = found or (0, 0, None)
            if summary and whole and summary.means.size != whole.means.size:
                raise InputError(
                    f"{parts[at].name} has {summary.means.size:,} columns, but the parts before it "
                    f"have {whole.means.size:,}. Give all the same columns."
                )
            whole = Summary.total([whole, summary])
            self._stored_values += values
        if not whole or not whole.sizes.any():
            raise InputError("None of the parts holds a row with any weight.")
        self.overall: Summary = whole
        self.firsts = self.counts.cumsum() - self.counts
        self.n, self.d = int(self.counts.sum()), whole.means.size
        self.shape, self.size = (self.n, self.d), self.n * self.d

    @property
    def threads(self) -> int:
        return self.workers.threads

    @threads.setter
    def threads(self, threads: int) -> None:
        self.workers.threads = threads

    def map(self, doing: str, job: Callable[..., Any], each: Any = None) -> Iterator[Any]:
        """`job(loaded part)` for each part that has rows, in their order.

        `each` has an array for every part, which is then the job's first argument. A part with an
        empty one is left out.
        """
        numbers = np.flatnonzero(self.counts if each is None else [*map(len, each)]).tolist()
        tasks = [
            Task(at, self.parts[at], job if each is None else partial(job, each[at]), keeps=True)
            for at in numbers
        ]
        for at, result in zip(numbers, self.workers.run(tasks), strict=True):
            progress.report(doing, int(self.firsts[at] + self.counts[at]), self.n)
            yield result

    def by_block(self, job: Callable[[Rows], Any], k: int = 0) -> list[Any]:
        return [*self._measured(lambda rows, _: job(rows))]

    def _measured(self, job: Callable[[Rows, Any], Any], labels: Any = None) -> Iterator[Any]:
        """`job(prepared rows, their labels)` for each part. Without labels, all are 0."""
        distance = self.distance  # A job must not take `self` along to the workers.
        if isinstance(labels, np.ndarray):
            each = np.split(labels, self.firsts[1:])
            return self.map("Measuring", lambda own, part: job(part.prepared(distance), own), each)
        label = labels.assignment.labels if labels else lambda part: np.zeros(part.rows.n, np.int32)
        return self.map("Measuring", lambda part: job(part.prepared(distance), label(part)))

    def sample_for(self, k: int) -> Rows:
        """The seeded sample on which a start is found."""
        most = min(_SAMPLE_ROWS, _SAMPLE_BYTES * self.n // (8 * self.stored_values + 1))
        return self.sample(max(most, _SAMPLE_ROWS_PER_CLUSTER * k))

    def sample(self, most: int) -> Rows:
        return self.subset(np.arange(self.n)) if self.n <= most else super().sample(most)

    def subset(self, which: Array, weights: Vector | None = None) -> Rows:
        """Gathered into this process."""
        order = np.argsort(which, kind="stable")
        each = rows_by_part(which[order], self.firsts)
        blocks, own = zip(*self.map("Sampling", partial(_chosen, self.distance), each), strict=True)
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

    def count_empty(self, distance: Distance) -> int:
        """The rows with weight that the distance cannot place. Any that it refuses are named."""
        if distance is not EUCLIDEAN and distance not in self._derived:
            job = partial(_count_empty, distance, self.firsts)
            self._derived[distance] = sum(self.map("Checking the rows", job))
        return self._derived.get(distance, 0)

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

    def means(self, labels: Any, k: int) -> Matrix:
        return Summary.total(self._measured(partial(Summary.of, k=k), labels)).means

    def sse(self, labels: Any) -> float:
        return Summary.total(self._measured(partial(Summary.of, k=labels.max() + 1), labels)).sse

    def mean_variance(self) -> float:
        job = partial(Summary.of, k=1)
        whole = Summary.total(self._measured(job)) if self.on_sphere else self.overall
        return float(whole.sse / whole.masses.sum() / self.d)

    def own_squares(self, labels: Any, centers: Matrix) -> Vector:
        found = self._measured(lambda rows, own: rows.own_squares(own, centers), labels)
        return np.concatenate([*found])

    def total_squares(self, labels: Any, centers: Matrix) -> float:
        return sum(self._measured(lambda rows, own: rows.total_squares(own, centers), labels))

    def distances(self, centers: Matrix) -> Matrix:
        return np.concatenate(self.by_block(lambda rows: rows.distances(centers)))

    def nearest_labels(self, centers: Matrix) -> Labels:
        return np.concatenate([*self.map("Labelling", Assignment(centers, self.distance).labels)])

    def tie_limit(self, squares: Any) -> Any:
        return tie_limit(squares, sphere_rounding(self.d) if self.on_sphere else 0.0)

    def steps(self, start: Matrix) -> PartSteps:
        return PartSteps(self, start)


def rows_by_part(rows: Array, firsts: Array) -> list[Array]:
    """Rising row numbers, as each part counts them."""
    pieces = np.split(rows, rows.searchsorted(firsts[1:]))
    return [own - first for own, first in zip(pieces, firsts, strict=True)]


# The jobs, which run where the parts are.


def _survey(part: LoadedPart) -> tuple[int, int, Summary]:
    rows = part.rows
    return rows.n, rows.stored_values, Summary.of(rows, np.zeros(rows.n, np.int32), 1)


def _chosen(distance: Distance, which: Array, part: LoadedPart) -> tuple[Any, Vector]:
    rows = part.prepared(distance).subset(which)
    return rows.matrix if isinstance(rows, SparseRows) else rows.take(slice(None)), rows.masses


def _count_empty(distance: Distance, firsts: Array, part: LoadedPart) -> int:
    rows, weighted = part.rows, np.flatnonzero(part.rows.masses)
    try:
        distance.require_defined(rows if rows.weights is None else rows.subset(weighted))
    except BadRow as error:
        number = firsts[part.number] + weighted[error.index] + 1
        raise InputError(f"Row {number} of all {error.problem}") from None
    return distance.count_empty(rows)
