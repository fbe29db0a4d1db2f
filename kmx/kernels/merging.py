"""Agglomeration, and the cut. Ties and rounding fall as in SciPy, and `merges` has its layout.

The three ways to the tree are those in Müllner, "Modern hierarchical, agglomerative clustering
algorithms" (2011). A group is named by its last row. `live` lists those rows in order,
and a *place* is an index into it. Unsigned indices spare numba's check for negative ones.
"""

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.kernels.heap import change_value, new_heap, remove_least
from kmx.kernels.jit import kernel
from kmx.kernels.pairs import row_starts
from kmx.kernels.simd.helpers import inline_helper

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
    merges, live = np.empty((n - 1, 4)), np.arange(n)
    gaps, to_latest = np.full(n, np.inf), np.empty(n)
    for stage in range(n - 1):
        count, row = n - stage, live[latest]
        _read(distances, starts, live[:count], latest, to_latest)
        for place in range(count):
            gaps[place] = min(gaps[place], to_latest[place])
        _remove(live[:count], latest)
        _remove(gaps[:count], latest)
        latest = _least(gaps[: count - 1])
        merges[stage, 0], merges[stage, 1], merges[stage, 2] = row, live[latest], gaps[latest]
    return merges


@kernel
def _follow_chains(distances: Vector, starts: Array, method: int) -> Matrix:
    """Go from group to nearest group until two are each other's nearest, and merge those."""
    n, length = len(starts), 0
    merges, sizes, live = np.empty((n - 1, 4)), np.ones(n), np.arange(n)
    chain, to_last, to_partner = np.empty(n, np.int64), np.empty(n), np.empty(n)
    for stage in range(n - 1):
        count, has_grown = n - stage, False
        if length == 0:
            chain[0], length = 0, 1
        while True:
            last = chain[length - 1]
            _read(distances, starts, live[:count], last, to_last)
            nearest = _least(to_last[:count])
            if length > 1 and to_last[chain[length - 2]] == to_last[nearest]:
                break
            chain[length], length, has_grown = nearest, length + 1, True
            to_last, to_partner = to_partner, to_last
        partner, length = chain[length - 2], length - 2
        a, b = min(last, partner), max(last, partner)
        merges[stage, 0], merges[stage, 1], merges[stage, 2] = live[a], live[b], to_last[partner]
        if not has_grown:
            _read(distances, starts, live[:count], partner, to_partner)
        to_a, to_b = (to_last, to_partner) if a == last else (to_partner, to_last)
        _join(distances, starts, method, live[:count], sizes, a, b, to_a, to_b)
        for link in range(length):
            chain[link] -= chain[link] > a
    return merges


@kernel
def _merge_closest(distances: Vector, starts: Array, method: int) -> Matrix:
    """Always the closest two groups.

    Each group has a likely partner among the later ones, and in `gaps` at most its distance to any
    of those. The least gap is checked when it comes up. Both go by row, not by place.
    """
    n = len(starts)
    merges, sizes, live = np.empty((n - 1, 4)), np.ones(n), np.arange(n)
    partners, gaps, to_a, to_b = np.empty(n, np.int64), np.empty(n - 1), np.empty(n), np.empty(n)
    for i in range(n - 1):
        partners[i], gaps[i] = _nearest_later(distances, starts, live, i)
    heap = new_heap(gaps)
    for stage in range(n - 1):
        count, i = n - stage, heap.keys[0]
        while gaps[i] != distances[starts[i] + partners[i]]:
            partners[i], gap = _nearest_later(distances, starts, live[:count], i)
            change_value(heap, count - 1, i, gap)
            i = heap.keys[0]
        j = partners[i]
        merges[stage, 0], merges[stage, 1], merges[stage, 2] = i, j, gaps[i]
        remove_least(heap, count - 1)
        a, b = _place_of(live[:count], i), _place_of(live[:count], j)
        _read(distances, starts, live[:count], a, to_a)
        _read(distances, starts, live[:count], b, to_b)
        _join(distances, starts, method, live[:count], sizes, a, b, to_a, to_b)
        for place in range(b - 1):
            earlier = live[place]
            if partners[earlier] == i or to_b[place] < gaps[earlier]:
                partners[earlier] = j
            if to_b[place] < gaps[earlier]:
                change_value(heap, count - 2, earlier, to_b[place])
        if j < n - 1:
            partners[j], gap = _nearest_later(distances, starts, live[: count - 1], j)
            change_value(heap, count - 2, j, gap)
    return merges


@kernel
def _nearest_later(distances: Vector, starts: Array, live: Array, i: int) -> tuple[int, float]:
    """Of the groups after row i's, the nearest, the first on a tie, and its distance."""
    nearest, least = -1, np.inf
    for later in live[_place_of(live, i) + 1 :]:
        gap = distances[np.uint64(starts[i] + later)]
        if gap < least:
            nearest, least = later, gap
    return nearest, least


@kernel
def _join(
    distances: Vector,
    starts: Array,
    method: int,
    live: Array,
    sizes: Vector,
    a: int,
    b: int,
    to_a: Vector,
    to_b: Vector,
) -> None:
    """Put the group at place a into that at b > a, given what `_read` found for both.

    Place a is removed from `live`, `sizes` and `to_b`, which then has the union's distances.
    """
    count, between, size_a, size_b = len(live), to_a[b], sizes[a], sizes[b]
    for place in range(count):
        to_b[place] = _to_union(
            method, to_a[place], to_b[place], between, size_a, size_b, sizes[place]
        )
    row, sizes[b] = live[b], size_a + size_b
    for place in range(b):
        distances[np.uint64(starts[np.uint64(live[place])] + row)] = to_b[place]
    for place in range(np.uint64(b + 1), np.uint64(count)):
        distances[np.uint64(starts[row] + live[place])] = to_b[place]
    _remove(live, a)
    _remove(sizes[:count], a)
    _remove(to_b[:count], a)


@inline_helper
def _read(distances: Vector, starts: Array, live: Array, own: int, found: Vector) -> None:
    """The distances from the group at place `own` to each live one; infinity to itself.

    The earlier ones lie far apart in memory. A loop that only reads waits for many at once.
    """
    row, found[own] = live[own], np.inf
    for place in range(own):
        found[place] = distances[np.uint64(starts[np.uint64(live[place])] + row)]
    for place in range(np.uint64(own + 1), np.uint64(len(live))):
        found[place] = distances[np.uint64(starts[row] + live[place])]


@inline_helper
def _remove(values: Array, place: int) -> None:
    """Move up the values after `place`."""
    rest = values[place:]
    for at in range(len(rest) - 1):
        rest[at] = rest[at + 1]


@inline_helper
def _least(values: Vector) -> int:
    """The place of the least value, the first on a tie."""
    bits = values.view(np.uint64)  # They keep the order of numbers from 0 up, and compare quicker.
    least, place = bits[0], 0
    for at in range(len(bits)):
        least = min(least, bits[at])
    while bits[place] != least:
        place += 1
    return place


@inline_helper
def _place_of(live: Array, row: int) -> int:
    low, high = 0, len(live) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if live[middle] < row else (low, middle)
    return low


@inline_helper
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


@inline_helper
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
