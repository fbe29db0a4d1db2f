import os
import pickle
import signal
import tracemalloc
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import kmx
from kmx.algorithms import ALGORITHMS
from kmx.core import progress
from kmx.core.errors import NoRows
from kmx.model.fit import fit
from kmx.rows.convert import as_rows
from kmx.rows.distance import DISTANCES
from kmx.rows.parts.labels import Assignment
from kmx.rows.parts.part import LoadedPart, Part
from kmx.rows.parts.rows import PartRows
from kmx.rows.parts.summary import RunningSummary
from kmx.rows.parts.workers import Threads
from tests import reference


def blobs(seed, n=600, d=5):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) + 2 * rng.normal(size=(6, d))[np.sort(rng.integers(6, size=n))]


def in_parts(X, cuts, weights=None, memory=1e9, threads=1, storage=np.asarray, **more):
    def load(rows):
        own = None if weights is None else weights[rows]
        if not len(rows):
            raise NoRows("Empty.")
        return as_rows(storage(X[rows]), own, may_lack_weight=True)

    pieces = np.split(np.arange(len(X)), cuts)
    parts = [Part(f"part {at}", partial(load, rows)) for at, rows in enumerate(pieces)]
    return PartRows(parts, Threads(memory, threads), **more)


def fitted(rows, k, name="kmeans", **params):
    method = ALGORITHMS[name]
    return fit(rows, k, method, method.params.parse(params), np.random.default_rng(0))


@given(
    st.integers(0, 999),
    st.lists(st.integers(0, 600), max_size=5).map(sorted),
    st.sampled_from([1, 3, 40]),
    st.sampled_from([1, 2, 300]),
    st.sampled_from([0, 1e5, 1e9]),
    st.sampled_from([np.asarray, sp.csr_array]),
)
def test_any_parts_give_plain_lloyds_fit(seed, cuts, k, max_iter, memory, storage):
    X = blobs(seed, d=5 + 20 * (seed % 2))
    weights = np.random.default_rng(seed).uniform(0.1, 9, len(X)) if seed % 3 else None
    rows = in_parts(X, cuts, weights, memory, 1 + seed % 2, storage)
    found = fitted(rows, k, init="first", max_iter=max_iter)
    plain = reference.lloyd(X, X[:k], max_iter, weights)
    np.testing.assert_array_equal(found.labels, plain.labels)
    np.testing.assert_allclose(found.centers, plain.centers, atol=1e-12)
    np.testing.assert_allclose(found.history[:, 2], plain.history, rtol=1e-10)
    assert (found.iterations, found.converged) == (plain.iterations, plain.converged)
    assert found.sse == pytest.approx(plain.sse, rel=1e-10)


@pytest.mark.parametrize("case", ["empty clusters", "far groups", "offset", "cosine", "tol"])
def test_hard_cases_are_those_of_the_fit_in_memory(case):
    X, weights = blobs(0), np.r_[np.ones(500), np.zeros(100)]
    X[:300, 0] += 1e9 * (case == "far groups")
    X[:, 1] += 1e11 * (case == "offset")
    X[[7, 450]] *= case != "cosine"
    params = {"cosine": {"distance": "cosine"}, "tol": {"tol": 0.01}}.get(case, {})
    params["init"] = X[[0, 0, 0, 400, 400] if case == "empty clusters" else [0, 1, 2, 400, 401]]
    found = fitted(in_parts(X, [100, 101, 520], weights), 5, **params)
    whole = kmx.cluster(X, 5, sample_weight=weights, **params)
    np.testing.assert_array_equal(found.labels, whole.labels)
    np.testing.assert_allclose(found.history[:, 2], whole.history[:, 2], rtol=1e-6)
    assert (found.sse, found.notes) == (pytest.approx(whole.sse, rel=1e-6), whole.notes)


@pytest.mark.parametrize("name", ["kmeans++", "kmeans-search"])
def test_a_start_comes_from_a_sample_that_the_cuts_do_not_change(name, monkeypatch):
    monkeypatch.setattr("kmx.rows.parts.rows._SAMPLE_ROWS", 150)
    X = blobs(1)
    one, other = (fitted(in_parts(X, cuts), 4, name) for cuts in ([300], [5, 5, 411]))
    np.testing.assert_array_equal(one.labels, other.labels)
    np.testing.assert_array_equal(one.labels, reference.lloyd(X, one.centers, 1).labels)


def test_a_kept_part_corrects_its_sums_without_losing_digits():
    X, weights, labels = blobs(6, 2000), np.ones(2000), np.arange(2000, dtype=np.int32) % 3
    X[:, 0], X[0, 1], weights[1], labels[2] = 1.7e9, 1e18, 1e18, 3
    for moves in ({5: 0, 6: 1}, {0: 1}, {1: 0}, {2: 0}):  # Plain, far, heavy, and a last row.
        rows, running, after = as_rows(X, weights), RunningSummary(), labels.copy()
        running.of(rows, labels, 4, False)
        after[list(moves)] = list(moves.values())
        found = running.of(rows, after, 4, False)
        for j in np.unique(after):
            mean = np.average(X[after == j], 0, weights[after == j])
            np.testing.assert_allclose(found.means[j], mean, 1e-13, 1e-13)
        np.testing.assert_allclose(found.masses, np.bincount(after, weights, 4), 1e-13)
        assert found.sizes.tolist() == np.bincount(after, minlength=4).tolist()


@pytest.mark.parametrize("distance", DISTANCES.values())
def test_a_part_on_a_worker_keeps_one_set_of_bounds(distance):
    part = LoadedPart(0, as_rows(X := blobs(0)))
    for _ in range(3):
        pickle.loads(pickle.dumps(Assignment(X[:3], distance))).labels(part)
    assert len(part._labellers) == 1


def test_a_killed_fit_goes_on_from_its_last_pass(tmp_path):
    X, passes = blobs(2), []

    def interrupt(doing, done, total):
        if doing == "Pass 4 over the rows":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.listening(interrupt):
        fitted(in_parts(X, [200], checkpoints=tmp_path), 9, init="first")
    with progress.listening(lambda doing, *_: passes.append(doing)):
        found = fitted(in_parts(X, [200], checkpoints=tmp_path), 9, init="first")
    plain = reference.lloyd(X, X[:9])
    assert "Pass 4 over the rows" in passes and "Pass 2 over the rows" not in passes
    np.testing.assert_array_equal(found.labels, plain.labels)
    np.testing.assert_allclose(found.history[:, 2], plain.history)


def test_a_bad_part_is_named():
    X, stamps = blobs(0), iter("aaaaaaab" + "b" * 999)
    good = Part("good", partial(as_rows, X))
    for part, message in [
        (Part("narrow", partial(as_rows, X[:, :3])), "narrow has 3 columns"),
        (Part("gaps", partial(as_rows, X * np.nan)), "gaps: Row 1, column 1 holds NaN"),
        (Part("edited", good.load, "a", stamps.__next__), "edited: It changed"),
    ]:
        with pytest.raises(kmx.InputError, match=message):
            fitted(PartRows([good, part], Threads(1e9, 1)), 9, init="first")
    with pytest.raises(kmx.Refused, match=r"rows in parts: kmeans, kmeans\+\+"):
        fitted(in_parts(X, [9]), 2, "khm")


def test_a_memory_map_is_fitted_within_the_memory_given(tmp_path):
    np.save(tmp_path / "X.npy", X := blobs(3, 200_000, 32).astype(np.float32))
    whole = kmx.cluster(X, 5, init="first", max_iter=4)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    kmx.cluster(mapped[:20_000], 5, init="first", memory="1MB")  # Compiling takes memory too.
    tracemalloc.start()
    found = kmx.cluster(mapped, 5, init="first", max_iter=4, memory="6MB")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found.labels, whole.labels)
    assert peak < 6e6 < X.nbytes / 4


def test_dask_collections_get_lazy_labels():
    array, frames = (pytest.importorskip(f"dask.{name}") for name in ("array", "dataframe"))
    X, weights = blobs(4), np.arange(600) % 3
    whole = kmx.cluster(X, 4, init=X[:4], sample_weight=weights)
    blocks = array.from_array(X, chunks=((100, 0, 500), 2))
    frame = frames.from_array(np.c_[X, weights], 250, list("abcdew"))
    for rows, own in ((blocks, weights), (frame[list("abcde")], frame["w"])):
        found = kmx.cluster(rows, 4, init=X[:4], sample_weight=own)
        np.testing.assert_array_equal(found.labels.compute(), whole.labels)
        np.testing.assert_array_equal(found.predict(rows).compute(), whole.labels)


def test_a_dask_worker_that_is_killed_costs_only_time(dask_workers):
    import dask.array
    from distributed import Client

    X, doomed = blobs(5, 4000), [dask_workers.start()]

    def kill(doing, done, total):
        if doing == "Pass 3 over the rows" and doomed:
            os.kill(doomed.pop().pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    with Client(dask_workers.address) as client, progress.listening(kill):
        client.wait_for_workers(2)
        found = kmx.cluster(dask.array.from_array(X, chunks=(700, 5)), 9, init="first")
        labels = found.labels.compute()
    assert not doomed
    np.testing.assert_array_equal(labels, reference.lloyd(X, X[:9]).labels)
