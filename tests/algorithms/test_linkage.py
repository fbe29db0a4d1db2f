import signal
import subprocess
import threading
import tracemalloc

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

import kmx
from kmx.algorithms import linkage
from kmx.core.errors import InputError, Refused


def test_worked_example_on_wine():
    fit = kmx.cluster(kmx.load("wine").X, 3, "linkage")
    assert fit.outputs["merges"][-3:, 2] == pytest.approx([271.108481, 389.537767, 606.969030])
    assert np.bincount(fit.labels).tolist() == [42, 6, 130]


@pytest.mark.parametrize(
    ("params", "metric"),
    [
        *(
            ({"method": method}, "euclidean")
            for method in ("single", "complete", "weighted", "ward")
        ),
        ({"squared": True}, "sqeuclidean"),
        ({"distance": "cosine"}, "cosine"),
        ({"distance": "correlation"}, "correlation"),
    ],
)
def test_heights_and_groups_are_scipys(params, metric):
    X = np.random.default_rng(1).normal(size=(60, 4))
    merges = hierarchy.linkage(pdist(X, metric), params.get("method", "average"))
    fit = kmx.cluster(X, 5, "linkage", **params)
    np.testing.assert_allclose(fit.outputs["merges"], merges, rtol=1e-8)
    assert adjusted_rand_score(fit.labels, hierarchy.fcluster(merges, 5, "maxclust")) == 1


@pytest.mark.parametrize(
    "method", ["average", "complete", "weighted", "ward", "single", "centroid", "median"]
)
@pytest.mark.parametrize("levels", [2, 5, 1000])
def test_ties_fall_as_they_do_in_scipy(method, levels):
    for n in (2, 3, 17, 40, 200):
        X = np.random.default_rng(n).integers(levels, size=(n, 3)).astype(float)
        merges = kmx.cluster(X, 1, "linkage", method=method).outputs["merges"]
        np.testing.assert_allclose(merges, hierarchy.linkage(X, method), rtol=1e-14)


@pytest.mark.parametrize("method", ["single", "average", "centroid", "median"])
def test_tied_and_falling_heights_still_give_k_groups_numbered_by_first_row(method):
    grid = np.argwhere(np.ones((4, 4))).astype(float)
    for k in range(1, 17):
        labels = kmx.cluster(grid, k, "linkage", method=method).labels
        assert list(dict.fromkeys(labels)) == list(range(k))


def test_a_large_job_gives_the_same_tree_from_its_own_process(monkeypatch):
    X = np.random.default_rng(0).normal(size=(50, 3))
    monkeypatch.setattr(linkage, "_MOST_WORK_IN_PROCESS", 0)
    merges = kmx.cluster(X, 2, "linkage", squared=True).outputs["merges"]
    np.testing.assert_array_equal(merges, hierarchy.linkage(X, "average", "sqeuclidean"))


def test_ctrl_c_ends_a_large_job(monkeypatch):
    children, start = [], subprocess.Popen

    def start_then_interrupt(*arguments, **options):
        children.append(start(*arguments, **options))
        # As on Windows, the signal does not wake the main thread.
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        return children[0]

    X = np.random.default_rng(0).normal(size=(12_000, 2))
    kmx.cluster(X[:5], 2, "linkage")
    monkeypatch.setattr(subprocess, "Popen", start_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        kmx.cluster(X, 2, "linkage")
    assert children[0].wait() != 0


def test_weights_are_refused_rather_than_ignored():
    with pytest.raises(Refused, match="no sample weights"):
        kmx.cluster(np.eye(3), 2, "linkage", sample_weight=np.arange(1.0, 4))


def test_one_row_is_one_cluster():
    assert kmx.cluster(np.ones((1, 3)), 1, "linkage").labels.tolist() == [0]


def test_too_many_rows_are_refused_before_any_distance_is_held():
    X = np.arange(20_001.0)[:, None]
    kmx.cluster(X[:5], 2, "linkage")
    tracemalloc.start()
    with pytest.raises(Refused, match=r"at most 20,000 rows.*20,001.*3\.2 GB.*kmeans\+\+"):
        kmx.cluster(X, 2, "linkage")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


@pytest.mark.parametrize(
    "params",
    [
        {"method": "ward", "squared": True},
        {"method": "centroid", "distance": "cosine"},
        {"squared": True, "distance": "cosine"},
    ],
)
def test_settings_that_clash_are_refused(params):
    with pytest.raises(InputError, match="Euclidean"):
        kmx.cluster(np.eye(3), 2, "linkage", **params)
