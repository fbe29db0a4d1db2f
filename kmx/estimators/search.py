"""kmeans-search as a scikit-learn estimator."""

from numbers import Real
from typing import Any, ClassVar

from numpy.random import Generator
from sklearn.utils._param_validation import Interval, StrOptions

from kmx.api.cluster import cluster
from kmx.core.arrays import Array
from kmx.core.clustering import Clustering
from kmx.estimators.base import COUNT, CentersEstimator, as_init


class KMeansSearch(CentersEstimator):
    """k-means, then a search for a lower inertia. Use it in place of `KMeans(n_init=10)`.

    Args:
        effort: The work to spend on the search. 10 is ten times the default.
        init: "k-means++", "random" or the centres, for the k-means run that comes first.
        n_init: How many such runs to make. The search begins from the best.
        max_iter: Most Lloyd passes on the result. Other runs stop after 300.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **CentersEstimator._parameter_constraints,
        "effort": [Interval(Real, 1e-3, 1e6, closed="both")],
        "init": [StrOptions({"k-means++", "random"}), "array-like"],
        "n_init": [COUNT],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        effort: float = 1.0,
        init: Any = "k-means++",
        n_init: int = 1,
        max_iter: int = 10_000,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.effort = effort
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    def _cluster(self, X: Array, rng: Generator, sample_weight: Array | None) -> Clustering:
        return cluster(
            X,
            self.n_clusters,
            "kmeans-search",
            seed=rng,
            sample_weight=sample_weight,
            effort=float(self.effort),
            init=as_init(self.init),
            n_init=int(self.n_init),
            max_iter=int(self.max_iter),
        )
