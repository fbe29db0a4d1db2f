"""Lloyd's passes over dense rows, many of which run in one compiled call."""

from typing import TYPE_CHECKING, Any

import numpy as np

from kmx.core import progress
from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.kernels import simd
from kmx.kernels.dense.grouping import order_in_groups
from kmx.kernels.dense.passes import (
    AT_LAST_PASS,
    CONVERGED,
    LABELLED,
    NEEDS_FLOAT32,
    NEW,
    run_lloyd_tasks,
)
from kmx.kernels.dense.quantized import QuantizedCenters
from kmx.kernels.dense.state import (
    HISTORY_ROWS,
    PASSES,
    RECOMPUTE,
    LloydScratch,
    LloydState,
    plan_fit,
)
from kmx.kernels.simd import WIDTH
from kmx.kernels.source import UINT8
from kmx.kernels.task_queue import PHASE, new_queue, run_until_paused
from kmx.rows.base import Pause

if TYPE_CHECKING:
    from kmx.rows.dense import DenseRows

_PAUSES = {
    AT_LAST_PASS: Pause.CENTERS_MOVED,
    CONVERGED: Pause.NO_ROW_MOVED,
    LABELLED: Pause.EMPTY_CLUSTER,
}


def _report(fit: LloydState, chunks: int) -> None:
    doing = f"Pass {fit.queue[PASSES] + 1} over the rows" if fit.last_pass else "Labelling the rows"
    progress.report(doing, min(chunks * fit.chunk, fit.source.n), fit.source.n)


class DenseSteps:
    """`fit` numbers the clusters in an order of its own; `labels` undoes that."""

    def __init__(self, rows: "DenseRows", start: Matrix, bounds_bytes: int) -> None:
        source, qrows, k = rows.source, rows.quantized, len(start)
        n, d, self.reported_passes = source.n, source.d, 0
        # Shorter rows gain nothing, and with more or longer ones the sums could overflow an int32.
        uses_int_sums = (
            source.dtype_code == UINT8 and not source.is_weighted and 32 <= d <= 2**15 and n < 2**23
        )
        plan = plan_fit(n, d, k, qrows.kind, qrows.words, uses_int_sums, bounds_bytes, rows.threads)
        start, buffer = np.array(start, np.float64, order="C"), simd.new_buffer(plan.size)
        caller_order = plan.caller_order
        if plan.wants_grouping:
            caller_order = order_in_groups(start, 1 << plan.group_bits)
        qcenters, labels = QuantizedCenters(buffer, *plan.qcenters), np.zeros(n + WIDTH, np.int32)
        self.rows, self.is_reordered = rows, plan.wants_grouping
        self.scratches = [LloydScratch(buffer, *scratch) for scratch in plan.scratches]
        queue = new_queue(plan.most_tasks)
        members: tuple[Any, ...] = (*plan.fit, np.empty(HISTORY_ROWS))
        given = (source, qrows, qcenters, queue, start, caller_order, labels, rows.on_sphere)
        self.fit = LloydState(buffer, *given, 0, *members)

    def labels(self) -> Labels:
        labels = self.fit.labels[: self.rows.n]
        return self.fit.caller_order.take(labels) if self.is_reordered else labels

    def means(self) -> Matrix:
        """A copy, in the units of X."""
        return self.fit.caller_centers.copy()

    def new_objectives(self) -> Vector:
        first, self.reported_passes = self.reported_passes, self.fit.queue.item(PASSES)
        recent, end = self.fit.history, self.reported_passes % HISTORY_ROWS
        if not end:  # The next lap would write over what has been returned.
            self.fit.history = np.empty(HISTORY_ROWS)
        return recent[first % HISTORY_ROWS : end or None]

    def advance(self, last_pass: int) -> Pause:
        """With `last_pass` 0, it only labels the rows."""
        fit = self.fit
        lap = self.reported_passes // HISTORY_ROWS  # A call must not wrap round the history.
        fit.last_pass = min(last_pass, (lap + 1) * HISTORY_ROWS)
        while True:
            reason = run_until_paused(run_lloyd_tasks, fit, self.scratches, _report)
            if reason != NEEDS_FLOAT32:
                return _PAUSES[reason]
            del fit.qrows
            fit.qrows = self.rows.switch_to_float32()
            fit.queue[PHASE], fit.buffer[fit.qcenters.rows : fit.qcenters.bases] = NEW, 0

    def labels_for(self, centers: Matrix) -> Labels:
        """In place of passes: the nearest of centres that the caller moves, with bounds kept."""
        self.fit.caller_centers[:], self.fit.queue[PHASE] = centers, NEW
        self.advance(last_pass=0)
        labels = self.fit.labels[: self.rows.n]
        # `take` would first copy them to int64, and Dask's workers get fresh pages for every copy.
        return self.fit.caller_order[labels] if self.is_reordered else labels.copy()

    def refill_candidates(self) -> tuple[Labels, Vector, Array]:
        fit, own = self.fit, self.fit.labels[: self.rows.n]
        centers = simd.array_at(fit, fit.centers, (fit.k, fit.source.width), float)
        offsets, labels = simd.array_at(fit, fit.distance_offsets, fit.k, float), self.labels()
        squares = self.rows.own_squares(own, centers) + offsets[own]
        return labels, squares, np.bincount(labels, minlength=fit.k)

    def relabel(self, rows: list[int], clusters: list[int]) -> None:
        fit = self.fit
        for row, cluster in zip(rows, fit.caller_order.argsort()[clusters], strict=True):
            both = [fit.labels[row], cluster]
            fit.labels[row] = cluster
            simd.array_at(fit, fit.sizes, fit.k, np.int32)[both] += np.array([-1, 1], np.int32)
            simd.array_at(fit, fit.updates, fit.k, np.int32)[both] = RECOMPUTE
            simd.array_at(fit, fit.upper, row + 1, np.float32)[row] = np.inf
            lower = simd.array_at(fit, fit.lower, (row // WIDTH + 1, fit.groups, WIDTH), np.float32)
            lower[-1, :, row % WIDTH] = 0
        count = simd.array_at(fit, fit.move_counts, 1, np.int32)
        moved, homes = (
            simd.array_at(fit, at, count[0], np.int32) for at in (fit.moved, fit.moved_from)
        )
        if fit.queue[PASSES] > 1 and (fit.labels[moved] == homes).all():
            count[0] = 0  # Every row is back where the last pass left it.
