"""Filling the structs that the search's kernels work on."""

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix
from kmx.kernels.blocks import aligned_zeros, to_blocks
from kmx.kernels.search.layout import SUPERBLOCK, SWAPS, SearchRows, SearchState
from kmx.kernels.simd import WIDTH
from kmx.kernels.source import padded
from kmx.kernels.subsets import chunks
from kmx.rows.dense import DenseRows

_MIN_WEIGHT = 1e-7  # Of the mean weight. A lighter row would be lost in the rounding of a sum.


def lay_out(rows: DenseRows, order: Array, labels: Labels, k: int) -> tuple[SearchRows, float]:
    """The rows in `order`, and the factor that takes their SSE back to the data's units."""
    n, d, length = rows.n, padded(rows.d, 2), padded(rows.n, SUPERBLOCK)
    means, mean_weight = rows.means(labels, k), rows.masses.mean()
    weights = np.maximum(rows.masses / mean_weight, _MIN_WEIGHT)
    mean_square = float((rows.own_squares(labels, means) * weights).mean())
    unit = np.sqrt(mean_square) or 1.0
    # No better partition has a cluster across a wider gap, even if it joins the lightest rows.
    shifts = means - _close_gaps(means, widest=4 * unit * np.sqrt(n / weights.min()))

    values, weights32 = np.zeros((length, d), np.float32), aligned_zeros(length, np.float32)
    for chunk in chunks(n, d):
        moved = rows.take(order[chunk])
        moved -= shifts.take(labels[order[chunk]], axis=0)
        np.divide(moved, unit, out=values[chunk, : rows.d], casting="same_kind")
    values[n:], weights32[:n] = values[n - 1], weights[order]
    blocks = to_blocks(values)
    means32, radii = _enclosing_balls(blocks)
    max_weights = weights32.reshape(-1, WIDTH).max(axis=1)
    block_means = to_blocks(means32)
    laid_out = SearchRows(
        n, d, length // SUPERBLOCK, values, weights32, blocks, block_means, radii, max_weights
    )
    return laid_out, mean_square * mean_weight


def _enclosing_balls(blocks: Array) -> tuple[Array, Array]:
    """Each block's middle, and the distance from there to its farthest row."""
    means32, radii = np.einsum("bfr->bf", blocks) / WIDTH, np.empty(len(blocks), np.float32)
    for chunk in chunks(len(blocks), blocks[0].size):
        spokes = blocks[chunk] - means32[chunk, :, None]
        radii[chunk] = np.sqrt(np.einsum("bfr,bfr->br", spokes, spokes).max(axis=1))
    return means32, radii


def _close_gaps(means: Matrix, widest: float) -> Matrix:
    """Centres near 0, with no gap in any column above `widest`.

    float32 could not tell apart the rows of a group that lies very far from the others.
    """
    order = means.argsort(axis=0)
    rising = np.take_along_axis(means, order, axis=0)
    rising = np.minimum(np.diff(rising, axis=0, prepend=rising[:1]), widest).cumsum(axis=0)
    drawn = np.empty_like(means)
    np.put_along_axis(drawn, order, rising - rising[len(means) // 2], axis=0)
    return drawn


def new_state(rows: SearchRows, labels: Labels, k: int) -> SearchState:
    """Only the labels are filled in. The rest follows from them."""
    n, d, slots = rows.superblocks * SUPERBLOCK, rows.d, padded(k + 1, WIDTH)
    parts = np.dtype(
        [  # Those that are read as lanes come first, where they stay aligned.
            ("labels", np.int32, (n,)),
            ("removal_gain", np.float32, (n,)),
            ("insertion_cost", np.float32, (n,)),
            ("max_insertion", np.float32, (n // WIDTH,)),
            ("centers", np.float32, (slots * d,)),
            ("mass", np.float32, (slots,)),
            ("exact_mass", np.float64, (slots,)),
            ("sizes", np.int32, (slots,)),
            ("member_blocks", np.int32, (slots * rows.superblocks,)),
            ("moved", np.int32, (slots // WIDTH,)),
            ("active_blocks", np.int32, (rows.superblocks,)),
        ]
    )
    memory = aligned_zeros(padded(parts.itemsize // 4, WIDTH), np.int32)
    record = np.ndarray((), parts, memory)
    views = {name: record[name] for name in parts.names or ()}
    state = SearchState(
        k, slots, len(memory), memory, counts=np.zeros(SWAPS + 1, np.int64), **views
    )
    state.labels[: len(labels)], state.labels[len(labels) :] = labels, -1
    return state
