"""kmeans-search as a scikit-learn estimator."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any

from numpy.random import Generator
from sklearn.cluster import KMeans
from sklearn.utils._param_validation import Interval, StrOptions

from kmx.api.cluster import cluster
from kmx.core.arrays import Array
from kmx.core.clustering import Clustering
from kmx.estimators.base import CentersEstimator, as_init, constraints_of


@dataclass(repr=False, eq=False)
class KMeansSearch(CentersEstimator):
    """k-means, then a search for a lower inertia. Use it in place of `KMeans(n_init=10)`.

    Args:
        effort: The work to spend on the search. 10 is ten times the default.
        init: "k-means++", "random" or the centres, for the k-means run that comes first.
        n_init: How many such runs to make. The search begins from the best.
        max_iter: Most Lloyd passes on the result. Other runs stop after 300.
    """

    _parameter_constraints = constraints_of(
        KMeans,
        effort=[Interval(Real, 1e-3, 1e6, closed="both")],
        init=[StrOptions({"k-means++", "random"}), "array-like"],
        n_init=[Interval(Integral, 1, None, closed="left")],
    )

    n_clusters: int = 8
    _: KW_ONLY
    effort: float = 1.0
    init: Any = "k-means++"
    n_init: int = 1
    max_iter: int = 10_000
    random_state: Any = None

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
