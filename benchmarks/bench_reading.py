"""`kmx.load` beside pandas. Both end with a float matrix, row by row, as k-means needs it."""

import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import kmx
from benchmarks.bench_spreadsheet import measure, mixture, save_csv
from benchmarks.timing import least_seconds, print_header, print_row

GERMAN = {"sep": ";", "decimal": ","}
FORMATS: dict[str, tuple[Callable[..., object], Callable[..., pd.DataFrame]]] = {
    "CSV": (save_csv, pd.read_csv),
    "Parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "CSV with decimal commas": (
        partial(pd.DataFrame.to_csv, index=False, **GERMAN),
        partial(pd.read_csv, **GERMAN),
    ),
    "xlsx": (
        partial(pd.DataFrame.to_excel, index=False),
        partial(pd.read_excel, engine="calamine"),
    ),
}
CASES = [
    ("CSV", 200, ""),
    ("CSV", 200_000, 1.5),
    ("CSV", 2_000_000, "linear"),
    ("Parquet", 200_000, 1.5),
    ("Parquet", 2_000_000, "linear"),
    ("CSV with decimal commas", 50_000, ""),
    ("xlsx", 2000, ""),
]
LOAD = "import sys, kmx; print(kmx.load(sys.argv[1]).X.shape)"


def main(options: Namespace) -> None:
    print_header(
        "Reading simulated tables of 20 columns; the peak is that of a whole new process",
        ["file", "rows", "kmx, ms", "pandas, ms", "ratio", "target", "kmx, peak MB"],
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, rows, target in CASES:
            if options.only in f"{name} {rows}":
                race(name, rows, target, Path(folder, "table.xlsx" if name == "xlsx" else "table"))


def race(name: str, rows: int, target: object, path: Path) -> None:
    write, read = FORMATS[name]
    write(mixture(rows), path)
    ours = least_seconds(lambda: kmx.load(path).X, 1)
    theirs = least_seconds(lambda: np.ascontiguousarray(read(path), float), 1)
    peak = measure(sys.executable, "-c", LOAD, path)[1] if os.name == "posix" else ""
    print_row(name, rows, 1000 * ours, 1000 * theirs, ours / theirs, target, peak)
