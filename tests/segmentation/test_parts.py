import io
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import kmx
from kmx.core import progress
from kmx.estimators import KMeans
from tests import reference

N, KILL = 9000, getattr(signal, "SIGKILL", signal.SIGTERM)
RNG = np.random.default_rng(1)
GROUPS = np.sort(RNG.choice(3, N, p=[0.5, 0.3, 0.2]))
X = RNG.normal(size=(N, 4)) + 6 * np.eye(4)[GROUPS]
TABLE = pd.DataFrame(X, columns=list("abcd")).assign(
    customer=[f"c{at}" for at in range(N)],
    n=np.arange(N),
    plan=np.where(RNG.random(N) < 0.2 + 0.3 * GROUPS, "gold", "basic"),
)
FROM_FIRST = ["-k", 6, "--scale", "none", "--algorithm", "kmeans", "--set", "init=first"]
BRIEFLY = [*FROM_FIRST, "--set", "max_iter=2"]


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr("kmx.data.parts.SAMPLE_ROWS", 1000)
    monkeypatch.setattr("kmx.data.parts.part_bytes", lambda *_: 2e5)


def events(tmp_path, table=TABLE):
    (folder := tmp_path / "events").mkdir(exist_ok=True)
    for at, rows in enumerate(np.split(np.arange(N), [4000, 4000, 4100])):
        table.iloc[rows].to_parquet(folder / f"{at}.parquet", index=False)
    return folder


def assigned(done):
    return pd.read_parquet(done.folder / "assignments")


def test_a_folder_gives_the_same_files_whole_and_in_parts(cluster, tmp_path):
    whole = cluster(events(tmp_path))
    rows, summary, files = assigned(whole), whole.summary, sorted(whole.folder.rglob("*"))
    parts = cluster(tmp_path / "events", "--memory", "1MB", report=True)
    assert sorted(parts.folder.rglob("*")) == files
    assert [len(pd.read_parquet(f)) for f in files if f.suffix == ".parquet"] == [4000, 100, 4900]
    assert list(rows) == ["row", "cluster", "distance", "customer"]
    assert rows.row.tolist() == [*range(1, N + 1)] and rows.customer.equals(TABLE.customer)
    same = ["row", "cluster", "customer"]  # The distances depend on the scaling of the sample.
    pd.testing.assert_frame_equal(assigned(parts)[same], rows[same])
    for key in ("k", "rows", "columns", "sizes"):
        assert parts.summary[key] == summary[key]
    page = (parts.folder / "report.html").read_text("utf-8")
    assert "9,000 rows" in page and "estimates from that sample" in page
    cluster(tmp_path / "events" / "0.parquet", "-k", 2)
    assert not (parts.folder / "assignments").exists()


def test_sizes_sse_and_profiles_are_those_of_all_rows(tmp_path):
    table = TABLE.assign(w=np.arange(N) % 3, b=TABLE.b.mask(TABLE.n.between(3990, 4200)))
    table.loc[77, "plan"], table["rare"] = "unsampled", (table.n == 5001) * 1.0
    keys = {"weight": "w", "scale": "zscore", "missing": "drop", "memory": "1MB"}
    found = kmx.segment(events(tmp_path, table), 4, **keys)
    assert found.model.preparation.columns == [*"abcd", "rare"]
    np.testing.assert_array_equal(found.labels < 0, table.b.isna())
    kept, labels = table.dropna(), found.labels[found.labels >= 0]
    numbers = kept[found.model.preparation.columns]
    scaled = ((numbers - numbers.mean()) / numbers.std()).to_numpy()
    centers = np.array(found.model.centers)
    np.testing.assert_array_equal(labels, cdist(scaled, centers).argmin(axis=1))
    squares = np.square(scaled - centers[labels]).sum(axis=1)
    assert found.sse == pytest.approx(squares @ kept.w)
    profiles = found.profiles.drop("all")
    assert profiles.rows.tolist() == np.bincount(labels).tolist()
    for name, values in {"a": kept.a, "plan = gold": kept.plan == "gold"}.items():
        means = np.bincount(labels, values * kept.w) / np.bincount(labels, kept.w)
        np.testing.assert_allclose(profiles[name], means)


@pytest.mark.parametrize("name", ["t.csv", "t.npy"])
def test_one_large_file_is_clustered_and_assigned_as_a_small_one(name, cluster, invoke, tmp_path):
    path = tmp_path / name
    TABLE.to_csv(path, index=False) if name == "t.csv" else np.save(path, X)
    whole = pd.read_csv(cluster(path, *BRIEFLY).folder / "assignments.csv")
    done = cluster(path, *BRIEFLY, "--memory", "1MB")
    assert "Read in" in done.stderr
    pd.testing.assert_frame_equal(pd.read_csv(done.folder / "assignments.csv"), whole)
    at_once, in_parts = (
        invoke("assign", done.folder, path, "--mark-far", *more)
        for more in ([], ["--memory", "1MB"])
    )
    assert in_parts.stdout == at_once.stdout
    assert pd.read_csv(io.StringIO(in_parts.stdout)).cluster.equals(whole.cluster)


@pytest.mark.parametrize("more", [[], ["--memory", "1MB"]])
def test_several_files_are_one_table_in_the_order_given(more, cluster, invoke, tmp_path):
    (events(tmp_path) / "_SUCCESS").touch()
    files = [tmp_path / "events" / name for name in ("3.parquet", "_SUCCESS", "0.parquet")]
    done, customers = cluster(*files, *BRIEFLY, *more), TABLE.customer
    assert assigned(done).customer.tolist() == [*customers[4100:], *customers[:4000]]
    again = pd.read_csv(io.StringIO(invoke("assign", done.folder, *files, *more).stdout))
    assert again.cluster.tolist() == assigned(done).cluster.tolist()


def test_a_memory_map_is_segmented_in_parts(tmp_path):
    np.save(path := tmp_path / "t.npy", X)
    settings = {"algorithm": "kmeans", "params": {"init": "first", "max_iter": 2}, "scale": "none"}
    found = kmx.segment(np.load(path, mmap_mode="r"), 6, memory="1MB", **settings)
    assert len(found.sheet.table) < N / 5
    assert np.count_nonzero(pd.crosstab(found.labels, reference.lloyd(X, X[:6], 2).labels)) == 6


def test_a_cluster_that_the_sample_misses_is_reported(cluster, tmp_path):
    np.save(path := tmp_path / "t.npy", np.r_[X[:1] + 1e3, X])
    done = cluster(path, *BRIEFLY, "--memory", "1MB", report=True)
    assert done.summary["sizes"][-1] == 1 and "Not sampled" in done.stdout


def test_a_part_that_changes_is_named_and_nothing_is_written(tmp_path):
    folder = events(tmp_path)

    def edit(doing, done, total):
        if doing == "Pass 2 over the rows" and done == total:
            TABLE[:50].to_parquet(folder / "2.parquet")

    with progress.listening(edit), pytest.raises(kmx.InputError, match=r"2\.parquet: It changed"):
        kmx.segment(folder, 6, memory="1MB").save(tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(kmx.InputError, match="Raise `memory`, or choose"):
        kmx.segment(folder, 6, memory="1MB", algorithm="gmm")


def test_a_killed_command_goes_on_from_its_last_pass(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("kmx.core.cache.cache_folder", lambda: tmp_path)
    words = [events(tmp_path), *FROM_FIRST, "--memory", "1MB"]
    killed = f"""
import os, pathlib, kmx.cli.main, kmx.core.cache, kmx.core.progress, kmx.segmentation.run
kmx.core.cache.cache_folder = lambda: pathlib.Path({str(tmp_path)!r})
kmx.core.progress.report = lambda doing, *_: "Pass 4" in doing and os.kill(os.getpid(), {KILL:d})
kmx.data.parts.part_bytes = lambda *_: 2e5
kmx.cli.main.main()"""
    command = [sys.executable, "-c", killed, "cluster", *words, "--out", tmp_path / "out"]
    assert subprocess.run([*map(str, command)], check=False).returncode
    assert [*tmp_path.glob("checkpoints/*/*")] and not (tmp_path / "out").exists()
    done = cluster(*words)
    assert "Going on after pass 3" in done.stderr and not [*tmp_path.glob("checkpoints/*")]
    assert done.summary["sse"] == pytest.approx(reference.lloyd(X, X[:6]).sse)


def test_workers_read_their_own_files_and_one_may_be_killed(
    cluster, dask_workers, tmp_path, monkeypatch
):
    from distributed import Client

    doomed = [dask_workers.start()]
    with Client(dask_workers.address, set_as_default=False) as client:
        client.wait_for_workers(2)

    def kill(doing, done, total):
        if doing == "Pass 3 over the rows" and doomed:
            os.kill(doomed.pop().pid, KILL)

    monkeypatch.setattr("kmx.core.progress.report", kill)
    monkeypatch.setattr("kmx.data.pieces.arrow_cells", None)  # This process reads no rows.
    done = cluster(events(tmp_path), *FROM_FIRST, "--scheduler", dask_workers.address)
    pairs = pd.crosstab(assigned(done).cluster, reference.lloyd(X, X[:6]).labels)
    assert not doomed and np.count_nonzero(pairs) == 6


def test_a_dask_frame_is_never_gathered(dask_workers, monkeypatch, tmp_path):
    from dask import dataframe
    from distributed import Client

    frame = dataframe.read_parquet(events(tmp_path))
    monkeypatch.setattr(dataframe.DataFrame, "compute", None)
    with Client(dask_workers.address):
        found = kmx.segment(frame, 3)
        labels, means = found.labels.compute(), found.profiles.a
        found.save(tmp_path / "model.json")
        np.testing.assert_array_equal(found.predict(frame).compute(), labels)
        numbers = frame[list("abcd")]
        fitted = KMeans(6, init=X[:6], max_iter=2).fit(numbers)
        lazy = [fitted.labels_, fitted.predict(numbers), fitted.transform(numbers).argmin(axis=1)]
        for each in lazy:
            np.testing.assert_array_equal(each.compute(), reference.lloyd(X, X[:6], 2).labels)
        assert fitted.score(numbers) == pytest.approx(-fitted.inertia_)
    assert len(found.sheet.frame) < N / 5 and np.mean(labels == GROUPS) > 0.99
    np.testing.assert_allclose(means[:3], TABLE.a.groupby(labels).mean())


@pytest.mark.parametrize("later", [TABLE.n + 2**40, TABLE.customer])
def test_identifiers_of_several_types_are_written_as_one(later, cluster, tmp_path):
    folder = events(tmp_path, TABLE.assign(customer=TABLE.n.astype("int32")))
    TABLE.assign(customer=later)[4100:].to_parquet(folder / "3.parquet", index=False)
    whole = assigned(cluster(folder, *BRIEFLY, "--id", "customer"))
    parts = assigned(cluster(folder, *BRIEFLY, "--id", "customer", "--memory", "1MB"))
    pd.testing.assert_frame_equal(parts, whole)


def test_a_dask_frame_needs_no_client():
    frame = pytest.importorskip("dask.dataframe").from_pandas(TABLE, npartitions=3)
    found = kmx.segment(frame, 3, algorithm="kmeans")
    assert np.count_nonzero(pd.crosstab(found.labels.compute(), GROUPS) > 5) == 3
    np.testing.assert_array_equal(found.model.predict(frame).compute(), found.labels.compute())
