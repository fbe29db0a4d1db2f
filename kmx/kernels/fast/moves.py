"""Moving single rows between clusters by Hartigan's rule, in float64."""

from typing import Annotated, Any

import numpy as np

from kmx.core.arrays import Array, Indices
from kmx.kernels import simd
from kmx.kernels.simd import F64_WIDTH, F64Ptr, I32Ptr, entry, helper, inline_helper, struct
from kmx.kernels.source import (
    RowSource,
    for_each_dtype,
    read_f64x8,
    row_address,
    source_row,
    weight_of,
)

_MAX_SHARE = 1 - 1e-9  # Without a heavier row, the mean of its cluster would be lost in rounding.
_AHEAD = 2  # Rows to prefetch.


@struct
class MovingClusters:
    """A partition, with each cluster's mean, weight, number of rows and Euclidean SSE."""

    labels: I32Ptr
    centers: F64Ptr
    masses: F64Ptr
    sizes: I32Ptr
    sse: F64Ptr
    on_sphere: bool


@inline_helper
def row_cost(squares: Any, shares: Any, variance: float, on_sphere: bool) -> Any:
    """What rows add to a cluster's objective, per unit of their weight, as its mean follows them.

    `shares` is their weight over the cluster's, and negative for rows that are in it. On the
    sphere the objective is mass × (1 − the mean's length), and that length is √(1 − variance).
    """
    kept = 1 / (1 + shares)
    costs = squares * kept
    if not on_sphere:
        return costs
    before = max(1 - variance, 1e-30) ** 0.5
    after = simd.sqrt(simd.maximum(1 - (variance + costs * shares) * kept, 0))
    shrinking = (costs - variance) * kept * (variance / (1 + before)) / (after + before)
    return (costs + shrinking) / (1 + after)


@inline_helper
def _cost(clusters: MovingClusters, j: int, square: float, weight: float) -> float:
    if not clusters.on_sphere:
        return square * clusters.masses[j] / (clusters.masses[j] + weight)
    inverse = 1 / clusters.masses[j]
    squares, shares = simd.splat_f64x8(square), simd.splat_f64x8(weight * inverse)
    return simd.lane(row_cost(squares, shares, clusters.sse[j] * inverse, True), 0)


@for_each_dtype
def _move_row(
    code: int,
    source: RowSource,
    clusters: MovingClusters,
    i: int,
    new: int,
    later: int,
    is_forced: bool,
) -> bool:
    old, weight, masses = clusters.labels[i], weight_of(source, i), clusters.masses
    can_leave = clusters.sizes[old] > 1 and weight < masses[old] * _MAX_SHARE
    if not (can_leave or is_forced):
        return False
    row, d, gain = source_row(source, i), source.d, 1 / source.divisor
    left, joined = clusters.centers + old * source.width, clusters.centers + new * source.width
    to_old = to_new = simd.splat_f64x8(0.0)
    ahead = row_address(source, later)
    for f in range(0, d, F64_WIDTH):
        simd.prefetch(ahead + f * abs(code))
        values = read_f64x8(row, code, f, d) * gain
        to_old = simd.add_square(to_old, values, simd.load_f64x8(left, f))
        to_new = simd.add_square(to_new, values, simd.load_f64x8(joined, f))
    own, other = simd.lane_sum(to_old), simd.lane_sum(to_new)
    if not (is_forced or _cost(clusters, new, other, weight) < _cost(clusters, old, own, -weight)):
        return False
    push = weight / (masses[old] - weight) if can_leave else 0.0
    pull = weight / (masses[new] + weight)
    for f in range(0, d, F64_WIDTH):
        values = read_f64x8(row, code, f, d) * gain
        a, b = simd.load_f64x8(left, f), simd.load_f64x8(joined, f)
        simd.store_f64x8(left, f, simd.add_product(a, a - values, push))
        simd.store_f64x8(joined, f, simd.add_product(b, values - b, pull))
    clusters.labels[i] = new
    clusters.sizes[old] -= 1
    clusters.sizes[new] += 1
    rest = max(clusters.sse[old] - own * masses[old] * push, 0.0)
    clusters.sse[old] = rest if clusters.sizes[old] > 1 else 0.0
    clusters.sse[new] += other * masses[new] * pull
    masses[old] = masses[old] - weight if can_leave else masses[old] * (clusters.sizes[old] > 0)
    masses[new] += weight
    return True


@helper
def _move(
    source: RowSource, clusters: MovingClusters, i: int, new: int, later: int, is_forced: bool
) -> None:
    """Move row i if that lowers the objective, and meanwhile fetch row `later` from memory."""
    _move_row(source.dtype_code, source, clusters, i, new, later, is_forced)


@entry
def move_rows(
    source: RowSource,
    clusters: MovingClusters,
    moves: Annotated[Array, np.int32, 2],
    starts: Indices,
    is_forced: bool,
    first: int,
    end: int,
) -> None:
    """Try moves `starts[first]` to `starts[end]`, each a row, its cluster and another cluster."""
    for at in range(starts[first], starts[end]):
        i, later = moves[at, 0], moves[min(at + _AHEAD, len(moves) - 1), 0]
        if clusters.labels[i] == moves[at, 1]:
            _move(source, clusters, i, moves[at, 2], later, is_forced)


@entry
def split_clusters(
    source: RowSource,
    clusters: MovingClusters,
    order: Indices,
    splits: Annotated[Array, np.intp, 2],
    first: int,
    end: int,
) -> None:
    """A split is a cluster, an empty one, the row that founds it, a range of `order` and sweeps."""
    for split in range(first, end):
        old, new, stop = splits[split, 0], splits[split, 1], splits[split, 4]
        _move(source, clusters, splits[split, 2], new, order[splits[split, 3]], True)
        for _ in range(splits[split, 5]):
            for at in range(splits[split, 3], stop):
                i, later = order[at], order[min(at + _AHEAD, stop - 1)]
                _move(source, clusters, i, old + new - clusters.labels[i], later, False)
