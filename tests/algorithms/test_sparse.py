import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import metrics

import kmx
from kmx.estimators import KMeans
from kmx.metrics import METRICS
from kmx.metrics.partition import Partition
from kmx.rows.centers import distances_between
from kmx.rows.distance import DISTANCES
from kmx.rows.sparse import SparseRows
from tests import reference

STORAGES = [sp.csr_array, np.asarray]


def mostly_zeros(seed, n=160, d=300, levels=1):
    """Eight non-zeros a row, in few enough columns that rows overlap."""
    rng = np.random.default_rng(seed)
    X, used = np.zeros((n, d)), rng.choice(d, 60, replace=False)
    for row in X:
        row[rng.choice(used, 8, replace=False)] = rng.integers(1, levels + 1, 8)
    X[:, ::2] *= -1
    return X


def with_ties(distances):
    """A table in which what agrees to eleven digits is equal, so that the lowest centre wins."""

    def table(X, centers):
        found = distances(X, centers)
        least = found.min(axis=1, keepdims=True)
        found = np.where(found <= least * (1 + 1e-11), least, found)
        return np.where(np.isclose(found, least.max(), 1e-11, 0), least.max(), found)

    return table


SQUARES, COSINES = map(with_ties, (reference.squared_distances, reference.cosine_distances))


def unit(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


@given(
    st.integers(0, 999),
    st.sampled_from([1, 0.1, 1e-100, 1e100]),
    st.sampled_from([1, 2, 3, 4, 9, 17, 40]),
    st.sampled_from([1, 2, 300]),
    st.booleans(),
)
def test_fits_are_plain_lloyds_ties_included(seed, scale, k, max_iter, is_weighted):
    X = mostly_zeros(seed, levels=1 + seed % 3) * scale
    weights = np.random.default_rng(seed).integers(1, 4, len(X)) / 3 if is_weighted else None
    fit = kmx.cluster(sp.csr_array(X), k, init=X[:k], max_iter=max_iter, sample_weight=weights)
    plain = reference.lloyd(X, X[:k], max_iter, weights, SQUARES)
    np.testing.assert_array_equal(fit.labels, plain.labels)
    np.testing.assert_allclose(fit.centers, plain.centers, rtol=1e-13)
    np.testing.assert_allclose(fit.history[:, 2], plain.history, rtol=1e-11)
    assert (fit.iterations, fit.converged) == (plain.iterations, plain.converged)
    assert fit.sse == pytest.approx(plain.sse, rel=1e-11)
    np.testing.assert_array_equal(fit.predict(sp.csr_array(X[:3])), plain.labels[:3])


@pytest.mark.parametrize("storage", STORAGES)
@given(st.integers(0, 999), st.sampled_from([2, 3, 5, 30]))
def test_cosine_ties_go_to_the_lowest_centre_in_any_storage(storage, seed, k):
    X = np.abs(mostly_zeros(seed, levels=1 + seed % 2))
    fit = kmx.cluster(storage(X), k, init=X[:k], distance="cosine")
    plain = reference.lloyd(unit(X), unit(X)[:k], distances=COSINES)
    np.testing.assert_array_equal(fit.labels, plain.labels)
    assert fit.objective == pytest.approx(reference.cosine_distances(X, plain.centers).min(1).sum())
    assert fit.sse == pytest.approx(reference.sse(X, fit.labels))


@pytest.mark.parametrize("storage", STORAGES)
def test_a_row_with_the_same_cosine_to_two_centres(storage):
    X = [[int(bit) for bit in row] for row in ("00011011100", "10010010101", "10011011101")]
    fit = kmx.cluster(storage(X), 2, init=[1, 2], distance="cosine")
    assert fit.labels.tolist() == [0, 1, 0]


@pytest.mark.parametrize("storage", STORAGES)
def test_an_empty_document_is_labelled_and_counted_and_moves_no_centre(storage):
    X = np.abs(mostly_zeros(0))
    padded = np.insert(X, [0, 50, 50], 0, axis=0)
    plain, fit = (kmx.cluster(storage(each), 4, distance="cosine") for each in (X, padded))
    np.testing.assert_array_equal(fit.labels, np.insert(plain.labels, [0, 50, 50], 0))
    np.testing.assert_array_equal(fit.centers, plain.centers)
    assert fit.sse == pytest.approx(reference.sse(padded, fit.labels))
    assert "3 rows" in fit.notes[0] and not plain.notes
    with pytest.raises(kmx.InputError, match="Every row is all zeros"):
        kmx.cluster(storage(0 * X), 1, distance="cosine")


@pytest.mark.parametrize("case", ["twin starts", "far start", "offset", "outlier", "heavy row"])
@pytest.mark.parametrize("seed", range(3))
def test_hard_cases_keep_their_digits(case, seed):
    X, weights = mostly_zeros(seed, levels=9) * 0.1, np.ones(160)
    X[:, 5] += 1e8 * (case == "offset")
    X[7] *= 1e12 if case == "outlier" else 1
    weights[7] = 1e30 if case == "heavy row" else 1
    start = X[[0, 0, 1, 0] if case == "twin starts" else [0, 1, 2, 3]]
    start[3] *= 1e60 if case == "far start" else 1
    fit = kmx.cluster(sp.csr_array(X), 4, init=start, sample_weight=weights)
    plain = reference.lloyd(X, start, weights=weights, distances=SQUARES)
    np.testing.assert_array_equal(fit.labels, plain.labels)
    assert fit.sse == pytest.approx(plain.sse, rel=1e-9)


@pytest.mark.parametrize("init", ["random", "kmeans++", "first"])
@pytest.mark.parametrize("params", [{}, {"candidates": 4}, {"power": 1, "distance": "cosine"}])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_seed_gives_the_fit_of_the_dense_rows(init, params, is_weighted):
    rng = np.random.default_rng(0)
    X = mostly_zeros(1) * rng.uniform(1, 2, (160, 300))
    weights = rng.integers(0, 4, len(X)) if is_weighted else None
    sparse, dense = (
        kmx.cluster(storage(X), 6, init=init, sample_weight=weights, n_init=2, **params)
        for storage in STORAGES
    )
    np.testing.assert_array_equal(sparse.labels, dense.labels)
    np.testing.assert_allclose(sparse.history, dense.history, rtol=1e-10)


def test_every_format_gives_one_result_and_is_left_as_it_is():
    X = mostly_zeros(2, levels=9)
    csr = sp.csr_array(X)
    twice = sp.csr_array((csr.data.repeat(2) / 2, csr.indices.repeat(2), 2 * csr.indptr), X.shape)
    shuffled = sp.csr_array(X[:, ::-1])[:, np.arange(300)[::-1]]
    expected = kmx.cluster(csr, 5).labels
    for matrix in (twice, shuffled, sp.csc_matrix(X), sp.coo_array(X), csr.astype(np.int8)):
        before = matrix.data.copy()
        np.testing.assert_array_equal(kmx.cluster(matrix, 5).labels, expected)
        np.testing.assert_array_equal(matrix.data, before)


def test_rows_are_equal_whatever_their_order_of_columns_and_stored_zeros():
    values, columns = [1.0, 2, 2, 1, 1, 0, 2, 1, 0], [0, 1, 1, 0, 0, 2, 1, 0, 1]
    rows = SparseRows(sp.csr_array((values, columns, [0, 2, 4, 7, 8, 9, 9]), (6, 3)))
    assert rows.first_distinct(np.arange(6), 6).tolist() == [0, 3, 4]
    assert rows.first_distinct(np.arange(6)[::-1], 6).tolist() == [5, 3, 2]
    assert rows.subset(np.array([3, 5, 1])).X.toarray().tolist() == [[1, 0, 0], [0] * 3, [1, 2, 0]]


def test_bad_sparse_input_is_named():
    X = sp.csr_array(np.eye(4)[[0, 1, 1, 2]])
    with pytest.raises(kmx.InputError, match="only 3 distinct"):
        kmx.cluster(X, 4)
    X.data[3] = np.nan
    with pytest.raises(kmx.InputError, match="Row 4, column 3 holds NaN"):
        kmx.cluster(X, 2)
    X.indices[0] = 9
    with pytest.raises(kmx.InputError, match="damaged"):
        kmx.cluster(X, 2)


def test_threads_do_not_change_the_fit():
    X = sp.random_array((30_000, 512), density=0.02, rng=0, format="csr")
    one, two = (kmx.cluster(X, 40, max_iter=3, threads=threads) for threads in (1, 2))
    np.testing.assert_array_equal(one.labels, two.labels)
    assert one.sse == two.sse


def test_a_matrix_too_large_to_be_dense_is_fitted_and_scored_in_little_memory():
    X = sp.random_array((100_000, 400_000), density=1e-5, rng=0, format="csr")
    kmx.cluster(X[:50], 2)  # Compiling takes memory too.
    tracemalloc.start()
    model = KMeans(3, max_iter=2, random_state=0).fit(X)
    assert model.score(X) == pytest.approx(-np.square(model.transform(X).min(axis=1)).sum())
    kmx.cluster(X, 3, "pkmeans", max_iter=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6
    with pytest.raises(kmx.Refused, match=r"These take sparse rows: kmeans, kmeans\+\+"):
        kmx.cluster(X, 3, "khm")


def test_other_algorithms_get_a_dense_copy_of_small_rows():
    X = mostly_zeros(3)
    for name, params in (("linkage", {}), ("kmeans", {"distance": "correlation"})):
        sparse, dense = (kmx.cluster(storage(X), 3, name, **params) for storage in STORAGES)
        np.testing.assert_array_equal(sparse.labels, dense.labels)


@pytest.mark.parametrize("offset", [0, 1e7])
def test_distances_keep_their_digits(offset):
    X = mostly_zeros(1, levels=9) + offset * np.eye(300)[5]
    labels = np.arange(len(X), dtype=np.int32) % 3
    rows, means = SparseRows(sp.csr_array(X)), reference.means(X, labels)
    np.testing.assert_allclose(rows.distances(means), cdist(X, means), rtol=1e-12)
    assert rows.sse(labels) == pytest.approx(reference.sse(X, labels), rel=1e-12)


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("silhouette", metrics.silhouette_score),
        ("silhouette_cosine", lambda *given: metrics.silhouette_score(*given, metric="cosine")),
        ("calinski_harabasz", metrics.calinski_harabasz_score),
        ("davies_bouldin", metrics.davies_bouldin_score),
    ],
)
def test_metrics_of_sparse_rows_are_scikit_learns(name, peer):
    X, labels = mostly_zeros(4, levels=5), np.arange(160, dtype=np.int32) % 4
    X[9], X[11], labels[20] = 0, X[12], 4
    score = METRICS[name].compute(Partition(SparseRows(sp.csr_array(X)), labels, None))
    assert score == pytest.approx(peer(X, labels), rel=1e-7)


def test_rows_of_a_sparse_matrix_may_be_the_start():
    X = sp.csr_array(mostly_zeros(4))
    fit, wanted = (kmx.cluster(X, 3, init=init) for init in (X[[0, 5, 9]], [1, 6, 10]))
    np.testing.assert_array_equal(fit.labels, wanted.labels)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_own_code_gets_loaded_rows_sparse_only_if_it_asks(is_sparse, distance):
    rows = kmx.load(sp.csr_array(mostly_zeros(5)), sparse=is_sparse).rows
    assert sp.issparse(DISTANCES[distance].prepare(rows).X) == is_sparse


def test_distances_between_many_wide_centres_are_scipys():
    centers = sp.random_array((120, 5000), density=0.02, rng=0).toarray()
    np.testing.assert_allclose(distances_between(centers, centers), cdist(centers, centers))
