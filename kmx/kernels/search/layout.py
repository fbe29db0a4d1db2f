"""The structs of the search: its float32 copy of the rows, and the partition that it changes."""

from kmx.kernels.simd import WIDTH, F32Ptr, F64Ptr, I32Ptr, I64Ptr, struct

SUPERBLOCK = WIDTH * WIDTH
"""Sixteen consecutive rows are a block, and sixteen blocks a superblock."""

SCANS, BLOCKS, ROWS, MOVES, SWEEPS, SWAPS = range(6)
"""The fields of `SearchState.counts`."""


@struct
class SearchRows:
    """Rows in units that make the start's mean squared distance 1. Nothing here changes.

    Attributes:
        values: One row each, with an even number of columns.
        blocks: As [block][column][row in block]. The last row fills the last superblock.
        block_means: Each block's mean, as [superblock][column][block in superblock].
        radii: Per block, the distance from its mean to its farthest row.
        max_weights: Per block, its largest weight.
    """

    n: int
    d: int
    superblocks: int
    values: F32Ptr
    weights: F32Ptr
    blocks: F32Ptr
    block_means: F32Ptr
    radii: F32Ptr
    max_weights: F32Ptr


@struct
class SearchState:
    """A partition with one empty cluster to spare. One copy of `memory` saves or restores it.

    Attributes:
        slots: k + 1, rounded up to whole vectors.
        size: The length of `memory`, in which all arrays but `counts` lie.
        removal_gain: Per row and unit of weight, the fall in SSE if the row leaves its cluster.
        insertion_cost: Likewise, a lower bound on the rise if the row joins any other cluster.
        max_insertion: Per block, at least its largest `insertion_cost`.
        centers: In blocks of sixteen, like the rows.
        mass: Each cluster's weight in float32; `exact_mass` has it in float64.
        member_blocks: Per cluster and superblock, a bit for each block that may hold a row of it.
        moved: A bit per cluster that changed since it was last compared with the rows.
        active_blocks: Per superblock, a bit for each block with a row that may gain by a move.
        counts: The work so far.
    """

    k: int
    slots: int
    size: int
    memory: I32Ptr
    labels: I32Ptr
    removal_gain: F32Ptr
    insertion_cost: F32Ptr
    max_insertion: F32Ptr
    centers: F32Ptr
    mass: F32Ptr
    exact_mass: F64Ptr
    sizes: I32Ptr
    member_blocks: I32Ptr
    moved: I32Ptr
    active_blocks: I32Ptr
    counts: I64Ptr
