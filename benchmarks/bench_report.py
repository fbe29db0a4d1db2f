"""`kmx report` on each study, and on a large config that lists no figures.

A study's trials come from results/STUDY if it has been run, and else from two repeats.
"""

import shutil
import subprocess
import tempfile
from argparse import Namespace
from pathlib import Path

from benchmarks.timing import KMX, command_seconds, print_header, print_row
from kmx.experiment.config.reading import bundled_studies
from kmx.store.database import FILE_NAME
from kmx.store.records import OK
from kmx.store.results import Results

TARGET_SECONDS = 10
PLAIN = """
datasets: [iris, wine, glass, vehicle, wdbc, ionosphere]
algorithms: [kmeans, kmeans++, {name: khm, sweep: {p: [2, 2.5, 3]}}]
k: [2, 5, 10]
"""


def main(options: Namespace) -> None:
    columns = ["Study", "Cells", "Trials", "Figures", "Page, MB", "Seconds", "Target"]
    print_header("kmx report, start-up included", columns)
    with tempfile.TemporaryDirectory() as scratch:
        (plain := Path(scratch, "plain.yaml")).write_text(PLAIN)
        for name, config in (bundled_studies() | {"no figures listed": plain}).items():
            if options.only in name:
                _measure(name, _trials(config, Path(scratch, config.stem), config != plain))


def _trials(config: Path, folder: Path, is_study: bool) -> Path:
    if is_study and (stored := Path("results", config.stem, FILE_NAME)).exists():
        folder.mkdir()
        shutil.copy(stored, folder)
    else:
        command = [KMX, "run", str(config), "--out", str(folder)]
        subprocess.run(command + ["--set", "repeats=2"] * is_study, check=True, capture_output=True)
    return folder


def _measure(name: str, folder: Path) -> None:
    seconds, results = command_seconds(KMX, "report", folder, calls=1), Results.open(folder)
    counts = len(results.study.cells), results.count(OK), len(list(folder.glob("figures/*.png")))
    size = (folder / "report.html").stat().st_size / 1e6
    print_row(name, *counts, size, seconds, TARGET_SECONDS)
