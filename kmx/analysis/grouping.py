"""One partition of one data set, which is all that most tables and pictures of clusters need."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import coo_array, issparse

from kmx.analysis.entry import Entry
from kmx.analysis.projection import Plane, principal_plane
from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.core.errors import Refused
from kmx.core.metric import NOISE
from kmx.core.sampling import sample_rows
from kmx.data.dataset import Dataset
from kmx.kernels.threads import all_cores
from kmx.metrics.partition import Partition
from kmx.metrics.silhouette import row_silhouettes, weighted_mean
from kmx.rows.base import Rows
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
        has_noise: The last cluster is the rows that the algorithm left out.
        outputs: What else the algorithm returned.
    """

    data: Dataset
    labels: Labels
    name: str = ""
    stored_centers: Matrix | None = None
    distance: DistanceName = "euclidean"
    has_noise: bool = False
    outputs: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, entry: Entry, seed: int | None = None) -> "Grouping":
        """That of one trial, by default the best."""
        results, cell = entry.results, entry.cell
        labels, data = results.labels(cell, seed), results.data(cell, seed)
        if entry.study.task == "classify" or len(labels) != data.values.shape[0]:
            raise Refused(f"{cell.algorithm} does not cluster the rows of {cell.dataset}.")
        has_noise, outputs = entry.trials.of_best(NOISE) > 0, results.outputs(cell, seed)
        centers = None if has_noise else outputs.get("centers")
        distance = ({} if ":" in cell.method else cell.params).get("distance", "euclidean")
        return cls(data, labels, entry.name, centers, distance, has_noise, outputs)

    @cached_property
    def sizes(self) -> Array:
        least = 0 if self.stored_centers is None else len(self.stored_centers)
        return np.bincount(self.labels, minlength=least)

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def cluster_names(self) -> list[str]:
        names = [f"cluster {j + 1}" for j in range(self.k)]
        return [*names[:-1], NOISE] if self.has_noise else names

    @cached_property
    def rows(self) -> Rows:
        self.numeric_values()
        self.data.rows.threads = all_cores() if len(self.labels) > SAMPLE_ROWS else 1
        return self.data.rows

    @cached_property
    def means(self) -> Matrix:
        """In prepared units. An empty cluster has NaN."""
        means = self.rows.means(self.labels, self.k)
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
        values, means = self.data.values, np.nan_to_num(self.means)
        d, divisor = values.shape[1], np.float64(self.data.divisor)
        if issparse(values):
            stored, varies = coo_array(values), (values.max(axis=0) != values.min(axis=0)).toarray()
            places = self.labels[stored.row].astype(np.intp) * d + stored.col
            zeros = self.sizes[:, None] - np.bincount(places, minlength=means.size).reshape(-1, d)
            squares = (stored.data / divisor - means.ravel()[places]) ** 2
            within = np.bincount(stored.col, squares, d) + (zeros * means**2).sum(axis=0)
        else:
            within, varies = np.zeros(d), values.max(axis=0) != values.min(axis=0)
            step = max(1, BLOCK_VALUES // d)
            for first in range(0, len(values), step):
                block = slice(first, first + step)
                gaps = values[block] / divisor - means[self.labels[block]]
                within += np.einsum("ij,ij->j", gaps, gaps)
        between = self.sizes @ (means - self.overall_mean) ** 2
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
        return row_silhouettes(Partition(self.rows, self.labels, None), self.distance)

    @property
    def mean_silhouette(self) -> float | None:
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

    @cached_property
    def plane(self) -> Plane:
        """That of the sample, in prepared units."""
        return principal_plane(self.sample.numeric_values() / self.data.divisor)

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
