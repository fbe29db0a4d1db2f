import csv
import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kmx.cli.app import app


@dataclass
class Clustered:
    folder: Path
    stdout: str
    stderr: str

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_bytes())

    def rows(self, name="assignments.csv"):
        with (self.folder / name).open(encoding="utf-8-sig", newline="") as stream:
            return list(csv.reader(stream))


@pytest.fixture
def invoke():
    """Run a command in this process. Bad input raises InputError."""
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def cluster(invoke, tmp_path):
    """Run `kmx cluster`. Figures are slow, so the report is written only if asked for."""

    def run(*words, report=False):
        with pytest.MonkeyPatch.context() as patch:
            if not report:
                patch.setattr("kmx.segmentation.output.write_report", lambda _, path: path.touch())
            done = invoke("cluster", *words, "--out", tmp_path / "out")
        assert done.exit_code == 0, done.output
        return Clustered(tmp_path / "out", done.stdout, done.stderr)

    return run
