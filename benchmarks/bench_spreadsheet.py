"""`kmx cluster` beside a pandas and scikit-learn script."""

import json
import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from benchmarks.timing import KMX, command_seconds, print_header, print_row

LIBRARIES = (
    "import numba, pydantic, typer, rich.console, joblib, jinja2, python_calamine, xlsxwriter, "
    "matplotlib.figure, matplotlib.backends.backend_agg"
)
SCRIPT = """
import sys, numpy, pandas, sklearn.cluster
frame = pandas.read_csv(sys.argv[1])
fit = sklearn.cluster.KMeans(10, n_init=10, random_state=0).fit(frame)
distance = fit.transform(frame).min(axis=1)
frame.assign(cluster=fit.labels_ + 1, distance=distance).to_csv(sys.argv[2], index=False)
print(fit.inertia_)
"""
# A child's peak memory starts from its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def main(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, case in {"sheet": sheet, "million": million}.items():
            if options.only in name:
                case(Path(folder))


def mixture(rows: int, columns: int = 20) -> pd.DataFrame:
    """Ten simulated groups that touch."""
    rng = np.random.default_rng(0)
    X = rng.normal(50, 10, (10, columns))[rng.integers(10, size=rows)]
    X += rng.normal(0, 10, X.shape)
    return pd.DataFrame(X.round(3), columns=[f"v{j + 1}" for j in range(columns)])


def save_csv(frame: pd.DataFrame, path: Path) -> Path:
    arrow_csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path)
    return path


def sheet(folder: Path) -> None:
    mixture(200).to_excel(path := folder / "sheet.xlsx", index=False)
    whole = command_seconds(KMX, "cluster", path, "--out", folder / "sheet")
    imports = command_seconds(sys.executable, "-c", LIBRARIES)
    print_header(
        "A sheet of 200 x 20 with -k auto and its report, in seconds",
        ["whole command", "libraries' imports", "beyond the imports", "target"],
    )
    print_row(whole, imports, whole - imports, "at most 3")


def million(folder: Path) -> None:
    if os.name != "posix":
        print("\nSkipped a million rows: peak memory is measured on Linux and macOS only.")
        return
    frame = mixture(1_000_000)
    path, first = (
        save_csv(frame, folder / "million.csv"),
        save_csv(frame[:50_000], folder / "first.csv"),
    )
    measure(KMX, "cluster", first, "-k", 10, "--out", folder / "million")  # Compiles.
    ours, our_peak, _ = measure(KMX, "cluster", path, "-k", 10, "--out", folder / "million")
    theirs, their_peak, printed = measure(sys.executable, "-c", SCRIPT, path, folder / "peer.csv")
    sse = json.loads((folder / "million" / "summary.json").read_bytes())["sse"]
    print_header(
        "A CSV of 1,000,000 x 20 with k = 10, from end to end",
        ["", "kmx cluster", "pandas and scikit-learn", "ratio", "target"],
    )
    print_row("seconds", ours, theirs, theirs / ours, "at least 2")
    print_row("peak MB", our_peak, their_peak, their_peak / our_peak, "at least 1")
    print_row("SSE", sse, float(printed), f"{float(printed) / sse:.6f}", "at least 1")


def measure(*command: object) -> tuple[float, float, str]:
    """Seconds, peak megabytes and the last line printed."""
    words = [sys.executable, "-c", MEASURE, *map(str, command)]
    began = time.perf_counter()
    *_, line, peak = subprocess.run(
        words, check=True, capture_output=True, text=True
    ).stdout.splitlines()
    return (
        time.perf_counter() - began,
        int(peak) / (2**20 if sys.platform == "darwin" else 2**10),
        line,
    )
