"""Agglomerative clustering, with the trees of SciPy's linkage."""

from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from kmx.core.algorithm import algorithm
from kmx.core.clustering import Clustering
from kmx.core.errors import InputError, Refused
from kmx.core.params import Params
from kmx.kernels.interruptible import interruptible
from kmx.kernels.merging import cut, merge_all
from kmx.kernels.pairs import pair_distances
from kmx.kernels.partition import cluster_means, own_distances
from kmx.kernels.sphere import Distance, on_sphere
from kmx.rows.dense import DenseRows

MAX_ROWS = 20_000
GEOMETRIC_METHODS = ("ward", "centroid", "median")


class LinkageParams(Params):
    method: Literal["average", "single", "complete", "weighted", "ward", "centroid", "median"] = (
        Field("average", description="How the distance between two groups is measured.")
    )
    distance: Distance = Field("euclidean", description="euclidean, cosine or correlation.")
    squared: bool = Field(False, description="Square Euclidean distances, as SPSS does by default.")

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if self.method in GEOMETRIC_METHODS and (self.squared or self.distance != "euclidean"):
            key = "squared" if self.squared else "distance"
            raise InputError(
                f"The {self.method} method takes Euclidean distances, and squares them itself. "
                f"Leave out {key!r}, or choose the average method.",
                (key,),
            )
        if self.squared and self.distance != "euclidean":
            raise InputError(
                f"'squared' is for the Euclidean distance, not {self.distance}. Leave it out.",
                ("squared",),
            )
        return self


def check_linkage(points: DenseRows, k: int, params: LinkageParams) -> None:
    if points.n > MAX_ROWS:
        raise Refused(
            f"linkage takes at most {MAX_ROWS:,} rows, and these data have {points.n:,}: their "
            f"distances would need {4 * points.n**2 / 1e9:,.1f} GB. Use kmeans++ or spss-kmeans, "
            f"or keep the first rows with `rows: {MAX_ROWS}`."
        )
    if points.weights is not None:
        raise Refused("linkage takes no sample weights. Leave them out, or use kmeans++.")
    on_sphere(points, params.distance).require_distinct(k)


@algorithm(deterministic=True, check=check_linkage)
def linkage(points: DenseRows, k: int, rng: Generator, params: LinkageParams) -> Clustering:
    """Hierarchical clustering, by default with average linkage. At most 20,000 rows."""
    rows = on_sphere(points, params.distance)
    distances = pair_distances(rows.X, params.squared or rows is not points)
    if rows is not points:
        distances /= 2  # For rows of length 1, this is 1 - cosine.
    merges = interruptible(merge_all, 100 * len(distances))(distances, points.n, params.method)
    labels = cut(merges, k)
    centers = cluster_means(points, labels, k)
    sse = float(own_distances(points, labels, centers).sum())
    history = np.array([[points.n - k, len(distances), sse]])
    return Clustering(
        labels, centers, sse, history=history, centers_are_means=True, outputs={"merges": merges}
    )
