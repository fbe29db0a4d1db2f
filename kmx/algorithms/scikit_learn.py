"""Short names for scikit-learn's methods outside the k-means family."""

import inspect
import warnings
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import create_model, model_validator
from sklearn.cluster import DBSCAN, HDBSCAN, SpectralClustering
from sklearn.mixture import GaussianMixture
from threadpoolctl import ThreadpoolController

from kmx.core.algorithm import Algorithm
from kmx.core.arrays import Array, Labels
from kmx.core.clustering import Clustering
from kmx.core.errors import InputError, Refused
from kmx.core.memory import require_memory
from kmx.core.params import Params
from kmx.core.sampling import whole_seed
from kmx.rows.base import Rows
from kmx.rows.sparse import SparseRows

_POOLS = ThreadpoolController()


class _Settings(Params):
    """The class's own parameters, which it checks itself."""

    kind: ClassVar[Any]

    @model_validator(mode="after")
    def _checked(self) -> Self:
        self.kind(**vars(self))._validate_params()
        return self


def _likeliest(mixture: GaussianMixture, used: Array, rows: Rows) -> Labels:
    X = rows.dense("A Gaussian mixture takes dense rows. Give it fewer at a time.").X
    return mixture.predict_proba(X)[:, used].argmax(axis=1).astype(np.int32)


def _short_name(
    kind: Any, description: str, k_name: str = "", takes_sparse: bool = False
) -> Algorithm:
    declared = inspect.signature(kind).parameters
    supplied = declared.keys() & {k_name, "random_state", "copy"}
    takes_weights = "sample_weight" in inspect.signature(kind.fit).parameters
    fields: Any = {name: (Any, declared[name].default) for name in declared if name not in supplied}
    settings = create_model(kind.__name__, __base__=_Settings, **fields)
    settings.kind = kind

    def check(rows: Rows, k: Any, params: Any) -> None:
        if rows.weights is not None and not takes_weights:
            raise Refused(f"{kind.__name__} takes no sample weights. Leave them out.")
        if "neighbors" not in str(getattr(params, "affinity", "neighbors")):
            remedy = "Set `affinity` to nearest_neighbors, or use fewer rows."
            require_memory(32 * rows.n**2, f"The affinity of {rows.n:,} rows", remedy)

    def fit(rows: Rows, k: Any, rng: Generator, params: Any) -> Clustering:
        ours = {k_name: k, "random_state": whole_seed(rng), "copy": True}
        model = kind(**vars(params), **{name: ours[name] for name in supplied})
        weights = {} if rows.weights is None else {"sample_weight": rows.weights}
        X = rows.matrix.sorted_indices() if isinstance(rows, SparseRows) else rows.X
        try:
            with _POOLS.limit(limits=rows.threads), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The spectral clustering API")  # If X is square.
                labels = model.fit_predict(X, **weights).astype(np.int32)
        except ValueError as error:
            raise InputError(f"{kind.__name__}: {error}") from None
        # A component may end with no row, and would then have no mean.
        used, labels[labels >= 0] = np.unique(labels[labels >= 0], return_inverse=True)
        found = Clustering(labels)
        if kind is GaussianMixture:
            found.iterations, found.converged = model.n_iter_, bool(model.converged_)
            found.objective = -float(model.lower_bound_)
            found.rule = partial(_likeliest, model, used)
        return found

    is_seeded = "random_state" in supplied
    return Algorithm(
        fit, settings, description, lambda _: not is_seeded, check, {}, bool(k_name), takes_sparse
    )


gmm = _short_name(
    GaussianMixture, "A mixture of k Gaussians: scikit-learn's GaussianMixture.", "n_components"
)
spectral = _short_name(
    SpectralClustering,
    "Spectral clustering: scikit-learn's SpectralClustering.",
    "n_clusters",
    takes_sparse=True,
)
dbscan = _short_name(DBSCAN, "Dense regions and noise: scikit-learn's DBSCAN.", takes_sparse=True)
hdbscan = _short_name(HDBSCAN, "Regions of any density, and noise: scikit-learn's HDBSCAN.")
