"""The search's single-row moves on their own."""

from kmx.core.arrays import Vector
from kmx.kernels import simd
from kmx.kernels.search.layout import SearchRows, SearchState
from kmx.kernels.search.moves import refresh, sweep
from kmx.kernels.simd import entry


@entry
def sweep_rows(
    rows: SearchRows, state: SearchState, sums: Vector, objectives: Vector
) -> tuple[int, bool]:
    """Write the SSE after each sweep. Return their number, and whether the last moved no row."""
    sse = refresh(rows, state, simd.pointer_to(sums))
    for count in range(len(objectives)):
        gain = sweep(rows, state)
        objectives[count] = sse = sse - gain
        if gain == 0:
            return count + 1, True
    return len(objectives), False
