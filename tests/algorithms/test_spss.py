import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmx
from kmx.algorithms import spss
from kmx.rows.dense import DenseRows
from tests import reference


def plain_start(X, k):
    """The two replacement rules, with every distance measured anew for each row."""
    rows = []
    for i, x in enumerate(X):
        to_row = reference.squared_distances(X[rows], x[None])[:, 0]
        if len(rows) < k:
            rows += [i] * bool(to_row.all())
        elif k > 1:
            between = reference.squared_distances(X[rows], X[rows]) + np.diag([np.inf] * k)
            m, n = np.unravel_index(between.argmin(), between.shape)
            q, p = to_row.argsort(kind="stable")[:2]
            if to_row[q] > between[m, n]:
                rows[n if to_row[n] < to_row[m] else m] = i
            elif to_row[p] > between[q].min():
                rows[q] = i
    return rows


@pytest.mark.parametrize(
    ("name", "rows", "sse", "iterations", "sizes"),
    [
        ("wine", [19, 81, 74], 2633555.332409, 8, [27, 102, 49]),
        ("saffron", [40, 30], 262815666.069, 9, [11, 40]),
    ],
)
def test_worked_examples(name, rows, sse, iterations, sizes):
    fit = kmx.cluster(kmx.load(name).X, len(rows), "spss-kmeans")
    assert fit.outputs["start_rows"].tolist() == rows
    assert fit.sse == pytest.approx(sse, rel=1e-9)
    assert (fit.iterations, fit.converged) == (iterations, True)
    assert np.bincount(fit.labels).tolist() == sizes


@given(st.integers(0, 999), st.integers(1, 20), st.integers(1, 3), st.sampled_from([2, 4, 50]))
def test_start_follows_the_rules_through_ties_and_duplicates(seed, k, d, values):
    X = np.random.default_rng(seed).integers(values, size=(60, d)).astype(float)
    assert spss.spss_rows(DenseRows(X), k).tolist() == plain_start(X, k)


def test_blocks_do_not_change_the_start(monkeypatch):
    X = np.random.default_rng(0).normal(size=(400, 3))
    monkeypatch.setattr(spss, "BLOCK_VALUES", 1)
    assert spss.spss_rows(DenseRows(X), 4).tolist() == plain_start(X, 4)


@pytest.mark.parametrize(("max_iter", "converge"), [(10, 0), (3, 0), (10, 0.08)])
def test_history_is_each_centres_move_until_the_stopping_rule(max_iter, converge):
    X = kmx.load("wine").X
    start = X[[18, 80, 73]]
    path = [start] + [reference.lloyd(X, start, steps).centers for steps in range(1, 9)]
    moves = np.linalg.norm(np.diff(path, axis=0), axis=2)
    least = min(np.linalg.norm(start - start[[1, 2, 0]], axis=1))
    settles = np.argmax(moves.max(axis=1) <= converge * least) + 1
    steps = min(settles, max_iter)
    assert settles < 8 or not converge

    fit = kmx.cluster(X, 3, "spss-kmeans", max_iter=max_iter, converge=converge)

    np.testing.assert_allclose(fit.outputs["center_changes"], moves[:steps], atol=1e-9)
    assert fit.outputs["least_start_distance"] == pytest.approx(least)
    assert (fit.iterations, fit.converged) == (steps, settles <= max_iter)
    assert (fit.labels == reference.squared_distances(X, path[steps]).argmin(axis=1)).all()
    assert fit.sse == pytest.approx(reference.sse(X, fit.labels))


def test_one_cluster_is_the_mean():
    fit = kmx.cluster(np.array([[0.0], [1.0], [8.0]]), 1, "spss-kmeans")
    assert fit.centers.tolist() == [[3.0]]
    assert fit.outputs["center_changes"].tolist() == [[3.0], [0.0]]


def test_start_rows_count_the_rows_of_no_weight_too():
    X = [[99], [0], [99], [1], [10]]
    fit = kmx.cluster(X, 2, "spss-kmeans", sample_weight=[0, 1, 0, 1, 1])
    assert fit.outputs["start_rows"].tolist() == [2, 5]
