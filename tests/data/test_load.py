import gzip
import hashlib
import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import kmx
from kmx.data.catalogue import CATALOGUE, bundled_path

TABLES = [name for name, entry in CATALOGUE.items() if ".csv" in entry.file]


@pytest.mark.parametrize("name", TABLES)
def test_bundled_tables_read_as_pandas_reads_them(name):
    frame = pd.read_csv(CATALOGUE[name].path, keep_default_na=False, na_values=[""]).drop(
        columns=["name", "id", "sample"], errors="ignore"
    )
    data = kmx.load(name, nominal=True)
    if "label" in frame:
        assert data.y.tolist() == frame.pop("label").tolist()
    for column, levels in data.levels.items():
        frame[column] = frame[column].map({level: code for code, level in enumerate(levels)})
    assert data.columns == list(frame)
    assert np.array_equal(data.X, frame.to_numpy(float), equal_nan=True)


def test_every_bundled_set_is_credited():
    assert set(CATALOGUE) <= set(
        re.findall(r"\| `(\w+)` \|", bundled_path("README.md").read_text("utf-8"))
    )


def test_mnist_is_pixels_over_255_kept_as_bytes():
    data = kmx.load("mnist", rows=100)
    assert (data.values.dtype, data.X.max(), data.image_shape) == (np.uint8, 1, [28, 28])
    assert data.y[:5].tolist() == [5, 0, 4, 1, 9]
    assert np.array_equal(kmx.load("mnist", rows=100, columns=[400]).X[:, 0], data.X[:, 399])


def test_caveats():
    assert kmx.load("saffron").caveat == ""
    assert kmx.load("saffron", caveat="stand-in").caveat == "stand-in"
    assert kmx.load("rice_simulated", caveat="stand-in").caveat == "simulated"


@pytest.mark.parametrize(
    "labels", ["b\na\nb\n", "label\nb\na\nb\n", "b\na\nc\n", "class\n2\n1\n2\n"]
)
def test_labels_from_a_file(load_text, tmp_path, labels):
    (tmp_path / "labels.txt").write_text(labels)
    data = load_text("x,y\n1.5,2\n,4\n5.5,6\n", labels=tmp_path / "labels.txt", missing="drop")
    assert data.y.astype(str).tolist() == labels.split()[-3::2]


def test_too_few_labels_are_refused(load_text, tmp_path):
    np.save(tmp_path / "labels.npy", [1, 2])
    with pytest.raises(kmx.InputError, match=r"2 labels, but table\.csv has 3 rows"):
        load_text("x\n1.5\n3.5\n5.5\n", labels=tmp_path / "labels.npy")


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ("irsi", {}, "Did you mean 'iris'"),
        ("absent.csv", {}, "There is no file"),
        (Path(), {}, "no Parquet, CSV or NPY file"),
        ("runs\new.csv", {}, "single quotes"),
        ("iris", {"scale": "zscor"}, "Did you mean 'zscore'"),
        ("iris", {"weight": 1}, "Only `kmx cluster`"),
        ("iris", {"rows": 151}, "the 150 rows"),
        ("mnist", {"rows": 5001}, "the 5,000 rows"),
        ("iris", {"recipe": "bootstrap", "size": 3}, "Unknown key 'size'"),
        ("https://example.org/a.csv", {}, "`sha256`"),
    ],
)
def test_bad_keys(source, keys, message):
    with pytest.raises(kmx.InputError, match=message):
        kmx.load(source, **keys)


def test_a_download_is_checked_and_then_cached(cases, tmp_path, monkeypatch):
    monkeypatch.setenv("KMX_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    checksum = hashlib.sha256((cases / "21_fit.csv").read_bytes()).hexdigest()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=cases)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/21_fit.csv"
        with pytest.raises(kmx.InputError, match="does not match `sha256`"):
            kmx.load(url, sha256="0" * 64)
        with pytest.raises(kmx.InputError, match=r"Cannot download.*404"):
            kmx.load(url + "x", sha256=checksum)
        first = kmx.load(url, sha256=checksum)
        server.shutdown()
    assert first.name == "21_fit"
    assert kmx.load(url, sha256=checksum).digest == kmx.load(cases / "21_fit.csv").digest


@pytest.mark.parametrize("is_packed", [True, False])
def test_the_checksum_is_that_of_the_file_however_it_is_sent(tmp_path, monkeypatch, is_packed):
    monkeypatch.setenv("KMX_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    plain = b"a,b\n1.5,2\n2.5,7\n"
    (tmp_path / "rows").write_bytes(packed := gzip.compress(plain))

    class Packing(SimpleHTTPRequestHandler):
        def end_headers(self):
            self.send_header("Content-Encoding", "gzip")
            super().end_headers()

    with HTTPServer(("127.0.0.1", 0), partial(Packing, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/rows?token=secret"
        data = kmx.load(url, sha256=hashlib.sha256(packed if is_packed else plain).hexdigest())
        with pytest.raises(kmx.InputError, match=hashlib.sha256(packed).hexdigest()) as raised:
            kmx.load(url, sha256="0" * 64)
        server.shutdown()
    assert data.X.tolist() == [[1.5, 2], [2.5, 7]]
    assert "secret" not in f"{raised.value} {data.name} {data.notes}"


def test_what_cannot_fit_in_memory_is_refused_before_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "psutil.virtual_memory", lambda: SimpleNamespace(available=10**7, total=10**9)
    )
    (tmp_path / "big.idx").write_bytes(b"\0\0\x08\x02" + np.array([10**6, 784], ">u4").tobytes())
    (tmp_path / "big.csv").write_text("a,b\n" + "1,2\n" * 2_000_000)
    (tmp_path / "big.gz").write_bytes(gzip.compress(b"0" * 2**25, 1))
    for name in ("big.idx", "big.csv", "big.gz"):
        with pytest.raises(kmx.InputError, match="GB of memory"):
            kmx.load(tmp_path / name, nominal=True)  # Such data are never read in parts.


def test_a_bootstrap_draws_whole_rows_with_replacement():
    data = kmx.load("iris", recipe="bootstrap")
    drawn = data.for_seed(3)
    rows = drawn.row_numbers - 2
    assert np.array_equal(drawn.X, data.X[rows]) and np.array_equal(drawn.y, data.y[rows])
    assert 80 < len(set(rows)) < 110  # About 1 - 1/e of 150.
    assert drawn.digest == data.for_seed(3).digest != data.for_seed(4).digest


def test_uniform_rows_fill_the_box_along_the_principal_axes(load_text):
    corners = "a,b\n0,1\n1,0\n10,11\n11,10\n" + "5.5,5.5\n" * 2000
    a, b = load_text(corners, recipe="uniform").for_seed(0).X.T
    assert np.allclose(
        [(a - b).min(), (a - b).max(), (a + b).min(), (a + b).max()], [-1, 1, 1, 21], atol=0.05
    )
    assert np.std(a + b) == pytest.approx(20 / 12**0.5, rel=0.05)
