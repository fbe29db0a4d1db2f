"""What one Lloyd fit keeps between passes, and how it is laid out for the data's shape."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from kmx.core.arrays import Array
from kmx.kernels.dense.products import STEP
from kmx.kernels.dense.sketch import SINGLES, SPARE_CENTERS, Panel, Sketch, plan_panel
from kmx.kernels.dense.tiles import cycles
from kmx.kernels.simd.lanes import WIDTH
from kmx.kernels.simd.machine import OCTET
from kmx.kernels.simd.structs import (
    Bytes,
    Doubles,
    Floor,
    Integers,
    Longs,
    Singles,
    in_order,
    struct,
)
from kmx.kernels.source import Source, padded
from kmx.kernels.threads import ROUNDS, TALLY

HISTORY_ROWS = 128
_LEAST_THREAD_CYCLES, _MOST_CHUNK_CYCLES = 2**19, 2**26  # In one pass.

# On the board: passes begun, and the surcharge of all chunks in this one.
PASSES, SURCHARGE = ROUNDS, TALLY
# A cluster's ledger, since it was last summed afresh. Its SSE, SPREAD, is the sum of eight parts
# each of what it has GAINED and LOST. WEAR is the size of other terms that were rounded on the way.
SPREAD, WEAR, GAINED_MASS, LOST_MASS, ARRIVED_MASS, ARRIVED_SQUARES, IS_ANCHORED = range(7)
GAINED, LOST, LEDGER = 8, 16, 24
# What a cluster needs in the next update.
NOTHING, MOVING, RECOUNTING = range(3)


@struct
class Fit:
    """Each run of `2**shift` centres is a group, with one lower bound per row.

    Attributes:
        table: The caller's k × d centres, in its order: the start, then the means at each pause.
        sparse_limit: Above this many further groups per row, scanning all centres is quicker.
        last_pass: Pause after this pass; if 0, as soon as rows are labelled.
        upper: Per row, at least its distance to its own centre.
        lower: Per row and group, at most its distance to any other centre there. The layout is
            [block of 16 rows][group][row in block].
        moved, moved_from, moved_to: The rows that changed cluster, each chunk's at its own place.
        ranks: Each centre's place in the caller's order, by which ties are settled.
        centers: What rows are compared with, in the units of X.
        lifts: Added to each squared distance to a centre. On the sphere it is 1 for a centre
            with no direction, which is as far from every row as one at right angles.
        anchors: Zero, but in a column where a cluster lies FAR_OUT: there, about its mean.
        means, sums: Of the rows less their cluster's anchor, in the units of the values.
        arrivals: For rows of bytes, what is yet to be added to `sums`.
        counts_bytes: Rows of bytes are summed in whole numbers, by way of `arrivals`.
        ledger, needs: Per cluster, as set out above.
        drifts: How far each centre went in the last update; then the most in each group.
    """

    room: Bytes
    source: Source
    sketch: Sketch
    panel: Panel
    board: Longs
    table: Doubles
    ranks: Integers
    labels: Integers
    is_spherical: bool
    last_pass: int
    k: int
    shift: int
    groups: int
    chunk: int
    chunks: int
    threads: int
    sparse_limit: float
    counts_bytes: bool
    upper: Singles
    lower: Singles
    moved: Integers
    moved_from: Integers
    moved_to: Integers
    move_counts: Integers
    centers: Doubles
    lifts: Doubles
    anchors: Doubles
    means: Doubles
    sums: Doubles
    arrivals: Integers
    ledger: Doubles
    sizes: Integers
    needs: Integers
    drifts: Singles
    history: Doubles


@struct
class Desk:
    """One thread's scratch room for a chunk.

    Attributes:
        tile, squares: Sixteen rows transposed, and their narrow squares to each centre.
        active: The rows whose bounds overlap; in an update, those to be summed.
        flags: Per group and block, the rows whose bound for that group overlaps.
        listed, blocks, ends: For a scan by groups: one group's rows, the blocks that have any,
            and where each group's rows end.
        nearest, least, second, rival: Per row, the nearest centre so far, and lower bounds for it,
            for the rest of its group, and for all other centres scanned.
        found, found_rival: Per place in `active`, the nearest centre and a bound for all others.
        pending: The places in `active` whose rows change cluster, or are still in doubt.
        surcharge: The cycles that near ties have cost in this chunk, less those that float32
            would have added to its scans.
    """

    room: Bytes
    tile: Singles
    squares: Singles
    active: Integers
    flags: Integers
    listed: Integers
    blocks: Integers
    ends: Integers
    nearest: Integers
    least: Singles
    second: Singles
    rival: Singles
    found: Integers
    found_rival: Singles
    pending: Integers
    pending_count: int
    surcharge: int

    VARIABLES = ("pending_count", "surcharge")


class Plan(NamedTuple):
    """The size of a fit's room, and the members that depend on the shape alone."""

    size: int
    fit: tuple[Any, ...]
    panel: tuple[Any, ...]
    desks: list[tuple[Any, ...]]
    ranks: Array
    wants_grouping: bool
    shift: int


@lru_cache(256)
def plan_fit(
    n: int,
    d: int,
    k: int,
    kind: int,
    words: int,
    counts_bytes: bool,
    bounds_bytes: int,
    threads: int,
) -> Plan:
    shift = _group_shift(words, k)
    while -(-k >> shift) * 4 * n > bounds_bytes and 1 << shift < k:
        shift += 1
    groups, size = -(-k >> shift), min(1 << shift, k)
    # Cycles to scan one row against one group, and against all centres.
    per_group = min(cycles(words, WIDTH, size, kind == SINGLES)) / WIDTH + size / 8 + 12
    per_row = min(cycles(words, WIDTH, k, kind == SINGLES)) / WIDTH + k / 8 + 1.5 * groups
    # Scanning all centres also renews every bound, which is worth as much again.
    sparse_limit = max(per_row / per_group / 2 - 1, 0) if groups > 4 and k > 32 else 0
    threads = max(min(threads, int(n * (per_row + 10)) // _LEAST_THREAD_CYCLES), 1)
    chunk = _chunk_rows(n, groups if shift else 0, per_row, threads)
    rows, chunks, values, floor = padded(n, WIDTH), -(-n // chunk), k * padded(d, OCTET), Floor()
    fit = in_order(
        Fit, k=k, shift=shift, groups=groups, chunk=chunk, chunks=chunks, threads=threads,
        sparse_limit=float(sparse_limit), counts_bytes=counts_bytes,
        **floor.take(
            Fit, upper=rows, lower=rows * groups, moved=rows, moved_from=rows, moved_to=rows,
            move_counts=chunks, centers=values, lifts=k, means=values, sums=values,
            anchors=values * (not counts_bytes), arrivals=values * counts_bytes,
            ledger=k * LEDGER, sizes=k, needs=k, drifts=k + groups + 32, history=HISTORY_ROWS,
        ),
    )  # fmt: skip
    listed, sparse = chunk + 2 * WIDTH, chunk + 2 * WIDTH + groups if sparse_limit else 0
    desk = {
        "tile": padded(d, STEP) * WIDTH,
        "squares": (k + SPARE_CENTERS) * WIDTH,
        "active": listed,
        "found": listed,
        "found_rival": listed,
        "pending": listed,
        "flags": groups * (listed // WIDTH + WIDTH),
    } | dict.fromkeys(["listed", "blocks", "ends", "nearest", "least", "second", "rival"], sparse)
    desks = [
        in_order(Desk, **floor.take(Desk, **desk), pending_count=0, surcharge=0)
        for _ in range(threads)
    ]
    panel = plan_panel(floor, d, k)
    wants_grouping = shift > 0 and groups > 2 and n >= max(8 * k, 2048)
    return Plan(floor.size, fit, panel, desks, np.arange(k, dtype=np.int32), wants_grouping, shift)


def _chunk_rows(n: int, groups: int, cycles_per_row: float, threads: int) -> int:
    """Enough to fill tiles for each group, and few enough for the cache, Ctrl-C and fair shares."""
    rows = min(max(256 * groups, 2048), 16384, int(_MOST_CHUNK_CYCLES / cycles_per_row) + 1)
    least_chunks = 6 * threads if threads > 1 else 1
    return padded(min(rows, -(-n // least_chunks)), WIDTH)


def _group_shift(words: int, k: int) -> int:
    """Bounds are finer where a distance costs more, from one per row to one per row and centre."""
    if words >= 96 and k <= 32:
        return 0
    if k * (words + 3) <= 2400:
        return k.bit_length()
    return 4 if words >= 64 else 5
