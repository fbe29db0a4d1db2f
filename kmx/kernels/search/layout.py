"""The search's own float32 copy of the rows, and the partition that it changes."""

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix
from kmx.kernels.panels import aligned_zeros, to_panels
from kmx.kernels.partition import cluster_means, own_distances
from kmx.kernels.simd.lanes import WIDTH
from kmx.kernels.simd.structs import Doubles, Integers, Longs, Singles, struct
from kmx.kernels.source import padded
from kmx.kernels.subsets import chunks, weights_of
from kmx.rows.dense import DenseRows

GROUP = WIDTH * WIDTH
"""Sixteen consecutive rows are a block, and sixteen blocks a group."""

SCANS, BLOCKS, ROWS, MOVES, SWAPS = range(5)
"""The places in `State.counts`."""

_LIGHTEST = 1e-7  # Of the mean weight. A lighter row would be lost in the rounding of a sum.


@struct
class Rows:
    """Rows in units that make the start's mean squared distance 1. Nothing here changes.

    Attributes:
        values: One row each, with an even number of columns.
        blocks: Block, column, row in the block. The last row fills the last group.
        balls: Group, column, block in the group: the middle of each block.
        radii: Per block, the distance from its middle to its farthest row.
        heaviest: Per block, its largest weight.
    """

    n: int
    d: int
    groups: int
    values: Singles
    weights: Singles
    blocks: Singles
    balls: Singles
    radii: Singles
    heaviest: Singles


@struct
class State:
    """A partition with one empty cluster to spare. One copy of `memory` saves or restores it.

    Attributes:
        slots: k + 1, rounded up to whole lanes.
        size: The length of `memory`.
        leave: Per row and unit of weight, what the SSE falls by if the row leaves its cluster.
        join: Likewise, a lower bound on its rise if the row joins any other cluster.
        reach: Per block, at least its largest `join`.
        panel: The centres, as sixteen clusters by column by cluster among the sixteen.
        mass: Each cluster's weight in float32; `exact_mass` has it in float64.
        holds: Per cluster and group, a bit for each block that may hold one of its rows.
        moved: A bit per cluster that changed since it was last compared with the rows.
        unsettled: Per group, a bit for each block with a row that may gain by a move.
        counts: The work so far. It lies outside `memory`.
    """

    k: int
    slots: int
    size: int
    memory: Integers
    labels: Integers
    leave: Singles
    join: Singles
    reach: Singles
    panel: Singles
    mass: Singles
    exact_mass: Doubles
    sizes: Integers
    holds: Integers
    moved: Integers
    unsettled: Integers
    counts: Longs


def lay_out(points: DenseRows, order: Array, labels: Labels, k: int) -> tuple[Rows, float]:
    """The rows in `order`, and the factor that takes their SSE back to the data's units."""
    n, d, length = points.n, padded(points.d, 2), padded(points.n, GROUP)
    means, mean_weight = cluster_means(points, labels, k), weights_of(points).mean()
    weights = np.maximum(weights_of(points) / mean_weight, _LIGHTEST)
    mean_square = float((own_distances(points, labels, means) * weights).mean())
    unit = np.sqrt(mean_square) or 1.0
    # No better partition has a cluster across a wider gap, even if it joins the lightest rows.
    shifts = means - _drawn_together(means, widest=4 * unit * np.sqrt(n / weights.min()))

    values, narrow_weights = np.zeros((length, d), np.float32), aligned_zeros(length, np.float32)
    for chunk in chunks(n, d):
        moved = points.rows(order[chunk])
        moved -= shifts.take(labels[order[chunk]], axis=0)
        np.divide(moved, unit, out=values[chunk, : points.d], casting="same_kind")
    values[n:], narrow_weights[:n] = values[n - 1], weights[order]
    blocks = to_panels(values)
    middles, radii = _enclosing_balls(blocks)
    heaviest = narrow_weights.reshape(-1, WIDTH).max(axis=1)
    balls = to_panels(middles)
    rows = Rows(n, d, length // GROUP, values, narrow_weights, blocks, balls, radii, heaviest)
    return rows, mean_square * mean_weight


def _enclosing_balls(blocks: Array) -> tuple[Array, Array]:
    """Each block's middle, and the distance from there to its farthest row."""
    middles, radii = np.einsum("bfr->bf", blocks) / WIDTH, np.empty(len(blocks), np.float32)
    for chunk in chunks(len(blocks), blocks[0].size):
        spokes = blocks[chunk] - middles[chunk, :, None]
        radii[chunk] = np.sqrt(np.einsum("bfr,bfr->br", spokes, spokes).max(axis=1))
    return middles, radii


def _drawn_together(means: Matrix, widest: float) -> Matrix:
    """Centres near 0, with no gap in any column above `widest`.

    float32 could not tell apart the rows of a group that lies very far from the others.
    """
    order = means.argsort(axis=0)
    rising = np.take_along_axis(means, order, axis=0)
    rising = np.minimum(np.diff(rising, axis=0, prepend=rising[:1]), widest).cumsum(axis=0)
    drawn = np.empty_like(means)
    np.put_along_axis(drawn, order, rising - rising[len(means) // 2], axis=0)
    return drawn


def new_state(rows: Rows, labels: Labels, k: int) -> State:
    """Only the labels are filled in. The rest follows from them."""
    n, d, slots = rows.groups * GROUP, rows.d, padded(k + 1, WIDTH)
    parts = np.dtype(
        [  # Those that are read as lanes come first, where they stay aligned.
            ("labels", np.int32, (n,)),
            ("leave", np.float32, (n,)),
            ("join", np.float32, (n,)),
            ("reach", np.float32, (n // WIDTH,)),
            ("panel", np.float32, (slots * d,)),
            ("mass", np.float32, (slots,)),
            ("exact_mass", np.float64, (slots,)),
            ("sizes", np.int32, (slots,)),
            ("holds", np.int32, (slots * rows.groups,)),
            ("moved", np.int32, (slots // WIDTH,)),
            ("unsettled", np.int32, (rows.groups,)),
        ]
    )
    memory = aligned_zeros(padded(parts.itemsize // 4, WIDTH), np.int32)
    record = np.ndarray((), parts, memory)
    views = {name: record[name] for name in parts.names or ()}
    state = State(k, slots, len(memory), memory, counts=np.zeros(SWAPS + 1, np.int64), **views)
    state.labels[: len(labels)], state.labels[len(labels) :] = labels, -1
    return state
