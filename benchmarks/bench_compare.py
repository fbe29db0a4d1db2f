"""`kmx compare` as a whole command: on a study, and on a million stored trials."""

import json
import random
import subprocess
import tempfile
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmarks.timing import KMX, command_seconds, print_header, print_row
from kmx.store.database import Database

MILLION = 1_000_000
FITTED = 20
DATASETS = ["iris", "wine", "vehicle", "ionosphere", "wdbc"]


def main(options: Namespace) -> None:
    cases: dict[str, tuple[Callable[[Path], None], int, int]] = {
        "the MNIST study": (lambda folder: _run("mnist_kmeanspp", folder), 1, 2),
        "5 data sets, 20,000 trials": (lambda folder: _stored(folder, 20, 20_000), 1, 2),
        "1,000,000 trials in 10 cells": (lambda folder: _stored(folder, 1, MILLION), 6, 6),
        "1,000,000 trials in 1,000 cells": (lambda folder: _stored(folder, 100, MILLION), 6, 6),
    }
    print_header("kmx compare", ["Case", "Means (s)", "Target", "With tests (s)", "Target"])
    for name, (make, plain, tested) in cases.items():
        if options.only not in name:
            continue
        with tempfile.TemporaryDirectory() as folder:
            make(Path(folder))
            command, calls = (KMX, "compare", folder), 2 if plain == 1 else 1
            means = command_seconds(*command, calls=calls)
            tests = command_seconds(*command, "--baseline", "kmeans", calls=calls)
            print_row(name, means, plain, tests, tested)


def _run(config: object, folder: Path) -> None:
    subprocess.run([KMX, "run", str(config), "--out", folder], check=True, capture_output=True)


def _stored(folder: Path, settings: int, trials: int) -> None:
    """A folder of `trials` trials, each a copy of one that was really fitted in its cell."""
    data = [{"name": name, "sweep": {"rows": [*range(30, 30 + settings)]}} for name in DATASETS]
    config = {
        "datasets": data,
        "algorithms": ["kmeans", "kmeans++"],
        "k": 3,
        "repeats": FITTED,
        "metrics": ["sse", "ari", "iterations", "seconds"],
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    _run(folder / "config.yaml", folder)
    database, pick = Database(folder, write=True), random.Random(0).choice
    study = database.study()
    seeds = range(trials // len(study.cells))
    for cell in study.cells:
        fitted = [database.trial(cell.key, seed) for seed in range(FITTED)]
        database.add((cell.key, (seed, *pick(fitted)[1:])) for seed in seeds)
    database.save_study(replace(study, seeds=seeds), {})
