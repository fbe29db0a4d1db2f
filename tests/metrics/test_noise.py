from itertools import product

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import kmx
from kmx.core.algorithm import Algorithm
from kmx.core.clustering import Clustering
from kmx.core.params import Params
from kmx.data.dataset import Dataset
from kmx.tasks.cluster import TASK

BOUNDED = [
    "sse",
    "accuracy",
    "matched_accuracy",
    "f_measure",
    "rand",
    "ari",
    "nmi",
    "calinski_harabasz",
]
RANKED = [name for name, metric in TASK.metrics.items() if metric.compute or name == "sse"]


def scores(X, y, labels, names=RANKED):
    data = Dataset(X, [str(j) for j in range(X.shape[1])], y=y)
    rows = TASK.prepare(data)
    returning = Algorithm(lambda *_: Clustering(np.array(labels, np.int32)), Params)
    outcome = TASK.fitter(None, returning, Params())(rows, np.random.default_rng(0))
    subject = TASK.subject(data, rows, None, outcome)
    computed = {name: TASK.metrics[name].compute(subject) for name in names if name != "sse"}
    return outcome.scores | computed


def is_no_better(name, noisy, whole):
    sign = -1 if TASK.metrics[name].higher_is_better is False else 1
    return noisy[name] is None or sign * (noisy[name] - whole[name]) <= 1e-9


@pytest.mark.parametrize("seed", range(25))
def test_no_placing_of_the_noise_rows_scores_worse_than_leaving_them_out(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(30) % 3
    X = rng.normal(size=(30, 2)) + 3 * y[:, None]
    labels = np.where(rng.random(30) < seed / 25, rng.integers(3, size=30), y)
    left_out = rng.choice(30, 1 + seed % 3, replace=False)
    labels[left_out] = -1
    noisy = scores(X, y, labels, BOUNDED)
    for placing in product(range(3), repeat=len(left_out)):
        labels[left_out] = placing
        whole = scores(X, y, labels, BOUNDED)
        assert [name for name in BOUNDED if not is_no_better(name, noisy, whole)] == []


@pytest.mark.parametrize("dropped", ["far", "misplaced", "one cluster", "all but two", "all"])
def test_dropping_the_hard_rows_of_iris_improves_no_score(dropped):
    iris = kmx.load("iris")
    fit = kmx.cluster(iris.X, 3, n_init=10)
    squares = ((iris.X - fit.centers[fit.labels]) ** 2).sum(axis=1)
    usual = np.array([np.bincount(iris.classes[fit.labels == j]).argmax() for j in range(3)])
    is_noise = {
        "far": squares > np.quantile(squares, 0.8),
        "misplaced": usual[fit.labels] != iris.classes,
        "one cluster": fit.labels == 1,
        "all but two": np.arange(150) % 100 != 0,
        "all": np.ones(150, bool),
    }[dropped]
    labels = np.where(is_noise, -1, fit.labels)
    noisy, whole = scores(iris.X, iris.y, labels), scores(iris.X, iris.y, fit.labels)
    assert [name for name in RANKED if not is_no_better(name, noisy, whole)] == []
    assert noisy["clusters"] == len(set(labels) - {-1})
    assert noisy["noise"] == is_noise.mean()


def test_the_charges_by_hand():
    X, y = np.array([[0.0], [2], [100], [102], [40]]), np.array([0, 0, 1, 1, 0])
    found = scores(X, y, [0, 0, 1, 1, -1])
    assert found["sse"] == 4 + 61**2
    assert found["accuracy"] == found["matched_accuracy"] == 0.8
    assert found["ari"] == pytest.approx(adjusted_rand_score(y, [0, 0, 1, 1, 1]))
    assert found["jc"] is found["silhouette"] is found["davies_bouldin"] is None
