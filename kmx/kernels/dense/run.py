"""One Lloyd fit, as Python steers it."""

import numpy as np

from kmx.core.arrays import Labels, Matrix
from kmx.kernels.dense.grouping import order_in_groups
from kmx.kernels.dense.passes import NEW, TOO_COARSE, work_on_fit
from kmx.kernels.dense.sketch import Panel
from kmx.kernels.dense.state import HISTORY_ROWS, PASSES, RECOUNTING, Desk, Fit, plan_fit
from kmx.kernels.simd.lanes import WIDTH
from kmx.kernels.simd.structs import new_room, view
from kmx.kernels.source import UINT8
from kmx.kernels.threads import PHASE, new_board, work_until_paused
from kmx.rows.dense import DenseRows


class Run:
    """`fit` numbers the clusters in an order of its own; `labels` undoes that."""

    def __init__(
        self, points: DenseRows, start: Matrix, is_spherical: bool = False, is_bounded: bool = True
    ) -> None:
        source, sketch, k = points.source, points.sketch, len(start)
        n, d = source.n, source.d
        # Shorter rows gain nothing, and with more or longer ones the sums could overflow an int32.
        counts_bytes = (
            source.form == UINT8 and not source.is_weighted and 32 <= d <= 2**15 and n < 2**23
        )
        bounds_bytes = points.spare_bytes() if is_bounded else 0
        plan = plan_fit(
            n, d, k, sketch.kind, sketch.words, counts_bytes, bounds_bytes, points.threads
        )
        start, room = np.array(start, np.float64, order="C"), new_room(plan.size)
        ranks = order_in_groups(start, 1 << plan.shift) if plan.wants_grouping else plan.ranks
        panel, labels = Panel(room, *plan.panel), np.zeros(n + WIDTH, np.int32)
        self.points, self.is_reordered = points, plan.wants_grouping
        self.desks = [Desk(room, *desk) for desk in plan.desks]
        given = (source, sketch, panel, new_board(), start, ranks, labels, is_spherical)
        self.fit = Fit(room, *given, 0, *plan.fit)

    def labels(self) -> Labels:
        labels = self.fit.labels[: self.points.n]
        return self.fit.ranks.take(labels) if self.is_reordered else labels

    def means(self) -> Matrix:
        """A copy, in the units of X."""
        return self.fit.table.copy()

    def history(self) -> Matrix:
        """Pass p is in row (p - 1) % HISTORY_ROWS."""
        return view(self.fit, self.fit.history, (HISTORY_ROWS, 3), float)

    def advance(self, last_pass: int) -> int:
        """Work until the fit pauses, and return why it has."""
        fit = self.fit
        fit.last_pass = last_pass
        while (reason := work_until_paused(work_on_fit, fit, self.desks)) == TOO_COARSE:
            del fit.sketch
            fit.sketch = self.points.refine_sketch()
            fit.board[PHASE], fit.room[fit.panel.rows : fit.panel.bases] = NEW, 0
        return reason

    def relabel(self, row: int, cluster: int) -> None:
        """Move a row by hand, while the fit is paused with its rows labelled."""
        fit = self.fit
        both = [fit.labels[row], cluster]
        fit.labels[row] = cluster
        view(fit, fit.sizes, fit.k, np.int32)[both] += np.array([-1, 1], np.int32)
        view(fit, fit.needs, fit.k, np.int32)[both] = RECOUNTING
        view(fit, fit.upper, row + 1, np.float32)[row] = np.inf
        lower = view(fit, fit.lower, (row // WIDTH + 1, fit.groups, WIDTH), np.float32)
        lower[-1, :, row % WIDTH] = 0

    def drop_undone_moves(self) -> None:
        """After `relabel`: with every row back where the last pass left it, nothing has moved."""
        fit = self.fit
        count = view(fit, fit.move_counts, 1, np.int32)
        moved, homes = (view(fit, at, count[0], np.int32) for at in (fit.moved, fit.moved_from))
        if fit.board[PASSES] > 1 and (fit.labels[moved] == homes).all():
            count[0] = 0
