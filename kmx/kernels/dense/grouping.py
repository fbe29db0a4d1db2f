"""An order of the centres in which consecutive ones lie close together, to share a bound."""

from typing import Annotated

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix
from kmx.kernels import simd
from kmx.kernels.distances import squares_to_point
from kmx.kernels.simd import WIDTH, entry
from kmx.kernels.source import padded

_MAX_CHAINED, _ENOUGH_COLUMNS = 1024, 64
_MAX_COLUMNS_HALVED = 16  # In more, a cut across one direction separates many near neighbours.


def order_in_groups(centers: Matrix, size: int) -> Array:
    """Halve many centres along their longest extent, and chain each part by nearest neighbours."""
    centers = centers[:, :: centers.shape[1] // _ENOUGH_COLUMNS or 1]
    k, gaps = len(centers), centers - centers[0]
    gaps /= np.abs(gaps).max() or 1
    if k > max(_MAX_CHAINED, size) or (k > size and centers.shape[1] <= _MAX_COLUMNS_HALVED):
        end = gaps[np.einsum("ij,ij->i", gaps, gaps).argmax()]
        gaps -= end
        order = np.einsum(
            "ij,j->i", gaps, gaps[np.einsum("ij,ij->i", gaps, gaps).argmax()]
        ).argsort()
        halves = np.split(order.astype(np.int32), [-(-k // size) // 2 * size])
        return np.concatenate([half[order_in_groups(centers[half], size)] for half in halves])
    order = np.arange(k, dtype=np.int32)
    if k > size:
        columns = np.zeros((padded(centers.shape[1], 2), k + WIDTH), np.float32)
        columns[: centers.shape[1], :k] = gaps.T
        _chain(columns, order)
    return order


@entry
def _chain(columns: Annotated[Array, np.float32, 2], order: Labels) -> None:
    """Swap the centres, which are columns, until each is the nearest left to the one before."""
    d, stride = columns.shape
    for place in range(1, len(order)):
        least, places = simd.zeros() + np.inf, simd.splat(place)
        for first in range(place, len(order), WIDTH):
            squares = squares_to_point(columns, first, stride, columns, place - 1, stride, d)
            numbers = simd.lane_numbers() + first
            is_nearer = (squares < least) & (numbers < len(order))
            least = simd.where(is_nearer, squares, least)
            places = simd.where(is_nearer, numbers, places)
        best = simd.lane_min(simd.where(least == simd.lane_min(least), places, len(order)))
        order[place], order[best] = order[best], order[place]
        for f in range(d):
            columns[f, place], columns[f, best] = columns[f, best], columns[f, place]
