import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import kmx
from kmx.experiment.config.reading import from_mapping
from kmx.experiment.execution.environment import environment, software_hash
from kmx.experiment.plan import make_plan
from kmx.experiment.run import run_in_memory
from kmx.experiment.verify import verify
from tests.experiment.helpers import rows_of, run, write


@pytest.fixture
def uniform(cases, tmp_path):
    for name in ("26_parallel.yaml", "26_uniform.csv"):
        shutil.copy(cases / name, tmp_path)
    return tmp_path / "26_parallel.yaml"


def test_the_first_hundred_digits_give_the_known_figures():
    config = {
        "dataset": {"name": "mnist", "rows": 100},
        "algorithm": {"name": "kmeans", "init": "first"},
        "k": 10,
    }
    [row] = kmx.run(config, jobs=1).runs.itertuples()
    assert (row.sse, row.accuracy, row.iterations) == (pytest.approx(3063.626892), 0.62, 8)


def test_a_trial_is_the_fit_that_python_gives_for_its_seed():
    iris = kmx.load("iris")
    table = kmx.run({"dataset": iris, "algorithm": "kmeans++", "seeds": [11, 3]}, jobs=1).runs
    assert list(table.seed) == [11, 3]
    for row in table.itertuples():
        fit = kmx.cluster(iris.X, 3, "kmeans++", seed=row.seed)
        assert row.sse == pytest.approx(fit.sse, rel=1e-12)
        assert row.ari == pytest.approx(adjusted_rand_score(iris.y, fit.labels))


def test_the_summary_is_that_of_the_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("kmx.store.results.TRIALS_AT_A_TIME", 4)
    run(
        write(
            tmp_path, "datasets: [iris, wine]\nalgorithm: {name: kmeans, sweep: {n_init: [1, 2]}}"
        )
    )
    runs, summary = (pd.read_csv(tmp_path / "out" / name) for name in ("runs.csv", "summary.csv"))
    assert list(runs)[:6] == ["dataset", "algorithm", "n_init", "k", "seed", "status"]
    expected = runs.groupby(["dataset", "n_init"]).sse.agg(["count", "mean", "std", "min", "max"])
    found = summary[["count", "sse_mean", "sse_std", "sse_min", "sse_max"]]
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)
    as_json = pd.DataFrame(json.loads((tmp_path / "out" / "summary.json").read_text()))
    pd.testing.assert_frame_equal(as_json, summary)


def test_only_what_changed_is_run(uniform):
    first, data = run(uniform), uniform.with_name("26_uniform.csv")
    again = run(uniform)
    assert (first.fitted, again.fitted, again.rows) == (40, 0, first.rows)
    assert run(uniform, "repeats=45").fitted == 5
    fewer = run(uniform, "repeats=7")
    assert (fewer.fitted, fewer.rows) == (0, first.rows[:7])
    assert run(uniform, "algorithms.max_iter=300", "algorithms.as=renamed", "title=x").fitted == 0
    assert run(uniform, "algorithms.max_iter=2").fitted == 40
    assert run(uniform, fresh=True).fitted == 40
    data.write_bytes(data.read_bytes().replace(b"\n", b"\r\n"))
    assert run(uniform).fitted == 0
    data.write_bytes(data.read_bytes().replace(b"0.", b"1.", 1))
    assert run(uniform).fitted == 40


def test_a_new_metric_fits_nothing_and_is_as_if_it_had_been_there(tmp_path):
    config = write(tmp_path, "dataset: iris\nalgorithms: [kmeans, khm]\nrepeats: 3\nmetrics: [sse]")
    run(config)
    more = "metrics=[sse, jc, nmi, iterations]"
    added = run(config, more)
    assert (added.fitted, added.scored) == (0, 6)
    assert added.rows == run(config, more, fresh=True).rows


def test_jobs_do_not_change_the_results_even_on_shared_data(tmp_path, monkeypatch):
    monkeypatch.setattr("kmx.experiment.execution.executor.SMALL_PLAN_VALUES", 0)
    np.save(tmp_path / "x.npy", np.random.default_rng(0).random((20_000, 8)))
    config = write(
        tmp_path, "dataset: x.npy\nalgorithm: {name: kmeans++, max_iter: 5}\nk: 4\nrepeats: 12"
    )
    assert run(config, jobs=1).rows == run(config, jobs=2, fresh=True).rows


def test_claims_are_judged_again_when_they_change(tmp_path):
    claim = "claims: [{{says: s, metric: sse, algorithm: {}, beats: {}}}]"
    base = "dataset: iris\nalgorithms: [{name: kmeans, as: A, n_init: 9}, {name: kmeans, as: B, max_iter: 1}]\n"
    for names, verdict in [("AB", "holds"), ("BA", "fails"), ("BA", "fails")]:
        run(write(tmp_path, base + claim.format(*names)))
        assert json.loads((tmp_path / "out" / "claims.json").read_text())[0]["verdict"] == verdict
    assert "'B'" in run(tmp_path / "study.yaml", "algorithms=kmeans").reasons[0]


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    config = write(
        tmp_path, "dataset: {name: iris, as: Größe}\nalgorithm: {name: kmeans, as: =SUM(A1)}"
    )
    assert run(config).rows[0]["algorithm"] == "'=SUM(A1)"
    assert rows_of(tmp_path / "out", "summary.csv")[0]["algorithm"] == "'=SUM(A1)"
    assert (tmp_path / "out" / "runs.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert (
        json.loads((tmp_path / "out" / "summary.json").read_bytes())[0]["algorithm"] == "=SUM(A1)"
    )


def test_a_row_at_fault_is_numbered_as_in_its_file(tmp_path):
    write(tmp_path, "a,b\n1.5,2\n3,1\n0,0\n2,2.5\n", "t.csv")
    config = {
        "dataset": str(tmp_path / "t.csv"),
        "algorithm": {"name": "kmeans", "distance": "correlation"},
        "k": 2,
    }
    with pytest.raises(kmx.InputError, match="Row 4 "):
        run_in_memory(config)


def test_an_empty_document_is_counted_in_a_note_once(tmp_path):
    write(tmp_path, "a,b\n1.5,2\n3,1\n0,0\n2,2.5\n", "t.csv")
    text = "dataset: t.csv\nalgorithm: {name: kmeans, distance: cosine}\nk: [1, 2]"
    [note] = run(write(tmp_path, text)).reasons
    assert note.startswith("t: ") and "1 row" in note


def test_verify_finds_a_difference_and_its_cause(uniform):
    run(uniform)
    out, data = uniform.with_name("out"), uniform.with_name("26_uniform.csv")
    same = verify(out, None, jobs=1)
    assert (same.checked, same.differing) == (40, 0)
    data.write_bytes(data.read_bytes().replace(b"0.", b"1.", 1))
    changed = verify(out, 3, jobs=1)
    assert (changed.checked, changed.differing) == (3, 3)
    assert "the data have changed" in changed.differences[0]


def test_verify_uses_the_kept_data_once_the_folder_has_moved(uniform, tmp_path):
    run(uniform, "repeats=2", "datasets.sweep.rows=50,100", "keep_data=true")
    (tmp_path / "far").mkdir()
    moved = verify(uniform.with_name("out").rename(tmp_path / "far" / "out"), None, jobs=1)
    assert (moved.checked, moved.differing) == (4, 0)
    assert "stored copy" in moved.note


def test_the_manifest_names_what_made_the_trials(uniform, monkeypatch):
    here = environment()["cpu"]
    run(uniform, "repeats=2")
    monkeypatch.setitem(environment(), "cpu", "~other")
    assert run(uniform, "repeats=2").results.study.environment["cpu"] == here
    assert run(uniform, "repeats=3").results.study.environment["cpu"] == f"{here}, ~other"
    with monkeypatch.context() as patch:
        patch.setitem(environment()["versions"], "numpy", "0.1")
        software_hash.cache_clear()
        try:
            upgraded = run(uniform, "repeats=3")
        finally:
            software_hash.cache_clear()
    assert (upgraded.fitted, upgraded.results.study.environment["cpu"]) == (3, "~other")


def test_a_shorter_timeout_fails_stored_trials_but_keeps_them(uniform):
    first = run(uniform, "repeats=2")
    assert run(uniform, "repeats=2", "timeout=1e-9").results.count("failed") == 2
    longer = run(uniform, "repeats=2", "timeout=1000")
    assert (longer.fitted, longer.rows) == (0, first.rows)


def test_a_renamed_column_reruns_only_a_task_that_reads_names():
    iris = kmx.load("iris")

    def keys(task, algorithm):
        both = [
            {"name": data, "as": name}
            for name, data in zip("ab", (iris, replace(iris, columns=list("abcd"))), strict=True)
        ]
        config = {"task": task, "datasets": both, "algorithm": algorithm}
        return make_plan(from_mapping(config, Path())).jobs

    assert (len(keys("cluster", "kmeans")), len(keys("classify", "kmbc"))) == (1, 2)


def test_the_summary_of_huge_values_is_finite():
    small = kmx.load("iris")
    config = {"algorithm": {"name": "kmeans", "max_iter": 1}, "metrics": "sse"}
    summaries = [
        kmx.run(config | {"dataset": data}, jobs=1).summary
        for data in (small, replace(small, values=small.X * 2.0**400))
    ]
    assert summaries[1].sse_std[0] == pytest.approx(summaries[0].sse_std[0] * 2.0**800)


@pytest.mark.parametrize("kind", [np.array, pd.DataFrame])
def test_a_table_in_memory_gives_what_its_file_does(kind):
    def sse(data):
        config = {"dataset": {"name": data, "scale": "zscore", "k": 3}, "algorithm": "kmeans"}
        return list(kmx.run(config, jobs=1).runs.sse)

    assert sse(kind(kmx.load("iris").X)) == pytest.approx(sse("iris"))


def test_other_data_with_no_classes_leave_out_the_metrics_that_need_them(uniform):
    config = write(uniform.parent, "dataset: iris\nalgorithm: kmeans\nk: 3\nmetrics: [ari, sse]")
    done = run(config, f"datasets={uniform.with_name('26_uniform.csv')}")
    assert list(done.results.study.metrics) == ["sse"] and "'ari'" in done.reasons[0]
    assert verify(config.with_name("out"), 1, jobs=1).differing == 0


def test_an_array_is_swept_as_a_list_is():
    algorithm = {"name": "khm", "sweep": {"p": np.linspace(2.5, 3.5, 2)}}
    config = {"dataset": "iris", "algorithm": algorithm, "k": np.arange(2, 4), "repeats": 1}
    runs = kmx.run(config, jobs=1).runs
    assert sorted(zip(runs.p, runs.k, strict=True)) == [(2.5, 2), (2.5, 3), (3.5, 2), (3.5, 3)]
