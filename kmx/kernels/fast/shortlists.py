"""Each row's cheapest few clusters among some candidates."""

from typing import Any, NamedTuple

import numpy as np

from kmx.core.arrays import Array, Matrix, Vector
from kmx.kernels import simd
from kmx.kernels.dense.quantized import QuantizedCenters, QuantizedRows, plan_centers
from kmx.kernels.dense.quantizer import quantize_center
from kmx.kernels.dense.tiles import tile_squares
from kmx.kernels.exact import exact_square
from kmx.kernels.fast.moves import row_cost
from kmx.kernels.simd import WIDTH, F32Ptr, F64Ptr, I32Ptr, I64Ptr, entry, inline_helper, struct
from kmx.kernels.source import RowSource, padded
from kmx.kernels.threads import over_ranges

DEPTH = 4  # The clusters on a shortlist.
_BLOCK = 512  # Rows in a task. Rounding depends on a tile's rows, so threads must not cut them.
_SMALL, _LARGE = 1e-25, 1e35  # Squares between these are safe in float32.


class Centers(NamedTuple):
    """The clusters' padded means, their weights, and their SSE per unit of weight."""

    means: Matrix
    masses: Vector
    variances: Vector
    on_sphere: bool


class Candidates(NamedTuple):
    """The rows `order[starts[g]:starts[g + 1]]` are compared with the centres `lists[g]`.

    Attributes:
        weights: By place in `order`.
        spreads: Likewise, the variances of rows that stand for clusters. Without them, the rows
            are members of the first cluster of their list.
    """

    order: Array
    starts: Array
    lists: Array
    weights: Array
    spreads: Array | None


class Shortlists(NamedTuple):
    """By place in the order. Squares and costs are times `unit`, and costs are per unit of weight.

    Attributes:
        squares, savings: The squared distance to the own centre, and the gain from leaving it.
        clusters, costs: A row for each rank: the cheapest clusters to join, and at what cost.
    """

    squares: Array
    savings: Array
    clusters: Array
    costs: Array
    unit: float


@struct
class _Scan:
    order: I32Ptr
    starts: I64Ptr
    lists: I32Ptr
    are_members: bool
    weights: F32Ptr
    spreads: F32Ptr
    squares: F32Ptr
    savings: F32Ptr
    clusters: I32Ptr
    costs: F32Ptr
    block_groups: I64Ptr
    inverse_masses: F32Ptr
    variances: F32Ptr
    on_sphere: bool
    gain: simd.Float32
    count: int
    width: int
    is_exact: bool
    means: F64Ptr
    unit: float


def shortlist(
    source: RowSource,
    qrows: QuantizedRows,
    centers: Centers,
    candidates: Candidates,
    is_exact: bool,
    threads: int,
) -> Shortlists:
    """With `is_exact`, distances come from the rows themselves, in several times the time."""
    (means, masses, variances, on_sphere), (order, starts, lists, weights, spreads) = (
        centers, candidates,
    )  # fmt: skip
    count, width, d = len(order), lists.shape[1], source.d
    unit = scale = (qrows.scale * source.divisor) ** 2
    if on_sphere:
        unit = 1.0
    elif is_exact and (variance := float(np.average(variances, weights=masses))):
        unit = _SMALL / max(variance, 1e-300)
    qcenters = _new_centers(d, len(means))
    over_ranges(_quantize, len(means), d, threads, source, qrows, qcenters, means)
    squares, savings = np.empty((2, count), np.float32)
    clusters, costs = np.empty((DEPTH, count), np.int32), np.empty((DEPTH, count), np.float32)
    block_groups = starts.searchsorted(np.arange(0, count, _BLOCK), "right") - 1
    scan = _Scan(
        np.concatenate([order, np.zeros(2 * WIDTH, int)], dtype=np.int32),
        starts,
        np.ascontiguousarray(lists, np.int32),
        spreads is None,
        weights.astype(np.float32),
        savings if spreads is None else (spreads * unit).clip(0, _LARGE).astype(np.float32),
        *(squares, savings, clusters, costs, block_groups),
        (1 / masses.clip(_SMALL)).astype(np.float32),
        (variances * on_sphere).astype(np.float32),
        *(on_sphere, 1.0 if is_exact else unit / scale, count, width, is_exact, means, unit),
    )

    def scan_blocks(first: int, end: int) -> None:
        floats = (padded(d, simd.TRANSPOSE_STEP) + width + 2 * WIDTH) * WIDTH
        tile = simd.new_buffer(4 * floats)[: 4 * floats].view(np.float32)
        _scan_blocks(source, qrows, qcenters, _new_centers(d, width), scan, tile, first, end)

    over_ranges(scan_blocks, len(block_groups), _BLOCK * width * (d + 32) // 32, threads)
    return Shortlists(squares, savings, clusters, costs, unit)


def _new_centers(d: int, k: int) -> QuantizedCenters:
    layout = simd.BufferLayout()
    members = plan_centers(layout, d, k)
    return QuantizedCenters(simd.new_buffer(layout.size), *members)


@entry
def _quantize(
    source: RowSource,
    qrows: QuantizedRows,
    qcenters: QuantizedCenters,
    centers: Matrix,
    first: int,
    end: int,
) -> None:
    for j in range(first, end):
        quantize_center(
            source, qrows, qcenters, j, simd.pointer_to(centers) + j * source.width, 0.0
        )


@entry
def _scan_blocks(
    source: RowSource,
    qrows: QuantizedRows,
    qcenters: QuantizedCenters,
    listed: QuantizedCenters,
    scan: _Scan,
    scratch: Array,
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
    source: RowSource, scan: _Scan, rows: I32Ptr, count: int, names: I32Ptr, squares: F32Ptr
) -> None:
    for c in range(scan.width):
        for r in range(count):
            square = exact_square(source, np.intp(rows[r]), scan.means + names[c] * source.width)
            squares[c * WIDTH + r] = min(square * scan.unit, _LARGE)


@inline_helper
def _rank(scan: _Scan, names: I32Ptr, squares: F32Ptr, at: int, count: int) -> None:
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
            saving = row_cost(square, shares, scan.variances[j], scan.on_sphere)
            simd.store_partial(scan.squares, at, square, count)
            simd.store_partial(scan.savings, at, saving, count)
            continue
        cost = row_cost(square, shares, scan.variances[j], scan.on_sphere)
        if simd.mask_bits(cost < d):
            d, s = _inserted(cost, j, c, r, d, s)
            c, r = _inserted(cost, j, b, q, c, r)
            b, q = _inserted(cost, j, a, p, b, q)
            a, p = simd.minimum(cost, a), simd.where(cost < a, j, p)
    for rank in range(DEPTH):
        simd.store_partial(scan.costs, rank * scan.count + at, a, count)
        simd.store_partial(scan.clusters, rank * scan.count + at, p, count)
        a, b, c, p, q, r = b, c, d, q, r, s


@inline_helper
def _inserted(cost: Any, j: int, above: Any, above_name: Any, here: Any, name: Any) -> Any:
    """What one rank holds once cluster j has been sorted in."""
    name = simd.where(cost < above, above_name, simd.where(cost < here, j, name))
    return simd.maximum(above, simd.minimum(cost, here)), name
