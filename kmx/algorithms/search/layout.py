"""Filling the structs that the search's kernels work on."""

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix
from kmx.kernels.panels import aligned_zeros, to_panels
from kmx.kernels.search.layout import GROUP, SWAPS, Rows, State
from kmx.kernels.simd.lanes import WIDTH
from kmx.kernels.source import padded
from kmx.kernels.subsets import chunks
from kmx.rows.dense import DenseRows

_LIGHTEST = 1e-7  # Of the mean weight. A lighter row would be lost in the rounding of a sum.


def lay_out(rows: DenseRows, order: Array, labels: Labels, k: int) -> tuple[Rows, float]:
    """The rows in `order`, and the factor that takes their SSE back to the data's units."""
    n, d, length = rows.n, padded(rows.d, 2), padded(rows.n, GROUP)
    means, mean_weight = rows.means(labels, k), rows.masses.mean()
    weights = np.maximum(rows.masses / mean_weight, _LIGHTEST)
    mean_square = float((rows.own_squares(labels, means) * weights).mean())
    unit = np.sqrt(mean_square) or 1.0
    # No better partition has a cluster across a wider gap, even if it joins the lightest rows.
    shifts = means - _drawn_together(means, widest=4 * unit * np.sqrt(n / weights.min()))

    values, narrow_weights = np.zeros((length, d), np.float32), aligned_zeros(length, np.float32)
    for chunk in chunks(n, d):
        moved = rows.take(order[chunk])
        moved -= shifts.take(labels[order[chunk]], axis=0)
        np.divide(moved, unit, out=values[chunk, : rows.d], casting="same_kind")
    values[n:], narrow_weights[:n] = values[n - 1], weights[order]
    blocks = to_panels(values)
    middles, radii = _enclosing_balls(blocks)
    heaviest = narrow_weights.reshape(-1, WIDTH).max(axis=1)
    balls = to_panels(middles)
    laid_out = Rows(n, d, length // GROUP, values, narrow_weights, blocks, balls, radii, heaviest)
    return laid_out, mean_square * mean_weight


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
