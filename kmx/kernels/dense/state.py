"""What one Lloyd fit keeps between passes, and how it is laid out for the data's shape."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from kmx.core.arrays import Array
from kmx.kernels import simd
from kmx.kernels.dense.quantized import (
    AS_FLOAT32,
    SPARE_CENTERS,
    QuantizedCenters,
    QuantizedRows,
    plan_centers,
)
from kmx.kernels.dense.tiles import cycles
from kmx.kernels.simd import (
    F64_WIDTH,
    WIDTH,
    F32Ptr,
    F64Ptr,
    I32Ptr,
    I64Ptr,
    U8Ptr,
    inline_helper,
    struct,
)
from kmx.kernels.source import RowSource, padded
from kmx.kernels.task_queue import ACCUMULATOR, ROUNDS

HISTORY_ROWS = 128
SEGMENT_WORDS = 96  # Of four int8 values, whose products the filter sums in int16.
_MIN_THREAD_CYCLES, _MAX_CHUNK_CYCLES = 2**17, 2**26  # In one pass.

# In the task queue: passes begun, and the sum of all chunks' `int16_penalty` in this one.
PASSES, INT16_PENALTY = ROUNDS, ACCUMULATOR
# A cluster's statistics, since its sums were last recomputed. ADDED and REMOVED are vectors of the
# squared distances of rows that joined and left, and SSE is the total of both. ROUNDING is the size
# of other terms that were rounded on the way. INT_MASS and INT_SQUARES go with `int_sums`.
SSE, ROUNDING, ADDED_MASS, REMOVED_MASS, INT_MASS, INT_SQUARES, IS_ANCHORED = range(7)
ADDED, REMOVED, STATS = 8, 16, 24
# How a cluster's sums are to be updated.
UNCHANGED, INCREMENTAL, RECOMPUTE = range(3)


@struct
class LloydState:
    """Each `2**group_bits` consecutive centres are a group, with one lower bound per row.

    Attributes:
        caller_centers: k × d, in the caller's order: the start, then the means at each pause.
        caller_order: Each centre's index in that order, by which ties are broken.
        last_pass: Pause after this pass; if 0, as soon as rows are labelled.
        chunk, chunks: The rows in one task of the assignment step, and the number of tasks.
        group_scan_limit: Above this many further groups per row, scanning all centres is quicker.
        row_cycles, group_cycles, pair_cycles: What a row costs against all centres, a group, one.
        filter_cycles, moving_cycles: And through the int8 filter: in any case, and for each centre
            that has moved. The first is infinite where the filter is not to be used.
        filter_from: The filter has failed to pay, and is not tried again before this pass.
        upper: Per row, an upper bound on its distance to its own centre.
        lower: Per row and group, a lower bound on its distance to any other centre there. The
            layout is [block of 16 rows][group][row in block].
        moved, moved_from, moved_to: The rows that changed cluster. Each chunk has its own slice.
        centers: What rows are compared with, in the units of X.
        distance_offsets: Added to each squared distance to a centre. On the sphere it is 1 for a
            centre with no direction, which is as far from every row as one at right angles.
        anchors: Subtracted from rows before they are summed. Zero, but in a column where a cluster
            lies ANCHOR_RATIO times its spread from 0: there, about its mean.
        means, sums: Of the rows less their cluster's anchor, in the units of the stored values.
        int_sums: If `uses_int_sums`, integer sums of uint8 rows, yet to be added to `sums`.
        stats, updates: Per cluster, as set out above.
        drifts: How far each centre moved in the last update; then the most in each group.
        local_drifts: Per cluster, in four words: its drift, the largest of its neighbours, and its
            distance from the nearest centre that moved more.
    """

    buffer: U8Ptr
    source: RowSource
    qrows: QuantizedRows
    qcenters: QuantizedCenters
    queue: I64Ptr
    caller_centers: F64Ptr
    caller_order: I32Ptr
    labels: I32Ptr
    is_spherical: bool
    last_pass: int
    k: int
    group_bits: int
    groups: int
    chunk: int
    chunks: int
    threads: int
    group_scan_limit: float
    row_cycles: float
    group_cycles: float
    pair_cycles: float
    filter_cycles: float
    moving_cycles: float
    uses_int_sums: bool
    filter_from: I32Ptr
    upper: F32Ptr
    lower: F32Ptr
    moved: I32Ptr
    moved_from: I32Ptr
    moved_to: I32Ptr
    move_counts: I32Ptr
    centers: F64Ptr
    distance_offsets: F64Ptr
    anchors: F64Ptr
    means: F64Ptr
    sums: F64Ptr
    int_sums: I32Ptr
    stats: F64Ptr
    sizes: I32Ptr
    updates: I32Ptr
    drifts: F32Ptr
    local_drifts: F32Ptr
    uses_local_drifts: I32Ptr
    history: F64Ptr


@struct
class LloydScratch:
    """One thread's work arrays for a chunk.

    Attributes:
        tile, squares: Sixteen rows transposed, and their quantised squared distances.
        active: The rows whose bounds overlap; in an update, those to be summed.
        flags: Per group and block, a bit for each row whose bound for that group overlaps.
        listed, blocks, ends: For a scan by groups: one group's rows, the blocks that have any,
            and where each group's rows end.
        nearest, least, second, rival: Per row, the nearest centre so far, and lower bounds for it,
            for the rest of its group, and for all other centres scanned.
        found, found_rival: Per active row, the nearest centre and a lower bound for all others.
        pending: Indices into `active` of the rows that change cluster, or need an exact check.
        moving, still, int8_centers, center_terms, int8_tile, int8_offsets: For the int8 filter.
        measured: How many distances it has measured in int16.
        int16_penalty: Extra cycles spent rechecking near ties, less those that float32 would have
            added to the scans. When it grows too large, the fit switches to float32.
    """

    buffer: U8Ptr
    tile: F32Ptr
    squares: F32Ptr
    active: I32Ptr
    flags: I32Ptr
    listed: I32Ptr
    blocks: I32Ptr
    ends: I32Ptr
    nearest: I32Ptr
    least: F32Ptr
    second: F32Ptr
    rival: F32Ptr
    found: I32Ptr
    found_rival: F32Ptr
    pending: I32Ptr
    moving: I32Ptr
    still: I32Ptr
    int8_centers: I32Ptr
    center_terms: F32Ptr
    int8_tile: I32Ptr
    int8_offsets: I32Ptr
    moving_count: int
    measured: int
    pending_count: int
    int16_penalty: int

    VARIABLES = ("moving_count", "measured", "pending_count", "int16_penalty")


@inline_helper
def lower_places(fit: LloydState, rows: I32Ptr, places: I32Ptr) -> F32Ptr:
    """Fill `places`, so that `rows[r]` has its bound for group g at `[16 * g + places[r]]`."""
    base = np.intp(rows[0]) & -WIDTH
    offsets = simd.load(rows, 0) - base
    simd.store(places, 0, (offsets & -WIDTH) * fit.groups + (offsets & (WIDTH - 1)))
    return fit.lower + base * fit.groups


@inline_helper
def flag_stride(chunk: int) -> int:
    """An odd number of cache lines, since with 4 KB all groups' flags would share a cache set."""
    return (chunk // WIDTH + 2 * WIDTH) & -WIDTH | WIDTH


class LloydLayout(NamedTuple):
    """The size of a fit's buffer, and the members that depend on the shape alone."""

    size: int
    fit: tuple[Any, ...]
    qcenters: tuple[Any, ...]
    scratches: list[tuple[Any, ...]]
    caller_order: Array
    wants_grouping: bool
    group_bits: int
    most_tasks: int


@lru_cache(256)
def plan_fit(
    n: int,
    d: int,
    k: int,
    kind: int,
    words: int,
    uses_int_sums: bool,
    bounds_bytes: int,
    threads: int,
) -> LloydLayout:
    group_bits = _group_bits(words, k)
    while -(-k >> group_bits) * 4 * n > bounds_bytes and 1 << group_bits < k:
        group_bits += 1
    groups, size = -(-k >> group_bits), min(1 << group_bits, k)
    # Cycles to scan one row against one group, and against all centres.
    per_group = min(cycles(words, WIDTH, size, kind == AS_FLOAT32)) / WIDTH + size / 8 + 12
    per_row = min(cycles(words, WIDTH, k, kind == AS_FLOAT32)) / WIDTH + k / 8 + 1.5 * groups
    # Scanning all centres also renews every bound, which is worth as much again.
    group_scan_limit = max(per_row / per_group / 2 - 1, 0) if groups > 4 and group_bits else 0
    filter_cycles = 0.6 * words + k / 4 + 1.5 * groups + 40
    moving_cycles = (words * 9 / 16 / simd.byte_speedup() + 3) / WIDTH
    has_filter = kind != AS_FLOAT32 and words >= 32 and k >= 80 and n >= 256
    threads = max(min(threads, int(n * (per_row + 10)) // _MIN_THREAD_CYCLES), 1)
    chunk = _chunk_rows(n, groups if group_bits else 0, per_row, threads)
    rows, chunks, values = padded(n, WIDTH), -(-n // chunk), k * padded(d, F64_WIDTH)
    layout = simd.BufferLayout()
    arrays = layout.reserve(
        LloydState, upper=rows, lower=rows * groups, moved=rows, moved_from=rows, moved_to=rows,
        move_counts=chunks, centers=values, distance_offsets=k, means=values, sums=values,
        anchors=values * (not uses_int_sums), int_sums=values * uses_int_sums,
        stats=k * STATS, sizes=k, updates=k, drifts=k + groups + 32, filter_from=1,
        local_drifts=4 * k, uses_local_drifts=1,
    )  # fmt: skip
    fit = simd.in_order(
        LloydState, k=k, group_bits=group_bits, groups=groups, chunk=chunk, chunks=chunks,
        threads=threads, group_scan_limit=float(group_scan_limit), uses_int_sums=uses_int_sums,
        row_cycles=per_row, group_cycles=1.5 * per_group, pair_cycles=words / 12 + 20,
        filter_cycles=filter_cycles if has_filter else np.inf, moving_cycles=moving_cycles,
        **arrays,
    )  # fmt: skip
    scratches = [
        _plan_scratch(layout, d, k, chunk, groups, group_scan_limit > 0, has_filter)
        for _ in range(threads)
    ]
    qcenters, order = plan_centers(layout, d, k), np.arange(k, dtype=np.int32)
    wants_grouping = group_bits > 0 and groups > 2 and n >= max(8 * k, 2048)
    return LloydLayout(
        layout.size, fit, qcenters, scratches, order, wants_grouping, group_bits, chunks + threads
    )


def _plan_scratch(
    layout: simd.BufferLayout,
    d: int,
    k: int,
    chunk: int,
    groups: int,
    scans_groups: bool,
    has_filter: bool,
) -> tuple[Any, ...]:
    listed, filtered, words = chunk + 2 * WIDTH, (k + WIDTH) * has_filter, -(-d // 4) * has_filter
    for_groups = ["listed", "blocks", "ends", "nearest", "least", "second", "rival"]
    arrays = layout.reserve(
        LloydScratch,
        tile=max(padded(d, simd.TRANSPOSE_STEP), 2 * groups + 4) * WIDTH,
        squares=(k + SPARE_CENTERS) * WIDTH,
        **dict.fromkeys(["active", "found", "found_rival", "pending"], listed),
        flags=groups * flag_stride(chunk),
        **dict.fromkeys(for_groups, (listed + groups) * scans_groups),
        moving=filtered, still=filtered, int8_centers=filtered * words, center_terms=3 * filtered,
        int8_tile=words * WIDTH, int8_offsets=padded(words, WIDTH),
    )  # fmt: skip
    return simd.in_order(LloydScratch, **arrays, **dict.fromkeys(LloydScratch.VARIABLES, 0))


def _chunk_rows(n: int, groups: int, cycles_per_row: float, threads: int) -> int:
    """Enough to fill tiles for each group; few enough for the cache, Ctrl-C and load balance."""
    rows = min(max(256 * groups, 2048), 16384, int(_MAX_CHUNK_CYCLES / cycles_per_row) + 1)
    least_chunks = 8 * threads if threads > 1 else 1
    return padded(min(rows, -(-n // least_chunks)), WIDTH)


def _group_bits(words: int, k: int) -> int:
    """The more a distance costs, the more bounds: from one per row to one per row and centre."""
    if words >= 96 and k <= (256 if words >= 160 else 32):
        return 0
    if k * (words + 3) <= 1400:
        return k.bit_length()
    return 3 if 12 <= words < 160 and 80 <= k < 512 else 4
