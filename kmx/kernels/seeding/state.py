"""What k-means++ keeps between its rounds."""

from functools import lru_cache
from typing import Any

from kmx.kernels import simd
from kmx.kernels.dense.quantized import SPARE_CENTERS, QuantizedCenters, QuantizedRows, plan_centers
from kmx.kernels.simd import F64_WIDTH, WIDTH, F32Ptr, F64Ptr, I32Ptr, I64Ptr, U8Ptr, struct
from kmx.kernels.source import RowSource, padded

SEGMENT = 128  # Rows whose chances are totalled together.
BATCH = 32 * SEGMENT  # Rows that are compared before any of them is measured exactly.


@struct
class SeedingState:
    """Each round draws candidate rows, and makes the best of them a centre.

    Attributes:
        drawn, centers: The present candidates' rows, and their values in the units of X.
        squares: Per row, the squared distance to its nearest centre.
        distances: Their roots, scaled like the quantised rows.
        chances, totals: Each row's unnormalised chance of being drawn, and the sum per segment.
        tiles: If `caches_tiles`, all rows transposed. Words are read in twos, hence a spare one.
        nearer: Per block of 16 rows and candidate, a bit for each row that may be nearer to it.
        gains: Per task and candidate, vectors that total a lower and an upper bound on its gain.
    """

    buffer: U8Ptr
    source: RowSource
    qrows: QuantizedRows
    qcenters: QuantizedCenters
    queue: I64Ptr
    uniforms: F64Ptr
    chosen: I32Ptr
    power: float
    k: int
    candidates: int
    segments: int
    tasks: int
    threads: int
    caches_tiles: bool
    tiles: F32Ptr
    drawn: I32Ptr
    centers: F64Ptr
    squares: F64Ptr
    distances: F32Ptr
    chances: F64Ptr
    totals: F64Ptr
    nearer: I32Ptr
    gains: F64Ptr


@struct
class SeedingScratch:
    buffer: U8Ptr
    rows: I32Ptr
    blocks: I32Ptr
    tile: F32Ptr
    squares: F32Ptr


@lru_cache(256)
def plan_seeding(
    n: int, d: int, words: int, k: int, candidates: int, caches_tiles: bool, threads: int
) -> tuple[Any, ...]:
    """The buffer's size, the tasks, and the members of the state, its centres and scratches."""
    rows, layout = padded(n, SEGMENT), simd.BufferLayout()
    segments, work = rows // SEGMENT, rows * (words + 16)
    threads = max(min(threads, work >> 17, work * k >> 23), 1)
    tasks = min(max(work * candidates >> 28, 4 * threads if threads > 1 else 1), segments)
    arrays = layout.reserve(
        SeedingState, drawn=candidates, centers=candidates * padded(d, F64_WIDTH), squares=rows,
        distances=rows, chances=rows, totals=segments, nearer=rows // WIDTH * candidates,
        gains=tasks * candidates * 2 * WIDTH, tiles=(rows * words + WIDTH) * caches_tiles,
    )  # fmt: skip
    members = simd.in_order(
        SeedingState, k=k, candidates=candidates, segments=segments, tasks=tasks, threads=threads,
        caches_tiles=caches_tiles, **arrays,
    )  # fmt: skip
    counts = {
        "rows": min(rows, BATCH) + 2 * WIDTH,
        "blocks": BATCH // WIDTH,
        "tile": padded(d, simd.TRANSPOSE_STEP) * WIDTH,
        "squares": (candidates + SPARE_CENTERS) * WIDTH,
    }
    scratches = [
        simd.in_order(SeedingScratch, **layout.reserve(SeedingScratch, **counts))
        for _ in range(threads)
    ]
    qcenters = plan_centers(layout, d, candidates)
    return layout.size, tasks, members, qcenters, scratches
