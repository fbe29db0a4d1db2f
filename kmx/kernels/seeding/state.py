"""What k-means++ keeps between its rounds."""

from functools import lru_cache
from typing import Any

from kmx.kernels.dense.products import STEP
from kmx.kernels.dense.sketch import SPARE_CENTERS, Panel, Sketch, plan_panel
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

RUN = 128  # Rows whose shares are totalled together.
BATCH = 32 * RUN  # Rows that are compared before any of them is measured in full.


@struct
class Seeding:
    """Attributes:
    drawn, centers: The present candidates' rows, and their values in the units of X.
    squares, reach: Per row, the squared distance to its nearest centre, and the root of that
        in the sketch's units.
    shares, totals: Each row's chance of being drawn, and the sum for each run of rows.
    tiles: If `keeps_tiles`, all rows transposed, which for short ones outweighs a comparison.
    nearer: Per block of 16 rows and candidate, a bit for each row that may be nearer to it.
    gains: Per task and candidate, 16 parts each of the least and the most that SSE falls by.
    """

    room: Bytes
    source: Source
    sketch: Sketch
    panel: Panel
    board: Longs
    uniforms: Doubles
    chosen: Integers
    power: float
    k: int
    candidates: int
    runs: int
    tasks: int
    keeps_tiles: bool
    tiles: Singles
    drawn: Integers
    centers: Doubles
    squares: Doubles
    reach: Singles
    shares: Doubles
    totals: Doubles
    nearer: Integers
    gains: Doubles


@struct
class Desk:
    room: Bytes
    rows: Integers
    blocks: Integers
    tile: Singles
    squares: Singles


@lru_cache(256)
def plan_seeding(
    n: int, d: int, words: int, k: int, candidates: int, keeps_tiles: bool, threads: int
) -> tuple[Any, ...]:
    """The size of the room, and the members of the seeding, its panel and its desks."""
    rows, floor = padded(n, RUN), Floor()
    runs, effort = rows // RUN, rows * (words + 16)
    threads = max(min(threads, effort >> 17, effort * k >> 23), 1)
    tasks = min(max(effort * candidates >> 28, 4 * threads if threads > 1 else 1), runs)
    members = in_order(
        Seeding, k=k, candidates=candidates, runs=runs, tasks=tasks, keeps_tiles=keeps_tiles,
        **floor.take(
            Seeding, drawn=candidates, centers=candidates * padded(d, OCTET), squares=rows,
            reach=rows, shares=rows, totals=runs, nearer=rows // WIDTH * candidates,
            gains=tasks * candidates * 2 * WIDTH, tiles=rows * words * keeps_tiles,
        ),
    )  # fmt: skip
    tile, squares = padded(d, STEP) * WIDTH, (candidates + SPARE_CENTERS) * WIDTH
    desks = [
        floor.take(
            Desk,
            rows=min(rows, BATCH) + 2 * WIDTH,
            blocks=BATCH // WIDTH,
            tile=tile,
            squares=squares,
        )
        for _ in range(threads)
    ]
    panel = plan_panel(floor, d, candidates)
    return floor.size, members, panel, [in_order(Desk, **desk) for desk in desks]
