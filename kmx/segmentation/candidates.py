"""The figures by which each number of clusters is judged, on a sample of the rows."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kmx.algorithms import ALGORITHMS
from kmx.core.arrays import Array, Labels, Matrix
from kmx.core.clustering import Clustering
from kmx.core.groups import grouped
from kmx.core.sampling import sample_rows
from kmx.metrics.external import ari
from kmx.metrics.internal import calinski_harabasz
from kmx.metrics.partition import Partition
from kmx.metrics.silhouette import mean_silhouette
from kmx.model.fit import fit
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows
from kmx.rows.distance import Distance
from kmx.segmentation.valleys import Valleys, find_valleys, steps

SAMPLE_ROWS, MOST_ROWS, SPARSE_ROWS = 2000, 5000, 50_000
RESAMPLES, SHUFFLES = 10, 5
EFFORT, REPEATED_EFFORT = 0.5, 0.1  # Of the search: on the sample, and on each copy of it.
MOST_COLUMNS, COMPONENTS = 200, 50


@dataclass(frozen=True)
class Candidate:
    """One k. A figure that is undefined for it is None."""

    k: int
    silhouette: float | None
    calinski_harabasz: float | None
    gap: float | None
    gap_error: float
    stability: float
    valleys: Valleys = field(repr=False)
    labels: Labels = field(repr=False)


class Tryout:
    """Some of the rows, dense, with the resamples and shuffled copies that every k shares.

    `sources` names each column's origin: the columns of one category are shuffled together.

    Attributes:
        numbers: Those of the rows that were drawn, enough for `k` clusters.
    """

    def __init__(
        self, rows: Rows, distance: Distance, sources: list[str], k: int, seed: int
    ) -> None:
        counted = np.setdiff1d(np.flatnonzero(rows.masses), distance.empty_rows(rows), True)
        size = int(np.clip(20 * k, SAMPLE_ROWS, MOST_ROWS))
        self.numbers = counted[sample_rows(len(counted), size)]
        every = distance.prepare(rows)
        rows = distance.prepare(rows.subset(self.numbers))
        if rows.d > MOST_COLUMNS:
            X = _principal_components(rows, every)
            sources = [str(at) for at in range(X.shape[1])]
        else:
            X = rows.take(slice(None))
        self.X, self.rows, self.sources = X, DenseRows(X, 1.0, rows.weights), sources
        self.rng = np.random.default_rng(seed)

    @cached_property
    def blur(self) -> Matrix:
        """For each cell, the sd that makes one hump of two neighbouring values or levels."""
        counts = Counter(self.sources)
        is_level = np.array([counts[source] > 1 for source in self.sources])
        return steps(self.X) * np.sqrt(1 + is_level) / 2  # Two levels differ in two columns.

    @cached_property
    def resamples(self) -> list[tuple[Array, Rows]]:
        """The numbers of the rows that were drawn, and those rows, weighted by how often."""
        n = self.rows.n
        found: list[tuple[Array, Rows]] = []
        for _ in range(RESAMPLES):
            drawn, counts = np.unique(self.rng.integers(n, size=n), return_counts=True)
            found.append((drawn, DenseRows(self.X[drawn], 1.0, counts * self.rows.masses[drawn])))
        return found

    @cached_property
    def shuffled(self) -> list[Rows]:
        copies = [np.empty_like(self.X) for _ in range(SHUFFLES)]
        for columns in grouped(range(self.rows.d), self.sources.__getitem__).values():
            for copy in copies:
                copy[:, columns] = self.rng.permutation(self.X[:, columns])
        return [DenseRows(copy, 1.0, self.rows.weights) for copy in copies]

    def candidate(self, k: int) -> Candidate:
        best = self.k_means(self.rows, k, EFFORT)
        partition = Partition(self.rows, best.labels, None)
        agreements = [
            ari(Partition(rows, self.k_means(rows, k).labels, best.labels[drawn]))
            for drawn, rows in self.resamples
        ]
        sse, *others = (self.k_means(rows, k).sse or 0.0 for rows in (self.rows, *self.shuffled))
        gaps: Array | None = np.zeros(SHUFFLES)  # Where the copies have only k different rows.
        if min(others) > 0:
            gaps = np.log(others) - math.log(sse) if sse else None
        return Candidate(
            k,
            silhouette=mean_silhouette(partition),
            calinski_harabasz=calinski_harabasz(partition),
            gap=None if gaps is None else float(gaps.mean()),
            gap_error=0.0 if gaps is None else float(gaps.std(ddof=1)),
            stability=float(np.mean(agreements)),
            valleys=find_valleys(self.X, best.labels, self.rows.means(best.labels, k), self.blur),
            labels=best.labels,
        )

    def k_means(self, rows: Rows, k: int, effort: float = REPEATED_EFFORT) -> Clustering:
        """With fewer clusters if there are fewer different rows, as a resample may have."""
        method = ALGORITHMS["kmeans-search"]
        params = method.params.parse({"effort": effort})
        return fit(rows, len(rows.first_distinct(np.arange(rows.n), k)), method, params, self.rng)


def _principal_components(sample: Rows, every: Rows) -> Matrix:
    """The sample along the main axes. Sparse rows say little each, so many of them find these."""
    # scikit-learn takes a second to import, and only wide data need it.
    from sklearn.utils.extmath import randomized_svd

    if isinstance(sample, DenseRows):
        X = learnt_from = sample.X - sample.X.mean(axis=0)
    else:
        X, learnt_from = sample.X, every.sample(SPARSE_ROWS).X
    X = X @ randomized_svd(learnt_from, COMPONENTS, n_iter=4, random_state=0)[2].T
    # On the sphere, a row's length here only says how much of it the components have caught.
    return DenseRows(X).directions(False).X if sample.on_sphere else np.ascontiguousarray(X)
