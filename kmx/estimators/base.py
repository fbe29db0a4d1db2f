"""What every estimator that ends in k centres has in common."""

import warnings
from abc import abstractmethod
from functools import wraps
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kmx.api.cluster import cluster
from kmx.core.arrays import Array, Labels
from kmx.core.clustering import Clustering
from kmx.core.errors import InputError, TooFewDistinct
from kmx.model.model import Model
from kmx.rows.convert import as_rows, as_values
from kmx.rows.parts.collections import as_any_rows, is_dask, lazy_labels

_READ_IN_PLACE = ["f8", "f4", "f2", "i8", "i1", "u1"]  # Others become the first.


class CentersEstimator(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """A subclass is a dataclass with `n_clusters` and `random_state`, and `_cluster`.

    Attributes:
        cluster_centers_: In float64 for any input, so that `predict` gives `labels_` again.
        labels_: Each training row's cluster.
        inertia_: The weighted sum of squared distances from those rows to their centres.
        n_iter_: The iterations of the run that was kept.
    """

    n_clusters: int
    random_state: Any

    @abstractmethod
    def _cluster(self, X: Array, rng: Generator, sample_weight: Array | None) -> Clustering:
        """Call `kmx.cluster` with this estimator's settings and `seed=rng`."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._validate_params()
        values = self._values(X, reset=True)
        weights = sample_weight if is_dask(X) else as_weights(sample_weight, values.shape[0])
        rng = self._stream()
        try:
            fit = self._cluster(values, rng, weights)
        except TooFewDistinct as error:
            if is_dask(X) or self.n_clusters > values.shape[0]:
                raise
            fit = self._cluster_each_distinct_row(values, error.distinct, rng, weights)
        assert fit.centers is not None
        self._n_features_out, self.labels_ = int(self.n_clusters), fit.labels
        self.cluster_centers_ = fit.centers
        if len(fit.centers) < self.n_clusters:  # A repeated centre loses every tie, so has no rows.
            self.cluster_centers_ = np.resize(fit.centers, (self.n_clusters, values.shape[1]))
        self.inertia_, self.n_iter_ = self._inertia(fit, values, weights), fit.iterations
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Labels:
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Labels:
        """Each row's nearest centre."""
        return self._model().predict(self._values(X, reset=False))

    def transform(self, X: Any) -> Array:
        """Each row's distance to each centre."""
        model, values = self._model(), self._values(X, reset=False)
        if is_dask(X):
            return lazy_labels(X, lambda _, block: model.transform(block), k=len(model.centers))
        distances = model.transform(values)
        return distances.astype(np.float32) if values.dtype == np.float32 else distances

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of squared distances to the nearest centres."""
        model, values = self._model(), self._values(X, reset=False)
        weights = sample_weight if is_dask(X) else as_weights(sample_weight, values.shape[0])
        return -model.inertia(as_any_rows(values, weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _cluster_each_distinct_row(
        self, X: Array, distinct: int, rng: Generator, sample_weight: Array | None
    ) -> Clustering:
        """As in scikit-learn, a fold or group with few distinct rows does not stop a program."""
        message = (
            f"Only {distinct} of the {self.n_clusters} clusters have rows: the rest are copies."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return cluster(X, distinct, "kmeans++", seed=rng, sample_weight=sample_weight)

    def _inertia(self, fit: Clustering, X: Array, sample_weight: Array | None) -> float | None:
        if fit.centers_are_means:
            return fit.sse
        if is_dask(X):
            return fit.model.inertia(as_any_rows(X, sample_weight))
        return as_rows(X, sample_weight).total_squares(fit.labels, np.asarray(fit.centers))

    def _values(self, X: Any, reset: bool) -> Any:
        is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size > 0
        is_unnamed = not reset and not hasattr(self, "feature_names_in_")
        if is_plain and is_unnamed and X.shape[1] == getattr(self, "n_features_in_", None):
            return X  # scikit-learn's checks would take longer than a small prediction.
        if is_dask(X):  # The rows stay where they are, so a row of zeros is checked in their place.
            row = np.zeros((1, X.shape[-1]))
            named = pd.DataFrame(row, columns=X.columns) if hasattr(X, "columns") else row
            validate_data(self, named, reset=reset)
            return X
        if np.ma.is_masked(X):
            X = as_values(X)
        # The kernels find NaN and infinity in a pass that they need anyway.
        checks = {"accept_sparse": "csr", "ensure_all_finite": False, "dtype": _READ_IN_PLACE}
        return validate_data(self, X, reset=reset, **checks)

    def _model(self) -> Model:
        if not hasattr(self, "cluster_centers_"):
            check_is_fitted(self)
        centers = as_values(self.cluster_centers_)  # A user may have set them.
        d = getattr(self, "n_features_in_", centers.shape[1])
        if centers.shape[1] != d or not np.isfinite(centers.sum()):
            raise InputError(f"cluster_centers_ should have {d} columns of finite numbers.")
        return Model(centers)

    def _stream(self) -> Generator:
        if isinstance(self.random_state, Integral | Generator):
            return np.random.default_rng(self.random_state)  # type: ignore[arg-type]
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31, size=4))


def constraints_of(original: Any, **others: Any) -> dict[str, Any]:
    """What scikit-learn's class allows as parameters, and a Generator as `random_state`."""
    return original._parameter_constraints | {"random_state": ["random_state", Generator]} | others


def as_init(init: Any) -> Any:
    """scikit-learn's name of a start, its centres or its function, as `kmx.cluster` takes them."""
    if callable(init):
        return wraps(init)(
            lambda X, k, rng: init(X, k, random_state=np.random.RandomState(rng.bit_generator))
        )
    return init.replace("k-means", "kmeans") if isinstance(init, str) else np.asarray(init, float)


def starts_to_try(estimator: Any, unguided: int) -> int:
    """`n_init`. "auto" is `unguided` for random rows or a function, and otherwise 1."""
    if estimator.n_init != "auto":
        return int(estimator.n_init)
    init = estimator.init
    return unguided if callable(init) or (isinstance(init, str) and init == "random") else 1


def as_weights(sample_weight: Any, n: int) -> Any:
    return np.full(n, sample_weight) if np.isscalar(sample_weight) else sample_weight
