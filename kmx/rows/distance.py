"""Distances, each of which is the Euclidean one between rows that it has prepared."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.core.errors import BadRow
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows

DistanceName = Literal["euclidean", "cosine", "correlation"]


class Distance:
    """The Euclidean distance, and what every other has in common with it."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        """`is EUCLIDEAN` must hold in another process too."""
        return "EUCLIDEAN" if self is EUCLIDEAN else super().__reduce_ex__(protocol)

    def prepare(self, rows: Rows) -> Rows:
        """The rows as they are measured."""
        return rows

    def prepare_start(self, points: Matrix) -> Matrix:
        """Start centres that are given in the units of the data, among the prepared rows."""
        return points

    def prepare_centers(self, centers: Matrix) -> Matrix:
        """A fit's centres, as the prepared rows are measured against them."""
        return centers

    def empty_rows(self, rows: Rows) -> Array:
        """The numbers of the rows that are equally far from everything, and so cannot be fitted."""
        return _NO_ROWS

    def count_empty(self, rows: Rows) -> int:
        """How many of those have weight."""
        empty = self.empty_rows(rows)
        return len(empty) and int(np.count_nonzero(rows.masses[empty]))

    def require_defined(self, rows: Rows) -> None:
        """Raise BadRow for a row that has no such distance."""

    def own_distances(self, rows: Rows, labels: Labels, centers: Matrix) -> Vector:
        """Each row's distance from the centre that its label names."""
        return np.sqrt(self.prepare(rows).own_squares(labels, self.prepare_centers(centers)))


@dataclass(frozen=True, eq=False)
class WeightedDistance(Distance):
    """The Euclidean distance with a factor on each column's differences."""

    scales: Vector

    def prepare(self, rows: Rows) -> Rows:
        values = rows.dense("This model weights its columns. Give it fewer rows at a time.").X
        return DenseRows(values * self.scales, 1.0, rows.weights, rows.threads)

    def prepare_centers(self, centers: Matrix) -> Matrix:
        return centers * self.scales


@dataclass(frozen=True)
class AngularDistance(Distance):
    """1 - cosine; or 1 - correlation, which is the same once each row's own mean is taken off."""

    is_centered: bool

    def prepare(self, rows: Rows) -> Rows:
        if rows.on_sphere:
            return rows
        prepared = rows.derived(type(rows).directions, self.is_centered)
        prepared.threads = rows.threads
        return prepared

    def prepare_start(self, points: Matrix) -> Matrix:
        return DenseRows(points).directions(self.is_centered).X

    def prepare_centers(self, centers: Matrix) -> Matrix:
        return DenseRows(centers).directions(False).X

    def empty_rows(self, rows: Rows) -> Array:
        return _NO_ROWS if self.is_centered else rows.derived(_zero_rows)

    def require_defined(self, rows: Rows) -> None:
        if self.is_centered and len(constant := self.prepare(rows).derived(_zero_rows)):
            raise BadRow(
                int(constant[0]),
                "has the same value in every column, so it has no correlation distance. Leave it "
                "out, or use the euclidean distance.",
            )

    def own_distances(self, rows: Rows, labels: Labels, centers: Matrix) -> Vector:
        rows, centers = self.prepare(rows), self.prepare_centers(centers)
        distances = rows.own_squares(labels, centers) / 2
        lacks_direction = np.count_nonzero(centers, axis=1) == 0
        distances[_zero_rows(rows)] = distances[lacks_direction[labels]] = 1
        return distances


_NO_ROWS = np.empty(0, np.intp)
EUCLIDEAN = Distance()
DISTANCES: dict[str, Distance] = {
    "euclidean": EUCLIDEAN,
    "cosine": AngularDistance(is_centered=False),
    "correlation": AngularDistance(is_centered=True),
}


def _zero_rows(rows: Rows) -> Array:
    return np.flatnonzero(rows.squares_to_point(np.zeros(rows.d)) == 0)
