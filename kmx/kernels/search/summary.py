"""A small weighted table that stands for the rows while the search runs."""

from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from kmx.core.arrays import Array, Labels
from kmx.core.sampling import sample_rows
from kmx.kernels.partition import cluster_means, own_distances
from kmx.kernels.simd.helpers import entry, helper, inline_helper
from kmx.kernels.simd.lanes import lane_sum
from kmx.kernels.simd.machine import OCTET, load_octet, octet_of, store_octet
from kmx.kernels.simd.structs import Bytes, Doubles, Integers, struct
from kmx.kernels.source import Source, read_octet, source_row, weight_of
from kmx.kernels.subsets import chunks, weights_of
from kmx.kernels.threads import over_ranges
from kmx.rows.dense import DenseRows

_ABREAST = 64
_SAMPLE_PER_CELL = 16
_ROWS_FOR_DIRECTIONS = 4096


class Summary(NamedTuple):
    """Cells of nearby rows, numbered so that neighbours follow each other.

    Attributes:
        cells: The mean of each cell, weighted by its rows.
        is_exact: Only equal rows share a cell, and no direction was dropped.
    """

    cells: DenseRows
    cell_of_row: Labels
    is_exact: bool


@struct
class _Tree:
    """A node holds the rows `order[begin:end]`. Its children are `child` and `child + 1`.

    The plane between them goes through its mean, across its normal. `turned` is room for one row.
    """

    width: int
    order: Integers
    begin: Integers
    end: Integers
    child: Integers
    mean: Doubles
    normal: Doubles
    sse: Doubles
    turned: Doubles


def summarize(points: DenseRows, most_cells: int, most_columns: int) -> Summary:
    """The same for every seed, so `points.derived` can keep it."""
    flat = _project(points, most_columns) if points.d > most_columns else points
    sample = _sample(flat, _SAMPLE_PER_CELL * most_cells)
    tree, places = _grow(sample, most_cells), np.zeros(flat.n, np.int32)
    if sample is flat:  # The tree has the rows in order, and each node begins with a leaf.
        starts_leaf = np.zeros(flat.n, np.int32)
        starts_leaf[tree.begin] = 1
        places[tree.order] = starts_leaf.cumsum()
        cells, cell_of_row = _pool(flat, places)
        return Summary(cells, cell_of_row, flat is points and cells.n < most_cells)
    over_ranges(_descend, flat.n, 12 * flat.d, points.threads, flat.source, tree, places)
    cells, cell_of_row = _pool(flat, places)
    # An outlier that the sample missed would vanish in the mean of its cell.
    errors = own_distances(flat, cell_of_row, cells.X) * weights_of(flat)
    worst = np.flatnonzero(errors > errors.sum() / most_cells)
    if len(worst):
        cell_of_row[worst] = cells.n + np.arange(len(worst))
        cells, cell_of_row = _pool(flat, cell_of_row)
    return Summary(cells, cell_of_row, False)


def _sample(points: DenseRows, most: int) -> DenseRows:
    """All rows, or a fixed draw of them. Evenly spaced rows could follow a pattern."""
    if points.n <= most:
        return points
    rows = sample_rows(points.n, most)
    return points.subset(rows, None if points.weights is None else points.weights[rows])


def _project(points: DenseRows, columns: int) -> DenseRows:
    """The rows along their leading directions, by subspace iteration (Halko et al., 2011)."""
    sample = _sample(points, _ROWS_FOR_DIRECTIONS).rows(slice(None))
    origin = sample.mean(axis=0)
    sample = sample - origin
    basis = np.random.default_rng(0).normal(size=(points.d, columns))
    with threadpool_limits(1):  # Threads could change the last bits, and so the search's path.
        for _ in range(3):
            basis = np.linalg.qr(sample.T @ np.linalg.qr(sample @ basis).Q).Q
        parts = [(points.rows(chunk) - origin) @ basis for chunk in chunks(points.n, points.d)]
    return DenseRows(np.concatenate(parts), weights=points.weights)


def _pool(points: DenseRows, groups: Array) -> tuple[DenseRows, Labels]:
    """One weighted row for each group that has rows, and each row's number among them."""
    weights = np.bincount(groups, points.weights).astype(np.float64)
    numbers = (np.cumsum(weights > 0, dtype=np.int32) - 1)[groups]
    weights = weights[weights > 0]
    return DenseRows(cluster_means(points, numbers, len(weights)), weights=weights), numbers


def _grow(sample: DenseRows, most_leaves: int) -> _Tree:
    """Halve the worst leaves until there are enough, or each holds only equal rows."""
    size, width = 2 * min(most_leaves, sample.n) + 1, sample.source.width
    begin, end, child = np.zeros((3, size), np.int32)
    mean, normal = np.zeros((2, size, width))
    order, sse = np.arange(sample.n, dtype=np.int32), np.zeros(size)
    tree = _Tree(width, order, begin, end, child, mean, normal, sse, np.empty(width))
    end[0], count, worst = sample.n, 1, np.zeros(1, np.intp)
    while len(worst):
        count = _halve(sample.source, tree, worst, count)
        worst = np.flatnonzero(sse > sse.sum() / most_leaves)
        if len(worst) > (room := most_leaves - (count + 1) // 2):
            worst = worst[np.argsort(-sse[worst], kind="stable")[:room]]
    return tree


@inline_helper
def _offset(source: Source, row: Bytes, point: Doubles, f: int) -> Any:
    """Eight columns of a row, less those of a point."""
    return read_octet(row, source.form, f, source.d) - load_octet(point, f)


@inline_helper
def _height(source: Source, i: int, mean: Doubles, normal: Doubles) -> float:
    """How far row i lies above a plane."""
    row, heights = source_row(source, i), octet_of(0.0)
    for f in range(0, source.d, OCTET):
        heights += _offset(source, row, mean, f) * load_octet(normal, f)
    return lane_sum(heights)


@inline_helper
def _add_offset(source: Source, i: int, point: Doubles, factor: float, total: Doubles) -> None:
    """Add factor · (row i − point) to `total`."""
    row = source_row(source, i)
    for f in range(0, source.d, OCTET):
        store_octet(total, f, load_octet(total, f) + _offset(source, row, point, f) * factor)


@helper
def _describe(source: Source, tree: _Tree, node: int) -> None:
    """Find a new node's mean and SSE. Its normal points to its farthest row, for a start."""
    mean, normal = tree.mean + node * tree.width, tree.normal + node * tree.width
    # Measured from a member, so that equal rows give an SSE of exactly 0.
    chosen, mass = np.intp(tree.order[tree.begin[node]]), 0.0
    _add_offset(source, chosen, normal, 1.0, mean)
    for place in range(tree.begin[node], tree.end[node]):
        i = np.intp(tree.order[place])
        mass += weight_of(source, i)
        _add_offset(source, i, mean, weight_of(source, i), normal)
    for f in range(source.d):
        mean[f], normal[f] = mean[f] + normal[f] / mass, 0
    sse = farthest = 0.0
    for place in range(tree.begin[node], tree.end[node]):
        i = np.intp(tree.order[place])
        row, squares = source_row(source, i), octet_of(0.0)
        for f in range(0, source.d, OCTET):
            offset = _offset(source, row, mean, f)
            squares += offset * offset
        square = lane_sum(squares)
        sse += weight_of(source, i) * square
        if square > farthest:
            farthest, chosen = square, i
    tree.sse[node] = sse
    _add_offset(source, chosen, mean, 1 / np.sqrt(farthest), normal)


@helper
def _turn_normal(source: Source, tree: _Tree, node: int) -> None:
    """One power iteration towards the node's longest direction, on at most 63 of its rows."""
    mean, normal = tree.mean + node * tree.width, tree.normal + node * tree.width
    for f in range(0, source.d, OCTET):
        store_octet(tree.turned, f, octet_of(0.0))
    first, last, along = tree.begin[node], tree.end[node], 0.0
    for place in range(first, last, max((last - first) >> 5, 1)):
        i = np.intp(tree.order[place])
        height = _height(source, i, mean, normal)
        along += weight_of(source, i) * height * height
        _add_offset(source, i, mean, weight_of(source, i) * height, tree.turned)
    for f in range(0, source.d if along > 0 else 0, OCTET):
        store_octet(normal, f, load_octet(tree.turned, f) / along)


@entry
def _halve(source: Source, tree: _Tree, nodes: Array, count: int) -> int:
    """Cut each node across its longest direction. Return the new count of nodes."""
    if count == 1:
        _describe(source, tree, np.intp(0))
    for node in nodes:
        first, last = tree.begin[node], tree.end[node]
        for _ in range(2 if last - first > 4 else 0):
            _turn_normal(source, tree, node)
        mean, normal = tree.mean + node * tree.width, tree.normal + node * tree.width
        middle = np.intp(first)
        for place in range(first, last):
            i = np.intp(tree.order[place])
            tree.order[place], tree.order[middle] = tree.order[middle], i
            middle += _height(source, i, mean, normal) <= 0
        tree.sse[node] = 0
        if first < middle < last:
            tree.child[node] = count
            tree.begin[count], tree.end[count] = first, middle
            tree.begin[count + 1], tree.end[count + 1] = middle, last
            _describe(source, tree, count)
            _describe(source, tree, count + 1)
            count += 2
    return count


@entry
def _descend(source: Source, tree: _Tree, places: Labels, first: int, end: int) -> None:
    """Find where each row's leaf begins. Rows go down abreast, so that none waits for another."""
    for start in range(first, end, _ABREAST):
        stop, is_moving = min(start + _ABREAST, end), True
        while is_moving:
            is_moving = False
            for i in range(start, stop):
                node = np.intp(places[i])
                if tree.child[node]:
                    mean, normal = tree.mean + node * tree.width, tree.normal + node * tree.width
                    places[i] = tree.child[node] + (_height(source, i, mean, normal) > 0)
                    is_moving = True
        for i in range(start, stop):
            places[i] = tree.begin[np.intp(places[i])]
