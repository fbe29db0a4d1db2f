"""Means, SSE and nearest centres, in float64."""

from typing import Any

import numpy as np

from kmx.core.arrays import Labels, Matrix, Vector
from kmx.kernels.dense.run import Run
from kmx.kernels.exact import exact_square
from kmx.kernels.simd.helpers import entry
from kmx.kernels.simd.lanes import lane_sum, mask_bits, where
from kmx.kernels.simd.machine import OCTET, load_octet, octet_of, store_octet
from kmx.kernels.simd.structs import Doubles, Integers, struct
from kmx.kernels.source import (
    FAR_OUT,
    Source,
    divided,
    padded_rows,
    read_octet,
    source_row,
    weight_of,
)
from kmx.kernels.threads import over_ranges
from kmx.rows.dense import DenseRows

_RUN = 256  # Rows that are summed in turn, whatever the number of threads.


@struct
class _Sums:
    """Per cluster: the sum of its rows' gaps from its anchor, their mass, and one of the rows."""

    labels: Integers
    k: int
    sums: Doubles
    anchors: Doubles
    masses: Doubles
    members: Integers


@struct
class _Squares:
    labels: Integers
    centers: Doubles
    squares: Doubles


def cluster_means(points: DenseRows, labels: Labels, k: int) -> Matrix:
    """The weighted mean of each cluster; zeros for one with no rows."""
    labels, anchors = np.ascontiguousarray(labels, np.int32), np.zeros((k, points.source.width))
    for _ in range(2):
        means = np.zeros(anchors.shape)
        sums = _Sums(labels, int(k), means, anchors, np.zeros(k), np.zeros(k, np.int32))
        if not _take_means(points.source, sums):
            break
    return means[:, : points.d] / points.divisor


def partition_sse(points: DenseRows, labels: Labels) -> float:
    """The weighted sum of squared distances to the cluster means."""
    return total_squares(points, labels, cluster_means(points, labels, int(labels.max()) + 1))


def total_squares(points: DenseRows, labels: Labels, centers: Matrix) -> float:
    """The weighted sum of `own_distances`, which is quicker to find than each of them."""
    return float(_measure(_total_runs, points, labels, centers, _RUN).sum())


def own_distances(points: DenseRows, labels: Labels, centers: Matrix) -> Vector:
    """Each row's squared distance to the centre that its label names."""
    return _measure(_measure_rows, points, labels, centers, 1)


def _measure(kernel: Any, points: DenseRows, labels: Labels, centers: Matrix, run: int) -> Vector:
    """The kernel's figure for each run of rows."""
    source, squares = points.source, np.empty(-(-points.n // run))
    labels = np.ascontiguousarray(labels, np.int32)
    clusters = _Squares(labels, padded_rows(centers, source.width), squares)
    over_ranges(kernel, len(squares), points.d * run, points.threads, source, clusters)
    return squares


def nearest_labels(points: DenseRows, centers: Matrix, is_spherical: bool = False) -> Labels:
    """Each row's nearest centre, the lowest on a tie."""
    run = Run(points, centers, is_spherical, is_bounded=False)
    run.advance(last_pass=0)
    return run.labels()


def nearest(points: DenseRows, centers: Matrix) -> tuple[Labels, Vector]:
    """Each row's nearest centre, the lowest on a tie, and its squared distance."""
    labels = nearest_labels(points, centers)
    return labels, own_distances(points, labels, centers)


def as_measured(points: DenseRows, centers: Matrix, scales: Any) -> tuple[DenseRows, Matrix]:
    """Rows and centres, such that plain distances between them are the algorithm's own."""
    return (DenseRows(points.X * scales), centers * scales) if len(scales) else (points, centers)


@entry
def _take_means(source: Source, clusters: _Sums) -> bool:
    """Turn `sums` into means. Returns whether they are worth taking again, from new anchors.

    So they are where a mean is within rounding of a row's value, as in a constant column.
    """
    form, d, width = source.form, source.d, source.width
    for i in range(source.n):
        j, weight, row = clusters.labels[i], weight_of(source, i), source_row(source, i)
        clusters.masses[j] += weight
        clusters.members[j] = i
        sums, anchor = clusters.sums + j * width, clusters.anchors + j * width
        for f in range(0, d, OCTET):
            gaps = read_octet(row, form, f, d) - load_octet(anchor, f)
            store_octet(sums, f, load_octet(sums, f) + gaps * weight)
    anchored = 0
    for j in range(clusters.k):
        row, mass = source_row(source, np.intp(clusters.members[j])), clusters.masses[j] or 1.0
        sums, anchor = clusters.sums + j * width, clusters.anchors + j * width
        for f in range(0, d, OCTET):
            means = load_octet(anchor, f) + load_octet(sums, f) / mass
            gaps = (read_octet(row, form, f, d) - means) * FAR_OUT
            is_far_out = (gaps * gaps < means * means) & (gaps != 0)
            store_octet(sums, f, means)
            store_octet(anchor, f, where(is_far_out, means, 0))
            anchored |= mask_bits(is_far_out)
    return anchored != 0


@entry
def _measure_rows(source: Source, clusters: _Squares, first: int, end: int) -> None:
    for i in range(first, end):
        center = clusters.centers + clusters.labels[i] * source.width
        clusters.squares[i] = exact_square(source, i, center)


@entry
def _total_runs(source: Source, clusters: _Squares, first: int, end: int) -> None:
    for run in range(first, end):
        total = octet_of(0.0)
        for i in range(run * _RUN, min(run * _RUN + _RUN, source.n)):
            row, squares = source_row(source, i), octet_of(0.0)
            center = clusters.centers + clusters.labels[i] * source.width
            for f in range(0, source.d, OCTET):
                values = divided(read_octet(row, source.form, f, source.d), source.divisor)
                gaps = values - load_octet(center, f)
                squares += gaps * gaps
            total += squares * weight_of(source, i)
        clusters.squares[run] = lane_sum(total)
