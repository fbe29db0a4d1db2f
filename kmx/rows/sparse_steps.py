"""Lloyd's passes over sparse rows."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.core.memory import require_memory
from kmx.kernels.blocks import aligned_zeros
from kmx.kernels.simd import WIDTH
from kmx.kernels.source import NO_DIRECTION, padded
from kmx.kernels.sparse.steps import (
    UNDECIDED,
    Clusters,
    add_rows,
    assign_rows,
    clear_clusters,
    place_start,
)
from kmx.kernels.subsets import chunks
from kmx.kernels.threads import over_ranges
from kmx.rows.base import Pause

if TYPE_CHECKING:
    from kmx.rows.sparse import SparseRows

_MOST_SHRINKING = 64  # A running sum that has fallen further has lost digits, and is taken afresh.
_MOST_MASS = 2.0**20  # In its cluster's units. float32 sums then stay far from overflow.


class SparseSteps:
    """Keeps each cluster's sums up to date by the rows that move."""

    def __init__(self, rows: "SparseRows", start: Matrix) -> None:
        self.rows, self.k, width = rows, len(start), padded(len(start), WIDTH)
        self.start: Matrix | None = start
        self.csr, bases = rows.csr, np.full(width, np.inf)
        lengths = np.einsum("ij,ij->i", start, start, dtype=np.float64)
        if rows.matrix.nnz < rows.d:  # Few rows to label: only their columns are worth a table.
            used, columns = np.unique(rows.csr.columns, return_inverse=True)
            self.csr = replace(rows.csr, d=len(used), columns=columns.astype(np.int32))
            start = start[:, used]
        values = self.csr.d * width
        require_memory(20 * values, f"A table of {self.k:,} centres in {rows.d:,} columns")
        self.clusters = Clusters(
            k=self.k,
            width=width,
            nearest=np.empty(rows.n, np.int32),
            units=np.ones(self.k),
            sums=aligned_zeros(values),
            masses=np.ones(self.k),
            totals=np.zeros(self.k),
            lengths=lengths,
            bases=bases,
            factors=np.zeros(width),
            sums32=aligned_zeros(values, np.float32),
            bases32=bases.astype(np.float32),
            factors32=np.zeros(width, np.float32),
            scale=_power_of_two(1 / (np.sqrt(max(rows.csr.squares.max(), 1e-280)))),
            longest=0.0,
            rounding=rows.rounding,
        )
        over_ranges(self._place_columns, self.csr.d, 4 * self.k, rows.threads, start)
        self.summed = np.full(rows.n, -1, np.int32)
        self.sizes, self.peaks = np.zeros(self.k, np.intp), np.zeros((3, self.k))
        self.is_in_mid_pass = False
        self.objectives: list[float] = []

    def advance(self, last_pass: int) -> Pause:
        if not self.is_in_mid_pass:
            self.assign()
        moved = np.flatnonzero(self.clusters.nearest != self.summed).astype(np.int32)
        arrivals = np.bincount(self.clusters.nearest[moved], minlength=self.k)
        departures = np.bincount(self.summed[moved] + 1, minlength=self.k + 1)[1:]
        sizes = self.sizes + arrivals - departures
        self.is_in_mid_pass = not sizes.all()
        if self.is_in_mid_pass:
            return Pause.EMPTY_CLUSTER
        self.sizes = sizes
        self._update(moved)
        self.objectives.append(self._objective())
        return Pause.CENTERS_MOVED if len(moved) else Pause.NO_ROW_MOVED

    def new_objectives(self) -> Vector:
        objectives, self.objectives = self.objectives, []
        return np.array(objectives)

    def labels(self) -> Labels:
        return self.clusters.nearest

    def means(self) -> Matrix:
        return self.rows.means(self.summed, self.k)

    def refill_candidates(self) -> tuple[Labels, Vector, Array]:
        labels, (centers, offsets) = self.labels(), self._centers()
        squares = self.rows.own_squares(labels, centers) + offsets[labels]
        return labels, squares, np.bincount(labels, minlength=self.k)

    def relabel(self, rows: list[int], clusters: list[int]) -> None:
        self.clusters.nearest[rows] = clusters

    def assign(self) -> Labels:
        """Give each row its nearest centre, the lowest on a tie."""
        rows, clusters, k = self.rows, self.clusters, self.k
        squares = np.maximum(clusters.lengths, 0) / clusters.masses**2
        clusters.bases[:k] = 1.0 if rows.on_sphere else squares
        clusters.factors[:k] = -2 * self._stretches(squares) / clusters.masses
        with np.errstate(over="ignore"):  # A far-off start leaves every row to float64.
            clusters.bases32[:k] = clusters.bases[:k] * clusters.scale * clusters.scale
            clusters.factors32[:k] = clusters.factors[:k]
        clusters.longest = float(np.sqrt(clusters.bases32[:k].max(), dtype=np.float64))
        work = (rows.matrix.nnz // rows.n + 8) * clusters.width // 2
        if sum(over_ranges(self._assign_range, rows.n, work, rows.threads)):
            self._decide_directly(np.flatnonzero(clusters.nearest == UNDECIDED))
        return clusters.nearest

    def _place_columns(self, start: Matrix, first: int, end: int) -> None:
        for part in chunks(end - first, self.k):  # So that a float32 start is not copied whole.
            columns = np.array(start[:, first:end][:, part], np.float64, order="C")
            place_start(self.clusters, columns, first + part.start)

    def _assign_range(self, first: int, end: int) -> int:
        buffer = aligned_zeros(self.clusters.width)
        return assign_rows(self.csr, self.clusters, buffer, first, end)

    def _decide_directly(self, which: Array) -> None:
        """For rows that lie much closer to several centres than to the origin."""
        centers, offsets = self._centers()
        for part in np.array_split(which, len(which) * self.k // 2**22 + 1):
            squares = self.rows.subset(part).distances(centers) ** 2 + offsets
            limits = self.rows.tie_limit(squares.min(axis=1, keepdims=True))
            self.clusters.nearest[part] = (squares <= limits).argmax(axis=1)

    def _stretches(self, squares: Vector) -> Vector:
        """What takes means of these squared lengths to the centres: on the sphere, to length 1."""
        if not self.rows.on_sphere:
            return np.ones(self.k)
        return (squares >= NO_DIRECTION**2) / np.sqrt(np.maximum(squares, NO_DIRECTION**2))

    def _centers(self) -> tuple[Matrix, Vector]:
        """What rows are measured against, and 1 to add for each that has no direction."""
        centers = self.means() if self.start is None else np.array(self.start, np.float64)
        stretches = self._stretches(np.einsum("ij,ij->i", centers, centers))
        centers *= stretches[:, None]
        return centers, (stretches == 0) * 1.0

    def _update(self, moved: Array) -> None:
        clusters, is_stale = self.clusters, np.ones(self.k, bool)
        if self.start is None:
            add_rows(self.csr, clusters, moved, clusters.nearest, 1.0)
            self.peaks = np.maximum(self.peaks, self._running_sums())
            add_rows(self.csr, clusters, moved, self.summed, -1.0)
            is_sound = self._running_sums() * _MOST_SHRINKING >= self.peaks
            is_stale = ~(is_sound.all(axis=0) & (clusters.masses < _MOST_MASS))
        self.summed[moved], self.start = clusters.nearest[moved], None
        if is_stale.any():
            masses = np.bincount(self.summed, self.rows.weights)
            clusters.units[is_stale] = _power_of_two(1 / masses[is_stale])
            stale = np.flatnonzero(is_stale).astype(np.int32)
            over_ranges(clear_clusters, self.csr.d, len(stale), self.rows.threads, clusters, stale)
            clusters.masses[stale] = clusters.totals[stale] = clusters.lengths[stale] = 0
            members = np.flatnonzero(is_stale[self.summed]).astype(np.int32)
            add_rows(self.csr, clusters, members, self.summed, 1.0)
            self.peaks[:, is_stale] = self._running_sums()[:, is_stale]

    def _running_sums(self) -> Matrix:
        return np.array([self.clusters.masses, self.clusters.totals, self.clusters.lengths])

    def _objective(self) -> float:
        """On the sphere, a cluster's cosine distances total its SSE / (1 + its mean's length)."""
        masses, totals, lengths = self._running_sums()
        spreads = (totals - lengths / masses) / self.clusters.units
        if spreads.sum() * _MOST_SHRINKING < (totals / self.clusters.units).sum():
            squares = self.rows.own_squares(self.summed, self.means())
            spreads = np.bincount(self.summed, squares * self.rows.masses)
        if self.rows.on_sphere:
            spreads /= 1 + np.sqrt(np.maximum(lengths, 0)) / masses
        return float(spreads.sum())


def _power_of_two(near: Any) -> Any:
    """Multiplying by one rounds nothing, so sums of whole numbers stay exact."""
    return np.ldexp(1.0, np.frexp(near)[1] - 1)
