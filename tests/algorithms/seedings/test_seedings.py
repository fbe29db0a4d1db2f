"""Every seeding's promises, and each paper's definition in plain NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp

import kmx
from kmx.algorithms.seedings import SEEDINGS, afkmc2, parallel
from kmx.core.errors import InputError
from kmx.rows.convert import as_rows
from tests import reference

WINE = kmx.load("wine").X
WEIGHTS = np.arange(178) % 5 + 0.5


def start(X, k, init, **options):
    return kmx.cluster(X, k, init=init, max_iter=0, **options).centers


def cost(X, centers, weights=1):
    return (reference.squared_distances(X, centers).min(axis=1) * weights).sum()


@pytest.mark.parametrize("init", SEEDINGS)
@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("k", [1, 6])
def test_sparse_rows_give_the_start_of_dense_ones(init, distance, weights, k):
    X = np.where(np.median(WINE, axis=0) < WINE, WINE / WINE.std(axis=0), 0)
    options = {"distance": distance, "sample_weight": weights}
    dense, sparse = (start(each, k, init, **options) for each in (X, sp.csr_array(X)))
    np.testing.assert_allclose(sparse, dense, atol=1e-9)


@pytest.mark.parametrize("init", sorted(set(SEEDINGS) - {"first"}))
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_rare_rows_are_found_when_k_takes_every_distinct_one(init, storage):
    distinct = np.array([[0, 0.1], [1e-6, 0.1], [2e-6, 0.1], [1, 0.1], [1e6, 0.1]])
    found = start(storage(distinct.repeat([3000, 1, 1, 1, 500], axis=0)), 5, init)
    np.testing.assert_allclose(found[found[:, 0].argsort()], distinct)


@pytest.mark.parametrize("weights", [np.ones(178), WEIGHTS])
def test_var_part_follows_its_paper(weights):
    X, cells = WINE / WINE.std(axis=0) ** 0.9, [np.arange(178)]

    def mean(cell):
        return np.average(X[cell], axis=0, weights=weights[cell])

    while len(cells) < 9:
        spreads = np.array([weights[cell] @ (X[cell] - mean(cell)) ** 2 for cell in cells])
        worst = spreads.sum(axis=1).argmax()
        cell, column = cells[worst], spreads[worst].argmax()
        is_above = X[cell, column] > mean(cell)[column]
        cells[worst : worst + 1] = cell[~is_above], cell[is_above]
    found = start(X, 9, "var-part", sample_weight=weights, seed=None)
    np.testing.assert_allclose(found, [mean(cell) for cell in cells])


@pytest.mark.parametrize("seed", range(5))
def test_local_search_makes_the_swaps_that_trying_every_centre_would(seed):
    rng = np.random.default_rng(seed)
    centers = first = start(WINE, 12, "kmeans++", seed=rng, sample_weight=WEIGHTS)
    for _ in range(12):
        shares = reference.squared_distances(WINE, centers).min(axis=1) * WEIGHTS
        row = WINE[rng.choice(178, p=shares / shares.sum())]
        swaps = [np.vstack([centers[:j], row, centers[j + 1 :]]) for j in range(12)]
        centers = min([centers, *swaps], key=lambda each: cost(WINE, each, WEIGHTS))
    found = start(WINE, 12, "local-search++", seed=seed, sample_weight=WEIGHTS)
    np.testing.assert_array_equal(found, centers)
    assert cost(WINE, found, WEIGHTS) < cost(WINE, first, WEIGHTS)


def test_kmeans_parallel_draws_and_weights_rows_as_its_paper_does():
    rng, k = np.random.default_rng(3), 4
    chosen = list(rng.choice(178, 1, p=WEIGHTS / WEIGHTS.sum()))
    for _ in range(5):
        shares = reference.squared_distances(WINE, WINE[chosen]).min(axis=1) * WEIGHTS
        chosen += list(np.flatnonzero(rng.random(178) < 2 * k * shares / shares.sum()))
    owners = reference.squared_distances(WINE, WINE[chosen]).argmin(axis=1)
    drawn = parallel.draw_rows(as_rows(WINE, WEIGHTS), k, np.random.default_rng(3))
    np.testing.assert_array_equal(drawn.X, WINE[chosen])
    np.testing.assert_allclose(drawn.weights, np.bincount(owners, WEIGHTS))


def test_afkmc2_draws_by_squared_distance_as_kmeans_plus_plus_does():
    X, weights = np.array([[0.0], [1], [3], [5]]), np.array([1e3, 4, 1, 1])
    rows, rng = as_rows(X, weights), np.random.default_rng(0)
    starts = np.array([afkmc2.afkmc2.draw(rows, 3, rng, None).ravel() for _ in range(1500)])
    after_0 = starts[starts[:, 0] == 0]
    assert (after_0[:, 1] == 5).mean() == pytest.approx(25 / 38, abs=0.04)
    assert (after_0[after_0[:, 1] == 5, 2] == 1).mean() == pytest.approx(4 / 8, abs=0.05)


@pytest.mark.parametrize(
    ("options", "distances"),
    [
        ({"init": "random"}, 0),
        ({"candidates": "auto"}, 178 * 7 * 4),
        ({"init": "afkmc2"}, 178 + 200 * (1 + 2 + 3 + 4 + 5 + 6 + 7)),
        ({"init": "local-search++"}, 178 * (7 + 8 + 8)),
        ({"init": "var-part"}, 178 * 3),
        ({"init": "kmeans||"}, 81 * (178 + 7 + 80)),
    ],
)
def test_no_pass_scores_the_seeding_alone(options, distances):
    fit = kmx.cluster(WINE, 8, max_iter=0, **options)
    assert fit.iterations == 0
    assert fit.history.tolist() == [[0, distances, pytest.approx(cost(WINE, fit.centers))]]
    assert fit.objective == pytest.approx(cost(WINE, fit.centers))
    assert fit.sse == pytest.approx(reference.sse(WINE, fit.predict(WINE)))


def test_auto_candidates_are_two_and_the_logarithm_of_k():
    auto, five = (start(WINE, 21, "kmeans++", candidates=each) for each in ("auto", 5))
    np.testing.assert_array_equal(auto, five)


def test_a_function_gives_the_start_and_may_state_its_cost():
    def some_rows(X, k, rng):
        return X[rng.choice(len(X), k, replace=False)].tolist()

    wanted = reference.lloyd(WINE, some_rows(WINE, 4, np.random.default_rng(7)))
    fit = kmx.cluster(WINE, 4, init=some_rows, seed=7)
    np.testing.assert_array_equal(fit.labels, wanted.labels)
    assert np.isnan(fit.history[:, 1]).all()
    some_rows.evaluations = lambda n, k: 3 * n
    assert kmx.cluster(WINE, 4, init=some_rows).history[0, 1] == 178 * (3 + 4)


@pytest.mark.parametrize(
    ("returned", "found"),
    [
        (WINE[:2], r"shape \(2, 13\)"),
        ([0, 1, 2], r"shape \(3,\)"),
        (None, "None"),
        ((WINE[:3], [0, 1, 2]), r"\(array"),
        (WINE[:3] * np.nan, "NaN"),
        (WINE[:3] * -np.inf, "NaN, infinity"),
    ],
)
def test_wrong_centres_get_one_message(returned, found):
    def mine(X, k, rng):
        return returned

    with pytest.raises(InputError, match=rf"(?s)mine returned {found}.* in shape \(3, 13\)"):
        kmx.cluster(WINE, 3, init=mine)
