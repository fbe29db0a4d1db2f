import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmx
from kmx.core.errors import InputError
from tests import reference

# du Merle, Hansen, Jaumard and Mladenović (2000), for k = 2 to 10.
IRIS_OPTIMA = [152.348, 78.8514, 57.2285, 46.4462, 39.0400, 34.2982, 29.9889, 27.7861, 25.8341]


def search(X, k, seed=0, **params):
    return kmx.cluster(X, k, "kmeans-search", seed=seed, **params)


def groups(n, d, k, seed=0):
    """Simulated groups of unequal size that lie well apart, and each row's group."""
    rng = np.random.default_rng(seed)
    labels = np.r_[np.arange(k), rng.choice(k, n - k, p=rng.dirichlet(np.full(k, 5)))]
    centers = np.zeros((k, d))
    centers[:, :2] = np.c_[np.arange(k) % 6, np.arange(k) // 6] * 12 * np.sqrt(d)
    turn = np.linalg.qr(rng.normal(size=(d, d))).Q
    return centers[labels] @ turn + rng.normal(size=(n, d)), labels


def assert_is_lloyd_fixed_point(X, fit, weights=None):
    means = reference.means(X, fit.labels, weights)
    table = reference.squared_distances(X, means)
    np.testing.assert_allclose(table[np.arange(len(X)), fit.labels], table.min(axis=1), atol=1e-20)
    np.testing.assert_allclose(fit.centers, means, atol=1e-12)
    assert fit.sse == pytest.approx(reference.sse(X, fit.labels, weights), rel=1e-9, abs=1e-20)
    assert fit.converged


@pytest.mark.parametrize(("k", "optimum"), list(enumerate(IRIS_OPTIMA, 2)))
def test_nine_seeds_in_ten_find_the_optimum_of_iris(k, optimum):
    X = kmx.load("iris").X
    found = [search(X, k, seed).sse for seed in range(10)]
    assert np.isclose(found, optimum, rtol=1e-5).sum() >= 9


@pytest.mark.parametrize("seed", range(6))
def test_it_finds_the_best_of_all_weighted_partitions(seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(8, 3)), rng.lognormal(sigma=seed, size=8)
    every = (np.array([0, *rest]) for rest in itertools.product(range(3), repeat=7))
    least = min(reference.sse(X, labels, weights) for labels in every if len(set(labels)) == 3)
    assert search(X, 3, seed, sample_weight=weights).sse == pytest.approx(least)


@given(st.integers(0, 10**6), st.integers(1, 300), st.integers(1, 5), st.booleans(), st.data())
def test_the_result_is_a_fixed_point_no_worse_than_kmeans_plus_plus(seed, n, d, weighted, data):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, rng.choice([2, 5, 1000]), (n, d)).astype(float)
    weights = rng.lognormal(sigma=3, size=n) if weighted else None
    k = data.draw(st.integers(1, min(len(np.unique(X, axis=0)), 40)))
    fit = search(X, k, seed, sample_weight=weights, effort=0.1)
    assert set(fit.labels) == set(range(k))
    assert_is_lloyd_fixed_point(X, fit, weights)
    assert fit.sse <= kmx.cluster(X, k, "kmeans++", seed=seed, sample_weight=weights).sse


@pytest.mark.parametrize(("n", "d"), [(400, 3), (6000, 3), (300, 90)])
def test_no_single_row_gains_by_moving_in_small_clusters_of_any_data(n, d, monkeypatch):
    monkeypatch.setattr("kmx.algorithms.search.search._FEW_VALUES", 0)
    X = np.random.default_rng(0).normal(size=(n, d))
    fit = search(X, 12, effort=0.1)
    sizes, own = np.bincount(fit.labels), (np.arange(n), fit.labels)
    table = reference.squared_distances(X, fit.centers)
    leave = table[own] * (sizes / np.maximum(sizes - 1, 1))[fit.labels]
    table[own] = np.inf
    assert (leave <= (table * sizes / (sizes + 1)).min(axis=1) * 1.0001).all()


@pytest.mark.parametrize(("n", "d"), [(600, 2), (9000, 5), (70_000, 2), (900, 150)])
def test_it_finds_every_group_from_a_start_that_misses_many(n, d):
    X, planted = groups(n, d, 30)
    start = X[X[:, 0].argsort()[:30]]
    assert search(X, 30, init=start, max_iter=20).sse <= reference.sse(X, planted) * (1 + 1e-9)


def test_outliers_among_very_many_rows_get_their_own_clusters():
    X, planted = groups(200_000, 2, 4)
    outliers = [1234, 56_789, 123_456, 199_999]
    X[outliers], planted[outliers] = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) * 2e3, range(4, 8)
    fit = search(X, 8, init="first", max_iter=20)
    assert fit.sse == pytest.approx(reference.sse(X, planted))


@pytest.mark.parametrize("init", ["kmeans++", "first"])
@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_groups_far_apart_are_searched_in_full_detail_in_any_units(init, unit):
    X, planted = groups(600, 2, 30)
    X = (X + (planted % 3)[:, None] * 1.7e9) * unit
    assert search(X, 30, init=init).sse / reference.sse(X, planted) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "k", "sse"),
    [
        ("01_far_pairs.csv", 4, 0.0599216625),
        ("02_float32.npy", 4, 0.0685834337),
        ("05_outlier.csv", 4, 1995),  # Three runs of 20 whole numbers, each (20**3 - 20) / 12.
        ("07_duplicates.csv", 3, 0),
    ],
)
@pytest.mark.parametrize("init", ["kmeans++", "random", "first"])
def test_awkward_cases(cases, name, k, sse, init):
    assert search(kmx.load(cases / name).X, k, init=init).sse == pytest.approx(sse, rel=1e-6)


@pytest.mark.parametrize("k", [1, 5])
def test_one_cluster_or_one_per_distinct_row_needs_no_search(k):
    X = np.tile(np.arange(5)[:, None] / 10, (7, 2))
    fit = search(X, k, effort=1e6)
    assert fit.sse == pytest.approx(1.4 if k == 1 else 0)


def test_the_winner_runs_on_until_it_converges(monkeypatch):
    monkeypatch.setattr("kmx.algorithms.search.search._PASSES_PER_RUN", 2)
    monkeypatch.setattr("kmx.algorithms.search.search._FEW_VALUES", 0)
    X = np.random.default_rng(0).normal(size=(6000, 8))
    assert not search(X, 5, effort=0.1, max_iter=4).converged
    assert_is_lloyd_fixed_point(X, search(X, 5, effort=0.1))


def test_whole_weights_act_as_repeated_rows():
    X, weights = kmx.load("iris").X, np.arange(150) % 4 + 1
    assert search(X, 7, sample_weight=weights).sse == pytest.approx(
        search(X.repeat(weights, 0), 7).sse
    )


@pytest.mark.parametrize("distance", ["cosine", "correlation"])
def test_other_distances_improve_their_own_objective(distance):
    X = np.random.default_rng(0).normal(size=(300, 5))
    fit = search(X, 20, distance=distance)
    assert fit.objective < kmx.cluster(X, 20, "kmeans++", seed=0, distance=distance).objective
    assert fit.history[-1, 2] == fit.objective
    assert fit.sse == pytest.approx(reference.sse(X, fit.labels))


@pytest.mark.parametrize(("n", "d"), [(500, 4), (5000, 70)])
def test_a_seed_gives_one_result_whatever_the_threads(n, d):
    X = np.random.default_rng(0).normal(size=(n, d))
    first, second = (search(X, 15, 3, effort=0.1, threads=threads) for threads in (1, 2))
    assert (first.labels == second.labels).all()
    assert (first.history == second.history).all()


def test_history_falls_to_the_result_and_its_distances_follow_the_effort():
    X = np.random.default_rng(0).normal(size=(500, 4))
    low, high = (search(X, 20, effort=effort) for effort in (1, 4))
    steps, distances, objective = low.history.T
    assert (steps == np.arange(1, low.iterations + 1)).all()
    assert (np.diff(distances) > 0).all() and (np.diff(objective) <= 0).all()
    assert objective[-1] == low.sse
    assert 3 < high.history[-1, 1] / distances[-1] < 5


@pytest.mark.parametrize("effort", [0, -1, "high", 1e9])
def test_a_bad_effort_is_refused(effort):
    with pytest.raises(InputError, match="effort"):
        search(np.eye(3), 2, effort=effort)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_many_clusters_of_long_rows_gain_from_kmeans_fast(distance):
    X = groups(1200, 70, 12)[0]
    found = search(X, 120, effort=0.3, distance=distance)
    fast = kmx.cluster(X, 120, "kmeans-fast", seed=0, distance=distance)
    assert found.converged
    assert np.array_equal(found.predict(X), found.labels)
    assert found.objective < fast.objective
    assert (np.diff(found.history[:, 2]) <= 0).all()
