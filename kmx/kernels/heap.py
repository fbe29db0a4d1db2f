"""A binary heap of the keys 0 to n − 1, least value first, whose values may change.

The caller keeps count of its size.
"""

from typing import NamedTuple

import numpy as np

from kmx.core.arrays import Array, Vector
from kmx.kernels.jit import kernel
from kmx.kernels.simd.helpers import helper


class Heap(NamedTuple):
    """`keys` is in heap order. `values` and `places`, its inverse, go by key."""

    keys: Array
    places: Array
    values: Vector


@kernel
def new_heap(values: Vector) -> Heap:
    heap = Heap(np.arange(len(values)), np.arange(len(values)), values)
    for place in range(len(values) // 2 - 1, -1, -1):
        _sink(heap, len(values), place)
    return heap


@helper
def remove_least(heap: Heap, size: int) -> None:
    _swap(heap, 0, size - 1)
    _sink(heap, size - 1, 0)


@helper
def change_value(heap: Heap, size: int, key: int, value: float) -> None:
    heap.values[key], place = value, heap.places[key]
    while place > 0 and heap.values[heap.keys[(place - 1) // 2]] > value:
        _swap(heap, place, (place - 1) // 2)
        place = (place - 1) // 2
    _sink(heap, size, place)


@helper
def _sink(heap: Heap, size: int, place: int) -> None:
    keys, _, values = heap
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and values[keys[child + 1]] < values[keys[child]]:
            child += 1
        if values[keys[place]] <= values[keys[child]]:
            return
        _swap(heap, place, child)
        place = child


@helper
def _swap(heap: Heap, a: int, b: int) -> None:
    keys, places, _ = heap
    keys[a], keys[b] = keys[b], keys[a]
    places[keys[a]], places[keys[b]] = a, b
