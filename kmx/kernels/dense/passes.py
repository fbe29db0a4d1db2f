"""The loop of a Lloyd fit: assign the rows chunk by chunk, then update the clusters."""

from kmx.kernels import simd
from kmx.kernels.dense.assignment import assign_chunk
from kmx.kernels.dense.drifts import set_rival_drifts
from kmx.kernels.dense.quantized import AS_FLOAT32
from kmx.kernels.dense.state import (
    HISTORY_ROWS,
    INT16_PENALTY,
    PASSES,
    SSE,
    STATS,
    LloydScratch,
    LloydState,
)
from kmx.kernels.dense.sums import would_contend
from kmx.kernels.dense.update import export_means, mean_length, quantize_centers, update_clusters
from kmx.kernels.simd import WIDTH, entry, helper, inline_helper
from kmx.kernels.task_queue import PHASE, pause, run_tasks, start_phase

NEW, _QUANTIZING, _ASSIGNING, _ASSIGNED, _UPDATING, _UPDATED = range(6)
CONVERGED, LABELLED, AT_LAST_PASS, NEEDS_FLOAT32 = range(1, 5)  # Why a fit has paused.

_SHARED_UPDATE = 2**15  # Values in an update that is worth several threads.


@entry
def run_lloyd_tasks(fit: LloydState, scratch: LloydScratch, thread: int, starts_phase: bool) -> int:
    return run_tasks(fit, scratch, thread, starts_phase, _do_task, _start_next_phase)


@inline_helper
def _do_task(fit: LloydState, scratch: LloydScratch, task: int, tasks: int) -> int:
    """Returns about how many multiply-adds it took."""
    if fit.queue[PHASE] == _ASSIGNING:
        assign_chunk(fit, scratch, task)
        return fit.chunk * (fit.k + 16) * (fit.qrows.words + 8) + 32 * max(scratch.int16_penalty, 0)
    if fit.queue[PHASE] == _QUANTIZING:
        quantize_centers(fit, fit.k * task // tasks, fit.k * (task + 1) // tasks)
    else:
        update_clusters(
            fit, scratch, _first_cluster(fit, task, tasks), _first_cluster(fit, task + 1, tasks)
        )
    return 64 * fit.k * fit.source.width


@inline_helper
def _first_cluster(fit: LloydState, task: int, tasks: int) -> int:
    """Divide the clusters so that each task has about as many rows."""
    if task == tasks:
        return fit.k
    j = rows = 0
    while j < fit.k and (rows + fit.sizes[j] // 2) * tasks < fit.source.n * task:
        j, rows = j + 1, rows + fit.sizes[j]
    return j


@helper
def _start_next_phase(fit: LloydState) -> None:
    """QUANTIZING, then ASSIGNING and UPDATING in turn. A pause leaves ASSIGNED or UPDATED."""
    queue, phase = fit.queue, fit.queue[PHASE]
    if phase == NEW:
        return start_phase(queue, _QUANTIZING, fit.threads)
    if phase == _ASSIGNING:
        fit.move_counts[0] = _count_moves(fit)
        if fit.last_pass == 0 or _has_empty_cluster(fit):
            return pause(queue, _ASSIGNED, LABELLED)
    if phase in (_ASSIGNING, _ASSIGNED):
        return _start_update(fit, fit.move_counts[0])
    int16_penalty, queue[INT16_PENALTY] = queue[INT16_PENALTY], 0
    set_rival_drifts(fit)
    if phase == _UPDATING:
        _record_pass(fit)
        if queue[PASSES] >= fit.last_pass:
            export_means(fit)
            return pause(queue, _UPDATED, AT_LAST_PASS)
        tolerated = (fit.source.n + 256) * fit.qrows.words // 4
        if fit.qrows.kind != AS_FLOAT32 and queue[PASSES] > 1 and int16_penalty > tolerated:
            return pause(queue, _UPDATED, NEEDS_FLOAT32)
    return start_phase(queue, _ASSIGNING, fit.chunks)


@inline_helper
def _start_update(fit: LloydState, moves: int) -> None:
    if moves == 0:
        _record_pass(fit)
        export_means(fit)
        return pause(fit.queue, _ASSIGNED, CONVERGED)
    is_shared = (moves + fit.k) * (fit.source.d + 16) > _SHARED_UPDATE and not would_contend(fit)
    return start_phase(fit.queue, _UPDATING, min(fit.threads, fit.k) if is_shared else 1)


@inline_helper
def _count_moves(fit: LloydState) -> int:
    """Count the pass, bring the sizes up to date, and join the chunks' lists of moves."""
    sizes, moved, moved_from = fit.sizes, fit.moved, fit.moved_from
    fit.queue[PASSES] += 1
    if fit.queue[PASSES] == 1:
        _count_sizes(fit)
        return fit.source.n
    moves = 0
    for chunk in range(fit.chunks):
        for place in range(chunk * fit.chunk, chunk * fit.chunk + fit.move_counts[chunk]):
            i, old, new = moved[place], moved_from[place], fit.moved_to[place]
            moved[moves], moved_from[moves], fit.moved_to[moves] = i, old, new
            moves += 1
            sizes[old] -= 1
            sizes[new] += 1
    return moves


@inline_helper
def _count_sizes(fit: LloydState) -> None:
    """With few clusters each increment would wait for the last, so they are counted in lanes."""
    sizes, labels, n = fit.sizes, fit.labels, fit.source.n
    whole = n & -WIDTH if fit.k <= 8 else 0
    for j in range(fit.k):
        counts = simd.splat(0)
        for i in range(0, whole, WIDTH):
            counts = simd.where(simd.load(labels, i) == j, counts + 1, counts)
        sizes[j] = simd.lane_sum(counts)
    for i in range(whole, n):
        sizes[labels[i]] += 1


@inline_helper
def _has_empty_cluster(fit: LloydState) -> bool:
    empty = 0
    for j in range(fit.k):
        empty += fit.sizes[j] == 0
    return empty > 0


@helper
def _record_pass(fit: LloydState) -> None:
    """On the sphere, a cluster's sum of cosine distances is its SSE / (1 + its mean's length)."""
    objective, passes = 0.0, fit.queue[PASSES]
    for j in range(fit.k):
        sse = fit.stats[STATS * j + SSE]
        objective += sse / (1 + mean_length(fit, j)) if fit.is_spherical else sse
    fit.history[(passes - 1) % HISTORY_ROWS] = objective / fit.source.divisor / fit.source.divisor
