"""Rows in one NumPy array."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix, Vector, read_only
from kmx.core.errors import InputError
from kmx.kernels import partition
from kmx.kernels.dense.quantized import (
    AS_FLOAT32,
    MAX_LENGTH,
    MIN_INT16_COLUMNS,
    MIN_LENGTH,
    QuantizedRows,
    best_kind,
)
from kmx.kernels.dense.quantizer import quantize
from kmx.kernels.duplicates import MAX_QUICK_CHECK, find_distinct, starts_with_distinct
from kmx.kernels.exact import sphere_rounding, tie_limit
from kmx.kernels.simd import F64_WIDTH
from kmx.kernels.source import (
    CORRELATION,
    COSINE,
    DTYPE_CODES,
    EUCLIDEAN,
    FLOAT64,
    LARGEST,
    MAX_VIEW_COLUMNS,
    NO_VIEW,
    SMALLEST,
    RowSource,
    RowView,
    copy_rows,
    padded,
)
from kmx.kernels.threads import over_ranges
from kmx.rows.base import Rows, unusable_value
from kmx.rows.dense_steps import DenseSteps

MEMORY_BYTES = 200 * 2**20  # What a fit may hold besides quantised rows; or the input's size.
_ROW_BYTES = 24  # What each row needs of that, before any lower bound.
_BLOCK_VALUES, _LEAST_BLOCK, _ROWS_PER_CENTER = 2**19, 1024, 32

T = TypeVar("T")


class DenseRows(Rows):
    """The rows `values / divisor`.

    Kernels read rows of the `DTYPE_CODES` in C order. Rows in another order, a choice
    of rows, and rows of length 1 are copied if memory allows, and otherwise read through a view.
    """

    def __init__(
        self, values: Array, divisor: float = 1.0, weights: Vector | None = None, threads: int = 1
    ) -> None:
        if values.dtype not in DTYPE_CODES:
            values = values.astype(np.float64, order="C")
        self.divisor, self.weights, self.threads = float(divisor), weights, threads
        self._allowance, self._copied_bytes = max(MEMORY_BYTES, values.nbytes), 0
        self._hold(values, NO_VIEW if values.flags.c_contiguous else _view_of(values))

    def _hold(self, stored: Array, view: RowView) -> None:
        """Begin to stand for these rows."""
        n, d = stored.shape
        self.n = n = len(view.indices) if view.has_indices else n
        self.d, self._stored, self._known_distinct = d, stored, 0
        self._quantized: QuantizedRows | None = None
        self._derived, self._is_finite = {}, False
        self.source = _source(stored, view, n, self.divisor, self.weights)
        if view.dtype_code:
            size = n * d * (stored.itemsize if view.distance == EUCLIDEAN else 8)
            if d > MAX_VIEW_COLUMNS or self.spare_bytes(size) >= 4 * n:
                self._copied_bytes += size
                self._hold(self._copy(slice(None)), NO_VIEW)

    @property
    def stored_values(self) -> int:
        return self.n * self.d

    @property
    def nbytes(self) -> int:
        return self._stored.nbytes

    def spare_bytes(self, further_copy: int = 0) -> int:
        """What is left for bounds. Copies count against it, less what int16 saves on float32."""
        copied = self._copied_bytes + further_copy
        if copied and self.d >= MIN_INT16_COLUMNS:
            copied = max(copied - 2 * self.n * self.d, 0)
        return self._allowance - copied - _ROW_BYTES * self.n

    def subset(self, which: Array, weights: Vector | None = None) -> "DenseRows":
        view, weights = self._view(), self._weights_of(which, weights)
        indices = view.indices[which] if view.has_indices else which.astype(np.int32)
        rows = self._through(
            replace(view, has_indices=True, indices=indices), self.divisor, weights
        )
        rows.on_sphere = self.on_sphere
        return rows

    def directions(self, is_centered: bool) -> "DenseRows":
        view = replace(self._view(), distance=CORRELATION if is_centered else COSINE)
        rows = self._through(view, 1.0, self.weights)
        rows.on_sphere = True
        return rows

    def unprepared(self) -> "DenseRows":
        rows: Any = super().unprepared()
        rows._quantized = None
        return rows

    def dense(self, remedy: str) -> "DenseRows":
        return self

    def _view(self) -> RowView:
        return self.source.row_view if self.source.row_view.dtype_code else _view_of(self._stored)

    def _through(self, view: RowView, divisor: float, weights: Vector | None) -> "DenseRows":
        rows = DenseRows(np.empty((0, 0)), divisor, weights, self.threads)
        rows._allowance, rows._copied_bytes = self._allowance, self._copied_bytes
        rows._hold(self._stored, view)
        return rows

    def _copy(self, which: Any) -> Array:
        """Some rows' values in C order."""
        view = self.source.row_view
        if view.distance == EUCLIDEAN:
            stored, which = self._stored, view.indices[which] if view.has_indices else which
            if view.has_indices and stored.flags.c_contiguous:
                return stored.take(which, axis=0)  # Thrice as quick, but copies other layouts.
            return np.ascontiguousarray(stored[which])
        indices = (view.indices if view.has_indices else np.arange(self.n, dtype=np.int32))[which]
        rows = np.empty((len(indices), self.d))
        view = replace(view, has_indices=True, indices=np.ascontiguousarray(indices))
        source = _source(self._stored, view, len(rows), 1.0, None)
        over_ranges(copy_rows, len(rows), self.d, self.threads, source, rows)
        return rows

    @cached_property
    def values(self) -> Array:
        """All rows in C order, read-only. With a view, asking for them makes a copy."""
        return read_only(self._copy(slice(None)))

    @cached_property
    def _in_float64(self) -> Matrix:
        return read_only(self.take(slice(None)))

    def take(self, which: Any) -> Matrix:
        chosen = self._copy(which) if self.source.row_view.dtype_code else self._stored[which]
        chosen = chosen.astype(np.float64, copy=False)
        return chosen if self.divisor == 1 else chosen / self.divisor

    @property
    def quantized(self) -> QuantizedRows:
        """The quantised copy. Making it finds any value that `require_finite` refuses."""
        if self._quantized is None:
            kind = best_kind(self.source)
            quantized, longest = quantize(self.source, kind, self.threads)
            if not MIN_LENGTH <= longest <= MAX_LENGTH and (extent := self._extent()) >= SMALLEST:
                del quantized
                scale = 2.0 ** -round(math.log2(extent))
                quantized, _ = quantize(self.source, kind, self.threads, scale)
            self._quantized = quantized
        return self._quantized

    def switch_to_float32(self) -> QuantizedRows:
        """Change to float32 for good, where int16 leaves too many near ties."""
        if self.quantized.kind != AS_FLOAT32:
            scale, self._quantized = self.quantized.scale, None  # Never two copies at once.
            self._quantized, _ = quantize(self.source, AS_FLOAT32, self.threads, scale)
        return self.quantized

    def require_finite(self, for_lloyd: bool = False) -> None:
        stored = self._stored
        if for_lloyd:
            _ = self.quantized  # It checks the values in a pass that Lloyd needs anyway.
        elif not self._is_finite and stored.dtype.kind == "f":
            if not max(float(stored.max()), -float(stored.min())) <= LARGEST:
                self._extent()
            self._is_finite = True

    def _extent(self) -> float:
        """The widest range of a column, if all values are usable."""
        step, extremes = _BLOCK_VALUES // self.d + 1, []
        for first in range(0, self.n, step):
            block = self._copy(slice(first, first + step)).astype(np.float64, copy=False)
            for row, column in np.argwhere(~(np.abs(block) <= LARGEST))[:1]:
                raise unusable_value(block[row, column], first + row, column)
            extremes += [block.min(axis=0), block.max(axis=0)]
        return float(np.ptp(extremes, axis=0).max())

    def _is_too_close(self) -> bool:
        if self._stored.dtype != np.float64 or starts_with_distinct(self.source, 2):
            return False
        return 0 < self._extent() < SMALLEST

    def first_distinct(self, order: Array, limit: int) -> Array:
        firsts = np.empty(limit, np.int32)
        table = np.zeros(2 << limit.bit_length(), np.int32)
        return firsts[: find_distinct(self.source, order.astype(np.int32), table, firsts)]

    def require_distinct(self, k: int) -> None:
        if self._known_distinct < k <= MAX_QUICK_CHECK and starts_with_distinct(
            self.source, int(k)
        ):
            self._known_distinct = k
        else:
            super().require_distinct(k)

    def by_block(self, job: Callable[[Rows], T], k: int = 0) -> list[T]:
        """One thread takes a block through every step of the job, while it is in its cache.

        But each block prepares the k centres anew. With many, threads share large blocks instead.
        """
        step = max(small := max(_BLOCK_VALUES // self.d, _LEAST_BLOCK), _ROWS_PER_CENTER * k)
        outer, inner = (self.threads, 1) if step == small else (1, self.threads)
        if self.n <= step:
            return [job(self)]

        def on_blocks(first: int, end: int) -> list[T]:
            blocks = (slice(at * step, (at + 1) * step) for at in range(first, end))
            return [
                job(DenseRows(self._copy(block), self.divisor, self._weights_of(block), inner))
                for block in blocks
            ]

        try:
            ranges = over_ranges(on_blocks, -(-self.n // step), step * self.d, outer)
        except InputError:
            self.require_finite()  # Names the row by its number among all.
            raise
        return [result for results in ranges for result in results]

    def means(self, labels: Labels, k: int) -> Matrix:
        return partition.cluster_means(self.source, labels, k)

    def own_squares(self, labels: Labels, centers: Matrix) -> Vector:
        return partition.own_squares(self.source, labels, centers, self.threads)

    def total_squares(self, labels: Labels, centers: Matrix) -> float:
        return partition.total_squares(self.source, labels, centers, self.threads)

    def distances(self, centers: Matrix) -> Matrix:
        from scipy.spatial.distance import cdist  # Half of a first fit's start-up otherwise.

        found = np.empty((self.n, len(centers)))

        def measure(first: int, end: int) -> None:
            cdist(self.take(slice(first, end)), centers, out=found[first:end])

        over_ranges(measure, self.n, centers.size, self.threads)
        if not np.isfinite(found.sum()):
            self.require_finite()
        return found

    def nearest_labels(self, centers: Matrix) -> Labels:
        steps = DenseSteps(self, centers, bounds_bytes=0)
        steps.advance(last_pass=0)
        return steps.labels()

    def labeller(self, spare_bytes: int) -> Callable[[Matrix], Labels]:
        steps: dict[int, DenseSteps] = {}

        def labels_for(centers: Matrix) -> Labels:
            if len(centers) not in steps:
                steps.clear()
                steps[len(centers)] = DenseSteps(self, centers, spare_bytes)
            return steps[len(centers)].labels_for(centers)

        return labels_for

    def tie_limit(self, squares: Any) -> Any:
        """Euclidean distances are plain float64's, to the bit."""
        return tie_limit(squares, sphere_rounding(self.d)) if self.on_sphere else squares

    def steps(self, start: Matrix) -> DenseSteps:
        return DenseSteps(self, start, self.spare_bytes())


def _view_of(stored: Array) -> RowView:
    """One that shows all the rows as they are."""
    row_stride, column_stride = stored.strides
    return RowView(DTYPE_CODES[stored.dtype], row_stride, column_stride, False, stored, EUCLIDEAN)


def _source(
    stored: Array, view: RowView, n: int, divisor: float, weights: Vector | None
) -> RowSource:
    d, dtype_code = stored.shape[1], FLOAT64 if view.dtype_code else DTYPE_CODES[stored.dtype]
    masses = stored if weights is None else np.ascontiguousarray(weights, np.float64)
    is_weighted, width = weights is not None, padded(d, F64_WIDTH)
    return RowSource(
        stored, dtype_code, d * abs(dtype_code), n, d, width, divisor, is_weighted, masses, view
    )
