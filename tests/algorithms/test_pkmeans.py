import threading
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmx
from kmx.algorithms import pkmeans
from kmx.algorithms.lloyd import lloyd
from kmx.core.errors import Refused
from kmx.rows.dense import DenseRows
from tests import reference


def plain_pkmeans(X, k, seed, parts):
    """The same draws, with every pairing of centres tried in turn."""
    order = np.random.default_rng(seed).permutation(len(X))
    labels, first = np.empty(len(X), int), None
    for rows in (order[j::parts] for j in range(parts)):
        fit = reference.lloyd(X[rows], X[rows[:k]])
        first = fit.centers if first is None else first
        costs = np.sqrt(reference.squared_distances(fit.centers, first))
        pairing = min(permutations(range(k)), key=lambda p: costs[range(k), p].sum())
        labels[rows] = np.array(pairing)[fit.labels]
    table = np.sqrt(reference.squared_distances(X, reference.means(X, labels)))
    own = table[range(len(X)), labels]
    is_far = own > 1.2 * reference.means(own[:, None], labels)[labels, 0]
    return np.where(is_far, table.argmin(axis=1), labels)


def test_worked_example_on_iris():
    X = kmx.load("iris").X
    parts = [np.arange(j, 150, 5) for j in range(5)]
    fits = [lloyd(DenseRows(X[rows]), X[rows[[0, 10, 20]]]) for rows in parts]
    fit = pkmeans.merge(DenseRows(X), parts, fits, 1.2)
    assert fit.outputs == {"outlying_rows": 40, "moved_rows": 12}
    assert reference.sse(X, fit.labels) == pytest.approx(82.311688)
    assert np.bincount(fit.labels).tolist() == [50, 51, 49]


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 6), st.sampled_from([1, 3]))
def test_agrees_with_plain_numpy_on_any_number_of_threads(seed, k, parts, threads):
    X = np.random.default_rng(seed).normal(size=(70, 3))
    fit = kmx.cluster(X, k, "pkmeans", seed=seed, parts=parts, threads=threads)
    assert (fit.labels == plain_pkmeans(X, k, seed, parts)).all()
    np.testing.assert_allclose(fit.centers, reference.means(X, fit.labels), atol=1e-12)


def test_parts_run_at_the_same_time(monkeypatch):
    meeting, threads = threading.Barrier(2, timeout=20), set()

    def lloyd_once_both_are_here(*arguments):
        meeting.wait()
        threads.add(threading.get_ident())
        return lloyd(*arguments)

    monkeypatch.setattr(pkmeans, "lloyd", lloyd_once_both_are_here)
    kmx.cluster(kmx.load("iris").X, 3, "pkmeans", parts=2, threads=2)
    assert len(threads) == 2


def test_critical_path_is_the_slowest_part_and_the_serial_steps(monkeypatch):
    now, costs, merge = [0.0], iter([2.0, 7.0, 3.0, 0.5]), pkmeans.merge

    def taking_time(step):
        def timed(*arguments):
            now[0] += next(costs)
            return step(*arguments)

        return timed

    monkeypatch.setattr(pkmeans.STOPWATCH, "now", lambda: now[0])
    monkeypatch.setattr(pkmeans, "lloyd", taking_time(lloyd))
    monkeypatch.setattr(pkmeans, "merge", taking_time(merge))
    fit = kmx.cluster(kmx.load("iris").X, 3, "pkmeans", parts=3, threads=1)
    assert fit.scores["seconds_critical_path"] == 7.5


def test_parts_too_small_for_k_are_refused():
    with pytest.raises(Refused, match="`parts` to at most 3"):
        kmx.cluster(np.arange(10.0)[:, None], 3, "pkmeans", parts=4)
    with pytest.raises(Refused, match="only 1 distinct rows"):
        kmx.cluster(np.eye(20)[:, :1], 2, "pkmeans", parts=2)


@pytest.mark.parametrize("max_iter", [1, 300])
@pytest.mark.parametrize("reach", [1.2, 100])
def test_centres_and_sse_are_those_of_the_labels_on_a_weighted_sparse_graph(max_iter, reach):
    rng = np.random.default_rng(0)
    X, weights = (rng.random((300, 900)) < 0.006).astype(np.uint8), rng.uniform(1, 9, 300)
    fit = kmx.cluster(X, 3, "pkmeans", sample_weight=weights, max_iter=max_iter, reach=reach)
    np.testing.assert_allclose(fit.centers, reference.means(X, fit.labels, weights), atol=1e-14)
    assert fit.sse == pytest.approx(reference.sse(X, fit.labels, weights), rel=1e-12)
