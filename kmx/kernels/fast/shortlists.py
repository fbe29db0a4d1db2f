"""Each row's cheapest few clusters among some candidates."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from kmx.core.arrays import Array
from kmx.kernels import simd
from kmx.kernels.blocks import aligned_zeros
from kmx.kernels.dense.quantized import QuantizedCenters, QuantizedRows, plan_centers
from kmx.kernels.dense.quantizer import quantize_center
from kmx.kernels.dense.tiles import tile_squares
from kmx.kernels.exact import exact_square
from kmx.kernels.fast.moves import MovingClusters, row_cost
from kmx.kernels.simd import WIDTH, F32Ptr, I32Ptr, I64Ptr, entry, inline_helper, struct
from kmx.kernels.source import RowSource, padded
from kmx.kernels.threads import over_ranges

DEPTH = 4  # The clusters on a shortlist.
_BLOCK = 512  # Rows in a task. Rounding depends on a tile's rows, so threads must not cut them.
_SMALL, _LARGE = 1e-25, 1e35  # Squares between these are safe in float32.


class Candidates(NamedTuple):
    """The rows `order[starts[g]:starts[g + 1]]` are compared with the clusters `lists[g]`.

    Attributes:
        weights, spreads: By place in `order`. A spread is added to the row's squared distances.
            Without spreads, the rows are members of the first cluster of their list.
    """

    order: Array
    starts: Array
    lists: Array
    weights: Array
    spreads: Array | None = None


@struct
class Scan:
    """Candidates, and what is found for each place in their order.

    Squares and costs are multiplied by `unit`, and costs are per unit of weight.

    Attributes:
        squares, savings: A member's squared distance to its centre, and its gain from leaving.
        choices, costs: A row for each rank: the cheapest clusters to join, and at what cost.
    """

    order: I32Ptr
    starts: I64Ptr
    lists: I32Ptr
    block_groups: I64Ptr
    weights: F32Ptr
    spreads: F32Ptr
    inverse_masses: F32Ptr
    variances: F32Ptr
    squares: F32Ptr
    savings: F32Ptr
    choices: I32Ptr
    costs: F32Ptr
    clusters: MovingClusters
    count: int
    width: int
    are_members: bool
    is_exact: bool
    gain: simd.Float32
    unit: float


def shortlist(
    source: RowSource,
    qrows: QuantizedRows,
    clusters: MovingClusters,
    candidates: Candidates,
    is_exact: bool,
    threads: int,
) -> Scan:
    """With `is_exact`, distances come from the rows themselves, in several times the time."""
    order, starts, lists, weights, spreads = candidates
    count, width, d, k = len(order), lists.shape[1], source.d, len(clusters.sizes)
    unit = scale = (qrows.scale * source.divisor) ** 2
    if clusters.on_sphere:
        unit = 1.0
    elif is_exact and (variance := float(clusters.sse.sum() / clusters.masses.sum())):
        unit = _SMALL / max(variance, 1e-300)
    qcenters, typical = _new_centers(d, k), weights.mean()
    over_ranges(_quantize, k, d, threads, source, qrows, qcenters, clusters)
    masses = clusters.masses.clip(typical * _SMALL)
    scan = Scan(
        np.concatenate([order, np.zeros(2 * WIDTH, int)], dtype=np.int32),
        starts,
        np.ascontiguousarray(lists, np.int32),
        starts.searchsorted(np.arange(0, count, _BLOCK), "right") - 1,
        np.float32(weights / typical),
        np.array([0] if spreads is None else (spreads * unit).clip(0, _LARGE), np.float32),
        np.float32(typical / masses),
        np.float32(clusters.on_sphere * clusters.sse / masses),
        np.empty(count, np.float32),
        np.empty(count, np.float32),
        np.empty((DEPTH, count), np.int32),
        np.empty((DEPTH, count), np.float32),
        clusters, count, width, spreads is None, is_exact, 1.0 if is_exact else unit / scale, unit,
    )  # fmt: skip

    def scan_blocks(first: int, end: int) -> None:
        floats = (padded(d, simd.TRANSPOSE_STEP) + width + 2 * WIDTH) * WIDTH
        scratch = aligned_zeros(floats, np.float32)
        _scan_blocks(source, qrows, qcenters, _new_centers(d, width), scan, scratch, first, end)

    over_ranges(scan_blocks, len(scan.block_groups), _BLOCK * width * (d + 32) // 32, threads)
    return scan


def _new_centers(d: int, k: int) -> QuantizedCenters:
    layout = simd.BufferLayout()
    members = plan_centers(layout, d, k)
    return QuantizedCenters(simd.new_buffer(layout.size), *members)


@entry
def _quantize(
    source: RowSource,
    qrows: QuantizedRows,
    qcenters: QuantizedCenters,
    clusters: MovingClusters,
    first: int,
    end: int,
) -> None:
    for j in range(first, end):
        quantize_center(source, qrows, qcenters, j, clusters.centers + j * source.width, 0.0)


@entry
def _scan_blocks(
    source: RowSource,
    qrows: QuantizedRows,
    qcenters: QuantizedCenters,
    listed: QuantizedCenters,
    scan: Scan,
    scratch: Annotated[Array, np.float32, 1],
    first: int,
    end: int,
) -> None:
    squares = simd.pointer_to(scratch)
    tile, gathered = squares + (scan.width + WIDTH) * WIDTH, -1
    for block in range(first, end):
        at, group = block * _BLOCK, scan.block_groups[block]
        stop = min(at + _BLOCK, scan.count)
        while at < stop:
            while scan.starts[group + 1] <= at:
                group += 1
            names = scan.lists + group * scan.width
            if group != gathered:
                _gather(qrows, qcenters, names, scan.width, listed)
            gathered, count = group, min(scan.starts[group + 1], stop, at + WIDTH) - at
            ahead = count if count < WIDTH else scan.count - at
            if scan.is_exact:
                _exact_squares(source, scan, scan.order + at, count, names, squares)
            else:
                tile_squares(qrows, listed, scan.order + at, ahead, 0, scan.width, tile, squares)
            _rank(scan, names, squares, at, count)
            at += count


@inline_helper
def _gather(
    qrows: QuantizedRows, qcenters: QuantizedCenters, names: I32Ptr, k: int, out: QuantizedCenters
) -> None:
    """Copy the listed centres next to each other."""
    stride = qrows.center_stride
    for c in range(k):
        j = names[c]
        out.bases[c], out.units[c] = qcenters.bases[j], qcenters.units[j]
        center = simd.reinterpret(qcenters.rows + j * stride, np.float64)
        copy = simd.reinterpret(out.rows + c * stride, np.float64)
        for f in range(0, stride // 8, simd.F64_WIDTH):
            simd.store_f64x8(copy, f, simd.load_f64x8(center, f))


@inline_helper
def _exact_squares(
    source: RowSource, scan: Scan, rows: I32Ptr, count: int, names: I32Ptr, squares: F32Ptr
) -> None:
    for c in range(scan.width):
        for r in range(count):
            square = exact_square(
                source, np.intp(rows[r]), scan.clusters.centers + names[c] * source.width
            )
            squares[c * WIDTH + r] = min(square * scan.unit, _LARGE)


@inline_helper
def _rank(scan: Scan, names: I32Ptr, squares: F32Ptr, at: int, count: int) -> None:
    """Sort the cheapest four into each lane."""
    weights = simd.load_partial(scan.weights, at, count)
    spreads = simd.zeros() if scan.are_members else simd.load_partial(scan.spreads, at, count)
    own = names[0] if scan.are_members else -1
    a = b = c = d = simd.zeros() + np.inf
    p = q = r = s = simd.splat(names[0])
    for place in range(scan.width):
        j = names[place]
        square = simd.add_product(spreads, simd.load(squares, place * WIDTH), scan.gain)
        shares = weights * scan.inverse_masses[j]
        if j == own:
            shares = simd.maximum(0 - shares, -0.999)
            saving = row_cost(square, shares, scan.variances[j], scan.clusters.on_sphere)
            simd.store_partial(scan.squares, at, square, count)
            simd.store_partial(scan.savings, at, saving, count)
            continue
        cost = row_cost(square, shares, scan.variances[j], scan.clusters.on_sphere)
        if simd.mask_bits(cost < d):
            d, s = _inserted(cost, j, c, r, d, s)
            c, r = _inserted(cost, j, b, q, c, r)
            b, q = _inserted(cost, j, a, p, b, q)
            a, p = simd.minimum(cost, a), simd.where(cost < a, j, p)
    for rank in range(DEPTH):
        simd.store_partial(scan.costs, rank * scan.count + at, a, count)
        simd.store_partial(scan.choices, rank * scan.count + at, p, count)
        a, b, c, p, q, r = b, c, d, q, r, s


@inline_helper
def _inserted(cost: Any, j: int, above: Any, above_name: Any, here: Any, name: Any) -> Any:
    """What one rank holds once cluster j has been sorted in."""
    name = simd.where(cost < above, above_name, simd.where(cost < here, j, name))
    return simd.maximum(above, simd.minimum(cost, here)), name
