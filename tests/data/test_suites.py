"""Downloads by name, from a server on the loopback address."""

import gzip
import hashlib
import json
import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from sklearn.datasets import _openml
from typer.testing import CliRunner

import kmx
from kmx.cli.app import app
from kmx.core.errors import InputError, Refused
from kmx.data.suites import FILES, SUITES
from kmx.report.methods import methods_paragraph
from tests.experiment.helpers import plan_of, run, write

ROWS = [[0.5, 1], [1, 1.5], [9, 9.5], [9.5, 8], [0, 0.5]]
CLASSES = [1, 1, 2, 2, 1]


class Handler(SimpleHTTPRequestHandler):
    def send_error(self, code, *details):
        super().send_error(412 if "api" in self.path else code)  # As OpenML says "unknown".

    def log_message(self, *_):
        pass


def study(entry):
    return f"datasets: [{entry}]\nalgorithms: [kmeans++]\nrepeats: 2\n"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It has sipu/one, sipu/two and OpenML's number 7. `stop()` cuts the network."""
    for home in ("suites", "download"):
        monkeypatch.setattr(f"kmx.data.{home}.cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    served = tmp_path / "served"

    def serve(path, content):
        (served / path).parent.mkdir(parents=True, exist_ok=True)
        (served / path).write_bytes(content)
        return hashlib.sha256(content).hexdigest()

    def packed(rows):
        return gzip.compress("\n".join(" ".join(map(str, row)) for row in rows).encode())

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as http:
        home, sets = f"http://127.0.0.1:{http.server_port}", {}
        for times, name in enumerate(("sipu/one", "sipu/two"), 1):
            parts = {"data": np.multiply(ROWS, times), "labels": np.c_[CLASSES]}
            sets[name] = {key: serve(f"{name}.{FILES[key]}", packed(parts[key])) for key in parts}
            sets[name] |= {"description": "5 rows", "credit": "Doe (2001)"}
        monkeypatch.setitem(SUITES, "home", home)
        monkeypatch.setitem(SUITES, "sets", sets)

        arff = "@relation r\n@attribute a real\n@attribute b real\n@attribute kind {p,q}\n@data\n"
        arff += "".join(f"{a},{b},{'pq'[c - 1]}\n" for (a, b), c in zip(ROWS, CLASSES, strict=True))
        serve("r.arff", arff.encode())
        about = {"id": "7", "name": "r", "version": "1", "status": "active", "format": "ARFF"}
        about["description"] = ""
        about |= {"url": f"{home}/r.arff", "md5_checksum": hashlib.md5(arff.encode()).hexdigest()}
        flags = {"is_ignore": "false", "is_row_identifier": "false", "number_of_missing_values": 0}
        features = [
            {"index": at, "name": name, "data_type": "nominal" if at == 2 else "numeric"}
            | {"is_target": str(at == 2).lower(), **flags}
            for at, name in enumerate(("a", "b", "kind"))
        ]
        for key, answer in {
            "INFO": {"data_set_description": about},
            "FEATURES": {"data_features": {"feature": features}},
            "QUALITIES": {"data_qualities": {"quality": []}},
        }.items():
            serve(f"api/{key}/7", json.dumps(answer).encode())
            monkeypatch.setattr(_openml, f"_DATA_{key}", f"{home}/api/{key}/{{}}")
        monkeypatch.setattr(_openml.time, "sleep", lambda _: None)

        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        http.stop = lambda: (http.shutdown(), http.server_close())
        yield http
        http.shutdown()


def test_every_listed_set_has_a_credit_and_two_checksums():
    assert len(SUITES["sets"]) == 26
    for name, entry in SUITES["sets"].items():
        assert entry["credit"]
        assert SUITES["credits"][name.partition("/")[0]]
        assert re.fullmatch("[0-9a-f]{128}", entry["data"] + entry["labels"])


def test_a_suite_is_its_sets_with_their_credits_and_is_then_cached(server, tmp_path):
    config = write(tmp_path, study("{suite: sipu}"))
    done = run(config)
    assert [(cell.dataset, cell.k) for cell in done.results.study.cells] == [("one", 2), ("two", 2)]
    server.stop()
    data = kmx.load("sipu/two")
    assert (data.X.tolist(), data.y.tolist()) == (np.multiply(ROWS, 2).tolist(), CLASSES)
    said = CliRunner().invoke(app, ["run", str(config), "--dry-run"]).output
    for text in (said, methods_paragraph(done.results, "")):
        assert "sipu/one and sipu/two [Doe (2001)]" in text
        assert "Gagolewski" in text
    assert "Doe (2001)" in CliRunner().invoke(app, ["list", "datasets"]).output


def test_openml_gives_its_target_as_classes_and_is_then_cached(server, tmp_path):
    [first] = plan_of(tmp_path, study("{openml: 7}")).datasets.values()
    assert (first.name, first.X.tolist(), "".join(first.y)) == ("openml_7", ROWS, "ppqqp")
    with pytest.raises(InputError, match=r"data set 8 of OpenML: .* not found"):
        plan_of(tmp_path, study("{openml: 8}"))
    server.stop()
    [again] = plan_of(tmp_path, study("{openml: 7}")).datasets.values()
    assert again.digest == first.digest
    with pytest.raises(InputError, match="needs the network once"):
        plan_of(tmp_path, study("{openml: 9}"))


def test_each_fault_has_its_message_and_stored_trials_stay(server, tmp_path):
    run(write(tmp_path, study("{suite: sipu/one}")))
    (tmp_path / "served/sipu/two.data.gz").write_bytes(b"1 2")
    with pytest.raises(InputError, match=r"two\.data\.gz does not have the checksum"):
        run(write(tmp_path, study("{suite: sipu}")))
    with pytest.raises(InputError, match=r"Unknown suite or set 'sipo'\. Did you mean 'sipu'"):
        run(write(tmp_path, study("{suite: sipo}")))
    server.stop()
    with pytest.raises(InputError, match=r"Cannot download .*ConnectionError\. It needs the net"):
        run(write(tmp_path, study("{suite: sipu}")))
    assert run(write(tmp_path, study("{suite: sipu/one}"))).fitted == 0


@pytest.mark.parametrize("entry", ["{suite: sipu/one}", "{openml: 7}"])
def test_results_hold_no_copy_and_start_no_download(server, tmp_path, entry):
    results = run(write(tmp_path, study(entry))).results
    results._data.clear()
    assert results.data(results.study.cells[0]).X.tolist() == ROWS
    results._data.clear()
    (tmp_path / "cache").rename(tmp_path / "elsewhere")
    with pytest.raises(Refused, match="has not been downloaded"):
        results.data(results.study.cells[0])
