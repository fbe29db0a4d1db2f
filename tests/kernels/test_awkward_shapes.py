"""Shapes that end inside a vector, block or chunk. test_bounds.py runs these with checks on."""

import numpy as np
import pytest
from scipy import sparse

import kmx
from tests import reference

SHAPES = [
    *((1, 1, 1), (2, 1, 2), (15, 7, 3), (16, 8, 16), (17, 9, 17), (33, 11, 9), (128, 13, 10)),
    *((128, 18, 4), (129, 17, 33), (31, 33, 11), (257, 97, 5), (47, 128, 1), (49, 129, 12)),
    *((333, 2, 5), (75, 193, 7)),
    *(
        (65, 255, 32),
        (40, 257, 33),
        (270, 321, 256),
        (2049, 2, 519),
        (4097, 41, 131),
        (531, 257, 103),
    ),
]
DTYPES = [np.float64, np.float32, np.int64, np.uint8, np.float16, np.int8]


def table(n, d, dtype=np.float64):
    """Distinct rows in a few groups."""
    rng = np.random.default_rng(n)
    X = rng.integers(100, size=(40, d))[rng.integers(40, size=n)] + rng.integers(30, size=(n, d))
    X[:, 0], X[:, -1] = np.arange(n) // 256, np.arange(n) % 256
    return (X - 128 * (dtype == np.int8)).astype(dtype)


def assert_plain_lloyd(X, plain, k, weights=None, **params):
    fit = kmx.cluster(X, k, "kmeans", init=plain[:k], max_iter=6, sample_weight=weights, **params)
    np.testing.assert_array_equal(fit.labels, reference.lloyd(plain, plain[:k], 6, weights).labels)
    np.testing.assert_array_equal(fit.predict(X), fit.labels)


@pytest.mark.parametrize(("n", "d", "k"), SHAPES)
def test_lloyd(n, d, k):
    for dtype in DTYPES if n < 1000 else [np.float64, np.uint8, np.int8]:
        assert_plain_lloyd(X := table(n, d, dtype), X.astype(float), k, threads=2)
    assert_plain_lloyd(table(n, d), table(n, d), k, 1.0 + np.arange(n) % 3)


@pytest.mark.parametrize(("n", "d", "k"), SHAPES[1:-4])
def test_lloyd_through_a_view(monkeypatch, n, d, k):
    monkeypatch.setattr("kmx.rows.dense.DenseRows.spare_bytes", lambda *_: 0)
    for dtype in DTYPES:
        X = table(n, d, dtype)
        assert_plain_lloyd(np.asfortranarray(X), X.astype(float), k)
        assert_plain_lloyd(X[::-1, ::-1], X.astype(float)[::-1, ::-1], k)
    if d > 2:
        fit = kmx.cluster(X, k, distance="correlation")
        np.testing.assert_array_equal(fit.predict(X), fit.labels)


@pytest.mark.parametrize(("n", "d", "k"), SHAPES)
@pytest.mark.parametrize("candidates", [1, 9])
def test_seeding_is_the_same_for_every_dtype(n, d, k, candidates):
    for weights in (None, 1.0 + np.arange(n) % 3):
        settings = {"candidates": candidates, "max_iter": 1, "sample_weight": weights}
        for X in (table(n, d, dtype) for dtype in DTYPES[1:]):
            own, plain = (kmx.cluster(rows, k, **settings) for rows in (X, X.astype(float)))
            np.testing.assert_array_equal(own.labels, plain.labels)


@pytest.mark.parametrize(("n", "d", "k"), [*SHAPES[:-4], (20_001, 3, 15)])
def test_search(n, d, k):
    fit = kmx.cluster(table(n, d), k, "kmeans-search", effort=0.05)
    assert len(set(fit.labels)) == k
    assert fit.sse == pytest.approx(reference.sse(table(n, d), fit.labels))


@pytest.mark.parametrize(("n", "d", "k"), [*SHAPES[:-4], (701, 13, 67), (515, 131, 41)])
def test_fast(n, d, k):
    X = table(n, d)
    for rows in (X, X + 1e9 * (np.arange(n)[:, None] % 3)):  # The second needs exact shortlists.
        fit = kmx.cluster(rows, k, "kmeans-fast")
        assert len(set(fit.labels)) == k
        assert fit.sse == pytest.approx(reference.sse(rows, fit.labels))


@pytest.mark.parametrize(("n", "d", "k"), SHAPES[2:-4])
def test_sparse(n, d, k):
    rng = np.random.default_rng(n)
    X = rng.random((n, d)) * (rng.random((n, d)) < 0.2)
    X[:, -1], X[-1] = 1 + np.arange(n), 0  # Distinct rows, of which the last is empty.
    assert_plain_lloyd(sparse.csr_array(X), X, k)
    fit = kmx.cluster(sparse.csr_array(X), k)
    assert fit.sse == pytest.approx(reference.sse(X, fit.labels), abs=1e-9)
