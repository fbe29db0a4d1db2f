"""What every estimator that ends in k centres has in common."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data

from kmx.api.arrays import as_values, as_weights
from kmx.core.arrays import Array, Labels
from kmx.core.clustering import Clustering
from kmx.core.errors import InputError
from kmx.kernels.partition import nearest_labels, total_squares
from kmx.kernels.threads import all_cores, over_ranges
from kmx.rows.dense import DenseRows

T = TypeVar("T")

COUNT = Interval(Integral, 1, None, closed="left")
_BLOCK_VALUES, _LEAST_BLOCK = 2**19, 1024
_READ_IN_PLACE = [np.float64, np.float32, np.int64, np.uint8]  # Others become the first.


class CentersEstimator(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """A subclass has `__init__`, with `n_clusters` and `random_state`, and `_cluster`.

    Attributes:
        cluster_centers_: In float64 for any input, so that `predict` gives `labels_` again.
        labels_: Each training row's cluster.
        inertia_: The weighted sum of squared distances from those rows to their centres.
        n_iter_: The iterations of the run that was kept.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_clusters": [COUNT],
        "max_iter": [COUNT],
        "random_state": ["random_state", Generator],
    }

    n_clusters: int
    random_state: Any

    @abstractmethod
    def _cluster(self, X: Array, rng: Generator, sample_weight: Array | None) -> Clustering:
        """Call `kmx.cluster` with this estimator's settings and `seed=rng`."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._validate_params()
        values = self._values(X, reset=True)
        weights = _weights(sample_weight, len(values))
        fit = self._cluster(values, self._stream(), weights)
        assert fit.centers is not None
        self.cluster_centers_, self.labels_ = fit.centers, fit.labels
        self.inertia_, self.n_iter_ = fit.sse, fit.iterations
        if not fit.centers_are_means:
            self.inertia_ = total_squares(DenseRows(values, 1.0, weights), fit.labels, fit.centers)
        self._n_features_out = len(fit.centers)
        return self

    def predict(self, X: Any) -> Labels:
        """Each row's nearest centre."""
        values, centers = self._values_and_centers(X)
        return np.concatenate(_by_block(values, None, partial(nearest_labels, centers=centers)))

    def transform(self, X: Any) -> Array:
        """Each row's distance to each centre, from direct differences."""
        values, centers = self._values_and_centers(X)
        distances = np.empty((len(values), len(centers)))

        def measure(first: int, end: int) -> None:
            cdist(values[first:end], centers, out=distances[first:end])

        over_ranges(measure, len(values), centers.size, all_cores())
        if not np.isfinite(distances.sum()):
            DenseRows(values).require_finite()
        return distances.astype(np.float32) if values.dtype == np.float32 else distances

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of squared distances to the nearest centres."""
        values, centers = self._values_and_centers(X)

        def inertia(points: DenseRows) -> float:
            return total_squares(points, nearest_labels(points, centers), centers)

        return -sum(_by_block(values, _weights(sample_weight, len(values)), inertia))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _values(self, X: Any, reset: bool) -> Array:
        is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size > 0
        is_unnamed = not reset and not hasattr(self, "feature_names_in_")
        if is_plain and is_unnamed and X.shape[1] == getattr(self, "n_features_in_", None):
            return as_values(X)  # scikit-learn's checks would take longer than a small prediction.
        # The kernels find NaN and infinity in a pass that they need anyway.
        checks = {"accept_sparse": True, "ensure_all_finite": False, "dtype": _READ_IN_PLACE}
        return as_values(validate_data(self, X, reset=reset, **checks))

    def _values_and_centers(self, X: Any) -> tuple[Array, Array]:
        if not hasattr(self, "cluster_centers_"):
            check_is_fitted(self)
        values = self._values(X, reset=False)
        centers = as_values(self.cluster_centers_)  # A user may have set them.
        if centers.shape[1] != (d := values.shape[1]) or not np.isfinite(centers).all():
            raise InputError(f"cluster_centers_ should have {d} columns of finite numbers.")
        return values, centers

    def _stream(self) -> Generator:
        if isinstance(self.random_state, Integral | Generator):
            return np.random.default_rng(self.random_state)  # type: ignore[arg-type]
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31, size=4))


def as_init(init: Any) -> Any:
    """scikit-learn's name of a start, or its centres, as `kmx.cluster` takes them."""
    return init.replace("k-means", "kmeans") if isinstance(init, str) else np.asarray(init, float)


def _weights(sample_weight: Any, n: int) -> Array | None:
    if sample_weight is None:
        return None
    return as_weights(np.full(n, sample_weight) if np.isscalar(sample_weight) else sample_weight, n)


def _by_block(values: Array, weights: Array | None, job: Callable[[DenseRows], T]) -> list[T]:
    """`job` on each block of rows. One thread takes a block through every step, in its cache."""
    n, d = values.shape
    step = max(_BLOCK_VALUES // d, _LEAST_BLOCK)

    def on_block(block: int) -> T:
        rows = slice(block * step, (block + 1) * step)
        return job(DenseRows(values[rows], 1.0, None if weights is None else weights[rows]))

    def on_range(first: int, end: int) -> list[T]:
        return [on_block(block) for block in range(first, end)]

    try:
        ranges = over_ranges(on_range, -(-n // step), min(n, step) * d, all_cores())
    except InputError:
        DenseRows(values).require_finite()  # Names the row by its number in all of X.
        raise
    return [result for results in ranges for result in results]
