"""Every release opens the result folders of the earlier ones. Never regenerate a fixture."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

import kmx
from kmx.cli.app import app
from kmx.core.output_folder import write_folder
from kmx.store.codec import unpack_labels
from kmx.store.database import FORMAT_VERSION, Database
from kmx.store.export import exported
from kmx.store.results import Results

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def folder(request, tmp_path):
    return shutil.copytree(FIXTURES / f"v{request.param}", tmp_path / "project") / "results"


def test_the_store_gives_the_table_that_was_written_from_it(folder, tmp_path):
    write_folder(tmp_path / "again", exported(Results.open(folder)))
    then, now = (pd.read_csv(place / "runs.csv") for place in (folder, tmp_path / "again"))
    pd.testing.assert_frame_equal(now[then.columns], then)


def test_labels_data_and_outputs_are_whole(folder):
    results = Results.open(folder)
    for cell in results.study.cells:
        trials, data = results.trials(cell), results.data(cell)
        for seed, ari in zip(trials.seeds, trials.values("ari"), strict=True):
            assert adjusted_rand_score(data.y, results.labels(cell, seed)) == pytest.approx(ari)
        if cell.method == "wkhm":
            assert np.sum(results.outputs(cell)["weights"]) == pytest.approx(1)


def test_it_can_be_compared_and_reported(folder):
    def invoke(*words):
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)

    assert "wkhm" in invoke("compare", folder, "--baseline", "kmeans++").stdout
    assert invoke("report", folder).exit_code == 0
    page = (folder / "report.html").read_text(encoding="utf-8")
    [claim, *_] = json.loads((folder / "claims.json").read_text(encoding="utf-8"))
    assert claim["says"] in page and "Not shown" not in page


def test_a_new_run_in_it_keeps_the_earlier_trials(folder):
    before = Results.open(folder)
    cell = before.study.cells[0]
    labels = before.labels(cell, 0)
    edited = (folder / "summary.csv").read_bytes() + b"my remark"
    (folder / "summary.csv").write_bytes(edited)
    with pytest.warns(RuntimeWarning, match=r"Kept in .*summary.csv"):
        assert len(kmx.run({"dataset": "zoo", "algorithm": "kmeans"}, folder).runs) == 10
    assert (folder / "kept" / "summary.csv").read_bytes() == edited
    assert np.array_equal(unpack_labels(Database(folder).trial(cell.key, 0).labels), labels)
