import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.cluster import BisectingKMeans
from sklearn.metrics import adjusted_rand_score

import kmx
from tests import reference

WINE = kmx.load("wine", scale="zscore").X


def first_two(X, k, rng=None, random_state=None):
    return X[:2].toarray() if sp.issparse(X) else X[:2].copy()


@pytest.mark.parametrize(
    ("split", "theirs"), [("sse", "biggest_inertia"), ("size", "largest_cluster")]
)
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_from_the_same_starts_it_agrees_with_scikit_learn(split, theirs, storage):
    fit = kmx.cluster(storage(WINE), 7, "bisecting", init=first_two, split=split)
    model = BisectingKMeans(7, init=first_two, tol=0, bisecting_strategy=theirs).fit(WINE)
    assert adjusted_rand_score(fit.labels, model.labels_) == 1
    assert fit.sse == pytest.approx(model.inertia_)
    new = np.random.default_rng(0).normal(size=(300, 13))
    assert adjusted_rand_score(fit.predict(storage(new)), model.predict(new)) == 1


@pytest.mark.parametrize("params", [{}, {"max_iter": 1}, {"distance": "cosine"}])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_predict_gives_each_row_its_own_cluster_again(storage, params):
    fit = kmx.cluster(storage(WINE), 9, "bisecting", **params)
    np.testing.assert_array_equal(fit.predict(storage(WINE)), fit.labels)


def test_weights_act_as_copies():
    copies = np.arange(178) % 3 + 1
    fit = kmx.cluster(WINE, 6, "bisecting", init="var-part", sample_weight=copies)
    plain = kmx.cluster(WINE.repeat(copies, axis=0), 6, "bisecting", init="var-part")
    np.testing.assert_array_equal(fit.labels.repeat(copies), plain.labels)


def test_under_cosine_the_objective_is_the_sum_of_cosine_distances():
    fit = kmx.cluster(WINE, 5, "bisecting", distance="cosine")
    table = reference.cosine_distances(WINE, fit.centers)
    assert fit.objective == pytest.approx(table[np.arange(178), fit.labels].sum())
    assert fit.sse == pytest.approx(reference.sse(WINE, fit.labels))


def test_a_large_cluster_of_equal_rows_is_passed_over():
    X = np.array([[0.1]] * 50 + [[10], [11]])
    assert np.bincount(kmx.cluster(X, 3, "bisecting", split="size").labels).max() == 50


def test_given_centres_are_refused():
    with pytest.raises(ValueError, match="a new start for each split"):
        kmx.cluster(WINE, 2, "bisecting", init=WINE[:2])
