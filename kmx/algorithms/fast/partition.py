"""A partition whose clusters are split, and trade rows."""

import numpy as np
from numpy.random import Generator

from kmx.core import progress
from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.kernels.blocks import aligned_zeros
from kmx.kernels.fast.moves import MovingClusters, move_rows, split_clusters
from kmx.kernels.subsets import rows_in_order
from kmx.kernels.threads import interruptible, over_ranges
from kmx.rows.dense import DenseRows

_SMALL = 100  # Rows. In a larger cluster the two halves have settled after one sweep.
_BLOCKS = 16  # Of clusters. Moves between different pairs of blocks can be made at the same time.


class MovingPartition:
    """Labels below `slots`, not all of which need be in use, and each cluster's figures."""

    def __init__(self, rows: DenseRows, labels: Labels, slots: int) -> None:
        self.rows, self.labels, self.slots = rows, labels, slots
        self.weights, self.evaluations = rows.masses, 0
        self.centers = aligned_zeros(slots * rows.source.width).reshape(slots, -1)
        self.measure()

    def measure(self, keeps_means: bool = False) -> None:
        """Take the figures anew from the rows."""
        rows, labels, slots = self.rows, self.labels, self.slots
        means = self.centers[: labels.max() + 1, : rows.d]
        if not keeps_means:
            means[:] = rows.means(labels, len(means))
        squares = rows.own_squares(labels, means)
        self.masses = np.bincount(labels, self.weights, slots)
        self.sizes = np.bincount(labels, minlength=slots).astype(np.int32)
        self.sse: Array = np.bincount(labels, squares * self.weights, slots)
        self._measured_sse = self.sse.sum()
        figures = self.centers, self.masses, self.sizes, self.sse
        self.clusters = MovingClusters(labels, *figures, rows.on_sphere)

    def _drop_rounding(self) -> None:
        """The figures follow each move, with errors on the scale of the SSE as it once was."""
        if self.sse.sum() < 1e-6 * self._measured_sse:
            self.measure()

    @property
    def k(self) -> int:
        return int(np.count_nonzero(self.sizes))

    def variances(self) -> Vector:
        return self.sse / np.where(self.sizes > 0, self.masses, 1)

    def objectives(self) -> Vector:
        """Each cluster's SSE or, on the sphere, its sum of cosine distances."""
        if not self.rows.on_sphere:
            return self.sse
        return self.sse / (1 + np.sqrt((1 - self.variances()).clip(0)))

    def means(self) -> Matrix:
        """Of the clusters in use."""
        return self.centers[self.sizes > 0, : self.rows.d]

    def by_cluster(self) -> tuple[Array, Array]:
        """The rows in order of label, and where each cluster begins in that order."""
        return rows_in_order(self.labels), np.concatenate([[0], self.sizes.cumsum()])

    def grow(self, k: int, rng: Generator) -> None:
        """Halve the clusters whose SSE is above the mean, worst first, until there are k."""
        rows = self.rows
        while (wanted := k - self.k) > 0:
            progress.report("Splitting clusters", self.k, k)
            order, starts = self.by_cluster()
            sse = np.where(self.sizes > 1, self.sse, -1)
            old = np.argsort(-sse, kind="stable")[:wanted]
            old = np.sort(old[sse[old] >= min(self.sse.sum() / self.k, sse.max())])
            new, sizes = np.flatnonzero(self.sizes == 0)[: len(old)], self.sizes[old]
            drawn, other = order[starts[old] + np.add.outer([0, 1], rng.integers(sizes)) % sizes]
            founders = np.where(2 * self.weights[drawn] > self.masses[old], other, drawn)
            sweeps = 1 + (sizes <= _SMALL)
            splits = np.column_stack([old, new, founders, starts[old], starts[old + 1], sweeps])
            self.centers[new] = 0
            split = interruptible(split_clusters, 100 * (rows.d + 32) * int(sizes.max()))
            job = rows.source, self.clusters, order, splits
            over_ranges(split, len(old), self._work(sizes.mean()), rows.threads, *job)
            self.evaluations += 2 * int((sweeps * sizes).sum())
            self._drop_rounding()

    def move(self, which: Array, targets: Array, is_forced: bool) -> None:
        """Move rows where that lowers the objective, in an order that no thread count changes.

        As in a round-robin tournament, each turn pairs off the blocks of clusters.
        """
        blocks = (np.arange(self.slots) * _BLOCKS // self.slots).astype(np.uint8)
        homes = self.labels.take(which)
        a, b = blocks.take(homes), blocks.take(targets)
        tasks = (a ^ b) * _BLOCKS + np.minimum(a, b)
        moves = np.stack([which, homes, targets], 1, dtype=np.int32)
        moves = moves.take(tasks.argsort(kind="stable"), axis=0)
        starts = np.concatenate([[0], np.bincount(tasks, minlength=_BLOCKS**2).cumsum()])
        for first in range(0, _BLOCKS**2, _BLOCKS):
            turn = np.unique(starts[first : first + _BLOCKS + 1])  # Without the empty tasks.
            if count := len(turn) - 1:
                work = self._work((turn[-1] - turn[0]) / count)
                job = self.rows.source, self.clusters, moves, turn, is_forced
                over_ranges(move_rows, count, work, self.rows.threads, *job)
        self.evaluations += 2 * len(moves)
        self._drop_rounding()

    def _work(self, moves: float) -> int:
        """The values that could be read in the time of so many moves."""
        return int(4 * (self.rows.d + 32) * moves)
