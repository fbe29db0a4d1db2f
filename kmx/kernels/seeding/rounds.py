"""k-means++ seeding (Arthur and Vassilvitskii, 2007), plain or greedy.

Each row's squared distance to its nearest centre is kept in float64. Narrow distances show which
few rows a candidate may be nearer to, and bound its gain, so only those rows are measured in full.
"""

import numpy as np

from kmx.core.arrays import Array, Matrix
from kmx.kernels.dense.narrowing import place_center
from kmx.kernels.dense.sketch import Panel, Sketch, note_extremes
from kmx.kernels.seeding.candidates import (
    best_candidate,
    block_weights,
    candidate_square,
    compare_candidates,
    keep_tiles,
)
from kmx.kernels.seeding.state import BATCH, RUN, Desk, Seeding, plan_seeding
from kmx.kernels.simd.helpers import entry, helper, inline_helper
from kmx.kernels.simd.lanes import (
    WIDTH,
    lane_numbers,
    lane_sum,
    load,
    splat,
    sqrt,
    store,
    to_singles,
)
from kmx.kernels.simd.machine import OCTET, append_set, prefetch, store_octet
from kmx.kernels.simd.structs import Doubles, new_room
from kmx.kernels.source import Source, prefetch_row, read_octet, source_row, weight_of
from kmx.kernels.threads import (
    PHASE,
    ROUNDS,
    TALLY,
    new_board,
    pause,
    post,
    serve,
    work_until_paused,
)

_NEW, _WEIGHING, _COMPARING, _ADOPTING = range(4)
_DONE = 1  # Why the work has paused.
_BEST = TALLY  # On the board: the candidate that is adopted.
_MOST_KEPT_WORDS = 48


def spread_rows(
    source: Source, sketch: Sketch, uniforms: Matrix, power: float, spare_bytes: int, threads: int
) -> Array:
    """The rows that k-means++ picks, given a uniform number per centre and candidate."""
    k, candidates = uniforms.shape
    n, words = source.n, sketch.words
    keeps_tiles = words <= _MOST_KEPT_WORDS and 4 * words * n <= spare_bytes
    size, members, panel, desks = plan_seeding(
        n, source.d, words, k, candidates, keeps_tiles, threads
    )
    room, chosen = new_room(size), np.empty(k, np.int32)
    seeding = Seeding(
        room, source, sketch, Panel(room, *panel), new_board(),
        np.ascontiguousarray(uniforms, np.float64), chosen, float(power), *members,
    )  # fmt: skip
    work_until_paused(_work, seeding, [Desk(room, *desk) for desk in desks])
    return chosen


@entry
def _work(seeding: Seeding, desk: Desk, opens: bool) -> int:
    return serve(seeding, desk, opens, _do_task, _open_next_phase)


@inline_helper
def _do_task(seeding: Seeding, desk: Desk, task: int, tasks: int) -> int:
    phase, gains = seeding.board[PHASE], seeding.gains + task * seeding.candidates * 2 * WIDTH
    note_extremes(seeding.sketch, seeding.panel, seeding.candidates)
    for place in range(seeding.candidates * 2 * WIDTH if phase == _COMPARING else 0):
        gains[place] = 0
    start, stop = RUN * (seeding.runs * task // tasks), RUN * (seeding.runs * (task + 1) // tasks)
    for first in range(start, stop, BATCH):
        end = min(min(first + BATCH, stop), seeding.source.n)
        if phase == _WEIGHING:
            _weigh(seeding, desk, first, end)
        elif seeding.board[ROUNDS] > 1 and (phase == _COMPARING or seeding.candidates == 1):
            compare_candidates(seeding, desk, first, end, gains)
        if phase == _ADOPTING:
            _adopt(seeding, desk, first, end)
    return (stop - start) * (seeding.sketch.words + 16) * (seeding.candidates + 16)


@helper
def _open_next_phase(seeding: Seeding) -> None:
    board, phase, step = seeding.board, seeding.board[PHASE], seeding.board[ROUNDS]
    if phase == _NEW:
        return post(board, _WEIGHING, seeding.tasks)
    if phase == _COMPARING:
        board[_BEST] = best_candidate(seeding)
    else:
        count = seeding.candidates if step else 1
        for c in range(count):
            _draw(seeding, c, seeding.uniforms[step * seeding.candidates + c])
        board[ROUNDS], board[_BEST] = step + 1, 0
        if count > 1:
            return post(board, _COMPARING, seeding.tasks)
    seeding.chosen[board[ROUNDS] - 1] = seeding.drawn[board[_BEST]]
    if board[ROUNDS] == seeding.k:
        return pause(board, _ADOPTING, _DONE)
    return post(board, _ADOPTING, seeding.tasks)


@inline_helper
def _draw(seeding: Seeding, c: int, uniform: float) -> None:
    """Make candidate c the first row whose running sum of shares exceeds `uniform` of them all."""
    source, total = seeding.source, 0.0
    for run in range(seeding.runs):
        total += seeding.totals[run]
    run, rest = _passing(seeding.totals, seeding.runs, uniform * total)
    i = run * RUN + _passing(seeding.shares + run * RUN, np.intp(RUN), rest)[0]
    center, seeding.drawn[c] = seeding.centers + c * source.width, i
    row = source_row(source, i)
    for f in range(0, source.d, OCTET):
        store_octet(center, f, read_octet(row, source.form, f, source.d) / source.divisor)
    place_center(source, seeding.sketch, seeding.panel, c, center, 0.0)


@helper
def _passing(shares: Doubles, count: int, rest: float) -> tuple[int, float]:
    """The share in which `rest` runs out, and how far in. Rounding never picks a share of 0."""
    found, into = 0, rest
    for place in range(count):
        if shares[place] > 0:
            found, into, rest = place, rest, rest - shares[place]
            if rest < 0:
                break
    return found, into


@helper
def _total_run(seeding: Seeding, run: int) -> None:
    total = splat(0.0)
    for i in range(run * RUN, run * RUN + RUN, WIDTH):
        total += load(seeding.shares, i)
    seeding.totals[run] = lane_sum(total)


@helper
def _weigh(seeding: Seeding, desk: Desk, first: int, end: int) -> None:
    """The first centre is drawn by weight alone."""
    for i in range(first, end):
        seeding.squares[i], seeding.shares[i] = np.inf, weight_of(seeding.source, i)
    for i in range(first, end, RUN):
        _total_run(seeding, i // RUN)
    if seeding.keeps_tiles:
        keep_tiles(seeding, desk, first, end)


@helper
def _adopt(seeding: Seeding, desk: Desk, first: int, end: int) -> None:
    """Bring these rows up to date with the new centre."""
    source, c, rows, blocks = seeding.source, seeding.board[_BEST], desk.rows, desk.blocks
    count = touched = 0
    for i in range(first, end, WIDTH):
        bits = (
            seeding.nearer[(i >> 4) * seeding.candidates + c] if seeding.board[ROUNDS] > 1 else -1
        )
        is_nearer = ((splat(bits) >> lane_numbers()) & 1 == 1) & (lane_numbers() < end - i)
        count = append_set(rows, count, i, is_nearer)
        blocks[touched] = i
        touched += bits != 0
    ahead = min(2**12 // source.row_bytes + 1, 12)
    for place in range(-ahead, count):
        if place + ahead < count:
            prefetch_row(source, np.intp(rows[place + ahead]))
            prefetch(seeding.squares + rows[place + ahead])
        if place >= 0:
            row = np.intp(rows[place])
            seeding.squares[row] = min(seeding.squares[row], candidate_square(seeding, row, c))
    for place in range(touched):
        _renew_shares(seeding, np.intp(blocks[place]))
        if place + 1 == touched or blocks[place] // RUN != blocks[place + 1] // RUN:
            _total_run(seeding, blocks[place] // RUN)


@inline_helper
def _renew_shares(seeding: Seeding, i: int) -> None:
    """Bring the reach and shares of the sixteen rows from i into line with their squares."""
    source, scale = seeding.source, seeding.sketch.scale * seeding.source.divisor
    squares = load(seeding.squares, i) * scale * scale
    store(seeding.reach, i, sqrt(to_singles(squares)))
    store(seeding.shares, i, squares)
    if seeding.power == 1:
        store(seeding.shares, i, sqrt(squares))
    elif seeding.power != 2:
        for row in range(i, i + WIDTH):
            seeding.shares[row] **= seeding.power / 2
    if source.is_weighted:
        store(seeding.shares, i, load(seeding.shares, i) * block_weights(source, i))
