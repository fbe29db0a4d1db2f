import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import kmx
from kmx.estimators import KMeans, KMeansSearch, MiniBatchKMeans
from tests import reference

WINE = kmx.load("wine").X
RANDOM_STARTS = "Random starts depend on the order of the rows, as in scikit-learn's KMeans."


@parametrize_with_checks(
    [KMeans(random_state=0)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": RANDOM_STARTS,
        "check_sample_weight_equivalence_on_sparse_data": RANDOM_STARTS,
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("settings", [{"tol": 0}, {"tol": 0.01}, {"tol": 0, "max_iter": 2}])
@pytest.mark.parametrize("weights", [None, np.arange(178) % 4])
def test_from_one_start_it_agrees_with_scikit_learn(settings, weights):
    ours, theirs = (
        kind(5, init=WINE[:5], **settings).fit(WINE, sample_weight=weights)
        for kind in (KMeans, cluster.KMeans)
    )
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    np.testing.assert_allclose(ours.transform(WINE), theirs.transform(WINE))
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(WINE[:50]) == pytest.approx(theirs.score(WINE[:50]))
    assert weights is not None or ours.n_iter_ == theirs.n_iter_
    assert ours.get_params().keys() == theirs.get_params().keys()


def test_predict_gives_the_labels_again_far_from_the_origin():
    X = np.random.default_rng(0).normal(size=(120, 2)) + 1.7e9
    model = KMeans(4, random_state=0).fit(X)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_array_equal(model.transform(X).argmin(axis=1), model.labels_)


def test_rows_too_close_to_fit_can_still_be_predicted():
    model = KMeans(2, init=[[5], [1]]).fit([[5], [1]])
    assert model.predict([[1e-200], [3e-200]]).tolist() == [1, 1]
    assert model.score([[1e-200], [3e-200]]) == -2


def test_a_table_of_many_blocks_is_predicted_and_scored_whole():
    rng = np.random.default_rng(0)
    X, weights = np.asfortranarray(rng.random((40_000, 40))), rng.integers(3, size=40_000)
    model = KMeans(4, random_state=0).fit(X[:100])
    table = reference.squared_distances(X, model.cluster_centers_)
    np.testing.assert_array_equal(model.predict(X), table.argmin(axis=1))
    assert model.score(X, sample_weight=weights) == pytest.approx(-table.min(axis=1) @ weights)
    X[39_000, 2] = np.nan
    with pytest.raises(ValueError, match="Row 39001, column 3 holds NaN"):
        model.predict(X)


def test_a_pipeline_survives_pickling():
    pipeline = make_pipeline(StandardScaler(), KMeans(3, random_state=0)).fit(WINE)
    restored = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(restored.predict(WINE), pipeline[-1].labels_)
    assert restored.get_feature_names_out().tolist() == ["kmeans0", "kmeans1", "kmeans2"]


def test_a_function_may_give_the_starts():
    def first_rows(X, n_clusters, random_state):
        return X[random_state.permutation(n_clusters)]

    fit = KMeans(3, init=first_rows, random_state=np.random.RandomState(0)).fit(WINE)
    assert fit.inertia_ == pytest.approx(kmx.cluster(WINE, 3, init="first").sse)


@pytest.mark.parametrize("centers", [WINE[:3, :2], WINE[:3] * np.nan])
def test_centres_set_by_hand_are_checked(centers):
    model = KMeans(3).fit(WINE)
    model.cluster_centers_ = centers
    with pytest.raises(ValueError, match="cluster_centers_"):
        model.predict(WINE)


@pytest.mark.parametrize("method", ["fit_predict", "fit_transform"])
def test_weights_may_be_given_by_position(method):
    ours, theirs = (
        getattr(kind(5, init=WINE[:5], tol=0), method)(WINE, None, np.arange(178) % 4)
        for kind in (KMeans, cluster.KMeans)
    )
    np.testing.assert_allclose(ours, theirs)


@pytest.mark.parametrize("estimator", [KMeans, MiniBatchKMeans, KMeansSearch])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_few_distinct_rows_give_fewer_clusters_and_a_warning(estimator, storage):
    X = np.tile(WINE[:3], (5, 1))
    with pytest.warns(ConvergenceWarning, match="Only 3 of the 8"):
        model = estimator(random_state=0).fit(storage(X), sample_weight=np.arange(1, 16))
    assert model.cluster_centers_.shape == (8, 13)
    np.testing.assert_allclose(model.cluster_centers_[model.labels_], X)
    np.testing.assert_array_equal(model.predict(storage(X)), model.labels_)
    assert model.inertia_ == pytest.approx(0, abs=1e-6)
    if estimator is MiniBatchKMeans:
        assert len(set(model.partial_fit(WINE).labels_)) > 3
    with pytest.raises(ValueError, match="k = 8 is more"):
        estimator().fit(storage(X[:7]))
