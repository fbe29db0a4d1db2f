"""A prepared data set."""

import hashlib
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from kmx.core.arrays import Array, Labels, Matrix
from kmx.core.memory import dense
from kmx.data.recipe import RECIPES
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows
from kmx.rows.parts.rows import PartRows
from kmx.rows.sparse import SparseRows

LARGEST, SMALLEST = 1e135, 1e-135
"""A little inside the limits at which the kernels' sums of squares overflow or vanish."""
IN_PARTS = "parts-"  # Their fits start from a sample, so the digest tells such data apart.
RECIPE_STREAM = 1  # Keeps a recipe's draws apart from the algorithm's, which has the same seed.


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows to cluster, with what reports need to speak of them in the user's terms.

    Result folders store these fields, so each is an array or a plain value, and has a default.

    Attributes:
        values: The prepared rows times `divisor`, as bytes or floats: an array in C order, or a
            CSR array with sorted indices and no duplicates or stored zeros.
            Data too large for `memory` have `PartRows` here.
        sparse: Whether the user asked for `X` as a CSR array.
        y: Each row's true class, if known.
        noise: The class, as text, that marks a row as being of no class.
        ids: Each row's name, if the table has an identifier.
        row_numbers: Each row's number in its file. Left out, the rows count from 1.
        levels: For each nominal column, the names that its codes stand for. Gaps are NaN.
        scaling: How the user's units became the prepared ones.
        k: The data set's own number of clusters: the `k` key, else its number of classes.
        caveat: Why verdicts on it need care: "simulated" or "stand-in". Empty otherwise.
        notes: What was read, guessed and left out, a sentence each.
        best_known: Pairs of k and the least SSE known for it. A k of 0 stands for the one in use.
        recipe: The `name` and `params` of the recipe that draws each seed's data from these.
            A user's own also has the fingerprint of its `code`.
    """

    values: Any
    columns: list[str]
    name: str = ""
    divisor: float = 1.0
    y: Array | None = None
    ids: list[str] | None = None
    row_numbers: Array | None = None
    levels: dict[str, list[str]] = field(default_factory=dict)
    scaling: dict[str, Any] = field(default_factory=lambda: {"method": "none"})
    image_shape: list[int] | None = None
    k: int | None = None
    caveat: str = ""
    notes: list[str] = field(default_factory=list)
    recipe: dict[str, Any] | None = None
    sparse: bool = False
    best_known: list[list[float]] = field(default_factory=list)
    noise: str | None = None

    @property
    def is_in_parts(self) -> bool:
        return isinstance(self.values, PartRows)

    @cached_property
    def X(self) -> Array:
        """The prepared rows: dense, unless the key `sparse` was given."""
        if self.is_in_parts:
            return self.values.X
        if self.sparse:
            X = csr_array(self.values)
        else:
            X = dense(self.values, self.name, "Give `sparse: true` to get a SciPy CSR array.")
        if X.dtype in (np.int8, np.float16):  # A user's arithmetic would overflow in these.
            X = X.astype(np.float64)
        return X if self.divisor == 1 else X / self.divisor

    @cached_property
    def rows(self) -> Rows:
        """The prepared rows as the engine takes them, for one thread."""
        if self.is_in_parts:
            return self.values
        if self.sparse or issparse(self.values):
            values = self.values if self.divisor == 1 else self.values / self.divisor
            return SparseRows(values, is_shown_sparse=self.sparse)
        return DenseRows(self.values, self.divisor)

    @cached_property
    def class_names(self) -> Array:
        return np.unique(self.y if self.y is not None else [])

    @cached_property
    def classes(self) -> Labels | None:
        """Each row's position in `class_names`."""
        return None if self.y is None else self.class_names.searchsorted(self.y).astype(np.int32)

    @cached_property
    def has_class(self) -> Array | None:
        """Which rows are not noise. None if all are not, or if there are no classes."""
        is_noise = self.class_names.astype(str) == self.noise
        return ~is_noise[self.classes] if is_noise.any() else None

    @property
    def class_count(self) -> int:
        return len(self.class_names) - (self.has_class is not None)

    @cached_property
    def digest(self) -> str:
        """A hash of all that can change a trial: not of names, paths or the file's layout."""
        kind = self.values.digest if self.is_in_parts else self.values.dtype.str
        form = (self.values.shape, kind, self.divisor, self.recipe)
        content = hashlib.sha256(repr((form, list(self.levels.values()))).encode())
        content.update(b"sparse" * self.sparse)
        if isinstance(self.values, csr_array):
            for positions in (self.values.indptr, self.values.indices):
                content.update(positions.astype(np.int64).data)
        content.update(b"" if self.is_in_parts else self.values.data)
        if self.classes is not None:
            content.update(self.classes.data)
        if self.has_class is not None:
            content.update(self.has_class.data)
        return IN_PARTS * self.is_in_parts + content.hexdigest()

    def best_known_sse(self, k: int | None) -> float | None:
        return next((sse for own, sse in self.best_known if own in (0, k)), None)

    def in_user_units(self, rows: Array) -> Matrix:
        """Undo the scaling of prepared rows or centres."""
        offset = self.scaling.get("offset", 0.0)
        rows = rows * self.scaling.get("spread", 1.0) + offset
        rows = np.where(np.abs(rows) < 1e-14 * np.abs(offset), 0.0, rows)  # A 0, but for rounding.
        return np.exp(rows) if self.scaling["method"] == "log" else rows

    def for_seed(self, seed: int) -> "Dataset":
        """The data that a trial with this seed clusters."""
        if self.recipe is None:
            return self
        recipe = RECIPES[self.recipe["name"]].parse(self.recipe["params"])
        return recipe.draw(self._base, recipe_rng(seed))

    @cached_property
    def _base(self) -> "Dataset":
        """The same object for every seed, so that a recipe can keep what it works out from it."""
        return replace(self, recipe=None)

    def to_record(self) -> dict[str, Any]:
        """The fields, such that `Dataset(**record)` is this data set again."""
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}


def recipe_rng(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, RECIPE_STREAM])


def simulated(X: Matrix, y: Array | None, is_sparse: bool = False) -> Dataset:
    """Generated rows. A class of -1 is noise."""
    columns = [f"x{number + 1}" for number in range(X.shape[1])]
    return Dataset(X, columns, y=y, noise="-1", caveat="simulated", sparse=is_sparse)
