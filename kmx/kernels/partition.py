"""Means and squared distances of dense rows, in float64."""

from typing import Any

import numpy as np

from kmx.core.arrays import Labels, Matrix, Vector
from kmx.kernels import simd
from kmx.kernels.exact import exact_square
from kmx.kernels.simd import F64_WIDTH, F64Ptr, I32Ptr, entry, struct
from kmx.kernels.source import (
    ANCHOR_RATIO,
    RowSource,
    divided,
    padded_rows,
    read_f64x8,
    source_row,
    weight_of,
)
from kmx.kernels.threads import over_ranges

_SEGMENT = 256  # Rows that are summed in order, whatever the number of threads.


@struct
class _Sums:
    """Per cluster: the sum of its rows less its anchor, their weight, and one of the rows."""

    labels: I32Ptr
    k: int
    sums: F64Ptr
    anchors: F64Ptr
    masses: F64Ptr
    members: I32Ptr


@struct
class _Squares:
    labels: I32Ptr
    centers: F64Ptr
    squares: F64Ptr


def cluster_means(source: RowSource, labels: Labels, k: int) -> Matrix:
    labels, anchors = np.ascontiguousarray(labels, np.int32), np.zeros((k, source.width))
    for _ in range(2):
        means = np.zeros(anchors.shape)
        sums = _Sums(labels, int(k), means, anchors, np.zeros(k), np.zeros(k, np.int32))
        if not _take_means(source, sums):
            break
    return means[:, : source.d] / source.divisor


def total_squares(source: RowSource, labels: Labels, centers: Matrix, threads: int) -> float:
    """The weighted sum of `own_squares`, which is quicker to find than each of them."""
    return float(_measure(_total_segments, _SEGMENT, source, labels, centers, threads).sum())


def own_squares(source: RowSource, labels: Labels, centers: Matrix, threads: int) -> Vector:
    return _measure(_measure_rows, 1, source, labels, centers, threads)


def _measure(
    kernel: Any, segment: int, source: RowSource, labels: Labels, centers: Matrix, threads: int
) -> Vector:
    """The kernel's result for each segment of rows."""
    labels, squares = np.ascontiguousarray(labels, np.int32), np.empty(-(-source.n // segment))
    clusters = _Squares(labels, padded_rows(centers, source.width), squares)
    over_ranges(kernel, len(squares), source.d * segment, threads, source, clusters)
    return squares


@entry
def _take_means(source: RowSource, clusters: _Sums) -> bool:
    """Turn `sums` into means. Returns whether to sum again, from new anchors.

    That is needed where a mean is within rounding of a row's value, as in a constant column.
    """
    dtype_code, d, width = source.dtype_code, source.d, source.width
    for i in range(source.n):
        j, weight, row = clusters.labels[i], weight_of(source, i), source_row(source, i)
        clusters.masses[j] += weight
        clusters.members[j] = i
        sums, anchor = clusters.sums + j * width, clusters.anchors + j * width
        for f in range(0, d, F64_WIDTH):
            gaps = read_f64x8(row, dtype_code, f, d) - simd.load_f64x8(anchor, f)
            simd.store_f64x8(sums, f, simd.load_f64x8(sums, f) + gaps * weight)
    anchored = 0
    for j in range(clusters.k):
        row, mass = source_row(source, np.intp(clusters.members[j])), clusters.masses[j] or 1.0
        sums, anchor = clusters.sums + j * width, clusters.anchors + j * width
        for f in range(0, d, F64_WIDTH):
            means = simd.load_f64x8(anchor, f) + simd.load_f64x8(sums, f) / mass
            gaps = (read_f64x8(row, dtype_code, f, d) - means) * ANCHOR_RATIO
            needs_anchor = (gaps * gaps < means * means) & (gaps != 0)
            simd.store_f64x8(sums, f, means)
            simd.store_f64x8(anchor, f, simd.where(needs_anchor, means, 0))
            anchored |= simd.mask_bits(needs_anchor)
    return anchored != 0


@entry
def _measure_rows(source: RowSource, clusters: _Squares, first: int, end: int) -> None:
    for i in range(first, end):
        center = clusters.centers + clusters.labels[i] * source.width
        clusters.squares[i] = exact_square(source, i, center)


@entry
def _total_segments(source: RowSource, clusters: _Squares, first: int, end: int) -> None:
    for segment in range(first, end):
        total = simd.splat_f64x8(0.0)
        for i in range(segment * _SEGMENT, min(segment * _SEGMENT + _SEGMENT, source.n)):
            row, squares = source_row(source, i), simd.splat_f64x8(0.0)
            center = clusters.centers + clusters.labels[i] * source.width
            for f in range(0, source.d, F64_WIDTH):
                values = divided(read_f64x8(row, source.dtype_code, f, source.d), source.divisor)
                gaps = values - simd.load_f64x8(center, f)
                squares += gaps * gaps
            total += squares * weight_of(source, i)
        clusters.squares[segment] = simd.lane_sum(total)
