"""Lloyd's passes over sparse rows."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.core.memory import require_memory
from kmx.kernels.blocks import aligned_zeros
from kmx.kernels.simd import WIDTH
from kmx.kernels.source import padded
from kmx.kernels.sparse import steps as kernels
from kmx.kernels.subsets import chunks
from kmx.kernels.threads import over_ranges
from kmx.rows.base import Pause

if TYPE_CHECKING:
    from kmx.rows.sparse import SparseRows


class SparseSteps:
    """Keeps each cluster's sums up to date by the rows that move."""

    def __init__(self, rows: "SparseRows", start: Matrix) -> None:
        k, n = len(start), rows.n
        width = padded(k, WIDTH if k > kernels.FEW else 2)
        self.rows, self.k, self.csr = rows, k, rows.csr
        self.start: Matrix | None = start
        running = np.ones((3, k))
        running[2] = np.einsum("ij,ij->i", start, start, dtype=np.float64)
        # Few rows to label: only their columns are worth a table.
        if WIDTH * rows.stored_values < min(width, WIDTH) * rows.d:
            used, columns = np.unique(rows.csr.columns, return_inverse=True)
            self.csr = replace(rows.csr, d=len(used), columns=columns.astype(np.int32))
            start = start[:, used]
        values = self.csr.d * width
        require_memory(20 * values, f"A table of {k:,} centres in {rows.d:,} columns")
        self.clusters = kernels.Clusters(
            k=k,
            width=width,
            nearest=np.empty(n, np.int32),
            summed=np.full(n, k, np.int32),
            moved=np.empty(n, np.int32),
            sizes=np.zeros(k + 1, np.int32),
            is_stale=np.ones(k, np.int32),
            units=np.empty(k),
            sums=aligned_zeros(values),
            running=running,
            peaks=np.zeros((3, k)),
            bases=np.empty(width),
            factors=np.empty(width),
            sums32=aligned_zeros(values, np.float32),
            bases32=np.empty(width, np.float32),
            factors32=np.empty(width, np.float32),
            scale=_power_of_two(max(rows.csr.squares.max(), 1e-280) ** -0.5),
            longest=0.0,
            rounding=rows.rounding,
        )
        over_ranges(self._place_columns, self.csr.d, 4 * k, rows.threads, start)
        self.is_in_mid_pass = False
        self.objectives: list[float] = []

    def advance(self, last_pass: int) -> Pause:
        if not self.is_in_mid_pass:
            self.assign()
        moved = kernels.move_rows(self.csr, self.clusters)
        self.is_in_mid_pass = moved == kernels.EMPTY_CLUSTER
        if self.is_in_mid_pass:
            return Pause.EMPTY_CLUSTER
        self.start = None
        if len(stale := self.clusters.is_stale.nonzero()[0]):
            self._sum_afresh(stale.astype(np.int32))
        self.objectives.append(self._objective())
        return Pause.CENTERS_MOVED if moved else Pause.NO_ROW_MOVED

    def new_objectives(self) -> Vector:
        objectives, self.objectives = self.objectives, []
        return np.array(objectives)

    def labels(self) -> Labels:
        return self.clusters.nearest

    def means(self) -> Matrix:
        return self.rows.means(self.clusters.summed, self.k)

    def refill_candidates(self) -> tuple[Labels, Vector, Array]:
        labels, (centers, offsets) = self.labels(), self._centers()
        squares = self.rows.own_squares(labels, centers) + offsets[labels]
        return labels, squares, np.bincount(labels, minlength=self.k)

    def relabel(self, rows: list[int], clusters: list[int]) -> None:
        self.clusters.nearest[rows] = clusters

    def assign(self) -> Labels:
        """Give each row its nearest centre, the lowest on a tie."""
        rows, clusters = self.rows, self.clusters
        clusters.longest = kernels.set_scores(clusters)
        work = (rows.stored_values // rows.n + 8) * max(clusters.width // 2, 2)
        if sum(over_ranges(self._assign_range, rows.n, work, rows.threads)):
            self._decide_directly(np.flatnonzero(clusters.nearest == kernels.UNDECIDED))
        return clusters.nearest

    def _place_columns(self, start: Matrix, first: int, end: int) -> None:
        for part in chunks(end - first, self.k):  # So that a float32 start is not copied whole.
            columns = np.array(start[:, first:end][:, part], np.float64, order="C")
            kernels.place_start(self.clusters, columns, first + part.start)

    def _assign_range(self, first: int, end: int) -> int:
        assign = kernels.assign_rows if self.k > kernels.FEW else kernels.assign_to_few
        return assign(self.csr, self.clusters, aligned_zeros(self.clusters.width), first, end)

    def _decide_directly(self, which: Array) -> None:
        """For rows that lie much closer to several centres than to the origin."""
        centers, offsets = self._centers()
        for part in np.array_split(which, len(which) * self.k // 2**22 + 1):
            squares = self.rows.subset(part).distances(centers) ** 2 + offsets
            limits = self.rows.tie_limit(squares.min(axis=1, keepdims=True))
            self.clusters.nearest[part] = (squares <= limits).argmax(axis=1)

    def _centers(self) -> tuple[Matrix, Vector]:
        """What rows are measured against, and 1 to add for each that has no direction."""
        centers = self.means() if self.start is None else np.array(self.start, np.float64)
        if not self.rows.on_sphere:
            return centers, np.zeros(self.k)
        stretches = kernels.stretch_to_sphere(np.einsum("ij,ij->i", centers, centers))
        centers *= stretches[:, None]
        return centers, (stretches == 0) * 1.0

    def _sum_afresh(self, stale: Labels) -> None:
        rows, clusters = self.rows, self.clusters
        is_weighted = rows.weights is not None
        masses = np.bincount(clusters.summed, rows.weights) if is_weighted else clusters.sizes
        clusters.units[stale] = _power_of_two(1 / masses[stale])
        over_ranges(kernels.clear_clusters, self.csr.d, len(stale), rows.threads, clusters, stale)
        kernels.sum_afresh(self.csr, clusters)
        clusters.is_stale[:] = 0

    def _objective(self) -> float:
        """On the sphere, a cluster's cosine distances total its SSE / (1 + its mean's length)."""
        rows, clusters = self.rows, self.clusters
        masses, totals, lengths = clusters.running
        spreads = (totals - lengths / masses) / clusters.units
        if spreads.sum() * kernels.MOST_SHRINKING < (totals / clusters.units).sum():
            squares = rows.own_squares(clusters.summed, self.means())
            spreads = np.bincount(clusters.summed, squares * rows.masses)
        if rows.on_sphere:
            spreads /= 1 + np.sqrt(np.maximum(lengths, 0)) / masses
        return float(spreads.sum())


def _power_of_two(near: Any) -> Any:
    """Multiplying by one rounds nothing, so sums of whole numbers stay exact."""
    return np.ldexp(1.0, np.frexp(near)[1] - 1)
