import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics

import kmx
from kmx.metrics import METRICS
from kmx.metrics.partition import Partition
from kmx.rows.dense import DenseRows

SPREADS = ["silhouette", "silhouette_cosine", "calinski_harabasz", "davies_bouldin"]


def score(name, X, labels, centers=None):
    return METRICS[name].compute(Partition(DenseRows(X), np.int32(labels), None, centers))


@pytest.mark.parametrize("offset", [0, 2**30])
@pytest.mark.parametrize("d", [1, 5, 40])
def test_scores_match_scikit_learn_wherever_the_origin_is(d, offset):
    rng = np.random.default_rng(d)
    labels = rng.choice([1, 2, 5], 90)
    X = rng.integers(0, 9, (90, d)) + 3.0 * labels[:, None]
    means = np.array([X[labels == j].mean(axis=0) for j in (1, 2, 5)])
    expected = {
        "calinski_harabasz": metrics.calinski_harabasz_score(X, labels),
        "davies_bouldin": metrics.davies_bouldin_score(X, labels),
        "silhouette": metrics.silhouette_score(X, labels),
        "jc": cdist(X, means).min(axis=1).sum(),
    }
    assert {name: score(name, X + offset, labels) for name in expected} == pytest.approx(expected)


def test_jc_measures_to_the_nearest_returned_center():
    X = np.array([[0.0], [1.0], [10.0]])
    assert score("jc", X, [0, 1, 1], np.array([[0.0], [8.0]])) == 3


@pytest.mark.parametrize("labels", [[2, 2, 2], [0, 1, 3]])
@pytest.mark.parametrize("name", SPREADS)
def test_one_cluster_or_one_per_row_has_no_score(name, labels):
    assert score(name, np.eye(3), labels) is None


def test_a_ratio_over_zero_has_no_score():
    X = np.array([[0.0], [0.0], [2.0], [2.0]])
    assert score("calinski_harabasz", X, [0, 0, 1, 1]) is None
    assert score("davies_bouldin", X, [0, 1, 0, 1]) is None


def test_k_means_on_iris_gets_the_known_scores():
    iris = kmx.load("iris")
    labels = kmx.cluster(iris.X, 3, "kmeans", init=[1, 51, 101]).labels
    partition = Partition(DenseRows(iris.X), labels, iris.classes)
    expected = {
        "jc": 97.204574,
        "accuracy": 0.893333,
        "matched_accuracy": 0.893333,
        "rand": 0.879732,
        "ari": 0.730238,
        "nmi": 0.758206,
        "silhouette": 0.552819,
    }
    found = {name: METRICS[name].compute(partition) for name in expected}
    assert found == pytest.approx(expected, abs=1e-6)
