"""A tree of planes that cuts the rows into cells of nearby ones."""

from typing import Any

import numpy as np

from kmx.core.arrays import Array, Labels
from kmx.kernels.simd.helpers import entry, helper, inline_helper
from kmx.kernels.simd.lanes import lane_sum
from kmx.kernels.simd.machine import OCTET, load_octet, octet_of, store_octet
from kmx.kernels.simd.structs import Bytes, Doubles, Integers, struct
from kmx.kernels.source import Source, read_octet, source_row, weight_of

_ABREAST = 64


@struct
class Tree:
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
def _describe(source: Source, tree: Tree, node: int) -> None:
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
def _turn_normal(source: Source, tree: Tree, node: int) -> None:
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
def halve(source: Source, tree: Tree, nodes: Array, count: int) -> int:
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
def descend(source: Source, tree: Tree, places: Labels, first: int, end: int) -> None:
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
