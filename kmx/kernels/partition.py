"""Means and squared distances of dense rows, in float64."""

from typing import Any

import numpy as np

from kmx.core.arrays import Labels, Matrix, Vector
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


def cluster_means(source: Source, labels: Labels, k: int) -> Matrix:
    labels, anchors = np.ascontiguousarray(labels, np.int32), np.zeros((k, source.width))
    for _ in range(2):
        means = np.zeros(anchors.shape)
        sums = _Sums(labels, int(k), means, anchors, np.zeros(k), np.zeros(k, np.int32))
        if not _take_means(source, sums):
            break
    return means[:, : source.d] / source.divisor


def total_squares(source: Source, labels: Labels, centers: Matrix, threads: int) -> float:
    """The weighted sum of `own_squares`, which is quicker to find than each of them."""
    return float(_measure(_total_runs, _RUN, source, labels, centers, threads).sum())


def own_squares(source: Source, labels: Labels, centers: Matrix, threads: int) -> Vector:
    return _measure(_measure_rows, 1, source, labels, centers, threads)


def _measure(
    kernel: Any, run: int, source: Source, labels: Labels, centers: Matrix, threads: int
) -> Vector:
    """The kernel's figure for each run of rows."""
    labels, squares = np.ascontiguousarray(labels, np.int32), np.empty(-(-source.n // run))
    clusters = _Squares(labels, padded_rows(centers, source.width), squares)
    over_ranges(kernel, len(squares), source.d * run, threads, source, clusters)
    return squares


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
