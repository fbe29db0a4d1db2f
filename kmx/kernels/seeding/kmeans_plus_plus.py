"""k-means++ seeding (Arthur and Vassilvitskii, 2007), plain or greedy.

Each row's squared distance to its nearest centre is kept in float64. Quantised distances show which
few rows a candidate may be nearer to, and bound its gain, so only those rows are measured exactly.
"""

import numpy as np

from kmx.core import progress
from kmx.core.arrays import Array, Matrix
from kmx.kernels import simd
from kmx.kernels.dense.quantized import QuantizedCenters, QuantizedRows, set_center_maxima
from kmx.kernels.dense.quantizer import quantize_center
from kmx.kernels.seeding.candidates import (
    best_candidate,
    block_weights,
    cache_tiles,
    candidate_square,
    compare_candidates,
)
from kmx.kernels.seeding.state import BATCH, SEGMENT, SeedingScratch, SeedingState, plan_seeding
from kmx.kernels.simd import F64_WIDTH, WIDTH, F64Ptr, entry, helper, inline_helper
from kmx.kernels.source import RowSource, prefetch_row, read_f64x8, source_row, weight_of
from kmx.kernels.task_queue import (
    ACCUMULATOR,
    PHASE,
    ROUNDS,
    new_queue,
    pause,
    run_tasks,
    run_until_paused,
    start_phase,
)

_NEW, _INITIALIZING, _COMPARING, _ADDING = range(4)
_DONE = 1  # Why the work has paused.
_BEST = ACCUMULATOR  # In the task queue: the candidate that becomes a centre.
_MAX_CACHED_WORDS = 48


def plus_plus_rows(
    source: RowSource,
    qrows: QuantizedRows,
    uniforms: Matrix,
    power: float,
    spare_bytes: int,
    threads: int,
) -> Array:
    """The rows that k-means++ picks, given a uniform number per centre and candidate."""
    k, candidates = uniforms.shape
    n, words = source.n, qrows.words
    caches_tiles = words <= _MAX_CACHED_WORDS and 4 * words * n <= spare_bytes
    size, tasks, members, qcenters, scratches = plan_seeding(
        n, source.d, words, k, candidates, caches_tiles, threads
    )
    buffer, chosen = simd.new_buffer(size), np.empty(k, np.int32)
    seeding = SeedingState(
        buffer, source, qrows, QuantizedCenters(buffer, *qcenters), new_queue(tasks),
        np.ascontiguousarray(uniforms, np.float64), chosen, float(power), *members,
    )  # fmt: skip
    scratches = [SeedingScratch(buffer, *scratch) for scratch in scratches]
    run_until_paused(_run_seeding_tasks, seeding, scratches, _report)
    return chosen


def _report(seeding: SeedingState, _: int) -> None:
    progress.report("Drawing the centres", seeding.queue.item(ROUNDS), seeding.k)


@entry
def _run_seeding_tasks(
    seeding: SeedingState, scratch: SeedingScratch, thread: int, starts_phase: bool
) -> int:
    return run_tasks(seeding, scratch, thread, starts_phase, _do_task, _start_next_phase)


@inline_helper
def _do_task(seeding: SeedingState, scratch: SeedingScratch, task: int, tasks: int) -> int:
    phase, gains = seeding.queue[PHASE], seeding.gains + task * seeding.candidates * 2 * WIDTH
    set_center_maxima(seeding.qrows, seeding.qcenters, seeding.candidates)
    for place in range(seeding.candidates * 2 * WIDTH if phase == _COMPARING else 0):
        gains[place] = 0
    start = SEGMENT * (seeding.segments * task // tasks)
    stop = SEGMENT * (seeding.segments * (task + 1) // tasks)
    for first in range(start, stop, BATCH):
        end = min(min(first + BATCH, stop), seeding.source.n)
        if phase == _INITIALIZING:
            _initialize(seeding, scratch, first, end)
        elif seeding.queue[ROUNDS] > 1 and (phase == _COMPARING or seeding.candidates == 1):
            compare_candidates(seeding, scratch, first, end, gains)
        if phase == _ADDING:
            _add_center(seeding, scratch, first, end)
    return (stop - start) * (seeding.qrows.words + 16) * (seeding.candidates + 16)


@helper
def _start_next_phase(seeding: SeedingState) -> None:
    queue, phase, step = seeding.queue, seeding.queue[PHASE], seeding.queue[ROUNDS]
    if phase == _NEW:
        return start_phase(queue, _INITIALIZING, seeding.tasks)
    if phase == _COMPARING:
        queue[_BEST] = best_candidate(seeding)
    else:
        count = seeding.candidates if step else 1
        for c in range(count):
            _draw(seeding, c, seeding.uniforms[step * seeding.candidates + c])
        queue[ROUNDS], queue[_BEST] = step + 1, 0
        if count > 1:
            return start_phase(queue, _COMPARING, seeding.tasks)
    seeding.chosen[queue[ROUNDS] - 1] = seeding.drawn[queue[_BEST]]
    if queue[ROUNDS] == seeding.k:
        return pause(queue, _ADDING, _DONE)
    return start_phase(queue, _ADDING, seeding.tasks)


@inline_helper
def _draw(seeding: SeedingState, c: int, uniform: float) -> None:
    """Make candidate c the first row whose cumulative chance exceeds `uniform` of the total."""
    source, total = seeding.source, 0.0
    for segment in range(seeding.segments):
        total += seeding.totals[segment]
    segment, rest = _search_cumulative(seeding.totals, seeding.segments, uniform * total)
    start = segment * SEGMENT
    i = start + _search_cumulative(seeding.chances + start, np.intp(SEGMENT), rest)[0]
    center, seeding.drawn[c] = seeding.centers + c * source.width, i
    row = source_row(source, i)
    for f in range(0, source.d, F64_WIDTH):
        values = read_f64x8(row, source.dtype_code, f, source.d)
        simd.store_f64x8(center, f, values / source.divisor)
    quantize_center(source, seeding.qrows, seeding.qcenters, c, center, 0.0)


@helper
def _search_cumulative(chances: F64Ptr, count: int, rest: float) -> tuple[int, float]:
    """The index at which `rest` runs out, and how far in. Rounding never picks a chance of 0."""
    found, into = 0, rest
    for place in range(count):
        if chances[place] > 0:
            found, into, rest = place, rest, rest - chances[place]
            if rest < 0:
                break
    return found, into


@helper
def _sum_segment(seeding: SeedingState, segment: int) -> None:
    total = simd.splat(0.0)
    for i in range(segment * SEGMENT, segment * SEGMENT + SEGMENT, WIDTH):
        total += simd.load(seeding.chances, i)
    seeding.totals[segment] = simd.lane_sum(total)


@helper
def _initialize(seeding: SeedingState, scratch: SeedingScratch, first: int, end: int) -> None:
    """The first centre is drawn by weight alone."""
    for i in range(first, end):
        seeding.squares[i], seeding.chances[i] = np.inf, weight_of(seeding.source, i)
    for i in range(first, end, SEGMENT):
        _sum_segment(seeding, i // SEGMENT)
    if seeding.caches_tiles:
        cache_tiles(seeding, scratch, first, end)


@helper
def _add_center(seeding: SeedingState, scratch: SeedingScratch, first: int, end: int) -> None:
    """Bring these rows up to date with the new centre."""
    source, c, rows, blocks = seeding.source, seeding.queue[_BEST], scratch.rows, scratch.blocks
    count, touched, is_first = 0, 0, seeding.queue[ROUNDS] <= 1
    for i in range(first, end, WIDTH):
        bits = -1 if is_first else seeding.nearer[(i >> 4) * seeding.candidates + c]
        is_nearer = (simd.splat(bits) >> simd.lane_numbers()) & 1 == 1
        count = simd.append_where(rows, count, i, is_nearer & simd.first_lanes(end - i))
        blocks[touched] = i
        touched += bits != 0
    ahead = min(2**12 // source.row_bytes + 1, 12)
    for place in range(-ahead, count):
        if place + ahead < count:
            prefetch_row(source, np.intp(rows[place + ahead]))
            simd.prefetch(seeding.squares + rows[place + ahead])
        if place >= 0:
            row = np.intp(rows[place])
            seeding.squares[row] = min(seeding.squares[row], candidate_square(seeding, row, c))
    for place in range(touched):
        _update_chances(seeding, np.intp(blocks[place]))
        if place + 1 == touched or blocks[place] // SEGMENT != blocks[place + 1] // SEGMENT:
            _sum_segment(seeding, blocks[place] // SEGMENT)


@inline_helper
def _update_chances(seeding: SeedingState, i: int) -> None:
    """Work out the distances and chances of the sixteen rows from i, from their squares."""
    source, scale = seeding.source, seeding.qrows.scale * seeding.source.divisor
    squares = simd.load(seeding.squares, i) * scale * scale
    simd.store(seeding.distances, i, simd.sqrt(simd.to_float32(squares)))
    simd.store(seeding.chances, i, squares)
    if seeding.power == 1:
        simd.store(seeding.chances, i, simd.sqrt(squares))
    elif seeding.power != 2:
        for row in range(i, i + WIDTH):
            seeding.chances[row] **= seeding.power / 2
    if source.is_weighted:
        simd.store(seeding.chances, i, simd.load(seeding.chances, i) * block_weights(source, i))
