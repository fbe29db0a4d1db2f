"""The silhouette (Rousseeuw, 1987), whose cost grows with the square of the number of rows."""

from typing import cast

import numpy as np

from kmx.core.arrays import Array, Labels, Vector, read_only
from kmx.core.errors import InputError
from kmx.kernels.blocks import empty_blocks, fill_blocks
from kmx.kernels.silhouette import mean_distances
from kmx.kernels.simd import WIDTH
from kmx.kernels.source import UINT8
from kmx.kernels.subsets import chunks, rows_in_order
from kmx.metrics.partition import Partition
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows
from kmx.rows.distance import DISTANCES, DistanceName
from kmx.rows.sparse import SparseRows

EXACT_ROWS = 10_000
"""Above this many rows, silhouettes are those of a sample of about this size."""

CLUSTER_ROWS = 100
"""The sample grows, up to sixfold, to hold this many rows of each cluster."""


def row_silhouettes(
    partition: Partition, distance: DistanceName = "euclidean"
) -> tuple[Array, Vector] | None:
    """The rows that were scored, cluster by cluster, and their silhouettes; None if undefined."""
    if partition.is_trivial:
        return None
    try:
        rows = DISTANCES[distance].prepare(partition.rows)
        DISTANCES[distance].require_defined(rows)
        empty = DISTANCES[distance].empty_rows(rows)
    except InputError:
        return None
    scored, bounds = _scored_rows(partition), np.concatenate(([0], _quotas(partition).cumsum()))
    if len(empty) or isinstance(rows, SparseRows):
        own, nearest = _by_products(rows.subset(scored), bounds)
    else:
        # On the unit sphere, the squared distance is twice the cosine distance.
        blocks = _blocks(cast(DenseRows, rows), scored)
        own, nearest = mean_distances(blocks, bounds, rows.on_sphere, rows.threads)
    larger = np.maximum(own, nearest)
    # It is 0 for a row that is alone in its cluster (NaN), or whose distances are all 0.
    return scored, np.divide(nearest - own, larger, out=np.zeros(len(own)), where=larger > 0)


def mean_silhouette(partition: Partition, distance: DistanceName = "euclidean") -> float | None:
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


def _blocks(rows: DenseRows, scored: Array) -> Array:
    """In any unit. Bytes become float32, in which their squared distances are exact too."""
    dtype = np.float32 if rows.source.dtype_code == UINT8 else np.float64
    blocks = empty_blocks(len(scored), rows.d, dtype)
    for chunk in chunks(len(scored), rows.d):
        values = rows.subset(scored[chunk]).values.astype(dtype, copy=False)
        fill_blocks(read_only(values), blocks[chunk.start // WIDTH :])
    return blocks


def _by_products(sample: Rows, bounds: Array) -> tuple[Vector, Vector]:
    """`mean_distances` for sparse rows, and for unit rows among which some are zeros."""
    sizes = np.diff(bounds)
    labels = np.arange(len(sizes), dtype=np.int32).repeat(sizes)
    own, nearest, unreached = np.empty(sample.n), np.empty(sample.n), np.full(sample.n, np.inf)
    is_empty = sample.on_sphere & (sample.squares_to_point(np.zeros(sample.d)) == 0)
    for i, j in enumerate(labels):
        distances = sample.nearer_squares(unreached, i)
        if sample.on_sphere:  # A row of zeros is at right angles to every other.
            distances[is_empty | is_empty[i]], distances[i] = 2, 0
        else:
            np.sqrt(distances, out=distances)
        totals = np.add.reduceat(distances, bounds[:-1])
        own[i], totals[j] = totals[j] / (sizes[j] - 1) if sizes[j] > 1 else np.nan, np.inf
        nearest[i] = (totals / sizes).min()
    return own, nearest
