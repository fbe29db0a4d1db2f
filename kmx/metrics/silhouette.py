"""The silhouette (Rousseeuw, 1987), whose cost grows with the square of the number of rows."""

import numpy as np

from kmx.core.arrays import Array, Labels, Vector
from kmx.core.errors import BadRow
from kmx.kernels.silhouette import silhouettes_of
from kmx.kernels.sphere import Distance, on_sphere
from kmx.kernels.subsets import rows_in_order
from kmx.metrics.partition import Partition

EXACT_ROWS = 10_000
"""Above this many rows, silhouettes are those of a sample of about this size."""

CLUSTER_ROWS = 100
"""The sample grows, up to sixfold, to hold this many rows of each cluster."""


def row_silhouettes(
    partition: Partition, distance: Distance = "euclidean"
) -> tuple[Array, Vector] | None:
    """The rows that were scored, cluster by cluster, and their silhouettes; None if undefined."""
    if partition.is_trivial:
        return None
    try:
        points = on_sphere(partition.points, distance)
    except BadRow:
        return None
    rows, bounds = _scored_rows(partition), np.concatenate(([0], _quotas(partition).cumsum()))
    # On the unit sphere, the squared distance is twice the cosine distance.
    return rows, silhouettes_of(points, rows, bounds, squared=distance != "euclidean")


def mean_silhouette(partition: Partition, distance: Distance = "euclidean") -> float | None:
    scored = row_silhouettes(partition, distance)
    return None if scored is None else weighted_mean(partition.labels, *scored)


def weighted_mean(labels: Labels, rows: Array, silhouettes: Vector) -> float:
    """Each cluster counts by its size, whatever its share of the `rows` that were scored."""
    scored = labels[rows]
    stands_for = np.bincount(labels)[scored] / np.bincount(scored)[scored]
    return float(silhouettes @ stands_for) / len(labels)


def _quotas(partition: Partition) -> Array:
    """Each cluster's share of the sample, with a floor: from too few rows, scores come out low."""
    n, sizes = len(partition.labels), partition.sizes
    if n <= EXACT_ROWS:
        return sizes
    floor = min(max(5 * EXACT_ROWS // len(sizes), 2), CLUSTER_ROWS)
    return np.minimum(sizes, np.maximum(-(-sizes * EXACT_ROWS // n), floor))


def _scored_rows(partition: Partition) -> Array:
    labels, sizes = partition.labels, partition.sizes
    if len(labels) <= EXACT_ROWS:
        return labels.argsort(kind="stable")
    # One order for every partition of the data, so that their samples overlap and scores compare.
    order = np.random.default_rng(0).permutation(len(labels))
    rows = order[rows_in_order(labels[order])]
    firsts = zip(sizes.cumsum() - sizes, _quotas(partition), strict=True)
    return np.concatenate([rows[first : first + quota] for first, quota in firsts])
