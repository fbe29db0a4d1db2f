"""The structs of the search: its float32 copy of the rows, and the partition that it changes."""

from kmx.kernels.simd.lanes import WIDTH
from kmx.kernels.simd.structs import Doubles, Integers, Longs, Singles, struct

GROUP = WIDTH * WIDTH
"""Sixteen consecutive rows are a block, and sixteen blocks a group."""

SCANS, BLOCKS, ROWS, MOVES, SWAPS = range(5)
"""The places in `State.counts`."""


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
