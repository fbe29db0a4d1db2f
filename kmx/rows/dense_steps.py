"""Lloyd's passes over dense rows, many of which run in one compiled call."""

from typing import TYPE_CHECKING

import numpy as np

from kmx.core.arrays import Labels, Matrix, Vector
from kmx.kernels.dense.grouping import order_in_groups
from kmx.kernels.dense.passes import AT_LAST_PASS, CONVERGED, LABELLED, NEW, TOO_COARSE, work_on_fit
from kmx.kernels.dense.sketch import Panel
from kmx.kernels.dense.state import HISTORY_ROWS, PASSES, RECOUNTING, Desk, Fit, plan_fit
from kmx.kernels.simd.lanes import WIDTH
from kmx.kernels.simd.structs import new_room, view
from kmx.kernels.source import UINT8
from kmx.kernels.threads import PHASE, new_board, work_until_paused
from kmx.rows.base import Pause

if TYPE_CHECKING:
    from kmx.rows.dense import DenseRows

_PAUSES = {
    AT_LAST_PASS: Pause.CENTERS_MOVED,
    CONVERGED: Pause.NO_ROW_MOVED,
    LABELLED: Pause.EMPTY_CLUSTER,
}


class DenseSteps:
    """`fit` numbers the clusters in an order of its own; `labels` undoes that."""

    def __init__(self, rows: "DenseRows", start: Matrix, is_bounded: bool = True) -> None:
        source, sketch, k = rows.source, rows.sketch, len(start)
        n, d = source.n, source.d
        # Shorter rows gain nothing, and with more or longer ones the sums could overflow an int32.
        counts_bytes = (
            source.form == UINT8 and not source.is_weighted and 32 <= d <= 2**15 and n < 2**23
        )
        bounds_bytes = rows.spare_bytes() if is_bounded else 0
        plan = plan_fit(
            n, d, k, sketch.kind, sketch.words, counts_bytes, bounds_bytes, rows.threads
        )
        start, room = np.array(start, np.float64, order="C"), new_room(plan.size)
        ranks = order_in_groups(start, 1 << plan.shift) if plan.wants_grouping else plan.ranks
        panel, labels = Panel(room, *plan.panel), np.zeros(n + WIDTH, np.int32)
        self.rows, self.is_reordered = rows, plan.wants_grouping
        self.k, self.reported_passes = k, 0
        self.desks = [Desk(room, *desk) for desk in plan.desks]
        given = (source, sketch, panel, new_board(), start, ranks, labels, rows.on_sphere)
        self.fit = Fit(room, *given, 0, *plan.fit)

    def labels(self) -> Labels:
        labels = self.fit.labels[: self.rows.n]
        return self.fit.ranks.take(labels) if self.is_reordered else labels

    def means(self) -> Matrix:
        """A copy, in the units of X."""
        return self.fit.table.copy()

    def new_objectives(self) -> Vector:
        first, self.reported_passes = self.reported_passes, self.fit.board.item(PASSES)
        recent = view(self.fit, self.fit.history, HISTORY_ROWS, float)
        return recent[first % HISTORY_ROWS : (self.reported_passes - 1) % HISTORY_ROWS + 1].copy()

    def advance(self, last_pass: int) -> Pause:
        """With `last_pass` 0, it only labels the rows."""
        fit = self.fit
        lap = self.reported_passes // HISTORY_ROWS  # A call must not wrap round the history.
        fit.last_pass = min(last_pass, (lap + 1) * HISTORY_ROWS)
        while (reason := work_until_paused(work_on_fit, fit, self.desks)) == TOO_COARSE:
            del fit.sketch
            fit.sketch = self.rows.refine_sketch()
            fit.board[PHASE], fit.room[fit.panel.rows : fit.panel.bases] = NEW, 0
        return _PAUSES[reason]

    def own_squares(self) -> Vector:
        fit, labels = self.fit, self.fit.labels[: self.rows.n]
        centers = view(fit, fit.centers, (fit.k, fit.source.width), float)
        return self.rows.own_squares(labels, centers) + view(fit, fit.lifts, fit.k, float)[labels]

    def relabel(self, rows: list[int], clusters: list[int]) -> None:
        fit = self.fit
        for row, cluster in zip(rows, fit.ranks.argsort()[clusters], strict=True):
            both = [fit.labels[row], cluster]
            fit.labels[row] = cluster
            view(fit, fit.sizes, fit.k, np.int32)[both] += np.array([-1, 1], np.int32)
            view(fit, fit.needs, fit.k, np.int32)[both] = RECOUNTING
            view(fit, fit.upper, row + 1, np.float32)[row] = np.inf
            lower = view(fit, fit.lower, (row // WIDTH + 1, fit.groups, WIDTH), np.float32)
            lower[-1, :, row % WIDTH] = 0
        count = view(fit, fit.move_counts, 1, np.int32)
        moved, homes = (view(fit, at, count[0], np.int32) for at in (fit.moved, fit.moved_from))
        if fit.board[PASSES] > 1 and (fit.labels[moved] == homes).all():
            count[0] = 0  # Every row is back where the last pass left it.
