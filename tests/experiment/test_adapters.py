import numpy as np
import pytest
from sklearn.base import ClusterMixin
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture

import kmx
from kmx.core.errors import InputError
from kmx.experiment.user_code.adapters import OwnAlgorithm
from kmx.tasks.cluster import TASK

ROWS = TASK.prepare(kmx.load("iris"))


def child_of(base):
    class Child(base):
        def __init__(self, depth=5, **kwargs):
            self.depth = depth
            super().__init__(**kwargs)

    return Child


def wrapper_of(inner):
    class Wrapper:
        def __init__(self, **options):
            self.options = options

        def fit(self, X):
            self.labels_ = inner(**self.options).fit_predict(X)

    return Wrapper


class Slices:
    def fit(self, X):
        self.labels_ = np.arange(len(X)) % self.count


class SpeltOut(Slices):
    def __init__(self, k=15, num_clusters=8):
        self.count = num_clusters


class Capital(Slices):
    def __init__(self, K):
        self.count = K


class AtFit:
    def fit(self, X, n_clusters=8):
        self.labels_ = np.arange(len(X)) % n_clusters


class AtInheritedFitPredict(AtFit, ClusterMixin):
    pass


class BySetParams:
    def __init__(self, **options):
        self.inner = AgglomerativeClustering().set_params(**options)

    def fit(self, X):
        self.labels_ = self.inner.fit_predict(X)


def labels_of(target, k=3, seed=0, **params):
    algorithm = OwnAlgorithm(target)
    algorithm.check(params)
    k = k if algorithm.takes_k(params) else None
    return OwnAlgorithm(target).fit(ROWS, k, np.random.default_rng(seed), params).labels


@pytest.mark.parametrize(
    "target",
    [
        child_of(KMeans),
        child_of(GaussianMixture),
        wrapper_of(KMeans),
        wrapper_of(GaussianMixture),
        wrapper_of(AgglomerativeClustering),
        SpeltOut,
        Capital,
        AtFit,
        AtInheritedFitPredict,
        BySetParams,
    ],
)
def test_a_class_gets_k_wherever_it_will_take_it(target):
    assert set(labels_of(target)) == {0, 1, 2}


def test_the_seed_reaches_a_class_through_its_kwargs():
    expected = KMeans(9, random_state=4).fit_predict(kmx.load("iris").X)
    assert (labels_of(child_of(KMeans), k=9, seed=4) == expected).all()


@pytest.mark.parametrize("target", [DBSCAN, child_of(DBSCAN), wrapper_of(DBSCAN)])
def test_a_class_with_no_k_runs_without_and_keeps_its_noise(target):
    assert (labels_of(target) == DBSCAN().fit_predict(kmx.load("iris").X)).all()
    assert not OwnAlgorithm(child_of(DBSCAN)).takes_k({})


def test_a_count_given_under_the_class_s_own_name_stands():
    assert labels_of(SpeltOut, num_clusters=5).max() == 4
    assert labels_of(child_of(KMeans), n_clusters=5).max() == 4


def test_a_function_may_return_noise_beside_its_k_clusters():
    labels = labels_of(lambda X, k, rng: np.array([7, -1, 2, 9, -1] * 30))
    assert labels[:5].tolist() == [1, -1, 0, 2, -1]
    with pytest.raises(InputError, match="-1 for noise, but row 1 has -2"):
        labels_of(lambda X, k, rng: np.full(150, -2))


def test_a_class_keeps_an_init_that_is_not_a_shared_start():
    class Seeded:
        def __init__(self, n_clusters, init):
            self.is_as_given = init == "maxmin"

        def fit(self, X):
            self.labels_ = np.arange(len(X)) % 2 * self.is_as_given

    assert labels_of(Seeded, init="maxmin").max() == 1
    start = kmx.load("iris").X[[0, 1, 2]]
    expected = KMeans(3, init=start).fit_predict(kmx.load("iris").X)
    assert (labels_of(KMeans, init=start) == expected).all()
