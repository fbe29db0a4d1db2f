"""k-means++ seeding (Arthur and Vassilvitskii, 2007), plain or greedy.

Each row's squared distance to its nearest centre is kept in float64. Narrow distances show which
few rows a candidate may be nearer to, and bound its gain, so only those rows are measured in full.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from kmx.core.arrays import Array, Matrix
from kmx.kernels.exact import byte_square, exact_square
from kmx.kernels.language.helpers import entry, helper, inline_helper
from kmx.kernels.language.lanes import (
    WIDTH,
    add_product,
    add_square,
    as_bits,
    broadcast,
    lane_numbers,
    lane_sum,
    load,
    mask_bits,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    to_doubles,
    to_singles,
    where,
    zeros,
)
from kmx.kernels.language.machine import (
    OCTET,
    append_set,
    dot_pairs,
    prefetch,
    reinterpret,
    scratch,
    store_octet,
)
from kmx.kernels.language.structs import (
    Bytes,
    Doubles,
    Floor,
    Integers,
    Longs,
    Singles,
    in_order,
    new_room,
    struct,
)
from kmx.kernels.lloyd.narrowing import place_center
from kmx.kernels.lloyd.products import STEP
from kmx.kernels.lloyd.sketch import (
    BYTES,
    SINGLES,
    SPARE_CENTERS,
    Panel,
    Sketch,
    note_extremes,
    plan_panel,
    square_limit,
)
from kmx.kernels.lloyd.tiles import tile_squares, transpose_tile
from kmx.kernels.points import Points
from kmx.kernels.source import (
    Source,
    padded,
    prefetch_row,
    read_octet,
    row_address,
    source_row,
    weight_of,
)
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
_BEST = TALLY  # On the board: the candidate that is adopted.
_RUN = 128  # Rows whose shares are totalled together.
_BATCH = 32 * _RUN  # Rows that are compared before any of them is measured in full.
_MOST_KEPT_WORDS = 48


@struct
class _Seeding:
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
class _Desk:
    room: Bytes
    rows: Integers
    blocks: Integers
    tile: Singles
    squares: Singles


def spread_rows(points: Points, uniforms: Matrix, power: float) -> Array:
    """The rows that k-means++ picks, given a uniform number per centre and candidate."""
    k, candidates = uniforms.shape
    n, words = points.n, points.sketch.words
    keeps_tiles = words <= _MOST_KEPT_WORDS and 4 * words * n <= points.spare_bytes()
    size, members, panel, desks = _plan(
        n, points.d, words, k, candidates, keeps_tiles, points.threads
    )
    room, chosen = new_room(size), np.empty(k, np.int32)
    seeding = _Seeding(
        room, points.source, points.sketch, Panel(room, *panel), new_board(),
        np.ascontiguousarray(uniforms, np.float64), chosen, float(power), *members,
    )  # fmt: skip
    work_until_paused(_work, seeding, [_Desk(room, *desk) for desk in desks])
    return chosen


@lru_cache(256)
def _plan(
    n: int, d: int, words: int, k: int, candidates: int, keeps_tiles: bool, threads: int
) -> tuple[Any, ...]:
    rows, floor = padded(n, _RUN), Floor()
    runs, effort = rows // _RUN, rows * (words + 16)
    threads = max(min(threads, effort >> 17, effort * k >> 23), 1)
    tasks = min(max(effort * candidates >> 28, 4 * threads if threads > 1 else 1), runs)
    members = in_order(
        _Seeding, k=k, candidates=candidates, runs=runs, tasks=tasks, keeps_tiles=keeps_tiles,
        **floor.take(
            _Seeding, drawn=candidates, centers=candidates * padded(d, OCTET), squares=rows,
            reach=rows, shares=rows, totals=runs, nearer=rows // WIDTH * candidates,
            gains=tasks * candidates * 2 * WIDTH, tiles=rows * words * keeps_tiles,
        ),
    )  # fmt: skip
    tile, squares = padded(d, STEP) * WIDTH, (candidates + SPARE_CENTERS) * WIDTH
    desks = [
        floor.take(
            _Desk,
            rows=min(rows, _BATCH) + 2 * WIDTH,
            blocks=_BATCH // WIDTH,
            tile=tile,
            squares=squares,
        )
        for _ in range(threads)
    ]
    panel = plan_panel(floor, d, candidates)
    return floor.size, members, panel, [in_order(_Desk, **desk) for desk in desks]


@entry
def _work(seeding: _Seeding, desk: _Desk, opens: bool) -> int:
    return serve(seeding, desk, opens, _do_task, _open_next_phase)


@inline_helper
def _do_task(seeding: _Seeding, desk: _Desk, task: int, tasks: int) -> int:
    phase, gains = seeding.board[PHASE], seeding.gains + task * seeding.candidates * 2 * WIDTH
    note_extremes(seeding.sketch, seeding.panel, seeding.candidates)
    for place in range(seeding.candidates * 2 * WIDTH if phase == _COMPARING else 0):
        gains[place] = 0
    start, stop = _RUN * (seeding.runs * task // tasks), _RUN * (seeding.runs * (task + 1) // tasks)
    for first in range(start, stop, _BATCH):
        end = min(min(first + _BATCH, stop), seeding.source.n)
        if phase == _WEIGHING:
            _weigh(seeding, desk, first, end)
        elif seeding.board[ROUNDS] > 1 and (phase == _COMPARING or seeding.candidates == 1):
            _compare(seeding, desk, first, end, gains)
        if phase == _ADOPTING:
            _adopt(seeding, desk, first, end)
    return (stop - start) * (seeding.sketch.words + 16) * (seeding.candidates + 16)


@helper
def _open_next_phase(seeding: _Seeding) -> None:
    board, phase, step = seeding.board, seeding.board[PHASE], seeding.board[ROUNDS]
    if phase == _NEW:
        return post(board, _WEIGHING, seeding.tasks)
    if phase == _COMPARING:
        board[_BEST] = _best_candidate(seeding)
    else:
        count = seeding.candidates if step else 1
        for c in range(count):
            _draw(seeding, c, seeding.uniforms[step * seeding.candidates + c])
        board[ROUNDS], board[_BEST] = step + 1, 0
        if count > 1:
            return post(board, _COMPARING, seeding.tasks)
    seeding.chosen[board[ROUNDS] - 1] = seeding.drawn[board[_BEST]]
    if board[ROUNDS] == seeding.k:
        return pause(board, _ADOPTING, 1)
    return post(board, _ADOPTING, seeding.tasks)


@inline_helper
def _draw(seeding: _Seeding, c: int, uniform: float) -> None:
    """Make candidate c the first row whose running sum of shares exceeds `uniform` of them all."""
    source, total = seeding.source, 0.0
    for run in range(seeding.runs):
        total += seeding.totals[run]
    run, rest = _passing(seeding.totals, seeding.runs, uniform * total)
    i = run * _RUN + _passing(seeding.shares + run * _RUN, np.intp(_RUN), rest)[0]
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
def _total_run(seeding: _Seeding, run: int) -> None:
    total = splat(0.0)
    for i in range(run * _RUN, run * _RUN + _RUN, WIDTH):
        total += load(seeding.shares, i)
    seeding.totals[run] = lane_sum(total)


@inline_helper
def _list_rows(desk: _Desk, first: int, end: int) -> None:
    for i in range(first, end + WIDTH, WIDTH):
        store(desk.rows, i - first, minimum(lane_numbers() + i, end - 1))


@helper
def _weigh(seeding: _Seeding, desk: _Desk, first: int, end: int) -> None:
    """The first centre is drawn by weight alone."""
    for i in range(first, end):
        seeding.squares[i], seeding.shares[i] = np.inf, weight_of(seeding.source, i)
    for i in range(first, end, _RUN):
        _total_run(seeding, i // _RUN)
    if seeding.keeps_tiles:
        _list_rows(desk, first, end)
        words = seeding.sketch.words
        for i in range(first, end, WIDTH):
            transpose_tile(seeding.sketch, desk.rows + (i - first), np.intp(WIDTH), desk.tile)
            for word in range(words):
                store(seeding.tiles, i * words + word * WIDTH, load(desk.tile, word * WIDTH))


@helper
def _compare(seeding: _Seeding, desk: _Desk, first: int, end: int, gains: Doubles) -> None:
    source, sketch, panel, count = seeding.source, seeding.sketch, seeding.panel, seeding.candidates
    keeps_tiles = seeding.keeps_tiles
    if not keeps_tiles:
        _list_rows(desk, first, end)
    for i in range(first, end, WIDTH):
        reach = load(seeding.reach, i)
        if not keeps_tiles:
            rows = desk.rows + (i - first)
            lengths, units = tile_squares(
                sketch, panel, rows, end - i, np.intp(0), count, desk.tile, desk.squares
            )
        elif sketch.kind == SINGLES:  # A row within reach of a candidate is no longer than this.
            lengths = units = reach + panel.longest
        else:
            lengths, units = load(sketch.lengths, i), load(sketch.units, i)
        limit = square_limit(sketch, panel, reach, lengths, units)
        for c in range(count):
            if keeps_tiles:
                squares = _kept_squares(seeding, i, c, lengths, units)
            else:
                squares = load(desk.squares, c * WIDTH)
            is_nearer = (squares <= limit) & (lane_numbers() < end - i)
            seeding.nearer[(i >> 4) * count + c] = mask_bits(is_nearer)
            if count > 1:  # The error is as large below the true square as above.
                low = to_doubles(
                    where(is_nearer, maximum(2 * reach * reach - limit - squares, 0), 0)
                )
                high = to_doubles(where(is_nearer, limit - squares, 0))
                if source.is_weighted:
                    weights = _block_weights(source, i)
                    low, high = low * weights, high * weights
                store(gains, 2 * c * WIDTH, load(gains, 2 * c * WIDTH) + low)
                store(gains, (2 * c + 1) * WIDTH, load(gains, (2 * c + 1) * WIDTH) + high)


@inline_helper
def _block_weights(source: Source, i: int) -> Any:
    """Those of the sixteen rows from i, with zeros after the last row."""
    if i + WIDTH <= source.n:
        return load(source.weights, i)
    last = scratch(np.float64)
    for r in range(WIDTH):
        last[r] = source.weights[i + r] if i + r < source.n else 0.0
    return load(last, 0)


@inline_helper
def _kept_squares(seeding: _Seeding, i: int, c: int, lengths: Any, units: Any) -> Any:
    """Narrow squares from the block of rows at i to one candidate."""
    sketch, panel, words = seeding.sketch, seeding.panel, seeding.sketch.words
    tile, center = seeding.tiles + i * words, panel.rows + c * sketch.panel_stride
    if sketch.kind == SINGLES:
        squares, singles = zeros(), reinterpret(center, np.float32)
        for word in range(words):
            squares = add_square(squares, load(tile, word * WIDTH), broadcast(singles, word))
        return squares
    even, odd, pairs = splat(0), splat(0), reinterpret(center, np.int32)
    for word in range(0, words, 2):  # After an odd word comes a zero of the centre's padding.
        even += dot_pairs(as_bits(load(tile, word * WIDTH)), broadcast(pairs, word))
        odd += dot_pairs(as_bits(load(tile, (word + 1) * WIDTH)), broadcast(pairs, word + 1))
    dots = to_singles(even + odd) * panel.units[c]
    return add_product(lengths * lengths + panel.bases[c], dots, units * -2)


@inline_helper
def _best_candidate(seeding: _Seeding) -> int:
    """The one that lowers SSE most, the first on a tie. Float64 decides if the bounds overlap."""
    count, gains, surely, contenders = seeding.candidates, seeding.gains, 0.0, 0
    for c in range(2 * count):
        total = 0.0
        for task in range(seeding.tasks):
            total += lane_sum(load(gains, (task * 2 * count + c) * WIDTH))
        gains[c * WIDTH] = total
        surely = surely if c % 2 else max(surely, total * (1 - 1e-6))
    for c in range(count):
        contenders += gains[(2 * c + 1) * WIDTH] >= surely
    best, least = 0, np.inf
    for c in range(count):
        if gains[(2 * c + 1) * WIDTH] >= surely:
            sse = 0.0
            for i in range(seeding.source.n if contenders > 1 else 0):
                square = seeding.squares[i]
                if seeding.nearer[(i >> 4) * count + c] >> (i & (WIDTH - 1)) & 1:
                    square = min(square, _square(seeding, i, c))
                sse += weight_of(seeding.source, i) * square
            if sse < least:
                best, least = c, sse
    return best


@helper
def _adopt(seeding: _Seeding, desk: _Desk, first: int, end: int) -> None:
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
            seeding.squares[row] = min(seeding.squares[row], _square(seeding, row, c))
    for place in range(touched):
        _renew_shares(seeding, np.intp(blocks[place]))
        if place + 1 == touched or blocks[place] // _RUN != blocks[place + 1] // _RUN:
            _total_run(seeding, blocks[place] // _RUN)


@inline_helper
def _renew_shares(seeding: _Seeding, i: int) -> None:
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
        store(seeding.shares, i, load(seeding.shares, i) * _block_weights(source, i))


@inline_helper
def _square(seeding: _Seeding, i: int, c: int) -> float:
    source = seeding.source
    if seeding.sketch.kind == BYTES:
        row, other = row_address(source, i), row_address(source, np.intp(seeding.drawn[c]))
        return byte_square(row, other, source.d) / (source.divisor * source.divisor)
    return exact_square(source, i, seeding.centers + c * source.width)
