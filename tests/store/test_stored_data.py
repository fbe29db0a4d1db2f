"""A result folder can be handed on without handing on the rows that it was made from."""

import json
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import kmx
from kmx.cli.app import app
from kmx.experiment.verify import verify
from kmx.store.results import Results
from tests.experiment.helpers import run, too_wide_to_be_dense, write

CONFIG = "dataset: {path: patients.csv, id: name}\nalgorithm: kmeans\nk: 2\nrepeats: 2\n"
X = np.random.default_rng(0).normal(size=(30, 3)).round(6)


@pytest.fixture
def config(tmp_path):
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    table.assign(name=[f"Secret {i}" for i in range(30)]).to_csv(
        tmp_path / "patients.csv", index=False
    )
    return write(tmp_path, CONFIG)


def holds_rows(folder):
    content = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return b"Secret" in content or X[7].tobytes() in content


def data_in(folder):
    results = Results.open(folder)
    return results.data(results.study.cells[0])


def test_a_users_rows_stay_out_of_the_folder_and_are_read_again(config, tmp_path_factory):
    run(config)
    assert not holds_rows(config.with_name("out"))
    moved = shutil.copytree(config.parent, tmp_path_factory.mktemp("far") / "project")
    config.with_name("patients.csv").unlink()
    data = data_in(moved / "out")
    assert np.array_equal(data.X, X) and data.ids[7] == "Secret 7"


def test_a_graphs_vertices_are_not_named_in_the_folder(tmp_path):
    write(tmp_path, "\n".join(f"Secret{i} Secret{(i + 1) % 6}" for i in range(6)), "g.edges")
    results = run(write(tmp_path, "dataset: g.edges\nalgorithm: kmeans\nk: 2\nrepeats: 1")).results
    assert not holds_rows(tmp_path / "out")
    assert Results.open(tmp_path / "out").columns(results.study.cells[0])[1] == "Secret1"


@pytest.mark.parametrize("text", ["name,a,b,c\nx,1,2,3\ny,4,5,6\nz,7,8,9\n", ""])
def test_other_rows_are_never_shown_with_the_stored_labels(config, text):
    run(config)
    config.with_name("patients.csv").write_text(text)
    with pytest.raises(kmx.Refused, match=r"has changed since the run.*keep_data"):
        data_in(config.with_name("out"))


def test_keep_data_stores_a_copy_and_taking_it_back_leaves_no_trace(config):
    out = config.with_name("out")
    run(config)
    assert run(config, "keep_data=true").fitted == 0
    assert holds_rows(out)
    away = config.with_name("patients.csv").rename(config.with_name("away.csv"))
    assert np.array_equal(data_in(out).X, X)
    away.rename(config.with_name("patients.csv"))
    assert run(config).fitted == 0
    assert not holds_rows(out)


def test_rows_given_in_memory_are_not_stored_but_bundled_ones_are(tmp_path):
    kmx.run({"datasets": [pd.DataFrame(X), "iris"], "algorithm": "kmeans", "k": 2}, tmp_path)
    assert not holds_rows(tmp_path)
    results = Results.open(tmp_path)
    own, iris = results.study.cells
    assert results.database.dataset(iris.data_key).X.shape == (150, 4)
    with pytest.raises(kmx.Refused, match="given in memory"):
        results.data(own)


def test_a_report_without_the_file_says_so_and_keeps_the_earlier_figures(config):
    out = config.with_name("out")
    run(config)
    CliRunner().invoke(app, ["report", str(out)], catch_exceptions=False)
    figures = set(out.glob("figures/*"))
    assert any("principal" in path.name for path in figures)
    config.with_name("patients.csv").unlink()
    again = CliRunner().invoke(app, ["report", str(out)], catch_exceptions=False)
    assert again.exit_code == 0 and "keep_data" in again.stderr
    assert set(out.glob("figures/*")) == figures


def test_sparse_rows_stay_sparse_in_workers_and_in_the_store(tmp_path, monkeypatch):
    monkeypatch.setattr("kmx.experiment.execution.executor.SMALL_PLAN_VALUES", 0)
    write(tmp_path, "def f(X, k, rng): return X.count_nonzero(axis=1) % k", "lab.py")
    matrix = too_wide_to_be_dense()
    monkeypatch.chdir(tmp_path)
    config = {"dataset": {"name": matrix, "sparse": True}, "algorithms": ["kmeans++", "lab.py:f"]}
    done = kmx.run(config | {"k": 3, "repeats": 2, "keep_data": True}, "out", jobs=2)
    assert list(done.runs.status) == ["ok"] * 4
    assert (matrix != data_in(tmp_path / "out").X).nnz == 0
    checked = verify(tmp_path / "out", None, jobs=1)
    assert (checked.checked, checked.differing) == (4, 0)


@pytest.fixture
def download(config, monkeypatch):
    """The data keys of patients.csv behind a password and a token, on a server of our own."""
    for module in ("kmx.data.download", "kmx.data.suites"):
        monkeypatch.setattr(f"{module}.cache_folder", lambda: config.with_name("cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    (shared := config.with_name("Secret")).mkdir()
    shutil.copy(config.with_name("patients.csv"), shared)
    handler = partial(SimpleHTTPRequestHandler, directory=config.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield {
            "url": f"http://ann:Secret@127.0.0.1:{server.server_port}/Secret/patients.csv?t=Secret",
            "sha256": sha256(config.with_name("patients.csv").read_bytes()).hexdigest(),
            "id": "name",
        }
        server.shutdown()


def test_a_download_leaves_neither_its_secrets_nor_its_rows(download, tmp_path):
    entries = [download, download | {"url": download["url"] + "2", "scale": "zscore"}]
    out = tmp_path / "out"
    kmx.run({"datasets": entries, "algorithm": "kmeans", "k": 2}, out)
    assert not holds_rows(out)
    assert np.array_equal(data_in(out).X, X) and verify(out, 1, jobs=1).differing == 0
    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(kmx.Refused, match="not been downloaded"):
        data_in(out)
    with pytest.raises(kmx.InputError, match="not the whole address"):
        verify(out, 1, jobs=1)


@pytest.mark.parametrize("fault", ["missing", "checksum", "scheme"])
def test_no_message_holds_the_secrets_of_an_address(download, fault):
    url = download["url"]
    download |= {
        "missing": {"url": url.replace("patients", "gone")},
        "checksum": {"sha256": "0" * 64},
        "scheme": {"url": url.replace("http", "ftp")},
    }[fault]
    with pytest.raises(kmx.InputError) as raised:
        kmx.run({"dataset": download, "algorithm": "kmeans", "k": 2})
    assert "Secret" not in str(raised.value)


def test_a_run_takes_the_secrets_out_of_a_folder_of_format_2(download, tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "fixtures/v2/results", tmp_path / "out")
    leak = '"datasets": [', f'"datasets": [{json.dumps(download)},'
    link = '"title": "', '"title": "As in https://lab.test/papers/7?page=2. '
    (out / "manifest.json").write_text((out / "manifest.json").read_text().replace(*leak))
    (out / "runs.csv").write_text(f"p (url={download['url']}),kmeans,my remark")
    with closing(sqlite3.connect(out / "trials.sqlite")) as store, store:
        store.execute("PRAGMA secure_delete = ON")
        store.executemany("UPDATE study SET json = replace(json, ?, ?)", [leak, link])
        store.execute("INSERT INTO datasets VALUES ('download', '', ?)", [X.tobytes()])
    assert holds_rows(out) and "Secret" not in str(Results.open(out).study)
    assert "/papers/7?page=2" in Results.open(out).study.title
    with pytest.warns(RuntimeWarning, match="manifest"):
        kmx.run({"dataset": download, "algorithm": "kmeans", "k": 2}, out)
    assert not holds_rows(out)
    assert (out / "kept/runs.csv").read_text().endswith("patients.csv),kmeans,my remark")
