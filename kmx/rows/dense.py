"""Rows to cluster, with what every fit on them can share."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from kmx.core.arrays import Array, Matrix, Vector
from kmx.core.errors import InputError
from kmx.kernels.dense.narrowing import make_sketch
from kmx.kernels.dense.sketch import LONGEST, NARROWEST_WHOLE, SHORTEST, SINGLES, Sketch, best_kind
from kmx.kernels.duplicates import FEW, find_distinct, starts_with_distinct
from kmx.kernels.simd.machine import OCTET
from kmx.kernels.source import (
    EUCLIDEAN,
    FLOAT64,
    FORMS,
    LARGEST,
    NO_LENS,
    SMALLEST,
    WIDEST_LENS,
    Lens,
    Source,
    copy_rows,
    padded,
)
from kmx.kernels.threads import over_ranges

MEMORY_BYTES = 200 * 2**20  # What a fit may hold besides the sketch; or the input's size, if more.
_ROW_BYTES = 24  # What each row needs of that, before any lower bound.
_BLOCK_VALUES = 2**20

T = TypeVar("T")


def read_only(array: Array) -> Array:
    """A view that cannot be written to. numba would compile a kernel anew for each kind."""
    view = array.view()
    view.setflags(write=False)
    return view


class DenseRows:
    """The finite rows `values / divisor`, made once per data set.

    Kernels read uint8, int64, float32 and float64 rows in C order. Rows in another order, a choice
    of rows, and rows of length 1 are copied if memory allows, and otherwise read through a lens.

    Attributes:
        weights: A positive weight per row, or None.
        threads: The most that one fit may use.
    """

    def __init__(
        self, values: Array, divisor: float = 1.0, weights: Vector | None = None, threads: int = 1
    ) -> None:
        if values.dtype not in FORMS:
            values = values.astype(np.float64, order="C")
        self.divisor, self.weights, self.threads = float(divisor), weights, threads
        self._allowance, self._copied_bytes = max(MEMORY_BYTES, values.nbytes), 0
        self._hold(values, NO_LENS if values.flags.c_contiguous else _lens_on(values))

    def _hold(self, stored: Array, lens: Lens) -> None:
        """Begin to stand for these rows."""
        n, d = stored.shape
        self.n = n = len(lens.picks) if lens.has_picks else n
        self.d, self._stored, self._known_distinct = d, stored, 0
        self._sketch: Sketch | None = None
        self._derived: dict[Any, Any] = {}
        self.source = _source(stored, lens, n, self.divisor, self.weights)
        if lens.form:
            size = n * d * (stored.itemsize if lens.distance == EUCLIDEAN else 8)
            if d > WIDEST_LENS or self.spare_bytes(size) >= 4 * n:
                self._copied_bytes += size
                self._hold(self._copy(slice(None)), NO_LENS)

    def spare_bytes(self, further_copy: int = 0) -> int:
        """What is left for bounds. Copies count against it, less what int16 saves on float32."""
        copied = self._copied_bytes + further_copy
        if copied and self.d >= NARROWEST_WHOLE:
            copied = max(copied - 2 * self.n * self.d, 0)
        return self._allowance - copied - _ROW_BYTES * self.n

    def subset(self, rows: Array, weights: Vector | None = None) -> "DenseRows":
        """The rows with these numbers, and their new weights."""
        lens = self._lens()
        picks = lens.picks[rows] if lens.has_picks else rows.astype(np.int32)
        return self._through(replace(lens, has_picks=True, picks=picks), self.divisor, weights)

    def directions(self, distance: int) -> "DenseRows":
        """The rows as COSINE or CORRELATION prepares them. One with no direction is zeros."""
        return self._through(replace(self._lens(), distance=distance), 1.0, self.weights)

    def _lens(self) -> Lens:
        return self.source.lens if self.source.lens.form else _lens_on(self._stored)

    def _through(self, lens: Lens, divisor: float, weights: Vector | None) -> "DenseRows":
        points = DenseRows(np.empty((0, 0)), divisor, weights, self.threads)
        points._allowance, points._copied_bytes = self._allowance, self._copied_bytes
        points._hold(self._stored, lens)
        return points

    def _copy(self, which: Any) -> Array:
        """Some rows' values in C order."""
        lens = self.source.lens
        if lens.distance == EUCLIDEAN:
            stored, which = self._stored, lens.picks[which] if lens.has_picks else which
            if lens.has_picks and stored.flags.c_contiguous:
                return stored.take(which, axis=0)  # Thrice as quick, but copies other layouts.
            return np.ascontiguousarray(stored[which])
        picks = (lens.picks if lens.has_picks else np.arange(self.n, dtype=np.int32))[which]
        rows = np.empty((len(picks), self.d))
        lens = replace(lens, has_picks=True, picks=np.ascontiguousarray(picks))
        source = _source(self._stored, lens, len(rows), 1.0, None)
        over_ranges(copy_rows, len(rows), self.d, self.threads, source, rows)
        return rows

    @cached_property
    def values(self) -> Array:
        """All rows in C order, read-only. Behind a lens, asking for them makes a copy."""
        return read_only(self._copy(slice(None)))

    @cached_property
    def X(self) -> Matrix:
        """The rows in float64."""
        return read_only(self.rows(slice(None)))

    def rows(self, which: Any) -> Matrix:
        """Some rows in float64, without making `X`."""
        chosen = self._copy(which) if self.source.lens.form else self._stored[which]
        chosen = chosen.astype(np.float64, copy=False)
        return chosen if self.divisor == 1 else chosen / self.divisor

    @property
    def sketch(self) -> Sketch:
        """The narrow copy. Making it finds any value that `require_finite` refuses."""
        if self._sketch is None:
            kind = best_kind(self.source)
            sketch, longest = make_sketch(self.source, kind, self.threads)
            if not SHORTEST <= longest <= LONGEST and (extent := self._extent()) >= SMALLEST:
                del sketch
                scale = 2.0 ** -round(math.log2(extent))
                sketch, _ = make_sketch(self.source, kind, self.threads, scale)
            self._sketch = sketch
        return self._sketch

    def refine_sketch(self) -> Sketch:
        """Change to float32 for good, where whole numbers leave too many near ties."""
        if self.sketch.kind != SINGLES:
            scale, self._sketch = self.sketch.scale, None  # Never two copies at once.
            self._sketch, _ = make_sketch(self.source, SINGLES, self.threads, scale)
        return self.sketch

    def require_finite(self) -> None:
        """Refuse values whose squares float64 cannot hold."""
        stored = self._stored
        if (
            stored.dtype.kind == "f"
            and not max(float(stored.max()), -float(stored.min())) <= LARGEST
        ):
            self._extent()

    def _extent(self) -> float:
        """The widest range of a column, if all values are usable."""
        step, extremes = _BLOCK_VALUES // self.d + 1, []
        for first in range(0, self.n, step):
            block = self._copy(slice(first, first + step)).astype(np.float64, copy=False)
            _require_usable(block, first)
            extremes += [block.min(axis=0), block.max(axis=0)]
        return float(np.ptp(extremes, axis=0).max())

    def derived(self, make: Callable[..., T], *settings: Any) -> T:
        """`make(self, *settings)`, computed once."""
        key = (make, settings)
        if key not in self._derived:
            self._derived[key] = make(self, *settings)
        return self._derived[key]

    def first_distinct(self, order: Array, limit: int) -> Array:
        """The first `limit` rows of `order` that differ in value, or all that there are."""
        firsts = np.empty(limit, np.int32)
        table = np.zeros(2 << limit.bit_length(), np.int32)
        return firsts[: find_distinct(self.source, order.astype(np.int32), table, firsts)]

    def require_distinct(self, k: int) -> None:
        """Refuse a k above the number of distinct rows, and rows too close to tell apart."""
        if k <= self._known_distinct:
            return
        if k <= FEW and starts_with_distinct(self.source, int(k)):
            self._known_distinct = k
            return
        may_be_too_close = self._stored.dtype == np.float64 and not starts_with_distinct(
            self.source, 2
        )
        if may_be_too_close and 0 < (extent := self._extent()) < SMALLEST:
            raise InputError(
                f"The rows differ by at most {extent:.3g}, too little to square. Rescale them."
            )
        for count in (min(4 * k, self.n), self.n):
            order = np.arange(count, dtype=np.int32)
            self._known_distinct = len(self.first_distinct(order, int(min(k, count))))
            if k <= self._known_distinct:
                return
        raise InputError(
            f"k = {k} is more than the data can give: its {self.n} rows hold only "
            f"{self._known_distinct} distinct ones. Choose k of at most {self._known_distinct}."
        )


def _lens_on(stored: Array) -> Lens:
    """One that shows all the rows as they are."""
    row_step, column_step = stored.strides
    return Lens(FORMS[stored.dtype], row_step, column_step, False, stored, EUCLIDEAN)


def _source(stored: Array, lens: Lens, n: int, divisor: float, weights: Vector | None) -> Source:
    d, form = stored.shape[1], FLOAT64 if lens.form else FORMS[stored.dtype]
    masses = stored if weights is None else np.ascontiguousarray(weights, np.float64)
    is_weighted, width = weights is not None, padded(d, OCTET)
    return Source(stored, form, d * abs(form), n, d, width, divisor, is_weighted, masses, lens)


def _require_usable(block: Matrix, first_row: int) -> None:
    if (is_usable := np.abs(block) <= LARGEST).all():
        return
    row, column = np.unravel_index(is_usable.argmin(), block.shape)
    value, place = block[row, column], f"Row {first_row + row + 1}, column {column + 1}"
    if math.isfinite(value):
        raise InputError(f"{place} holds {value:.3g}, too large to square. Rescale it.")
    found = "NaN" if math.isnan(value) else "infinity"
    raise InputError(f"{place} holds {found}. Drop that row, or give it a finite value.")
