import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmx.algorithms.lloyd import lloyd
from kmx.algorithms.sparse import sparse_lloyd
from kmx.kernels.sparse.rows import non_zeros, own_squares
from kmx.kernels.sphere import on_sphere
from kmx.rows.dense import DenseRows
from tests import reference

TYPES = [np.uint8, np.int64, np.float32, np.float64]


def mostly_zeros(seed, dtype, n=160, d=851, levels=1):
    """Eight non-zeros a row, in few enough columns that rows overlap. Some end the row."""
    rng = np.random.default_rng(seed)
    X, used = np.zeros((n, d)), np.r_[rng.choice(d - 3, 60, replace=False), d - 3 : d]
    for row in X:
        row[rng.choice(used, 8, replace=False)] = rng.integers(1, levels + 1, 8)
    if dtype != np.uint8:
        X[:, ::2] *= -1  # This makes -0 too.
    return X.astype(dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("d", [832, 851])
def test_the_lists_hold_every_non_zero_once(dtype, d):
    X = mostly_zeros(0, dtype, d=d, levels=255)
    rows = non_zeros(DenseRows(X))
    count = rows.starts[-1]
    assert np.diff(rows.starts).tolist() == [8] * len(X)
    np.testing.assert_array_equal(rows.columns[:count], X.nonzero()[1])
    np.testing.assert_array_equal(rows.values[:count], X[X != 0])


def test_rows_that_only_look_sparse_in_the_sample_are_not_listed():
    X = np.ones((400, 600))
    X[::101] = 0
    assert non_zeros(DenseRows(X)) is None


@given(
    st.integers(0, 999),
    st.sampled_from(TYPES),
    st.sampled_from([1, 2, 9, 17]),
    st.sampled_from([1, 2, 300]),
    st.booleans(),
)
def test_fits_are_plain_lloyds_ties_included(seed, dtype, k, max_iter, is_weighted):
    X = mostly_zeros(seed, dtype, levels=1 + seed % 3)
    weights = np.random.default_rng(seed).integers(1, 4, len(X)) * 1.0 if is_weighted else None
    fit = sparse_lloyd(DenseRows(X, weights=weights), X[:k].astype(float), max_iter, False)
    plain = reference.lloyd(X, X[:k], max_iter, weights)
    np.testing.assert_array_equal(fit.labels, plain.labels)
    np.testing.assert_array_equal(fit.centers, plain.centers)
    np.testing.assert_allclose(fit.history[:, 2], plain.history, rtol=1e-12)
    assert (fit.iterations, fit.converged) == (plain.iterations, plain.converged)
    assert fit.sse == pytest.approx(plain.sse, rel=1e-12)
    assert fit.centers_are_means == (fit.centers == reference.means(X, fit.labels, weights)).all()


@given(st.integers(0, 999))
def test_ties_that_only_rounding_breaks_fall_as_in_numpy(seed):
    X = mostly_zeros(seed, np.float64) * 0.1
    fit = sparse_lloyd(DenseRows(X), X[:7], 300, False)
    np.testing.assert_array_equal(fit.labels, reference.lloyd(X, X[:7]).labels)


@given(st.integers(0, 999))
def test_cosine_fits_are_plain_lloyds(seed):
    X = mostly_zeros(seed, np.float64) * np.random.default_rng(seed).uniform(1, 2, (160, 851))
    rows = on_sphere(DenseRows(X), "cosine")
    fit = sparse_lloyd(rows, rows.X[:5], 300, True)
    plain = reference.lloyd(rows.X, rows.X[:5], distances=reference.cosine_distances)
    np.testing.assert_array_equal(fit.labels, plain.labels)
    assert fit.objective == pytest.approx(reference.cosine_distances(X, plain.centers).min(1).sum())


def test_threads_do_not_change_the_fit():
    X = np.random.default_rng(0).random((20_000, 512)) < 0.008
    X[range(40), range(40)] = True
    one, two = (
        sparse_lloyd(DenseRows(X.view(np.uint8), threads=threads), X[:40] * 1.0, 3, False)
        for threads in (1, 2)
    )
    np.testing.assert_array_equal(one.labels, two.labels)
    assert one.sse == two.sse


def test_empty_and_tight_clusters_are_left_to_the_general_fit():
    X = mostly_zeros(0, np.float64)
    far = X + 1e7 * np.eye(851)[5]
    for rows, start in ((X, X[[0, 0, 1]]), (far, far[:3])):
        assert sparse_lloyd(DenseRows(rows), start, 300, False) is None
        fit = lloyd(DenseRows(rows), start)
        assert fit.sse == pytest.approx(reference.lloyd(rows, start).sse, rel=1e-9)


@pytest.mark.parametrize("offset", [0, 1e7])
def test_own_squares_keep_their_digits(offset):
    X = mostly_zeros(1, np.float64, levels=9) + offset * np.eye(851)[5]
    labels = np.arange(len(X), dtype=np.int32) % 3
    means = reference.means(X, labels)
    expected = ((X - means[labels]) ** 2).sum(axis=1)
    np.testing.assert_allclose(own_squares(DenseRows(X), labels, means), expected, rtol=1e-12)
