"""The two steps of Lloyd's algorithm, on lists of non-zeros."""

import numpy as np

from kmx.core.arrays import Labels, Matrix, Vector
from kmx.kernels.exact import exact_square, squared_length
from kmx.kernels.simd.helpers import entry, inline_helper
from kmx.kernels.simd.machine import (
    OCTET,
    load_octet,
    octet_of,
    pointer_to,
    store_octet,
)
from kmx.kernels.simd.structs import Doubles, Integers, struct
from kmx.kernels.source import NO_DIRECTION, Source, padded_rows, weight_of
from kmx.kernels.sparse.rows import LEAST_SHARE, NonZeros
from kmx.kernels.threads import over_ranges
from kmx.rows.dense import DenseRows

_SMALL = 2**12  # Whole numbers below this give exact sums in any row of under 2**27 columns.
_UNDERFLOW = 1e-300  # More than all that too small products can lose.


@struct
class _Clusters:
    """The state of a fit. A row's *score* for a centre is |x − c|² − |x|².

    Attributes:
        centers: A row of `Source.width` per cluster: the start, and then the means.
        table: Minus twice the centres, or their directions, with a row of k per column.
        bases: |c|². A score is a base plus the row's product with the table.
        doubt: How far rounding may move a score, as a share of |x|² + |c|².
    """

    k: int
    is_spherical: bool
    labels: Integers
    centers: Doubles
    masses: Doubles
    table: Doubles
    bases: Doubles
    doubt: float


class SparseSteps:
    """One fit, from the centres `start`. On the sphere, the rows have length 1."""

    def __init__(
        self, points: DenseRows, rows: NonZeros, start: Matrix, is_spherical: bool
    ) -> None:
        k, self.points, self.rows = len(start), points, rows
        self.clusters = _Clusters(
            k=k,
            is_spherical=is_spherical,
            labels=np.full(points.n, -1, np.int32),
            centers=padded_rows(start, points.source.width),
            masses=np.empty(k),
            table=np.zeros(points.d * k + OCTET),
            bases=np.zeros(k + OCTET),
            doubt=0.0,
        )

    def assign(self) -> int:
        """Give each row its nearest centre, the lowest on a tie. Returns how many moved."""
        points, rows, clusters = self.points, self.rows, self.clusters
        is_exact = _fill_table(points.source, rows, clusters)
        clusters.doubt = 0.0 if is_exact else (points.d + 8) * 2.0**-50
        work = (rows.starts.item(-1) // points.n + OCTET) * (clusters.k // OCTET + 1)
        return sum(over_ranges(self._assign_range, points.n, work, points.threads))

    def _assign_range(self, first: int, end: int) -> int:
        scores = np.empty(self.clusters.k + OCTET)
        return _assign_rows(self.points.source, self.rows, self.clusters, scores, first, end)

    def move_to_means(self) -> float | None:
        """Returns the objective; None if a cluster is empty, or too tight to measure this way."""
        objective = _move_to_means(self.points.source, self.rows, self.clusters)
        return objective if objective > 0 else None

    def labels(self) -> Labels:
        return self.clusters.labels

    def centers(self) -> Matrix:
        return self.clusters.centers[:, : self.points.d].copy()


@entry
def _fill_table(source: Source, rows: NonZeros, clusters: _Clusters) -> bool:
    """Returns whether no distance needs a second look.

    So it is among whole numbers, whose many ties are exact. On the sphere the product with a
    centre's direction is itself the measure.
    """
    k, is_whole = clusters.k, True
    for j in range(k):
        center = clusters.centers + j * source.width
        clusters.bases[j], factor = squared_length(center, source.width), -2.0
        if clusters.is_spherical:
            length, clusters.bases[j] = np.sqrt(clusters.bases[j]), 0.0
            factor = 0.0 if length < NO_DIRECTION else -2 / length
        for f in range(source.d):
            clusters.table[f * k + j] = factor * center[f]
        is_whole = is_whole and _are_small_and_whole(center, source.d)
    if clusters.is_spherical:
        return True
    return is_whole and _are_small_and_whole(rows.values, rows.starts[source.n])


@inline_helper
def _are_small_and_whole(values: Doubles, count: int) -> bool:
    place = 0
    while place < count and values[place] == np.rint(values[place]) and abs(values[place]) < _SMALL:
        place += 1
    return place == count


@entry
def _assign_rows(
    source: Source, rows: NonZeros, clusters: _Clusters, scores: Vector, first: int, end: int
) -> int:
    k, moves = clusters.k, 0
    for i in range(first, end):
        for j in range(0, k, OCTET):
            sums = load_octet(clusters.bases, j)
            for place in range(rows.starts[i], rows.starts[i + 1]):
                sums += load_octet(clusters.table, rows.columns[place] * k + j) * rows.values[place]
            store_octet(pointer_to(scores), j, sums)
        nearest, least = 0, np.inf
        for j in range(k):
            if scores[j] < least:
                nearest, least = j, scores[j]
        if clusters.doubt:
            nearest = _settled(source, rows, clusters, scores, i, nearest)
        moves += nearest != clusters.labels[i]
        clusters.labels[i] = nearest
    return moves


@inline_helper
def _settled(
    source: Source, rows: NonZeros, clusters: _Clusters, scores: Vector, i: int, nearest: int
) -> int:
    """The nearest by direct distances, among the centres that rounding leaves in doubt."""
    limit = scores[nearest] + clusters.doubt * (2 * rows.squares[i] + clusters.bases[nearest])
    rivals = 0
    for j in range(clusters.k):
        scores[j] -= clusters.doubt * clusters.bases[j] + _UNDERFLOW
        rivals += scores[j] <= limit
    if rivals > 1:
        least = np.inf
        for j in range(clusters.k):
            if scores[j] <= limit:
                square = exact_square(source, i, clusters.centers + j * source.width)
                if square < least:
                    nearest, least = j, square
    return nearest


@entry
def _move_to_means(source: Source, rows: NonZeros, clusters: _Clusters) -> float:
    """Returns the objective, or 0 where `SparseSteps.move_to_means` gives None."""
    k, width, total = clusters.k, source.width, 0.0
    for f in range(0, k * width, OCTET):
        store_octet(clusters.centers, f, octet_of(0.0))
    for j in range(k):
        clusters.masses[j] = 0
    for i in range(source.n):
        j, weight = clusters.labels[i], weight_of(source, i)
        clusters.masses[j] += weight
        total += weight * rows.squares[i]
        for place in range(rows.starts[i], rows.starts[i + 1]):
            clusters.centers[j * width + rows.columns[place]] += weight * rows.values[place]
    objective = total
    for j in range(k):
        mean, mass = clusters.centers + j * width, clusters.masses[j]
        if mass == 0:
            return 0.0
        for f in range(0, width, OCTET):
            store_octet(mean, f, load_octet(mean, f) / mass)
        square = squared_length(mean, width)
        objective -= mass * (np.sqrt(square) if clusters.is_spherical else square)
    return objective if objective >= LEAST_SHARE * total else 0.0
