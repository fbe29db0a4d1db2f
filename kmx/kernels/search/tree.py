"""A principal-direction tree, whose hyperplanes cut the rows into cells of nearby ones."""

from typing import Any

import numpy as np

from kmx.core.arrays import Indices, Labels
from kmx.kernels import simd
from kmx.kernels.simd import F64_WIDTH, F64Ptr, I32Ptr, U8Ptr, entry, helper, inline_helper, struct
from kmx.kernels.source import RowSource, read_f64x8, source_row, weight_of

_INTERLEAVED = 64


@struct
class Tree:
    """A node holds the rows `order[begin:end]`. Its children are `child` and `child + 1`.

    The plane between them has its `mean` and `normal`. `iterate` is scratch for one row.
    """

    width: int
    order: I32Ptr
    begin: I32Ptr
    end: I32Ptr
    child: I32Ptr
    mean: F64Ptr
    normal: F64Ptr
    sse: F64Ptr
    iterate: F64Ptr


@inline_helper
def _offset(source: RowSource, row: U8Ptr, point: F64Ptr, f: int) -> Any:
    """Eight columns of a row, less those of a point."""
    return read_f64x8(row, source.dtype_code, f, source.d) - simd.load_f64x8(point, f)


@inline_helper
def _signed_distance(source: RowSource, i: int, mean: F64Ptr, normal: F64Ptr) -> float:
    """How far row i lies above a plane."""
    row, products = source_row(source, i), simd.splat_f64x8(0.0)
    for f in range(0, source.d, F64_WIDTH):
        products += _offset(source, row, mean, f) * simd.load_f64x8(normal, f)
    return simd.lane_sum(products)


@inline_helper
def _add_offset(source: RowSource, i: int, point: F64Ptr, factor: float, total: F64Ptr) -> None:
    """Add factor · (row i − point) to `total`."""
    row = source_row(source, i)
    for f in range(0, source.d, F64_WIDTH):
        simd.store_f64x8(
            total, f, simd.load_f64x8(total, f) + _offset(source, row, point, f) * factor
        )


@helper
def _init_node(source: RowSource, tree: Tree, node: int) -> None:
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
        row, squares = source_row(source, i), simd.splat_f64x8(0.0)
        for f in range(0, source.d, F64_WIDTH):
            offset = _offset(source, row, mean, f)
            squares += offset * offset
        square = simd.lane_sum(squares)
        sse += weight_of(source, i) * square
        if square > farthest:
            farthest, chosen = square, i
    tree.sse[node] = sse
    _add_offset(source, chosen, mean, 1 / np.sqrt(farthest), normal)


@helper
def _power_iteration(source: RowSource, tree: Tree, node: int) -> None:
    """One power iteration towards the node's principal direction, on up to 63 of its rows."""
    mean, normal = tree.mean + node * tree.width, tree.normal + node * tree.width
    for f in range(0, source.d, F64_WIDTH):
        simd.store_f64x8(tree.iterate, f, simd.splat_f64x8(0.0))
    first, last, variance = tree.begin[node], tree.end[node], 0.0
    for place in range(first, last, max((last - first) >> 5, 1)):
        i = np.intp(tree.order[place])
        distance = _signed_distance(source, i, mean, normal)
        variance += weight_of(source, i) * distance * distance
        _add_offset(source, i, mean, weight_of(source, i) * distance, tree.iterate)
    for f in range(0, source.d if variance > 0 else 0, F64_WIDTH):
        simd.store_f64x8(normal, f, simd.load_f64x8(tree.iterate, f) / variance)


@entry
def bisect(source: RowSource, tree: Tree, nodes: Indices, count: int) -> int:
    """Cut each node across its principal direction. Return the new count of nodes."""
    if count == 1:
        _init_node(source, tree, np.intp(0))
    for node in nodes:
        first, last = tree.begin[node], tree.end[node]
        for _ in range(2 if last - first > 4 else 0):
            _power_iteration(source, tree, node)
        mean, normal = tree.mean + node * tree.width, tree.normal + node * tree.width
        middle = np.intp(first)
        for place in range(first, last):
            i = np.intp(tree.order[place])
            tree.order[place], tree.order[middle] = tree.order[middle], i
            middle += _signed_distance(source, i, mean, normal) <= 0
        tree.sse[node] = 0
        if first < middle < last:
            tree.child[node] = count
            tree.begin[count], tree.end[count] = first, middle
            tree.begin[count + 1], tree.end[count + 1] = middle, last
            _init_node(source, tree, count)
            _init_node(source, tree, count + 1)
            count += 2
    return count


@entry
def descend(source: RowSource, tree: Tree, places: Labels, first: int, end: int) -> None:
    """Find where each row's leaf begins. Rows are interleaved, to hide memory latency."""
    for start in range(first, end, _INTERLEAVED):
        stop, is_moving = min(start + _INTERLEAVED, end), True
        while is_moving:
            is_moving = False
            for i in range(start, stop):
                node = np.intp(places[i])
                if tree.child[node]:
                    mean, normal = tree.mean + node * tree.width, tree.normal + node * tree.width
                    places[i] = tree.child[node] + (_signed_distance(source, i, mean, normal) > 0)
                    is_moving = True
        for i in range(start, stop):
            places[i] = tree.begin[np.intp(places[i])]
