"""A drop-in for scikit-learn's MiniBatchKMeans."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from sklearn.cluster import MiniBatchKMeans as Original

from kmx.algorithms.minibatch import MiniBatchParams, begin, minibatch, running_means
from kmx.api.cluster import cluster
from kmx.core.arrays import Array
from kmx.core.clustering import Clustering
from kmx.estimators.base import CentersEstimator, as_init, as_weights, constraints_of, starts_to_try
from kmx.model.fit import check
from kmx.rows.convert import as_rows


@dataclass(repr=False, eq=False)
class MiniBatchKMeans(CentersEstimator):
    """Mini-batch k-means, with the parameters and attributes of scikit-learn's class.

    A start that it draws is first improved by ten Lloyd passes on the sample of `init_size` rows.

    Args:
        n_init: Starts to try. "auto" is 3 for "random" or a function, and otherwise 1.
        verbose: Print each step's smoothed inertia after the fit.
        compute_labels: Whether `partial_fit` sets `labels_` and `inertia_`. `fit` always does.

    Attributes:
        n_steps_: The batches so far. `n_iter_` is as many passes as those of `fit` add up to.
    """

    _parameter_constraints = constraints_of(Original)

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    max_iter: int = 100
    batch_size: int = 1024
    verbose: int = 0
    compute_labels: bool = True
    random_state: Any = None
    tol: float = 0.0
    max_no_improvement: int | None = 10
    init_size: int | None = None
    n_init: int | str = "auto"
    reassignment_ratio: float = 0.01

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        n = len(self.labels_)
        self.n_iter_ = math.ceil(self.n_steps_ * min(self.batch_size, n) / n)
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take all of `X` as one batch. The first call also draws the start from it."""
        if is_first := not hasattr(self, "cluster_centers_"):
            self._validate_params()
        values = self._values(X, reset=is_first)
        batch = as_rows(values, as_weights(sample_weight, values.shape[0]))
        batch.require_finite(for_lloyd=True)
        is_whole = batch.weights is None or batch.weights.all()
        weighty = batch if is_whole else batch.subset(np.flatnonzero(batch.masses))
        if is_first:
            self._rng, params = self._stream(), MiniBatchParams.parse(self._settings())
            check(weighty, self.n_clusters, minibatch, params)
            start = begin(weighty, int(self.n_clusters), self._rng, params)
            self.cluster_centers_, self._counts = np.array(start.centers), np.zeros(self.n_clusters)
            self.n_steps_, self._n_features_out = 0, self.n_clusters
        means = running_means(weighty, self._model().centers, self._counts, weighty.n)
        means.absorb(None)
        self.n_steps_ += 1
        means.reassign(None, self.n_steps_, self.reassignment_ratio, self._rng)
        self.cluster_centers_, self._counts = means.centers(), means.counts
        if self.compute_labels:
            self.labels_ = (means.labels if is_whole else batch.nearest_labels)(means.centers())
            self.inertia_ = batch.total_squares(self.labels_, self.cluster_centers_)
        return self

    def _cluster(self, X: Array, rng: Generator, sample_weight: Array | None) -> Clustering:
        k, settings = self.n_clusters, self._settings()
        fit = cluster(X, k, "minibatch", seed=rng, sample_weight=sample_weight, **settings)
        self._rng, self._counts, self.n_steps_ = rng, fit.outputs["counts"], fit.iterations or 0
        for step, _, inertia in np.asarray(fit.history)[:-1] if self.verbose else ():
            print(f"Step {step:.0f}, smoothed inertia {inertia}.")
        return fit

    def _cluster_each_distinct_row(
        self, X: Array, distinct: int, rng: Generator, sample_weight: Array | None
    ) -> Clustering:
        fit = super()._cluster_each_distinct_row(X, distinct, rng, sample_weight)
        self._rng, self.n_steps_ = rng, 1
        self._counts = np.bincount(fit.labels, sample_weight, self.n_clusters).astype(float)
        return fit

    def _inertia(self, fit: Clustering, X: Array, sample_weight: Array | None) -> float | None:
        return fit.sse if fit.objective is None else fit.objective

    def _settings(self) -> dict[str, Any]:
        names = (MiniBatchParams.model_fields.keys() & vars(self)) - {"init", "n_init"}
        plain = {name: np.array(getattr(self, name)).item() for name in names}
        return plain | {"init": as_init(self.init), "n_init": starts_to_try(self, unguided=3)}
