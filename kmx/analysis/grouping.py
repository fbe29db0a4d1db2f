"""One partition of one data set, which is all that most tables and pictures of clusters need."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kmx.analysis.names import cell_name
from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.core.errors import Refused
from kmx.core.sampling import sample_rows
from kmx.data.dataset import Dataset
from kmx.store.records import Cell
from kmx.store.results import Results

if TYPE_CHECKING:
    from kmx.rows.dense import DenseRows
    from kmx.rows.distance import DistanceName

SAMPLE_ROWS = 5000
BLOCK_VALUES = 2**16  # Values worked on at a time, so that no copy of a large table is made.


@dataclass(frozen=True, eq=False)
class Grouping:
    """Rows and their clusters.

    Attributes:
        labels: Each row's cluster, counted from 0.
        name: What to call it in a heading.
        stored_centers: In prepared units. Left out, the centres are the means.
    """

    data: Dataset
    labels: Labels
    name: str = ""
    stored_centers: Matrix | None = None
    distance: "DistanceName" = "euclidean"

    @classmethod
    def of(cls, results: Results, cell: Cell) -> "Grouping":
        """The cell's best trial."""
        labels, data = results.labels(cell), results.data(cell)
        if results.study.task == "classify" or len(labels) != len(data.values):
            raise Refused(f"{cell.algorithm} does not cluster the rows of {cell.dataset}.")
        return cls(
            data,
            labels,
            cell_name(cell, results.study),
            results.outputs(cell).get("centers"),
            cell.params.get("distance", "euclidean") if ":" not in cell.method else "euclidean",
        )

    @cached_property
    def sizes(self) -> Array:
        least = 0 if self.stored_centers is None else len(self.stored_centers)
        return np.bincount(self.labels, minlength=least)

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def cluster_names(self) -> list[str]:
        return [f"cluster {j + 1}" for j in range(self.k)]

    @cached_property
    def points(self) -> "DenseRows":
        # numba is slow to import, and `kmx run` imports the views just to check a config.
        from kmx.kernels.threads import all_cores
        from kmx.rows.dense import DenseRows

        threads = all_cores() if len(self.labels) > SAMPLE_ROWS else 1
        return DenseRows(self.numeric_values(), self.data.divisor, threads=threads)

    @cached_property
    def means(self) -> Matrix:
        """In prepared units. An empty cluster has NaN."""

        means = self.points.means(self.labels, self.k)
        return np.where(self.sizes[:, None] > 0, means, np.nan)

    @property
    def centers(self) -> Matrix:
        """In prepared units: the algorithm's own if it stored any, else the means."""
        return self.means if self.stored_centers is None else self.stored_centers

    @cached_property
    def overall_mean(self) -> Vector:
        return self.sizes @ np.nan_to_num(self.means) / len(self.labels)

    @cached_property
    def sums_of_squares(self) -> tuple[Vector, Vector]:
        """Each column's sum of squares between and within the clusters; 0 if it is constant."""
        values, means = self.data.values, self.means
        within, varies = np.zeros(values.shape[1]), np.zeros(values.shape[1], bool)
        step = max(1, BLOCK_VALUES // values.shape[1])
        for first in range(0, len(values), step):
            block = values[first : first + step]
            gaps = block / np.float64(self.data.divisor) - means[self.labels[first : first + step]]
            within += np.einsum("ij,ij->j", gaps, gaps)
            if not varies.all():
                varies |= (block != values[0]).any(axis=0)
        between = self.sizes @ np.nan_to_num(means - self.overall_mean) ** 2
        return between * varies, within * varies

    @property
    def explained(self) -> Vector:
        """The share of each column's variance that lies between the clusters; NaN if constant."""
        between, within = self.sums_of_squares
        return between / np.where(between + within > 0, between + within, np.nan)

    @property
    def ranked_columns(self) -> Array:
        """The columns' numbers, from the one that separates the clusters most."""
        return np.argsort(-self.explained, kind="stable")

    @cached_property
    def silhouettes(self) -> tuple[Array, Vector] | None:
        """The rows that were scored, and their silhouettes; None if they are undefined."""
        from kmx.metrics.partition import Partition
        from kmx.metrics.silhouette import row_silhouettes

        return row_silhouettes(Partition(self.points, self.labels, None), self.distance)

    @property
    def mean_silhouette(self) -> float | None:
        from kmx.metrics.silhouette import weighted_mean

        scored = self.silhouettes
        return None if scored is None else weighted_mean(self.labels, *scored)

    @cached_property
    def user_means(self) -> Matrix:
        """Each cluster's mean in the user's units."""
        if self.data.scaling["method"] != "log":
            return self.data.in_user_units(self.means)
        # Undoing the logarithm of a mean would give the geometric mean.
        raw = Dataset(self.data.in_user_units(self.data.X), self.data.columns)
        return replace(self, data=raw).means

    @cached_property
    def sample(self) -> "Grouping":
        """Itself, or a seeded sample of SAMPLE_ROWS of its rows."""
        if len(self.labels) <= SAMPLE_ROWS:
            return self
        data, rows = self.data, sample_rows(len(self.labels), SAMPLE_ROWS)
        y = None if data.y is None else data.y[rows]
        part = replace(data, values=data.values[rows], y=y, ids=None, row_numbers=None)
        return replace(self, data=part, labels=self.labels[rows])

    @property
    def sample_notes(self) -> list[str]:
        if len(self.labels) <= SAMPLE_ROWS:
            return []
        return [f"From a seeded sample of {SAMPLE_ROWS:,} of the {len(self.labels):,} rows."]

    def numeric_values(self) -> Array:
        """The stored values, if distances between them have a meaning."""
        values = self.data.values
        if self.data.levels or np.isnan(values.max()):
            raise Refused(f"{self.data.name or 'The table'} has gaps or nominal columns.")
        return values
