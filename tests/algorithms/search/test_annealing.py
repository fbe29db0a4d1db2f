import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmx.algorithms.search.annealing import SearchBudget, anneal
from kmx.rows.dense import DenseRows
from tests import reference


@given(st.integers(0, 10**6), st.integers(2, 50), st.integers(1, 6), st.sampled_from([0, 1, 2]))
def test_the_sse_kept_move_by_move_is_that_of_the_labels(seed, k, d, spread):
    rng = np.random.default_rng(seed)
    n = k + rng.integers(1, 600)
    X, weights = rng.normal(size=(n, d)), rng.lognormal(sigma=spread, size=n)
    order = X[:, 0].argsort()
    start = (order.argsort() * k // n).astype(np.int32)
    finalists, stages = anneal(
        DenseRows(X, weights=weights), order, start, k, rng, SearchBudget(300.0, 1e9)
    )
    assert all(set(labels) == set(range(k)) for labels in finalists)
    found = [reference.sse(X, labels, weights) for labels in finalists]
    # Each move's cost is right to 2**-19, and a swap may cost several times the first SSE.
    assert stages[-1][1] == pytest.approx(found[0], rel=1e-3, abs=1e-5 * stages[0][1])
    assert found[0] <= reference.sse(X, start, weights) * (1 + 1e-9)


def test_either_limit_of_the_budget_ends_the_search():
    rng = np.random.default_rng(0)
    points, start = DenseRows(rng.normal(size=(300, 2))), np.arange(300, dtype=np.int32) % 10
    distances = [
        anneal(points, np.arange(300), start, 10, rng, budget).stages[-1][0]
        for budget in (
            SearchBudget(100.0, 1e18),
            SearchBudget(1e18, 1e6),
            SearchBudget(2000.0, 1e18),
        )
    ]
    assert 5 * max(distances[:2]) < distances[2]
