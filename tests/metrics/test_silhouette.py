import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples

from kmx.metrics import silhouette
from kmx.metrics.partition import Partition
from kmx.metrics.silhouette import mean_silhouette, row_silhouettes
from kmx.rows.dense import DenseRows


def partition(X, labels):
    return Partition(DenseRows(X), np.int32(labels), None)


@pytest.mark.parametrize("distance", ["euclidean", "cosine", "correlation"])
@pytest.mark.parametrize(("n", "d", "k"), [(5, 3, 2), (64, 3, 40), (131, 7, 4), (150, 900, 2)])
def test_rows_match_scikit_learn(n, d, k, distance):
    rng = np.random.default_rng(n)
    X, labels = rng.normal(size=(n, d)), 2 * rng.permutation(np.arange(n) % k)
    rows, values = row_silhouettes(partition(X, labels), distance)
    assert sorted(rows) == list(range(n))
    assert values == pytest.approx(silhouette_samples(X, labels, metric=distance)[rows], abs=1e-9)


def test_close_pairs_far_apart_keep_their_digits():
    X = np.array([0, 1, 3, 4, 0, 1, 3, 4])[:, None] / 64 + np.repeat([0, 1e9], 4)[:, None]
    labels = np.arange(8) // 2
    expected = silhouette_samples(cdist(X, X), labels, metric="precomputed").mean()
    assert mean_silhouette(partition(X, labels)) == pytest.approx(expected, rel=1e-12)


def test_bytes_and_repeated_rows_are_scored():
    X, labels = np.uint8([[5], [5], [5], [5], [250], [240]]), [0, 0, 1, 1, 2, 2]
    expected = silhouette_samples(X.astype(float), labels)
    assert row_silhouettes(partition(X, labels))[1] == pytest.approx(expected)


def test_a_row_of_zeros_has_a_cosine_distance_of_1_but_no_correlation():
    X, labels = np.array([[1.0, 0], [2, 1], [0, 1], [0, 0]]), [0, 0, 1, 1]
    expected = silhouette_samples(X, labels, metric="cosine").mean()
    assert mean_silhouette(partition(X, labels), "cosine") == pytest.approx(expected)
    assert mean_silhouette(partition(X, labels), "correlation") is None


def test_a_sample_is_repeatable_and_close_and_keeps_a_tiny_cluster(monkeypatch):
    labels = np.repeat([0, 1, 2], [2000, 998, 2])
    X = np.random.default_rng(0).normal(size=(3000, 2)) + 4 * labels[:, None]
    exact = mean_silhouette(partition(X, labels))
    monkeypatch.setattr(silhouette, "EXACT_ROWS", 600)
    rows, _ = row_silhouettes(partition(X, labels))
    assert np.bincount(labels[rows]).tolist() == [400, 200, 2]
    assert mean_silhouette(partition(X, labels)) == mean_silhouette(partition(X, labels)) != exact
    assert mean_silhouette(partition(X, labels)) == pytest.approx(exact, abs=0.02)


def test_wide_rows_of_bytes_are_scored_exactly():
    X, labels = (
        np.random.default_rng(0).choice(np.uint8([0, 254, 255]), (40, 1500)),
        np.arange(40) % 3,
    )
    X[:2] = [[0], [255]]
    expected = silhouette_samples(cdist(X, X), labels, metric="precomputed")
    rows, values = row_silhouettes(partition(X, labels))
    assert values == pytest.approx(expected[rows], abs=1e-14)


def test_the_sample_grows_for_many_clusters(monkeypatch):
    monkeypatch.setattr(silhouette, "EXACT_ROWS", 300)
    X, labels = np.arange(3000.0)[:, None], np.arange(3000) // 60
    rows, _ = row_silhouettes(partition(X, labels))
    assert np.bincount(labels[rows]).tolist() == [30] * 50


@pytest.mark.parametrize("k", [2, 9])
def test_threads_do_not_change_a_bit(k):
    rng = np.random.default_rng(k)
    X, labels = rng.normal(size=(2000, 30)), np.int32(rng.integers(k, size=2000))
    one, three = (Partition(DenseRows(X, threads=threads), labels, None) for threads in (1, 3))
    np.testing.assert_array_equal(row_silhouettes(one)[1], row_silhouettes(three)[1])
