"""Rows in a SciPy CSR array."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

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
        matrix: In float64, with no entry twice. A row's columns may be in any order.
        is_shown_sparse: Whether `X` is that matrix, and not a dense copy.
    """

    def __init__(
        self,
        values: Any,
        weights: Vector | None = None,
        threads: int = 1,
        is_shown_sparse: bool = True,
    ) -> None:
        self.n, self.d = map(int, values.shape)
        self.weights, self.threads, self.is_shown_sparse = weights, threads, is_shown_sparse
        self._derived = {}
        if self.d > MOST_COLUMNS:
            raise InputError(f"X has {self.d:,} columns, and the limit is {MOST_COLUMNS:,}.")
        matrix = csr_array(values)
        parts = (matrix.data.astype(np.float64, copy=False), matrix.indices, matrix.indptr)
        if self._hold(csr_array(parts, shape=matrix.shape)) == kernels.REPEATED:
            matrix = self.matrix.copy()
            matrix.sum_duplicates()
            self._hold(matrix)

    def _hold(self, matrix: csr_array) -> int:
        self.matrix = matrix
        self.csr = Csr(
            self.n,
            self.d,
            np.ascontiguousarray(matrix.indptr, np.int64),
            np.ascontiguousarray(matrix.indices, np.int32),
            np.ascontiguousarray(matrix.data),
            np.empty(self.n),
            np.ascontiguousarray(self.masses, np.float64),
        )
        is_ordered = (np.diff(matrix.indptr) >= 0).all()
        found = is_ordered and kernels.fill_squares(self.csr, np.zeros(self.d, np.int32))
        if not is_ordered or found == kernels.OUT_OF_RANGE:
            raise InputError("X is a damaged sparse matrix: its indices lie outside its shape.")
        return found

    @property
    def stored_values(self) -> int:
        return self.matrix.nnz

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
        picks = np.arange(self.n)[which] if isinstance(which, slice) else np.asarray(which)
        require_memory(8 * picks.size * self.d, f"A table of {picks.size:,} × {self.d:,} values")
        return self.matrix[picks.ravel()].toarray().reshape(*picks.shape, self.d)

    def subset(self, which: Array, weights: Vector | None = None) -> "SparseRows":
        rows = SparseRows(self.matrix[which], self._weights_of(which, weights), self.threads)
        rows.on_sphere, rows.is_shown_sparse = self.on_sphere, self.is_shown_sparse
        return rows

    def directions(self, is_centered: bool) -> Rows:
        if is_centered:
            remedy = "The correlation distance fills in every zero. Use the cosine distance."
            return self.dense(remedy).directions(is_centered)
        csr = self.csr
        factors = UNIT_STEPS / np.sqrt(np.where(csr.squares > 0, csr.squares, np.inf))
        values = np.rint(csr.values * factors.repeat(np.diff(csr.starts))) / UNIT_STEPS
        matrix = csr_array((values, self.matrix.indices, self.matrix.indptr), self.matrix.shape)
        rows = SparseRows(matrix, self.weights, self.threads, self.is_shown_sparse)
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
        starts, columns, values = self.csr.starts, self.csr.columns, self.csr.values
        firsts: dict[frozenset[tuple[int, float]], int] = {}
        for i in order.astype(np.int32):
            own = slice(starts[i], starts[i + 1])
            entries = zip(columns[own].tolist(), values[own].tolist(), strict=True)
            firsts.setdefault(frozenset(entry for entry in entries if entry[1]), i)
            if len(firsts) == limit:
                break
        return np.array(list(firsts.values()), np.int32)

    def means(self, labels: Labels, k: int) -> Matrix:
        require_memory(8 * k * self.d, f"A table of {k:,} centres in {self.d:,} columns")
        masses, means = np.bincount(labels, self.csr.weights, k), np.zeros((k, self.d))
        given, work = (self.csr, np.array(labels, np.int32), masses, means), self.matrix.nnz // k
        over_ranges(kernels.fill_means, k, self.d + 4 * work, self.threads, *given)
        return means

    def own_squares(self, labels: Labels, centers: Matrix) -> Vector:
        centers = read_only(np.ascontiguousarray(centers, np.float64))
        lengths, squares = np.empty((len(centers), 2)), np.empty(self.n)
        kernels.fill_lengths(centers, lengths)
        given = (self.csr, np.array(labels, np.int32), centers, lengths, squares)
        work = 16 * self.matrix.nnz // self.n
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


def _postings(rows: SparseRows) -> Postings:
    columns = rows.matrix.tocsc()
    starts, members = columns.indptr.astype(np.int64), columns.indices.astype(np.int32, copy=False)
    return Postings(starts, members, columns.data)
