"""What labels new rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.core.errors import InputError
from kmx.rows.base import Rows
from kmx.rows.distance import EUCLIDEAN, Distance
from kmx.rows.parts.collections import as_any_rows, is_dask, lazy_labels


@dataclass(slots=True)
class Model:
    """Centres and a distance. Each method takes `Rows`, or whatever `kmx.cluster` takes.

    Attributes:
        rule: Labels prepared rows, for an algorithm that does not go by the nearest centre.
    """

    centers: Matrix
    distance: Distance = EUCLIDEAN
    rule: Callable[[Rows], Labels] | None = None

    def predict(self, X: Any) -> Labels:
        """Each row's cluster, the lowest on a tie. For a Dask collection, a Dask array."""
        if is_dask(X):
            return lazy_labels(X, lambda number, block: self.predict(block))
        found = self._rows(X).by_block(lambda rows: self._nearest(rows)[1], len(self.centers))
        return found[0] if len(found) == 1 else np.concatenate(found)

    def nearest(self, X: Any) -> tuple[Labels, Vector]:
        """Each row's cluster, and its distance from that centre."""
        rows = self._rows(X)
        labels = self.predict(rows)
        return labels, self.own_distances(rows, labels)

    def own_distances(self, X: Any, labels: Labels) -> Vector:
        """Each row's distance from the centre that its label names."""
        return self.distance.own_distances(self._rows(X), labels, self.centers)

    def transform(self, X: Any) -> Array:
        """Each row's Euclidean distance from each centre, as the distance has prepared them."""
        rows = self.distance.prepare(self._rows(X))
        return rows.distances(self.distance.prepare_centers(self.centers))

    def inertia(self, X: Any) -> float:
        """The weighted sum of the squares of each row's least such distance."""
        centers = self.distance.prepare_centers(self.centers)

        def of_block(block: Rows) -> float:
            rows, labels = self._nearest(block)
            return rows.total_squares(labels, centers)

        return sum(self._rows(X).by_block(of_block, len(centers)))

    def _nearest(self, rows: Rows) -> tuple[Rows, Labels]:
        """The prepared rows, and their labels."""
        rows.require_finite(for_lloyd=self.distance is EUCLIDEAN)
        rows = self.distance.prepare(rows)
        centers = self.centers if rows.on_sphere else self.distance.prepare_centers(self.centers)
        return rows, self.rule(rows) if self.rule else rows.nearest_labels(centers)

    def _rows(self, X: Any) -> Rows:
        rows = getattr(X, "rows", X)  # Those of what `kmx.load` returns.
        rows = rows if isinstance(rows, Rows) else as_any_rows(X)
        if not len(self.centers):
            raise InputError("The fit left every row out as noise, so there is no centre to go to.")
        if rows.d != (d := self.centers.shape[1]):
            raise InputError(
                f"X has {rows.d} columns, but the centres have {d}. Give it the same columns."
            )
        return rows
