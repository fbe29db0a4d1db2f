"""The one face of data in the engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum
from typing import Any, Protocol, TypeVar

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.core.errors import InputError, TooFewDistinct
from kmx.core.sampling import sample_rows
from kmx.kernels.source import LARGEST, SMALLEST

T = TypeVar("T")


class Pause(Enum):
    """Why `Steps.advance` has returned."""

    CENTERS_MOVED = 1
    NO_ROW_MOVED = 2
    EMPTY_CLUSTER = 3  # In mid-pass: the rows have their labels, and the centres are yet to move.


class Steps(Protocol):
    """The state of one Lloyd fit. A pass labels the rows, then moves the centres to the means."""

    def advance(self, last_pass: int) -> Pause:
        """Finish a pass, and perhaps go on as far as `last_pass`, unless a cluster falls empty."""

    def new_objectives(self) -> Vector:
        """The objective after each pass that was finished since the last call."""

    def labels(self) -> Any:
        """An array; for rows in parts, something that `np.asarray` makes into one."""

    def means(self) -> Matrix: ...

    def refill_candidates(self) -> tuple[Labels, Vector, Array]:
        """In mid-pass: the labels and squared distances of all rows or the farthest; all sizes."""

    def relabel(self, rows: list[int], clusters: list[int]) -> None:
        """In mid-pass, move these candidates."""


class Rows(ABC):
    """n finite rows of d numbers, with what every fit on them can share.

    Attributes:
        weights: One of 0 or more per row, or None. Algorithms are given positive ones only.
        threads: The most that one fit may use.
        on_sphere: The rows have length 1 or 0, and are compared with the centres' directions.
    """

    n: int
    d: int
    weights: Vector | None
    threads: int
    on_sphere = False
    _derived: dict[Any, Any]
    _known_distinct = 0
    _original: "Rows | None" = None

    @property
    def X(self) -> Any:
        """All rows in float64, read-only, as a user's code gets them."""
        return (self._original or self)._in_float64

    @property
    @abstractmethod
    def _in_float64(self) -> Any: ...

    @property
    @abstractmethod
    def stored_values(self) -> int: ...

    @property
    def nbytes(self) -> int:
        """About what those take."""
        return 12 * self.stored_values

    @abstractmethod
    def take(self, which: Any) -> Matrix:
        """The rows that an index array or a slice picks, as a dense float64 array."""

    @abstractmethod
    def subset(self, which: Array, weights: Vector | None = None) -> "Rows":
        """The rows with these numbers. They keep their weights unless given others."""

    @abstractmethod
    def directions(self, is_centered: bool) -> "Rows":
        """The rows, less their own means if `is_centered`, at length 1. Zeros stay zeros."""

    @abstractmethod
    def dense(self, remedy: str) -> "Rows":
        """Themselves, or a dense copy. One that is too large is refused with this advice."""

    @abstractmethod
    def require_finite(self, for_lloyd: bool = False) -> None:
        """Refuse values whose squares float64 cannot hold."""

    @abstractmethod
    def first_distinct(self, order: Array, limit: int) -> Array:
        """The first `limit` rows of `order` that differ in value, or all that there are."""

    @abstractmethod
    def means(self, labels: Labels, k: int) -> Matrix:
        """The weighted mean of each cluster; zeros for one with no rows."""

    @abstractmethod
    def own_squares(self, labels: Labels, centers: Matrix) -> Vector:
        """Each row's squared distance to the centre that its label names."""

    @abstractmethod
    def distances(self, centers: Matrix) -> Matrix:
        """Each row's distance to each centre."""

    @abstractmethod
    def nearest_labels(self, centers: Matrix) -> Labels:
        """Each row's nearest centre, the lowest on a tie."""

    @abstractmethod
    def tie_limit(self, squares: Any) -> Any:
        """The largest squared distances that still tie with these."""

    @abstractmethod
    def steps(self, start: Matrix) -> Steps:
        """A Lloyd fit from these centres, before its first pass."""

    @abstractmethod
    def _is_too_close(self) -> bool:
        """Whether the rows differ, but by less than SMALLEST in every column."""

    @property
    def masses(self) -> Vector:
        """The weights, or ones."""
        return np.ones(self.n) if self.weights is None else self.weights

    def sample(self, most: int) -> "Rows":
        """All rows, or a fixed draw of them. Evenly spaced rows could follow a pattern."""
        return self if self.n <= most else self.subset(sample_rows(self.n, most))

    def derived(self, make: Callable[..., T], *settings: Any) -> T:
        """`make(self, *settings)`, computed once."""
        key = (make, settings)
        if key not in self._derived:
            self._derived[key] = make(self, *settings)
        return self._derived[key]

    def unprepared(self) -> "Rows":
        """The same rows without what fits have worked out from them, so that a fit pays for it."""
        rows = object.__new__(type(self))  # `copy.copy` takes a tenth as long as a small fit.
        rows.__dict__ = self.__dict__.copy()
        rows._derived, rows._original = {}, self._original or self
        return rows

    def by_block(self, job: Callable[["Rows"], T], k: int = 0) -> list[T]:
        """`job` on consecutive blocks of the rows, of a size that suits their storage and k."""
        return [job(self)]

    def sse(self, labels: Labels) -> float:
        """The weighted sum of squared distances to the cluster means."""
        return self.total_squares(labels, self.means(labels, int(labels.max()) + 1))

    def mean_variance(self) -> float:
        """Of the columns."""
        return self.sse(np.zeros(self.n, np.int32)) / self.masses.sum() / self.d

    def labeller(self, spare_bytes: int) -> Callable[[Matrix], Labels]:
        """`nearest_labels` for centres that move a little each time. It may keep bounds."""
        return self.nearest_labels

    def total_squares(self, labels: Labels, centers: Matrix) -> float:
        """The weighted sum of `own_squares`."""
        return float((self.own_squares(labels, centers) * self.masses).sum())

    def nearest(self, centers: Matrix) -> tuple[Labels, Vector]:
        """Each row's nearest centre, the lowest on a tie, and its squared distance."""
        labels = self.nearest_labels(centers)
        return labels, self.own_squares(labels, centers)

    def squares_to_point(self, point: Vector) -> Vector:
        return self.own_squares(np.zeros(self.n, np.int32), point[None])

    def nearer_squares(self, squares: Vector, row: int) -> Vector:
        """For each row, the less of `squares` and its squared distance to this row."""
        return np.minimum(squares, self.squares_to_point(self.take([row])[0]))

    def farthest(self, squares: Vector) -> int:
        """The row with the largest of `squares`, the first on a tie."""
        return int((self.tie_limit(squares) >= squares.max()).argmax())

    def require_distinct(self, k: int) -> None:
        """Refuse a k above the number of distinct rows, and rows too close to tell apart."""
        if k <= self._known_distinct:
            return
        if self._is_too_close():
            raise InputError(
                f"The rows differ by less than {SMALLEST:.0e}, too little to square. Rescale them."
            )
        for count in (min(4 * k, self.n), self.n):
            order = np.arange(count, dtype=np.int32)
            self._known_distinct = len(self.first_distinct(order, int(min(k, count))))
            if k <= self._known_distinct:
                return
        error = TooFewDistinct(
            f"k = {k} is more than the data can give: its {self.n} rows hold only "
            f"{self._known_distinct} distinct ones. Choose k of at most {self._known_distinct}."
        )
        error.distinct = self._known_distinct
        raise error

    def _weights_of(self, which: Any, given: Vector | None = None) -> Vector | None:
        return given if given is not None or self.weights is None else self.weights[which]


def unusable_value(value: float, row: int, column: int) -> InputError:
    """The error for NaN, or for a value beyond LARGEST."""
    place = f"Row {row + 1}, column {column + 1}"
    if LARGEST < abs(value) < np.inf:
        return InputError(f"{place} holds {value:.3g}, too large to square. Rescale it.")
    found = "NaN" if np.isnan(value) else "infinity"
    return InputError(f"{place} holds {found}. Drop that row, or give it a finite value.")
