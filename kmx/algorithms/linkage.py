"""Agglomerative clustering, by SciPy's linkage."""

import pickle
import subprocess
import sys
from typing import Any, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from kmx.core.algorithm import algorithm
from kmx.core.arrays import Labels, Matrix
from kmx.core.clustering import Clustering
from kmx.core.errors import BadRow, InputError, Refused
from kmx.core.params import Params
from kmx.kernels.threads import LONG_WORK, interruptible
from kmx.rows.dense import DenseRows
from kmx.rows.distance import DISTANCES, DistanceName

MAX_ROWS = 20_000
GEOMETRIC_METHODS = ("ward", "centroid", "median")
_MOST_WORK_IN_PROCESS = 2**32  # n² × (d + 150): about half a second.
_CHILD = """
import pickle, sys
from scipy.cluster.hierarchy import linkage
pickle.dump(linkage(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
"""


class LinkageParams(Params):
    method: Literal["average", "single", "complete", "weighted", "ward", "centroid", "median"] = (
        Field("average", description="How the distance between two groups is measured.")
    )
    distance: DistanceName = Field("euclidean", description="euclidean, cosine or correlation.")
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


def check_linkage(rows: DenseRows, k: int, params: LinkageParams) -> None:
    if rows.n > MAX_ROWS:
        raise Refused(
            f"linkage takes at most {MAX_ROWS:,} rows, and these data have {rows.n:,}: their "
            f"distances would need {8 * rows.n**2 / 1e9:,.1f} GB. Use kmeans++ or spss-kmeans, "
            f"or keep the first rows with `rows: {MAX_ROWS}`."
        )
    if rows.weights is not None:
        raise Refused("linkage takes no sample weights. Leave them out, or use kmeans++.")
    for row in DISTANCES[params.distance].empty_rows(rows)[:1]:
        raise BadRow(
            int(row),
            "is all zeros, so it has no cosine distance and no place in a tree. Leave it out, or "
            "use kmeans++.",
        )


@algorithm(deterministic=True, check=check_linkage)
def linkage(rows: DenseRows, k: int, rng: Generator, params: LinkageParams) -> Clustering:
    """Hierarchical clustering, by default with average linkage. At most 20,000 rows."""
    prepared = DISTANCES[params.distance].prepare(rows)
    merges = _tree(prepared.X, params.method, params.squared or prepared.on_sphere)
    if prepared.on_sphere:
        merges[:, 2] /= 2  # For rows of length 1, half the squared distance is 1 - cosine.
    labels = _cut(merges, k)
    centers = rows.means(labels, k)
    sse = float(rows.own_squares(labels, centers).sum())
    history = np.array([[rows.n - k, rows.n * (rows.n - 1) // 2, sse]])
    return Clustering(
        labels, centers, sse, history=history, centers_are_means=True, outputs={"merges": merges}
    )


def _tree(X: Matrix, method: str, squared: bool) -> Matrix:
    """SciPy holds the GIL and never looks for Ctrl-C, so a long job gets a process to kill."""
    (n, d), metric = X.shape, "sqeuclidean" if squared else "euclidean"
    if n == 1:
        return np.empty((0, 4))
    if n * n * (d + 150) <= _MOST_WORK_IN_PROCESS:
        return hierarchy.linkage(pdist(X, metric), method)
    pipes: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    child = subprocess.Popen([sys.executable, "-P", "-c", _CHILD], **pipes)
    try:
        tree, error = interruptible(child.communicate, LONG_WORK)(pickle.dumps((X, method, metric)))
    finally:
        child.kill()
    if child.returncode:
        raise InputError(
            f"linkage failed on {n:,} rows, for which it needs {8 * n * n / 1e9:.1f} GB of memory. "
            f"Use fewer rows, or kmeans++. {error.decode(errors='replace')[-200:]}"
        )
    return pickle.loads(tree)


def _cut(merges: Matrix, k: int) -> Labels:
    """Undo the last k - 1 merges. Groups are numbered in the order of their first rows.

    SciPy's `fcluster` cuts at a height, which gives fewer groups where heights tie or fall.
    """
    n = len(merges) + 1
    roots = np.arange(2 * n - 1)
    for stage in reversed(range(n - k)):
        roots[merges[stage, :2].astype(np.intp)] = roots[n + stage]
    _, firsts, groups = np.unique(roots[:n], return_index=True, return_inverse=True)
    return firsts.argsort().argsort().astype(np.int32)[groups]
