"""A drop-in for scikit-learn's KMeans."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from sklearn.cluster import KMeans as Original

from kmx.api.cluster import cluster
from kmx.core.arrays import Array
from kmx.core.clustering import Clustering
from kmx.estimators.base import CentersEstimator, as_init, constraints_of, starts_to_try


@dataclass(repr=False, eq=False)
class KMeans(CentersEstimator):
    """Exact Lloyd k-means, with the parameters and attributes of `sklearn.cluster.KMeans`.

    Args:
        init: "k-means++" (greedy, as in scikit-learn), "random", the centres, or a function
            `init(X, n_clusters, random_state)` that returns them.
        n_init: Starts to try. "auto" is 10 for "random" or a function, and otherwise 1.
        tol: As in scikit-learn, but 0 by default: the fit ends when no label changes.
        verbose: Print each pass's inertia after the fit.
        copy_x, algorithm: Accepted, and without effect: X is never changed, and Lloyd's and
            Elkan's methods give the same labels.
    """

    _parameter_constraints = constraints_of(Original)

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 0.0
    verbose: int = 0
    random_state: Any = None
    copy_x: bool = True
    algorithm: str = "lloyd"

    def _cluster(self, X: Array, rng: Generator, sample_weight: Array | None) -> Clustering:
        fit = cluster(
            X,
            self.n_clusters,
            seed=rng,
            sample_weight=sample_weight,
            init=as_init(self.init),
            n_init=starts_to_try(self, unguided=10),
            max_iter=int(self.max_iter),
            tol=float(self.tol),
            candidates="auto",
        )
        if self.verbose:
            for iteration, _, inertia in np.asarray(fit.history):
                print(f"Iteration {iteration:.0f}, inertia {inertia}.")
        return fit
