import subprocess
import sys

import pytest
from typer.testing import CliRunner

from kmx.cli.app import app
from tests.experiment.helpers import run, write


def invoke(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_help_imports_no_heavy_library():
    probe = "import sys, kmx.cli.app; print({'numpy', 'pydantic', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


def test_bad_input_is_one_line_and_status_2(kmx_command, cases, tmp_path):
    done = kmx_command("run", cases / "25_misspelt_key.yaml", status=2)
    assert (done.stdout, done.stderr.count("\n"), list(tmp_path.iterdir())) == ("", 1, [])


@pytest.mark.parametrize(
    ("kind", "signs"),
    [
        ([], ["kmeans-search", "mnist_kmeanspp", "cct_ms", "zoo"]),
        (["algorithms"], ["candidates", "Default: 300.", "(task: classify)"]),
        (["metrics"], ["silhouette", "Lower is better."]),
        (["figures"], ["convergence"]),
    ],
)
def test_list_shows_what_exists(kind, signs):
    text = " ".join(invoke("list", *kind).split())
    assert all(sign in text for sign in signs)


def test_init_writes_a_config_that_runs_and_overwrites_nothing(tmp_path):
    invoke("init", tmp_path / "a.yaml")
    assert run(tmp_path / "a.yaml").fitted == 120
    with pytest.raises(ValueError, match="exists already"):
        invoke("init", "--own", tmp_path / "a.yaml")
    assert not (tmp_path / "mylab.py").exists()


def test_the_paper_example_is_twenty_lines_that_run(tmp_path):
    invoke("init", "--paper", config := tmp_path / "a.yaml")
    assert len(config.read_text().splitlines()) <= 20
    text = invoke("run", config, "--set", "repeats=1", "--out", tmp_path / "out", "-j", "1")
    assert text.startswith("Does capped k-means++") and "Verdicts:" in text
    assert "sse, lower is better" in text and "ari, higher is better" not in text


def test_a_dry_run_counts_and_stores_nothing(tmp_path):
    config = write(tmp_path, "dataset: iris\nalgorithms: [kmeans, khm]\nrepeats: 3")
    run(config, "algorithms=kmeans")
    before = (tmp_path / "out" / "trials.sqlite").read_bytes()
    text = invoke("run", config, "--dry-run", "--set", "repeats=5", "--out", tmp_path / "out")
    assert "10 trials: 3 stored, 7 to run." in text and "Estimated time: about" in text
    assert (tmp_path / "out" / "trials.sqlite").read_bytes() == before
