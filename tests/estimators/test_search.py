import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.utils.estimator_checks import parametrize_with_checks

import kmx
from kmx.estimators import KMeansSearch

NUMBERING = "The clusters' numbers depend on the order of the rows, as in scikit-learn's KMeans."


@parametrize_with_checks(
    [KMeansSearch(effort=0.1, random_state=0)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": NUMBERING,
        "check_sample_weight_equivalence_on_sparse_data": NUMBERING,
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_is_kmeans_search_and_beats_ten_restarts():
    X, weights = kmx.load("glass").X, np.arange(214) % 3
    model = KMeansSearch(20, effort=2, random_state=5).fit(X, sample_weight=weights)
    fit = kmx.cluster(X, 20, "kmeans-search", seed=5, effort=2, sample_weight=weights)
    np.testing.assert_array_equal(model.labels_, fit.labels)
    np.testing.assert_array_equal(model.predict(X), fit.labels)
    assert model.inertia_ == pytest.approx(-model.score(X, sample_weight=weights))
    restarts = KMeans(20, n_init=10, random_state=5).fit(X, sample_weight=weights)
    assert model.inertia_ < restarts.inertia_
