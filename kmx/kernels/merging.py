"""Agglomeration, and the cut. Ties and rounding fall as in SciPy, and `merges` has its layout.

The three ways to the tree are those in Müllner, "Modern hierarchical, agglomerative clustering
algorithms" (2011). A group goes by its last row, and `live` lists the groups left, in order.
"""

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.kernels.heap import change_value, new_heap, remove_least
from kmx.kernels.jit import inlined, kernel
from kmx.kernels.pairs import row_starts

_METHODS = ("average", "complete", "weighted", "ward", "centroid", "median")
_AVERAGE, _COMPLETE, _WEIGHTED, _WARD, _CENTROID, _MEDIAN = range(6)


def merge_all(distances: Vector, n: int, method: str) -> Matrix:
    """The tree of n rows. It overwrites their `distances`, which are laid out like `pdist`'s."""
    starts = row_starts(n)
    if method in ("centroid", "median"):  # A merge can be lower than the last, so order matters.
        merges = _merge_closest(distances, starts, _METHODS.index(method))
    else:
        if method == "single":
            merges = _span(distances, starts)
        else:
            merges = _follow_chains(distances, starts, _METHODS.index(method))
        merges = merges.take(merges[:, 2].argsort(kind="stable"), axis=0)
    _number_groups(merges)
    return merges


@kernel
def _span(distances: Vector, starts: Array) -> Matrix:
    """Prim's algorithm. Each merge names a row of either group, once they are sorted by height."""
    n, latest = len(starts), 0
    merges, gaps, live = np.empty((n - 1, 4)), np.full(n, np.inf), np.arange(n)
    for stage in range(n - 1):
        nearest, height, kept = 0, np.inf, 0
        for i in live[: n - stage]:
            if i != latest:
                live[kept], kept = i, kept + 1
                gaps[i] = gap = min(gaps[i], distances[_place(starts, latest, i)])
                if gap < height:
                    nearest, height = i, gap
        merges[stage, 0], merges[stage, 1], merges[stage, 2] = latest, nearest, height
        latest = nearest
    return merges


@kernel
def _follow_chains(distances: Vector, starts: Array, method: int) -> Matrix:
    """Go from group to nearest group until two are each other's nearest, and merge those."""
    n, length = len(starts), 0
    merges, sizes = np.empty((n - 1, 4)), np.ones(n)
    live, chain = np.arange(n), np.empty(n, np.int64)
    for stage in range(n - 1):
        count = n - stage
        if length == 0:
            chain[0], length = live[0], 1
        while True:
            a = chain[length - 1]
            b = before = chain[length - 2] if length > 1 else -1
            height = distances[_place(starts, a, b)] if length > 1 else np.inf
            for i in live[:count]:
                if i != a and distances[_place(starts, a, i)] < height:
                    b, height = i, distances[_place(starts, a, i)]
            if b == before:
                break
            chain[length], length = b, length + 1
        a, b, length = min(a, b), max(a, b), length - 2
        _join(distances, starts, method, live[:count], sizes, a, b)
        merges[stage, 0], merges[stage, 1], merges[stage, 2] = a, b, height
    return merges


@kernel
def _merge_closest(distances: Vector, starts: Array, method: int) -> Matrix:
    """Always the closest two groups.

    Each group has a likely partner among the later ones, and in `gaps` at most its distance to any
    of those. The least gap is checked when it comes up.
    """
    n = len(starts)
    merges, sizes, live = np.empty((n - 1, 4)), np.ones(n), np.arange(n)
    partners, gaps = np.empty(n - 1, np.int64), np.empty(n - 1)
    for i in range(n - 1):
        partners[i], gaps[i] = _nearest_later(distances, starts, live, i)
    heap = new_heap(gaps)
    for stage in range(n - 1):
        count, a = n - stage, heap.keys[0]
        while gaps[a] != distances[starts[a] + partners[a]]:
            partners[a], gap = _nearest_later(distances, starts, live[:count], a)
            change_value(heap, count - 1, a, gap)
            a = heap.keys[0]
        b = partners[a]
        merges[stage, 0], merges[stage, 1], merges[stage, 2] = a, b, gaps[a]
        remove_least(heap, count - 1)
        _join(distances, starts, method, live[:count], sizes, a, b)
        for i in live[: count - 1]:
            if i == b:
                break
            if partners[i] == a:
                partners[i] = b
            gap = distances[starts[i] + b]
            if gap < gaps[i]:
                partners[i] = b
                change_value(heap, count - 2, i, gap)
        if b < n - 1:
            partners[b], gap = _nearest_later(distances, starts, live[: count - 1], b)
            change_value(heap, count - 2, b, gap)
    return merges


@kernel
def _nearest_later(distances: Vector, starts: Array, live: Array, a: int) -> tuple[int, float]:
    """Of the groups after `a`, the nearest, the first on a tie, and its distance."""
    nearest, least, place = -1, np.inf, len(live) - 1
    while live[place] > a:
        gap = distances[np.uint64(starts[a] + live[place])]
        if gap <= least:
            nearest, least = live[place], gap
        place -= 1
    return nearest, least


@kernel
def _join(
    distances: Vector, starts: Array, method: int, live: Array, sizes: Vector, a: int, b: int
) -> None:
    """Put group a into group b. The groups left move up in `live`, whose last place is spare."""
    between, kept = distances[_place(starts, a, b)], 0
    for i in live:
        if i != a:
            live[kept], kept = i, kept + 1
            if i != b:
                to_a, to_b = distances[_place(starts, a, i)], distances[_place(starts, b, i)]
                joint = _to_union(method, to_a, to_b, between, sizes[a], sizes[b], sizes[i])
                distances[_place(starts, b, i)] = joint
    sizes[b] += sizes[a]


@inlined
def _place(starts: Array, i: int, j: int) -> np.uint64:
    return np.uint64(starts[np.uint64(min(i, j))] + max(i, j))


@inlined
def _to_union(
    method: int, to_a: float, to_b: float, between: float, a: float, b: float, own: float
) -> float:
    """Lance and Williams's distance from a group of size `own` to a union of sizes a and b."""
    if method == _AVERAGE:
        return (a * to_a + b * to_b) / (a + b)
    if method == _COMPLETE:
        return max(to_a, to_b)
    if method == _WEIGHTED:
        return (to_a + to_b) / 2
    if method == _CENTROID:
        square = a * to_a * to_a + b * to_b * to_b - a * b * between * between / (a + b)
        return np.sqrt(square / (a + b))
    if method == _MEDIAN:
        return np.sqrt((to_a * to_a + to_b * to_b) / 2 - between * between / 4)
    share = 1 / (a + b + own)
    square = (own + a) * share * to_a * to_a + (own + b) * share * to_b * to_b
    return np.sqrt(square - own * share * between * between)


@kernel
def _number_groups(merges: Matrix) -> None:
    """Name the group that stage s makes n + s, and fill in its size."""
    n = len(merges) + 1
    parents, sizes = np.zeros(2 * n, np.int64), np.ones(2 * n)
    for stage in range(n - 1):
        a, b = _root(parents, int(merges[stage, 0])), _root(parents, int(merges[stage, 1]))
        parents[a] = parents[b] = n + stage
        merges[stage, 0], merges[stage, 1] = min(a, b), max(a, b)
        merges[stage, 3] = sizes[n + stage] = sizes[a] + sizes[b]


@inlined
def _root(parents: Array, group: int) -> int:
    root = group
    while parents[root]:
        root = parents[root]
    while group != root:
        parents[group], group = root, parents[group]
    return root


@kernel
def cut(merges: Matrix, k: int) -> Labels:
    """Undo the last k - 1 merges. Groups are numbered in the order of their first rows."""
    n = len(merges) + 1
    parents, numbers = np.zeros(2 * n, np.int64), np.zeros(2 * n, np.int64)
    for stage in range(n - k):
        parents[int(merges[stage, 0])] = parents[int(merges[stage, 1])] = n + stage
    labels, count = np.empty(n, np.int32), 0
    for i in range(n):
        group = _root(parents, i)
        if not numbers[group]:
            numbers[group] = count = count + 1
        labels[i] = numbers[group] - 1
    return labels
