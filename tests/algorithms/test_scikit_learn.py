import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.cluster import DBSCAN, HDBSCAN, SpectralClustering
from sklearn.mixture import GaussianMixture

import kmx
from kmx.algorithms.scikit_learn import dbscan
from kmx.core.errors import InputError, Refused
from kmx.model.fit import fit as fit_rows

IRIS = kmx.load("iris").X
CASES = [
    ("gmm", 6, {"covariance_type": "diag"}, GaussianMixture(6, random_state=5)),
    ("spectral", 4, {"gamma": 0.5}, SpectralClustering(4, random_state=5)),
    ("dbscan", None, {"eps": 0.4}, DBSCAN()),
    ("hdbscan", None, {"min_cluster_size": 3}, HDBSCAN(copy=True)),
]


@pytest.mark.parametrize(("name", "k", "params", "model"), CASES)
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_parameters_k_and_seed_reach_the_class(name, k, params, model, storage):
    labels = model.set_params(**params).fit_predict(IRIS)
    fit = kmx.cluster(storage(IRIS), k, name, seed=5, **params)
    np.testing.assert_array_equal(fit.labels, labels)
    means = [IRIS[labels == j].mean(axis=0) for j in range(labels.max() + 1)]
    np.testing.assert_allclose(fit.centers, means)


def test_a_mixture_predicts_the_likeliest_component():
    new = IRIS + np.random.default_rng(0).normal(0, 0.3, IRIS.shape)
    expected = GaussianMixture(3, random_state=5).fit(IRIS).predict(new)
    np.testing.assert_array_equal(kmx.cluster(IRIS, 3, "gmm", seed=5).predict(new), expected)


def test_a_generator_that_is_passed_again_gives_another_seed():
    rng = np.random.default_rng(0)
    assert len({kmx.cluster(IRIS, 8, "gmm", seed=rng).objective for _ in range(3)}) == 3


def test_weights_are_passed_on_or_refused():
    weights = np.arange(150) % 3 + 1
    fit = kmx.cluster(IRIS, algorithm="dbscan", eps=0.3, sample_weight=weights)
    np.testing.assert_array_equal(fit.labels, DBSCAN(0.3).fit_predict(IRIS, sample_weight=weights))
    with pytest.raises(Refused, match="no sample weights"):
        kmx.cluster(IRIS, 3, "gmm", sample_weight=weights)


def test_where_all_is_noise_so_are_rows_of_no_weight():
    fit = kmx.cluster(IRIS, algorithm="dbscan", eps=1e-3, sample_weight=np.arange(150) % 2)
    assert fit.labels.tolist() == [-1] * 150


def test_in_a_run_the_class_gets_sparse_rows_as_they_are():
    X = sp.csr_array((np.ones(40), np.arange(40) % 2, np.arange(41)), (40, 100))
    data = kmx.load(X)
    data.rows.dense = None  # Any call of it fails.
    found = fit_rows(data.rows, None, dbscan, dbscan.params(), np.random.default_rng(0))
    assert found.labels.tolist() == [0, 1] * 20


def test_all_rows_may_be_noise():
    fit = kmx.cluster(IRIS, algorithm="dbscan", eps=1e-3)
    assert (fit.labels == -1).all() and fit.sse == pytest.approx(150 * IRIS.var(axis=0).sum())
    with pytest.raises(InputError, match="no centre"):
        fit.predict(IRIS)


@pytest.mark.parametrize(
    ("k", "name", "params", "message"),
    [
        (None, "dbscan", {"eps": -1}, "'eps' parameter of DBSCAN must be"),
        (None, "dbscan", {"min_sample": 3}, "Did you mean 'min_samples'"),
        (3, "dbscan", {}, "Leave out k"),
        (None, "gmm", {}, "k should be a whole number"),
        (None, "hdbscan", {"min_samples": 999}, "HDBSCAN: min_samples"),
    ],
)
def test_bad_settings_get_a_message(k, name, params, message):
    with pytest.raises(InputError, match=message):
        kmx.cluster(IRIS, k, name, **params)
