"""The loop of a Lloyd fit: assign the rows chunk by chunk, then update the clusters."""

from kmx.kernels.dense.assignment import assign_chunk
from kmx.kernels.dense.sketch import SINGLES
from kmx.kernels.dense.state import HISTORY_ROWS, LEDGER, PASSES, SPREAD, SURCHARGE, Desk, Fit
from kmx.kernels.dense.sums import would_contend
from kmx.kernels.dense.update import mean_length, place_centers, report_means, update_clusters
from kmx.kernels.simd.helpers import entry, helper, inline_helper
from kmx.kernels.simd.lanes import WIDTH, lane_sum, load, splat, where
from kmx.kernels.threads import PHASE, pause, post, serve

NEW, _PLACING, _ASSIGNING, _ASSIGNED, _UPDATING, _UPDATED = range(6)
CONVERGED, LABELLED, AT_LAST_PASS, TOO_COARSE = range(1, 5)  # Why a fit has paused.

_SHARED_UPDATE = 2**15  # Values in an update that is worth sharing out.


@entry
def work_on_fit(fit: Fit, desk: Desk, opens: bool) -> int:
    return serve(fit, desk, opens, _do_task, _open_next_phase)


@inline_helper
def _do_task(fit: Fit, desk: Desk, task: int, tasks: int) -> int:
    """Returns its effort, roughly in products."""
    if fit.board[PHASE] == _ASSIGNING:
        assign_chunk(fit, desk, task)
        return fit.chunk * (fit.k + 16) * (fit.sketch.words + 8) + 32 * max(desk.surcharge, 0)
    if fit.board[PHASE] == _PLACING:
        place_centers(fit)
    else:
        update_clusters(
            fit, desk, _first_cluster(fit, task, tasks), _first_cluster(fit, task + 1, tasks)
        )
    return 64 * fit.k * fit.source.width


@inline_helper
def _first_cluster(fit: Fit, task: int, tasks: int) -> int:
    """Share out the clusters so that each task has about as many rows."""
    if task == tasks:
        return fit.k
    j = rows = 0
    while j < fit.k and (rows + fit.sizes[j] // 2) * tasks < fit.source.n * task:
        j, rows = j + 1, rows + fit.sizes[j]
    return j


@helper
def _open_next_phase(fit: Fit) -> None:
    """PLACING, then ASSIGNING and UPDATING in turn. After a pause it is ASSIGNED or UPDATED."""
    board, phase = fit.board, fit.board[PHASE]
    if phase == NEW:
        return post(board, _PLACING, 1)
    if phase == _ASSIGNING:
        fit.move_counts[0] = _count_moves(fit)
        if fit.last_pass == 0 or _has_empty_cluster(fit):
            return pause(board, _ASSIGNED, LABELLED)
    if phase in (_ASSIGNING, _ASSIGNED):
        return _open_update(fit, fit.move_counts[0])
    surcharge, board[SURCHARGE] = board[SURCHARGE], 0
    if phase == _UPDATING:
        _record_pass(fit)
        _note_group_drifts(fit)
        if board[PASSES] >= fit.last_pass:
            report_means(fit)
            return pause(board, _UPDATED, AT_LAST_PASS)
        tolerated = (fit.source.n + 256) * fit.sketch.words // 4
        if fit.sketch.kind != SINGLES and board[PASSES] > 1 and surcharge > tolerated:
            return pause(board, _UPDATED, TOO_COARSE)
    return post(board, _ASSIGNING, fit.chunks)


@inline_helper
def _open_update(fit: Fit, moves: int) -> None:
    if moves == 0:
        _record_pass(fit)
        report_means(fit)
        return pause(fit.board, _ASSIGNED, CONVERGED)
    is_shared = (moves + fit.k) * (fit.source.d + 16) > _SHARED_UPDATE and not would_contend(fit)
    return post(fit.board, _UPDATING, min(fit.threads, fit.k) if is_shared else 1)


@inline_helper
def _count_moves(fit: Fit) -> int:
    """Count the pass, bring the sizes up to date, and join the chunks' lists of moves."""
    sizes, moved, moved_from = fit.sizes, fit.moved, fit.moved_from
    fit.board[PASSES] += 1
    if fit.board[PASSES] == 1:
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
def _count_sizes(fit: Fit) -> None:
    """With few clusters each increment would wait for the last, so they are counted in lanes."""
    sizes, labels, n = fit.sizes, fit.labels, fit.source.n
    whole = n & -WIDTH if fit.k <= 8 else 0
    for j in range(fit.k):
        counts = splat(0)
        for i in range(0, whole, WIDTH):
            counts = where(load(labels, i) == j, counts + 1, counts)
        sizes[j] = lane_sum(counts)
    for i in range(whole, n):
        sizes[labels[i]] += 1


@inline_helper
def _has_empty_cluster(fit: Fit) -> bool:
    empty = 0
    for j in range(fit.k):
        empty += fit.sizes[j] == 0
    return empty > 0


@inline_helper
def _note_group_drifts(fit: Fit) -> None:
    group_drifts = fit.drifts + fit.k
    for group in range(fit.groups):
        group_drifts[group] = 0
    for j in range(fit.k):
        group_drifts[j >> fit.shift] = max(group_drifts[j >> fit.shift], fit.drifts[j])


@helper
def _record_pass(fit: Fit) -> None:
    """On the sphere, a cluster's sum of cosine distances is its SSE / (1 + its mean's length)."""
    objective, passes = 0.0, fit.board[PASSES]
    for j in range(fit.k):
        spread = fit.ledger[LEDGER * j + SPREAD]
        objective += spread / (1 + mean_length(fit, j)) if fit.is_spherical else spread
    fit.history[(passes - 1) % HISTORY_ROWS] = objective / fit.source.divisor / fit.source.divisor
