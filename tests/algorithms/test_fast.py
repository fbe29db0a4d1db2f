"""kmeans-fast, against plain NumPy and scikit-learn."""

import signal
import threading
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import kmx
from kmx.algorithms.fast.fast import _nearest_labels
from kmx.algorithms.fast.partition import MovingPartition
from kmx.algorithms.fast.rounds import Rounds
from kmx.core.errors import InputError
from kmx.model.fit import fit
from kmx.rows.dense import DenseRows
from tests.reference import means, sse


def blobs(n, d, groups, gap=3.0, seed=0):
    rng = np.random.default_rng(seed)
    classes = np.arange(n) % groups
    return gap * rng.normal(size=(groups, d))[classes] + rng.normal(size=(n, d)), classes


def unit(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def cosine_objective(X, labels, weights):
    return weights @ (1 - (unit(X) * unit(means(unit(X), labels, weights))[labels]).sum(axis=1))


def fast(X, k, seed=0, **params):
    return kmx.cluster(X, k, "kmeans-fast", seed=seed, **params)


def assert_sound(X, k, found):
    assert np.array_equal(np.unique(found.labels), np.arange(k))
    assert found.centers.shape == (k, X.shape[1])
    assert np.array_equal(found.predict(X), found.labels)


@pytest.mark.parametrize(("n", "d", "k"), [(4000, 2, 200), (3000, 20, 150), (2000, 130, 100)])
def test_it_beats_lloyd_from_kmeans_plus_plus(n, d, k):
    X, _ = blobs(n, d, 40, gap=1)
    found = fast(X, k)
    assert_sound(X, k, found)
    assert np.array_equal(found.labels, cdist(X, found.centers).argmin(axis=1))
    assert found.sse == pytest.approx(sse(X, found.labels), rel=1e-12)
    assert found.sse < KMeans(k, n_init=1, random_state=0).fit(X).inertia_


def test_more_effort_lowers_the_sse():
    X, _ = blobs(4000, 40, 30, gap=1)
    found = [fast(X, 200, effort=effort).sse for effort in (1e-9, 0.3, 1, 10)]
    assert found == sorted(found, reverse=True)


@pytest.mark.parametrize("effort", [1e-9, 0.5])
def test_below_effort_1_the_centres_are_the_means(effort):
    X, _ = blobs(1000, 16, 10)
    found = fast(X, 90, effort=effort)
    assert np.array_equal(np.unique(found.labels), np.arange(90))
    assert found.centers == pytest.approx(means(X, found.labels))


@pytest.mark.parametrize("effort", [0, -1, np.inf, np.nan])
def test_effort_is_a_positive_number(effort):
    with pytest.raises(InputError, match="effort"):
        fast(np.eye(3), 2, effort=effort)


@pytest.mark.parametrize("d", [1, 3, 17])
def test_every_k_from_1_to_n(d):
    X, _ = blobs(40, d, 4)
    for k in range(1, 41):
        assert_sound(X, k, found := fast(X, k, seed=k))
        assert len(set(fast(X, k, effort=0.1).labels)) == k
    assert found.sse == 0


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("d", [2, 20])
def test_copies_of_few_rows(d, distance):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, d))[np.r_[:60, rng.zipf(1.5, 3000) % 60]]
    for k in (2, 30, 55, 60):
        assert_sound(X, k, found := fast(X, k, distance=distance))
    assert found.objective == pytest.approx(0, abs=1e-20)


@pytest.mark.parametrize("d", [2, 24])
@pytest.mark.parametrize("gap", [300, 1e5, 1e11])
def test_separate_groups_are_found_however_far_apart(d, gap):
    X, classes = blobs(1500, d, 50, gap)
    found = fast(X, 50)
    assert_sound(X, 50, found)
    assert found.sse <= sse(X, classes) * (1 + 1e-6)


@pytest.mark.parametrize("d", [2, 24])
@pytest.mark.parametrize(("factor", "offset"), [(1, 1e10), (1e100, 0), (1e-100, 0)])
def test_origin_and_units_do_not_matter(d, factor, offset):
    X, _ = blobs(2000, d, 20)
    moved = fast(X * factor + offset, 100)
    assert_sound(X * factor + offset, 100, moved)
    assert sse(X, moved.labels) == pytest.approx(fast(X, 100).sse, rel=0.03)


@pytest.mark.parametrize("d", [2, 24])
def test_outliers_cost_the_other_rows_nothing(d):
    X, _ = blobs(2000, d, 20)
    wild = np.vstack([X, np.outer([1e6, -1e12, 1e100], np.ones(d))])
    assert fast(wild, 103).sse == pytest.approx(fast(X, 100).sse, rel=0.03)


@pytest.mark.parametrize("spread", [1, 6])
@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_weights_count(distance, spread):
    X, _ = blobs(2000, 16, 20)
    weights = np.exp(spread * np.random.default_rng(1).normal(size=2000))
    objective = sse if distance == "euclidean" else cosine_objective
    found = fast(X, 100, distance=distance, sample_weight=weights)
    assert_sound(X, 100, found)
    plain = kmx.cluster(X, 100, "kmeans++", seed=0, distance=distance, sample_weight=weights)
    assert found.objective < plain.objective
    if spread == 1:
        assert found.objective == pytest.approx(objective(X, found.labels, weights))
        assert found.sse == pytest.approx(sse(X, found.labels, weights))


@pytest.mark.parametrize("on_sphere", [False, True])
def test_rounds_end_where_no_single_move_gains(on_sphere):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(60, 14)), rng.uniform(0.2, 3, 60)
    rows, objective = DenseRows(X, weights=weights), cosine_objective if on_sphere else sse
    partition = MovingPartition(
        rows.directions(False) if on_sphere else rows, np.zeros(60, np.int32), 6
    )
    partition.grow(6, rng)
    rounds = Rounds(partition, 8, rng)
    for _ in range(30):
        rounds.run(6)
    least = objective(X, partition.labels, weights)
    assert partition.objectives().sum() == pytest.approx(least)
    for i in np.flatnonzero(partition.sizes[partition.labels] > 1):
        for j in range(6):
            labels = np.where(np.arange(60) == i, j, partition.labels)
            assert objective(X, labels, weights) >= least - 1e-9


@pytest.mark.parametrize(("d", "distance"), [(3, "euclidean"), (70, "euclidean"), (70, "cosine")])
def test_the_same_bits_on_any_number_of_threads(d, distance):
    X, _ = blobs(25_000, d, 100, gap=1)
    one, *others = (fast(X, 400, distance=distance, threads=t) for t in (1, 2, 5))
    for other in others:
        assert np.array_equal(other.labels, one.labels)
        assert other.centers.tobytes() == one.centers.tobytes()
        assert other.sse == one.sse


def test_an_earlier_fit_on_the_same_rows_changes_nothing():
    X, _ = blobs(3000, 20, 30, gap=1)
    used, method = DenseRows(X), kmx.algorithms.ALGORITHMS["kmeans-fast"]
    used.switch_to_float32()
    first, second = (
        fit(rows, 200, method, method.params(), np.random.default_rng(0))
        for rows in (DenseRows(X), used)
    )
    assert first.centers.tobytes() == second.centers.tobytes()


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_rows_of_any_type_and_order(dtype):
    X = (blobs(1500, 130, 20)[0] * 8 + 128).clip(0, 255).round()
    expected = fast(X, 60).sse
    for stored in (X.astype(dtype), np.asfortranarray(X, dtype)):
        assert_sound(stored, 60, found := fast(stored, 60))
        assert found.sse == pytest.approx(expected, rel=0.005)


def test_a_divisor_only_scales_the_result():
    X = (blobs(1500, 130, 20)[0] * 8 + 128).clip(0, 255).astype(np.uint8)
    method = kmx.algorithms.ALGORITHMS["kmeans-fast"]
    found = fit(DenseRows(X, 255), 60, method, method.params(), np.random.default_rng(0))
    assert found.iterations > 1
    assert found.sse * 255**2 == pytest.approx(fast(X, 60).sse, rel=0.005)


def test_memory_is_far_below_k_by_k():
    X, k = blobs(12_000, 4, 10)[0], 8000
    fast(X[:500], 100)
    tracemalloc.start()
    fast(X, k, effort=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < k * k / 3


def test_ctrl_c_ends_a_long_fit():
    X, _ = blobs(20_000, 20, 10)
    expected = fast(X[:2000], 100).sse
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        fast(X, 500, effort=1e12, threads=2)
    assert fast(X[:2000], 100).sse == expected


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_centres_without_rows_are_given_some(metric):
    X, _ = blobs(500, 14, 5)
    rows = DenseRows(X) if metric == "euclidean" else DenseRows(X).directions(False)
    centers = 0.5 * rows.take(np.arange(20) % 12)
    labels = _nearest_labels(rows, centers)
    assert len(set(labels)) == 20
    assert np.array_equal(labels, cdist(X, centers, metric).argmin(axis=1))
