import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import cluster
from sklearn.utils.estimator_checks import parametrize_with_checks

import kmx
from kmx.estimators import MiniBatchKMeans

WINE = kmx.load("wine", scale="zscore").X
RANDOM_DRAWS = "Random draws depend on the order of the rows, as in scikit-learn's own class."


@parametrize_with_checks(
    [MiniBatchKMeans(random_state=0)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": RANDOM_DRAWS,
        "check_sample_weight_equivalence_on_sparse_data": RANDOM_DRAWS,
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("weights", [np.ones(178), np.arange(178) % 5 / 2])
def test_from_one_start_partial_fits_agree_with_scikit_learn(storage, weights):
    kinds = MiniBatchKMeans, cluster.MiniBatchKMeans
    ours, theirs = (kind(4, init=WINE[::45], reassignment_ratio=0) for kind in kinds)
    for part in np.array_split(np.arange(178), 6):
        for model in (ours, theirs):
            model.partial_fit(storage(WINE[part]), sample_weight=weights[part])
        np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
        np.testing.assert_array_equal(ours.labels_, theirs.labels_)
        assert (ours.inertia_, ours.n_steps_) == pytest.approx((theirs.inertia_, theirs.n_steps_))


def test_it_has_the_parameters_and_attributes_of_scikit_learns():
    settings = {"batch_size": 50, "max_iter": 3, "max_no_improvement": None}
    kinds = MiniBatchKMeans, cluster.MiniBatchKMeans
    ours, theirs = (kind(3, **settings).fit(WINE) for kind in kinds)
    assert ours.get_params() == theirs.get_params()
    assert {name for name in vars(theirs) if name[0] != "_"} <= vars(ours).keys()
    assert (ours.n_steps_, ours.n_iter_) == (theirs.n_steps_, theirs.n_iter_)
    assert ours.inertia_ == pytest.approx(-ours.score(WINE))


def test_partial_fit_goes_on_from_a_fit_and_takes_single_rows():
    model = MiniBatchKMeans(3, random_state=0).fit(WINE)
    before, steps = model.cluster_centers_, model.n_steps_
    moves = np.abs(model.partial_fit(WINE[:1]).cluster_centers_ - before).max(axis=1)
    assert np.count_nonzero(moves) == 1 and moves.max() < 0.1 and model.n_steps_ == steps + 1


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_function_may_give_the_start(method):
    calls = []

    def init(X, n_clusters, random_state):
        calls.append(random_state.randint(9))
        return X[:n_clusters]

    assert getattr(MiniBatchKMeans(3, init=init), method)(WINE).cluster_centers_.shape == (3, 13)
    assert len(calls) == 3
