"""Rows in a SciPy CSR array."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from kmx.core.arrays import Array, Labels, Matrix, Vector, read_only
from kmx.core.errors import InputError
from kmx.core.memory import dense, require_memory
from kmx.kernels.exact import sphere_rounding, tie_limit
from kmx.kernels.source import LARGEST, SMALLEST, UNIT_STEPS
from kmx.kernels.sparse import rows as kernels
from kmx.kernels.sparse.rows import LEAST_SHARE, Csr, Postings
from kmx.kernels.subsets import chunks
from kmx.kernels.threads import over_ranges
from kmx.rows.base import Rows, unusable_value
from kmx.rows.dense import DenseRows
from kmx.rows.sparse_steps import SparseSteps

MOST_COLUMNS = 2**31 - 1


class SparseRows(Rows):
    """The rows of any SciPy sparse matrix, which is never changed.

    Attributes:
        csr: In float64, with no entry twice. A row's columns may be in any order.
        is_shown_sparse: Whether `X` is a CSR array, and not a dense copy.
    """

    def __init__(
        self,
        values: Any,
        weights: Vector | None = None,
        threads: int = 1,
        is_shown_sparse: bool = True,
    ) -> None:
        self.csr = values if isinstance(values, Csr) else _checked(values, weights)
        self.n, self.d, self._derived = self.csr.n, self.csr.d, {}
        self.weights, self.threads, self.is_shown_sparse = weights, threads, is_shown_sparse

    @cached_property
    def matrix(self) -> csr_array:
        return _as_matrix(self.csr)

    @property
    def stored_values(self) -> int:
        return len(self.csr.values)

    @property
    def rounding(self) -> float:
        return sphere_rounding(self.d) if self.on_sphere else 0.0

    @cached_property
    def _in_float64(self) -> Any:
        if not self.is_shown_sparse:
            return self.dense("Give the data `sparse: true`, if your code takes a CSR array.").X
        matrix = self.matrix.sorted_indices()
        for part in (matrix.data, matrix.indices, matrix.indptr):
            part.setflags(write=False)
        return matrix

    def take(self, which: Any) -> Matrix:
        picks = self._numbers(which)
        require_memory(8 * picks.size * self.d, f"A table of {picks.size:,} × {self.d:,} values")
        table = np.zeros((picks.size, self.d))
        kernels.fill_dense(self.csr, picks.ravel(), table)
        return table.reshape(*picks.shape, self.d)

    def subset(self, which: Array, weights: Vector | None = None) -> "SparseRows":
        which, weights, csr = self._numbers(which), self._weights_of(which, weights), self.csr
        n, count = len(which), (csr.starts[1:][which] - csr.starts[which]).sum()
        entries = np.empty(n + 1, np.int64), np.empty(count, np.int32), np.empty(count)
        chosen = Csr(n, self.d, *entries, np.empty(n), _masses(weights, n))
        kernels.copy_rows(csr, which, chosen)
        rows = SparseRows(chosen, weights, self.threads, self.is_shown_sparse)
        rows.on_sphere = self.on_sphere
        return rows

    def _numbers(self, which: Any) -> Array:
        """Kernels do not check an index, so NumPy does."""
        return np.ascontiguousarray(self.derived(_all_numbers)[which])

    def directions(self, is_centered: bool) -> Rows:
        if is_centered:
            remedy = "The correlation distance fills in every zero. Use the cosine distance."
            return self.dense(remedy).directions(is_centered)
        csr = self.csr
        factors = UNIT_STEPS / np.sqrt(np.where(csr.squares > 0, csr.squares, np.inf))
        values = np.rint(csr.values * factors.repeat(np.diff(csr.starts))) / UNIT_STEPS
        unit = _as_matrix(replace(csr, values=values))
        rows = SparseRows(unit, self.weights, self.threads, self.is_shown_sparse)
        rows.on_sphere = True
        return rows

    def dense(self, remedy: str) -> DenseRows:
        if DenseRows not in self._derived:
            rows = DenseRows(dense(self.matrix, "the sparse rows", remedy), 1.0, self.weights)
            self._derived[DenseRows] = rows
        rows = self._derived[DenseRows]
        rows.threads, rows.on_sphere = self.threads, self.on_sphere
        return rows

    def require_finite(self, for_lloyd: bool = False) -> None:
        if not self.csr.squares.max() <= LARGEST**2:
            for place in np.flatnonzero(~(np.abs(self.csr.values) <= LARGEST))[:1]:
                row = self.csr.starts.searchsorted(place, side="right") - 1
                raise unusable_value(self.csr.values[place], row, self.csr.columns[place])

    def _is_too_close(self) -> bool:
        is_tiny = self.csr.squares.max() < SMALLEST**2
        return bool(is_tiny and len(self.first_distinct(np.arange(self.n), 2)) > 1)

    def first_distinct(self, order: Array, limit: int) -> Array:
        firsts, point = np.empty(limit, np.int32), np.zeros(self.d)
        return firsts[: kernels.find_distinct(self.csr, order.astype(np.int32), point, firsts)]

    def means(self, labels: Labels, k: int) -> Matrix:
        require_memory(8 * k * self.d, f"A table of {k:,} centres in {self.d:,} columns")
        masses, means = np.bincount(labels, self.csr.weights, k), np.zeros((k, self.d))
        given, work = (self.csr, np.array(labels, np.int32), masses, means), self.stored_values // k
        over_ranges(kernels.fill_means, k, self.d + 4 * work, self.threads, *given)
        return means

    def own_squares(self, labels: Labels, centers: Matrix) -> Vector:
        centers = read_only(np.ascontiguousarray(centers, np.float64))
        lengths, squares = np.empty((len(centers), 2)), np.empty(self.n)
        kernels.fill_lengths(centers, lengths)
        given = (self.csr, np.array(labels, np.int32), centers, lengths, squares)
        work = 16 * self.stored_values // self.n
        over_ranges(kernels.fill_own_squares, self.n, work, self.threads, *given)
        return squares

    def distances(self, centers: Matrix) -> Matrix:
        self.require_finite()
        lengths = np.einsum("ij,ij->i", centers, centers, dtype=np.float64)
        squares = self.matrix @ centers.T
        squares *= -2
        squares += lengths
        squares += self.csr.squares[:, None]
        # Where the products have cancelled, the differences are taken directly.
        which, labels = np.nonzero(squares < LEAST_SHARE * self.csr.squares[:, None])
        for part in chunks(len(which), 1):
            direct = self.subset(which[part]).own_squares(labels[part].astype(np.int32), centers)
            squares[which[part], labels[part]] = direct
        return np.sqrt(squares, out=squares)

    def nearest_labels(self, centers: Matrix) -> Labels:
        self.require_finite()
        return SparseSteps(self, centers).assign()

    def nearer_squares(self, squares: Vector, row: int) -> Vector:
        point, nearer = np.zeros(self.d), np.zeros(self.n)
        kernels.fill_nearer_squares(
            self.csr, self.derived(_postings), int(row), squares, point, nearer
        )
        return nearer

    def tie_limit(self, squares: Any) -> Any:
        return tie_limit(squares, self.rounding)

    def steps(self, start: Matrix) -> SparseSteps:
        return SparseSteps(self, start)


def _checked(given: Any, weights: Vector | None) -> Csr:
    (n, d), matrix = map(int, given.shape), given.tocsr() if issparse(given) else csr_array(given)
    if d > MOST_COLUMNS:
        raise InputError(f"X has {d:,} columns, and the limit is {MOST_COLUMNS:,}.")
    starts = np.ascontiguousarray(matrix.indptr, np.int64)
    columns = np.ascontiguousarray(matrix.indices[: starts[-1]], np.int32)
    values = np.ascontiguousarray(matrix.data[: starts[-1]], np.float64)
    csr = Csr(n, d, starts, columns, values, np.empty(n), _masses(weights, n))
    is_whole = (len(starts) - 1, starts[0], len(columns)) == (n, 0, len(values))
    is_whole = is_whole and starts[-1] == len(values) and bool((starts[1:] >= starts[:-1]).all())
    found = kernels.fill_squares(csr, np.zeros(d, np.int32)) if is_whole else kernels.OUT_OF_RANGE
    if found == kernels.OUT_OF_RANGE:
        raise InputError("X is a damaged sparse matrix: its indices lie outside its shape.")
    if found == kernels.REPEATED:
        (matrix := _as_matrix(csr).copy()).sum_duplicates()
        return _checked(matrix, weights)
    return csr


def _as_matrix(csr: Csr) -> csr_array:
    """With 32-bit indices where they serve: SciPy would otherwise copy the columns."""
    starts = csr.starts.astype(np.int32) if len(csr.values) < 2**31 else csr.starts
    return csr_array((csr.values, csr.columns, starts), (csr.n, csr.d))


def _masses(weights: Vector | None, n: int) -> Vector:
    return np.ones(n) if weights is None else np.ascontiguousarray(weights, np.float64)


def _all_numbers(rows: SparseRows) -> Array:
    return np.arange(rows.n, dtype=np.int64)


def _postings(rows: SparseRows) -> Postings:
    columns = rows.matrix.tocsc()
    starts, members = columns.indptr.astype(np.int64), columns.indices.astype(np.int32, copy=False)
    return Postings(starts, members, columns.data)
