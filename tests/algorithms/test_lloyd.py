import signal
import threading

import numpy as np
import pytest

from kmx.algorithms.lloyd import lloyd
from kmx.core.errors import InputError
from kmx.kernels.dense.quantized import AS_FLOAT32
from kmx.rows.dense import DenseRows
from tests import reference

# Between them: each narrow form, each layout of bounds, and rows that end inside a vector.
SHAPES = [
    (40, 1, 4),
    (300, 3, 7),
    (500, 17, 26),
    (400, 33, 10),
    (150, 130, 5),
    (90, 301, 12),
    (2100, 40, 130),
    (400, 257, 100),
    (2100, 2, 520),
]


def blobs(rng, n, d):
    return rng.normal(size=(9, d))[rng.integers(9, size=n)] * 2 + rng.normal(size=(n, d))


def with_outlier(rng, n, d):
    X = blobs(rng, n, d)
    X[n // 2] = 10.0 ** rng.integers(6, 30)
    return X


def with_constant_columns(rng, n, d):
    X = blobs(rng, n, d)
    X[:, 1::2] = 0.1
    return X


KINDS = {
    "blobs": blobs,
    "float32": lambda rng, n, d: blobs(rng, n, d).astype(np.float32),
    "bytes": lambda rng, n, d: rng.integers(256, size=(n, d), dtype=np.uint8),
    "signed bytes": lambda rng, n, d: rng.integers(-128, 128, size=(n, d), dtype=np.int8),
    "float16": lambda rng, n, d: blobs(rng, n, d).astype(np.float16),
    "ties": lambda rng, n, d: rng.integers(2 + 60 // d**2 + 20 * (d < 3), size=(n, d)).astype(
        float
    ),
    "bits": lambda rng, n, d: (rng.random((n, d)) < 0.1).astype(np.uint8),
    "duplicates": lambda rng, n, d: blobs(rng, n // 3, d).round()[rng.integers(n // 3, size=n)],
    "constant columns": with_constant_columns,
    "offset": lambda rng, n, d: blobs(rng, n, d) + 1e9,
    "far groups": lambda rng, n, d: blobs(rng, n, d) + 1e9 * rng.integers(2, size=(n, 1)),
    "tight groups": lambda rng, n, d: blobs(rng, n, d) + 3e3 * rng.integers(2, size=(n, 1)),
    "tiny units": lambda rng, n, d: blobs(rng, n, d) * 1e-30,
    "huge units": lambda rng, n, d: blobs(rng, n, d) * 1e30,
    "outlier": with_outlier,
    "skewed": lambda rng, n, d: np.exp(3 * rng.normal(size=(n, d))),
}


def distinct_start(rng, X, k):
    distinct = np.unique(X, axis=0)
    return distinct[rng.permutation(len(distinct))[:k]].astype(float)


def assert_as_reference(X, start, max_iter=12, weights=None, divisor=1):
    fit = lloyd(DenseRows(X, divisor, weights), start, max_iter)
    expected = reference.lloyd(X / np.float64(divisor), start, max_iter, weights)
    np.testing.assert_array_equal(fit.labels, expected.labels)
    assert (fit.iterations, fit.converged) == (expected.iterations, expected.converged)
    sizes = np.abs(expected.centers).max(axis=1, keepdims=True) + np.median(np.abs(X / divisor))
    assert (np.abs(fit.centers - expected.centers) <= 1e-11 * sizes).all()
    np.testing.assert_allclose(
        [fit.sse, *fit.history[:, 2]], [expected.sse, *expected.history], 1e-9
    )
    return fit


@pytest.mark.parametrize("kind", KINDS)
def test_the_result_is_that_of_plain_float64_lloyd(kind):
    rng = np.random.default_rng(0)
    for n, d, k in SHAPES:
        X = KINDS[kind](rng, n, d)
        assert_as_reference(X, distinct_start(rng, X, k), max_iter=12 if k < 100 else 5)


@pytest.mark.parametrize("kind", KINDS)
def test_long_fits_where_bounds_skip_the_most(kind):
    """Short rows go by the drift of nearby centres; long ones measure only the likely centres."""
    rng = np.random.default_rng(2)
    for n, d, k in [(1500, 2, 9), (2700, 5, 40), (300, 200, 7), (330, 193, 32), (400, 321, 70)]:
        X = KINDS[kind](rng, n, d if d < 9 else 3)
        if d > 9:  # Rows along a few directions take many passes, and have few rivals each.
            X = np.tile(X, d)[:, :d]
        k = min(k, len(np.unique(X, axis=0)))
        assert_as_reference(X, distinct_start(rng, X, k), max_iter=25)


@pytest.mark.parametrize("kind", ["blobs", "bytes", "duplicates"])
@pytest.mark.parametrize("far", [0, 1e4, 1e100])
def test_empty_clusters_are_refilled_as_in_the_reference(kind, far):
    rng = np.random.default_rng(1)
    for n, d, k in SHAPES[:-1]:
        X = KINDS[kind](rng, n, d)
        start = distinct_start(rng, X, k)
        start[1::3] = start[0] + far
        assert_as_reference(X, start, max_iter=4)


@pytest.mark.parametrize("d", [97, 384, 775])
@pytest.mark.parametrize("kind", ["noise", "signs", "spikes", "bytes"])
def test_embeddings_through_the_int8_filter(kind, d):
    """Rows of one sign pattern come nearest to overflowing its sums, and spikes to saturating."""
    rng, n = np.random.default_rng(d), 900
    X = rng.normal(size=(n, d)) * rng.uniform(0.5, 1.5, (n, 1))
    if kind == "signs":
        X = np.sign(X[:90])[rng.integers(90, size=n)] * rng.choice([-1, 1], (n, 1)) + X / 100
    elif kind == "spikes":
        X[:, :2] += rng.choice([-30, 30], (n, 1))
    elif kind == "bytes":
        X = (20 * X).clip(-128, 127).astype(np.int8)
    (steps := DenseRows(X).steps(X[:150])).advance(1)
    assert np.ndarray(1, np.int32, steps.fit.buffer, steps.scratches[0].int8_tile)[0]  # It ran.
    assert_as_reference(X, X[:150].astype(float), max_iter=5)


def test_every_float16_is_read_as_it_is():
    X = np.arange(2**16, dtype=np.uint16).view(np.float16)
    X = X[np.isfinite(X)][:63_000].reshape(-1, 9)
    rows, own = DenseRows(X), np.arange(len(X))
    assert rows.source.values is X
    np.testing.assert_array_equal(rows.means(own, len(X)), X)
    for bad in (np.nan, np.inf):
        X[5, 8] = bad
        with pytest.raises(InputError, match="Row 6, column 9"):
            lloyd(DenseRows(X), np.eye(2, 9))


@pytest.mark.parametrize("outlier", [1, 1e20])
def test_long_noisy_rows_whose_centres_crowd_near_the_mean(outlier):
    X = np.random.default_rng(0).random((8200, 100))
    X[0] *= outlier
    assert_as_reference(X, X[:4], max_iter=6)


@pytest.mark.parametrize("shape", SHAPES[1:-1])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("stamps", [[1.7e18 + 768], [-1.1e100], [0.0, 1.6e18 + 256, 1.7e18 + 768]])
def test_a_huge_value_shared_by_a_cluster_does_not_drown_its_other_columns(shape, weighted, stamps):
    rng, (n, d, k) = np.random.default_rng(1), shape
    X, weights = blobs(rng, n, d), rng.random(n) if weighted else None
    batches = np.arange(n) % len(stamps)
    X[:, 0] = 1024 * batches
    expected = reference.lloyd(X, X[:k], 20, weights)
    X[:, 0] = np.take(stamps, batches)
    fit = lloyd(DenseRows(X, weights=weights), X[:k], 20)
    np.testing.assert_array_equal(fit.labels, expected.labels)
    np.testing.assert_array_equal(fit.centers[fit.labels, 0], X[:, 0])
    np.testing.assert_allclose(fit.history[:, 2], expected.history, 1e-9)
    assert DenseRows(X, weights=weights).sse(fit.labels) == pytest.approx(expected.sse)


def test_means_far_from_zero_are_rounded_once():
    steps = np.random.default_rng(0).integers(1000, size=(20_000, 2))
    X = 1.7e18 + 256 * steps
    fit = lloyd(DenseRows(X), X[:5])
    assert fit.converged
    np.testing.assert_array_equal(fit.centers, 1.7e18 + 256 * reference.means(steps, fit.labels))


def test_a_refill_that_restores_the_labels_ends_the_fit():
    X = np.array([[0], [1e-200], [1]])  # The first two are a distance of 0 apart.
    assert assert_as_reference(X, X).iterations == 2


def test_a_start_that_is_all_far_away_still_works():
    X = blobs(np.random.default_rng(0), 200, 30)
    assert_as_reference(X, X[:4] * 1e25)


@pytest.mark.parametrize("shape", SHAPES[:-1])
def test_weights_count_in_means_and_sse(shape):
    rng, (n, d, k) = np.random.default_rng(2), shape
    X = blobs(rng, n, d)
    assert_as_reference(X, X[:k], 6, weights=np.exp(8 * rng.normal(size=n)))


@pytest.mark.parametrize("d", [5, 40, 200])
def test_bytes_with_a_divisor_are_clustered_as_their_quotients(d):
    X = np.random.default_rng(3).integers(256, size=(300, d), dtype=np.uint8)
    assert_as_reference(X, X[:6] / 255, divisor=255)


def test_one_cluster_and_one_per_distinct_row():
    X = np.random.default_rng(4).normal(size=(30, 4))
    assert assert_as_reference(X, X[:1]).sse == pytest.approx(30 * X.var(axis=0).sum())
    fit = assert_as_reference(np.vstack([X, X]), X + 1e-3)
    assert fit.sse == 0
    np.testing.assert_array_equal(fit.centers, X)


@pytest.mark.parametrize("repeats_a_centre", [False, True])
def test_folding_equal_rows_changes_nothing(repeats_a_centre):
    rng = np.random.default_rng(5)
    X = rng.integers(12, size=(9000, 3), dtype=np.uint8)
    start = distinct_start(rng, X, 9)
    start[1] = start[0 if repeats_a_centre else 1]
    fit = assert_as_reference(X, start)
    assert fit.history[-1, 1] == fit.iterations * 9000 * 9


def test_long_fits_keep_their_whole_history():
    X = np.arange(3000.0)[:, None]
    assert assert_as_reference(X, X[:12], max_iter=300).iterations > 256


def test_whole_numbers_give_way_to_float32_where_they_are_too_coarse():
    X = KINDS["tight groups"](np.random.default_rng(0), 2000, 40)
    points = DenseRows(X)
    assert points.quantized.kind != AS_FLOAT32
    lloyd(points, X[:12])
    assert points.quantized.kind == AS_FLOAT32


@pytest.mark.parametrize("shape", [(300, 4, 5), (300, 50, 8), (2100, 40, 130)])
def test_on_the_sphere_rows_go_to_the_nearest_direction(shape):
    n, d, k = shape
    points = DenseRows(blobs(np.random.default_rng(6), n, d)).directions(False)
    start = points.X[:k] * np.arange(k)[:, None]  # The first has no direction.
    fit = lloyd(points, start)
    expected = reference.lloyd(points.X, start, distances=reference.cosine_distances)
    np.testing.assert_array_equal(fit.labels, expected.labels)
    np.testing.assert_allclose(fit.centers, expected.centers, atol=1e-12)
    least = reference.cosine_distances(points.X, expected.centers).min(axis=1)
    assert fit.objective == pytest.approx(least.sum())


@pytest.mark.parametrize("seed", range(10))
def test_on_the_sphere_a_row_that_overlaps_no_centre_goes_to_the_first(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(90, 65)) * (rng.random((90, 65)) < 0.04)
    X[:, 0], X[-2:] = 0, 0
    X[-2:, 0] = 1, -1  # They cancel in any mean, so they tie in every pass.
    points = DenseRows(X[X.any(axis=1)]).directions(False)
    start = points.X[np.arange(8) % (8 - seed % 3)]  # A repeated centre leaves its cluster empty.
    fit = lloyd(points, start)
    expected = reference.lloyd(points.X, start, distances=reference.cosine_distances)
    np.testing.assert_array_equal(fit.labels, expected.labels)
    assert fit.converged and fit.labels[-2:].tolist() == [0, 0]


def test_a_stop_rule_sees_each_move_and_ends_the_fit():
    X, seen = blobs(np.random.default_rng(7), 500, 3), []
    fit = lloyd(DenseRows(X), X[:12], stop=lambda centers: seen.append(centers) or len(seen) == 3)
    expected = reference.lloyd(X, X[:12], max_iter=3)
    assert (fit.iterations, fit.converged, fit.centers_are_means) == (3, True, False)
    np.testing.assert_array_equal(fit.labels, expected.labels)
    np.testing.assert_allclose(seen[-1], expected.centers)


@pytest.mark.parametrize("shape", [(120_000, 3, 20), (20_000, 48, 200), (12_000, 300, 9)])
def test_threads_do_not_change_a_bit(shape):
    n, d, k = shape
    X = blobs(np.random.default_rng(8), n, d)
    one, *others = (lloyd(DenseRows(X, threads=threads), X[:k], 15) for threads in (1, 2, 5))
    for other in others:
        for name in ("labels", "centers", "history"):
            np.testing.assert_array_equal(getattr(other, name), getattr(one, name))


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_a_long_fit(threads):
    X = np.random.default_rng(9).random((400_000, 20), np.float32)
    points = DenseRows(X, threads=threads)
    lloyd(DenseRows(X[:5000]), X[:600].astype(float), 1)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        lloyd(points, X[:4000].astype(float), 10**6)
    assert lloyd(points, X[:2].astype(float), 1).iterations == 1


def test_a_long_fit_with_a_bound_for_each_of_many_centres():
    """Early passes go through the int8 filter, and late ones measure the nearest centres first."""
    rng = np.random.default_rng(3)
    X = rng.normal(size=(1200, 6)) @ rng.normal(size=(6, 330)) + 0.3 * rng.normal(size=(1200, 330))
    assert assert_as_reference(X, X[:140], max_iter=30).iterations > 8
