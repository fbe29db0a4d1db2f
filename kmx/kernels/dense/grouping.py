"""An order of the centres in which each run of them lies close together, to share a bound."""

import numpy as np

from kmx.core.arrays import Array, Matrix
from kmx.kernels.simd.helpers import entry
from kmx.kernels.simd.lanes import (
    WIDTH,
    add_square,
    broadcast,
    lane_min,
    lane_numbers,
    load,
    splat,
    where,
    zeros,
)

_MOST_CHAINED = 1024
_MOST_COLUMNS_HALVED = 16  # In more, a cut across one direction parts many near neighbours.


def order_in_groups(centers: Matrix, size: int) -> Array:
    """Halve many centres along their longest extent, and chain each part by nearest neighbours."""
    k, gaps = len(centers), centers - centers[0]
    gaps /= np.abs(gaps).max() or 1
    if k > max(_MOST_CHAINED, size) or (k > size and centers.shape[1] <= _MOST_COLUMNS_HALVED):
        end = gaps[np.einsum("ij,ij->i", gaps, gaps).argmax()]
        gaps -= end
        order = np.einsum(
            "ij,j->i", gaps, gaps[np.einsum("ij,ij->i", gaps, gaps).argmax()]
        ).argsort()
        halves = np.split(order.astype(np.int32), [-(-k // size) // 2 * size])
        return np.concatenate([half[order_in_groups(centers[half], size)] for half in halves])
    order = np.arange(k, dtype=np.int32)
    if k > size:
        columns = np.zeros((centers.shape[1], k + WIDTH), np.float32)
        columns[:, :k] = gaps.T
        _chain(columns, order)
    return order


@entry
def _chain(columns: Array, order: Array) -> None:
    """Swap the centres, which are columns, until each is the nearest left to the one before."""
    d, stride = columns.shape
    for place in range(1, len(order)):
        least, places = zeros() + np.inf, splat(place)
        for first in range(place, len(order), WIDTH):
            even = odd = zeros()
            for f in range(d):
                last = broadcast(columns, f * stride + place - 1)
                even, odd = odd, add_square(even, load(columns, f * stride + first), last)
            numbers = lane_numbers() + first
            is_nearer = (even + odd < least) & (numbers < len(order))
            least, places = where(is_nearer, even + odd, least), where(is_nearer, numbers, places)
        best = lane_min(where(least == lane_min(least), places, len(order)))
        order[place], order[best] = order[best], order[place]
        for f in range(d):
            columns[f, place], columns[f, best] = columns[f, best], columns[f, place]
