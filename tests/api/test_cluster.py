import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import kmx
from kmx.algorithms import ALGORITHMS
from tests import reference

IRIS = kmx.load("iris").X


@pytest.mark.parametrize(
    ("name", "rows", "distance", "objective", "iterations", "sizes"),
    [
        ("iris", [1, 51, 101], "euclidean", 78.851441, 4, [50, 62, 38]),
        ("wine", [1, 60, 131], "euclidean", 2370689.686783, 5, [47, 69, 62]),
        ("iris", [1, 51, 101], "cosine", 0.16142872, 5, [50, 45, 55]),
        ("iris", [1, 51, 101], "correlation", 0.43933754, 5, [50, 50, 50]),
        ("exam_marks", [1, 44, 88], "cosine", 1.43255380, 10, [27, 53, 8]),
        ("exam_marks", [1, 44, 88], "correlation", 22.34895926, 7, [15, 35, 38]),
    ],
)
def test_known_results(name, rows, distance, objective, iterations, sizes):
    X = kmx.load(name).X
    fit = kmx.cluster(X, 3, "kmeans", init=rows, distance=distance)
    assert (fit.iterations, np.bincount(fit.labels).tolist()) == (iterations, sizes)
    assert fit.objective == pytest.approx(objective, 1e-7) == fit.history[-1, 2]
    assert fit.sse == pytest.approx(reference.sse(X, fit.labels))


@pytest.mark.parametrize(
    ("name", "start", "centers", "sse", "iterations"),
    [
        ("04_ties.csv", [2, 4], [2, 8], 10, 3),
        ("05_outlier.csv", [0, 1, 2, 100000], [9, 28.5, 49, 100000], 2005, 12),
        ("06_empty_cluster.csv", [1, 11, 100, 500], [4 / 3, 10.5, 70, 15], 31 / 6, 2),
    ],
)
def test_ties_outliers_and_empty_clusters(cases, name, start, centers, sse, iterations):
    fit = kmx.cluster(kmx.load(cases / name).X, len(start), "kmeans", init=np.c_[start])
    assert (fit.sse, fit.iterations) == (pytest.approx(sse), iterations)
    assert fit.centers[:, 0].tolist() == centers


@pytest.mark.parametrize("name", ALGORITHMS)
def test_every_algorithm_gives_labels_centres_sse_and_iterations(name):
    fit = kmx.cluster(IRIS, 3 if ALGORITHMS[name].takes_k else None, name)
    assert fit.centers.shape == (fit.labels.max() + 1, 4) and fit.iterations >= 0
    if fit.labels.min() >= 0:  # Noise is charged for.
        assert fit.sse == pytest.approx(reference.sse(IRIS, fit.labels))


@pytest.mark.parametrize(
    "form",
    [
        *(
            lambda X, kind=kind: X.astype(kind)
            for kind in ["u1", "i1", "i8", "f2", ">f4", "g", "O"]
        ),
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        lambda X: pd.DataFrame(X).convert_dtypes(),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    ],
)
def test_any_form_of_the_same_numbers_gives_the_same_result(form):
    X = np.random.default_rng(0).integers(100, size=(3000, 6)).astype(float)
    fit, expected = kmx.cluster(form(X), 4), kmx.cluster(X, 4)
    np.testing.assert_array_equal(fit.centers, expected.centers)
    assert fit.sse == expected.sse


def test_what_load_returns_can_be_clustered_as_it_is():
    assert kmx.cluster(kmx.load("iris"), 3, init=[1, 51, 101]).sse == pytest.approx(78.851441)


def test_the_input_and_the_start_are_left_alone():
    X, start = IRIS.copy(), IRIS[:3].copy()
    kmx.cluster(X, 3, init=start, distance="correlation")
    kmx.cluster(X, 3, init=start)
    assert (X == IRIS).all() and (start == IRIS[:3]).all() and X.flags.writeable


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_whole_weights_act_as_copies_and_rows_of_no_weight_are_labelled(distance):
    weights = np.arange(150) % 3
    settings = {"init": IRIS[[0, 50, 100]], "distance": distance}
    copies = kmx.cluster(IRIS.repeat(weights, axis=0), 3, **settings)
    fit = kmx.cluster(IRIS, 3, sample_weight=weights, init=[1, 51, 101], distance=distance)
    assert (fit.sse, fit.objective) == pytest.approx((copies.sse, copies.objective))
    table = reference.cosine_distances if distance == "cosine" else reference.squared_distances
    np.testing.assert_array_equal(fit.labels, table(IRIS, copies.centers).argmin(axis=1))


@pytest.mark.parametrize(("name", "seeding"), [("kmeans", 0), ("kmeans++", 5)])
def test_n_init_keeps_the_best_start_and_counts_the_effort_of_all(name, seeding):
    rng = np.random.default_rng(3)
    singles = [kmx.cluster(IRIS, 6, name, seed=rng) for _ in range(8)]
    fit = kmx.cluster(IRIS, 6, name, seed=3, n_init=8)
    assert fit.sse == pytest.approx(min(single.sse for single in singles))
    passes = sum(single.iterations for single in singles)
    assert fit.history[-1] == pytest.approx([passes, 150 * (6 * passes + 8 * seeding), fit.sse])


@pytest.mark.parametrize("distance", ["cosine", "correlation"])
@pytest.mark.parametrize("unit", [1, 1e-30])
def test_centres_given_as_the_start_are_prepared_as_rows_are(distance, unit):
    X = (np.random.default_rng(0).normal(size=(200, 5)) + 3) * unit
    by_value, by_number = (
        kmx.cluster(X, 3, init=init, distance=distance, max_iter=np.int64(1))
        for init in (X[:3], [1, 2, 3])
    )
    np.testing.assert_array_equal(by_value.labels, by_number.labels)


def test_rows_of_no_weight_are_labelled_by_the_algorithms_own_distance():
    fit = kmx.cluster(np.r_[IRIS, IRIS], 3, "wkmeans", sample_weight=np.repeat([1, 0], 150))
    np.testing.assert_array_equal(fit.labels[150:], fit.labels[:150])


def test_a_row_with_no_correlation_is_refused_only_if_it_has_weight():
    distance = "correlation"
    X, weights = np.r_[np.zeros((2, 4)), IRIS], np.r_[0, 0, np.ones(150)]
    fit = kmx.cluster(X, 3, distance=distance, sample_weight=weights)
    np.testing.assert_array_equal(fit.labels[2:], kmx.cluster(IRIS, 3, distance=distance).labels)
    weights[1] = 1
    with pytest.raises(kmx.InputError, match="Row 2 "):
        kmx.cluster(X, 3, distance=distance, sample_weight=weights)


@pytest.mark.parametrize(("d", "dtype"), [(11, "f8"), (100, "f8"), (100, "f4"), (130, "u1")])
@pytest.mark.parametrize("distance", ["euclidean", "cosine", "correlation"])
@pytest.mark.parametrize(("order", "has_zeros"), [("F", False), ("C", True), ("F", True)])
def test_no_layout_distance_or_weight_takes_a_fit_past_its_memory(
    monkeypatch, d, dtype, distance, order, has_zeros
):
    rng = np.random.default_rng(d)
    X = (rng.random((20_000, d)) * 255).astype(dtype, order=order)
    weights = np.arange(len(X)) % 50 if has_zeros else None
    settings = {"distance": distance, "sample_weight": weights, "max_iter": 4, "threads": 1}
    expected = kmx.cluster(X, 5, **settings)
    monkeypatch.setattr("kmx.rows.dense.MEMORY_BYTES", 0)  # As if X were over 200 MB.
    tracemalloc.start()
    fit = kmx.cluster(X, 5, **settings)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 * X.size + X.nbytes
    np.testing.assert_array_equal(fit.labels, expected.labels)
    np.testing.assert_array_equal(fit.centers, expected.centers)


def test_a_fit_may_use_threads_while_python_exits():
    code = "import atexit, numpy, kmx\nX = numpy.random.default_rng(0).random((300_000, 4))\n"
    code += "kmx.cluster(X, 2, threads=2)\n"
    code += "atexit.register(lambda: print(kmx.cluster(X, 9, threads=2, max_iter=2).iterations))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "2\n", done.stderr


def test_random_starts_are_distinct_rows_even_among_many_copies():
    X = np.r_[np.zeros(5000), -0.0, 1, 2][:, None]
    assert {kmx.cluster(X, 3, "kmeans", seed=seed).iterations for seed in range(5)} == {2}


@pytest.mark.parametrize("distinct", [1, 2, 31, 32, 33])
@pytest.mark.parametrize("copies", [1, 3, 9])
def test_k_may_reach_the_distinct_rows_but_not_pass_them(distinct, copies):
    X = np.arange(distinct).repeat(copies)[:, None]
    assert kmx.cluster(X, distinct).sse == 0
    with pytest.raises(kmx.InputError, match=f"only {distinct} distinct"):
        kmx.cluster(X, distinct + 1)


def spoilt(value):
    X = IRIS.astype(type(value) if isinstance(value, float) else object)
    X[6, 2] = value
    return X


@pytest.mark.parametrize(
    ("X", "k", "settings", "message"),
    [
        (spoilt(np.nan), 3, {}, "Row 7, column 3 holds NaN"),
        (spoilt(np.nan), 3, {"distance": "cosine"}, "Row 7, column 3 holds NaN"),
        (spoilt(-np.inf), 3, {"algorithm": "linkage"}, "Row 7, column 3 holds infinity"),
        (np.tile(spoilt(np.inf), 9).astype("f4"), 3, {}, "Row 7, column 3 holds infinity"),
        (np.ma.masked_equal(spoilt(-1.0), -1), 3, {}, "Row 7, column 3 holds NaN"),
        (spoilt(1e200), 3, {}, "too large to square"),
        (IRIS + np.array([0, 1e200, 0, 0]), 3, {}, "Row 1, column 2 holds 1e"),
        (IRIS * 1e-200, 3, {}, "too little to square"),
        (spoilt("x"), 3, {}, "'x' in row 7, column 3"),
        (IRIS + 1j, 3, {}, "complex"),
        (IRIS[:0], 3, {}, "empty"),
        (IRIS[:, 0], 3, {}, r"shape \(150,\)"),
        ([[1, 2], [3]], 1, {}, "differ in length"),
        ([[0.0], [-0.0], [1]], 3, {}, "k = 3.*only 2 distinct"),
        ([[1, 2], [2, 4], [0.3, 0.6]], 2, {"distance": "cosine"}, "only 1 distinct"),
        ([[1, 2], [3, 3]], 2, {"distance": "correlation"}, "Row 2 has the same value"),
        (IRIS, 10**12, {}, "only 149 distinct"),
        (IRIS, 0, {}, "k should be"),
        (IRIS, True, {}, "k should be"),
        (IRIS, 2.5, {}, "k should be"),
        (IRIS, 3, {"seed": -1}, "seed should be"),
        (IRIS, 3, {"threads": 0}, "threads should be"),
        (IRIS, 3, {"algorithm": "k-means"}, "Did you mean 'kmeans'"),
        (IRIS, 3, {"max_iters": 3}, "Did you mean 'max_iter'"),
        (IRIS, 3, {"init": IRIS[:2]}, r"shape \(2, 4\)"),
        (IRIS, 3, {"init": spoilt(np.nan)[5:8]}, "NaN"),
        (IRIS, 3, {"init": [0, 1, 2]}, r"init=X\[rows\]"),
        (IRIS, 3, {"init": [1, 2, 151]}, "150 rows"),
        (IRIS, 3, {"sample_weight": [1, 2]}, "one weight per row"),
        (IRIS, 3, {"sample_weight": -np.ones(150)}, "-1.0 for row 1"),
        (IRIS, 3, {"sample_weight": np.zeros(150)}, "zero for every row"),
    ],
)
def test_bad_input_is_refused_with_its_cause(X, k, settings, message):
    with pytest.raises(ValueError, match=message):
        kmx.cluster(X, k, **settings)


def test_what_load_returns_can_be_predicted_as_it_is():
    data = kmx.load("iris")
    fit = kmx.cluster(data, 3)
    np.testing.assert_array_equal(fit.predict(data), fit.labels)


@pytest.mark.parametrize("init", ["absent.py:f", "absent:f", "absent.inner:f", ":f"])
def test_a_seeding_that_is_not_found_is_named(init):
    with pytest.raises(kmx.InputError, match="not found"):
        kmx.cluster(IRIS, 3, init=init)


def test_a_column_of_vectors_is_a_table():
    X = np.random.default_rng(0).random((30, 4), np.float32)
    column = np.fromiter(X, object)
    np.testing.assert_array_equal(kmx.cluster(column, 3).labels, kmx.cluster(X, 3).labels)


@pytest.mark.parametrize(("X", "k"), [("table.csv", 2), (np.eye(3), None), (np.eye(3), "auto")])
def test_a_path_or_no_k_points_to_segment(X, k):
    with pytest.raises(kmx.InputError, match=r"kmx\.segment"):
        kmx.cluster(X, k)
