"""One fit on files in parts. The cases for --only: race, dask-ml, Spark, memory, growth, pass."""

import pickle
import subprocess
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import parquet

import kmx
from benchmarks import parts_peers
from benchmarks.bench_spreadsheet import measure
from benchmarks.timing import KMX, least_seconds, print_header, print_row
from kmx.algorithms import ALGORITHMS
from kmx.data.parts import Replay, in_parts
from kmx.data.preparation.fitted import Preparation
from kmx.data.read import read_table
from kmx.data.spec import spec_for
from kmx.model.fit import fit
from kmx.rows.parts.rows import PartRows

ROWS, COLUMNS, K, PASSES, FILES = 4_000_000, 32, 100, 20, 16
LLOYD = {"init": "first", "max_iter": PASSES}
OPTIONS = ["-k", K, "--scale", "none", "--algorithm", "kmeans", "--set", "init=first"]


def main(options: Namespace) -> None:
    rows = ROWS // options.shrink
    quarter = max(2 * rows * COLUMNS, 1e6)  # Of the values' bytes.
    with tempfile.TemporaryDirectory() as home:
        save(Path(home, "warm-up"), 20_000, 2)
        if cases := [name for name in ("race", "dask-ml", "Spark MLlib") if options.only in name]:
            race(save(Path(home, "race"), rows), cases, options.peers)
        if options.only in "memory":
            streaming(Path(home), [rows], quarter, PASSES)
        if options.only in "growth":
            streaming(Path(home), [rows // 4, 10 * rows // 4], quarter, 3)
        if options.only in "pass":
            costs(Path(home), rows)


def save(folder: Path, rows: int, files: int = FILES) -> Path:
    """A simulated mixture of K overlapping groups, in Parquet files."""
    rng = np.random.default_rng(0)
    means, count = rng.normal(size=(K, COLUMNS)), rows // files
    folder.mkdir()
    for at in range(files):
        X = means[rng.integers(K, size=count)] + rng.normal(size=(count, COLUMNS))
        pd.DataFrame(X).add_prefix("x").to_parquet(folder / f"{at:03}.parquet", index=False)
    return folder


def part_rows(folder: Path, client: Any = None, **keys: Any) -> PartRows:
    """As `kmx cluster --scale none` opens them."""
    parts: Any = in_parts(folder, spec := spec_for(folder, keys), np.inf, client)
    sample = read_table(spec, parts.sample())
    return parts.rows(Replay.of(sample, spec, Preparation(columns=sample.features)))


def lloyd(rows: PartRows) -> Any:
    method = ALGORITHMS["kmeans"]
    return fit(rows, K, method, method.params.parse(LLOYD), np.random.default_rng(0))


def race(folder: Path, cases: list[str], python: str) -> None:
    print_header(
        f"From {FILES} Parquet files to the centres: {COLUMNS} simulated columns, k = {K}. "
        "The target on workers: a tenth of the faster peer, and twice the fit in memory",
        ["fit", "seconds", "passes", "SSE"],
    )

    def timed(name: str, job: Callable[[Path], Any]) -> None:
        job(folder.with_name("warm-up"))
        began, found = time.perf_counter(), job(folder)
        print_row(name, time.perf_counter() - began, found.iterations, f"{found.sse:.10g}")

    if "race" in cases:
        from dask.dataframe import read_parquet

        timed("pandas, and kmx in memory", lambda at: kmx.cluster(pd.read_parquet(at), K, **LLOYD))
        timed("kmx in parts, on threads", lambda at: lloyd(part_rows(at)))
        with parts_peers.local_cluster() as client:
            timed("kmx, 2 workers read the files", lambda at: lloyd(part_rows(at, client)))
            timed("kmx, a Dask DataFrame", lambda at: kmx.cluster(read_parquet(at), K, **LLOYD))
    for name in (name for name in cases if name != "race"):
        command = [python, parts_peers.__file__, name, *map(str, (folder, K, PASSES))]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            print_row(name, f"did not run: {done.stderr.strip().splitlines()[-1]}", "", "")
        else:
            seconds, passes = done.stdout.split()[-2:]
            print_row(name, float(seconds), passes, "")


def streaming(home: Path, sizes: list[int], memory: float, passes: int) -> None:
    print_header(
        f"`kmx cluster` with --memory {memory / 1e6:,.0f}MB and {passes} passes. Targets: a peak "
        "of that plus 400 MB, and a pass of 1.5 times Arrow's reading into arrays",
        ["rows", "values, MB", "command, s", "peak, MB", "a pass, s", "reading, s", "ratio"],
    )
    for n in sizes:
        folder = save(home / f"rows-{n}", n, max(FILES * n // ROWS, 2))
        limits = ["--memory", memory, "--set", f"max_iter={passes}", "--out", home / f"out-{n}"]
        seconds, mebibytes, _ = measure(KMX, "cluster", folder, *OPTIONS, *limits)
        one_pass = pass_seconds(part_rows(folder, memory=memory), 3)
        reading = least_seconds(lambda: read_all(folder))  # noqa: B023
        size, peak = n * COLUMNS * 8 / 1e6, mebibytes * 2**20 / 1e6
        print_row(n, size, seconds, peak, one_pass, reading, one_pass / reading)


def read_all(folder: Path) -> None:
    for file in folder.iterdir():
        np.ascontiguousarray(parquet.read_table(file).to_pandas())


def pass_seconds(rows: PartRows, count: int, clock: Any = time.perf_counter) -> float:
    """The mean of `count` passes after the first."""
    steps = rows.steps(rows.take(slice(K)))
    steps.advance(1)
    began = clock()
    for number in range(count):
        steps.advance(number + 2)
    return (clock() - began) / count


def costs(home: Path, n: int) -> None:
    """The inputs of the estimate in docs/scaling.md."""
    print_header("What a pass costs on 2 workers of one thread", ["cost", "value"])
    with parts_peers.local_cluster() as client:
        few, many = (part_rows(save(home / f"{p}-parts", 200 * p, p), client) for p in (2, 202))
        print_row("latency of a pass, ms", 1000 * pass_seconds(few, 30))
        least, most = (pass_seconds(rows, 5, time.process_time) for rows in (few, many))
        print_row("CPU of the command and scheduler for each part, ms", 1000 * (most - least) / 200)
        sent, submit = [], client.submit

        def noting(job: Any, *args: Any, **more: Any) -> Any:
            sent.append((job, submit(job, *args, **more)))
            return sent[-1][1]

        steps, client.submit = many.steps(many.take(slice(K))), noting
        steps.advance(1)
        sizes = [len(pickle.dumps((job, future.result()))) for job, future in sent]
        print_row("kB for each part, there and back", sum(sizes) / 202 / 1000)
        client.submit, folder = submit, save(home / "pass", n)
        for name, keys in {"kept": {}, "read again": {"memory": max(n * COLUMNS / 2, 1e6)}}.items():
            seconds = pass_seconds(part_rows(folder, client, **keys), 5)
            print_row(f"ns of one thread for each row, {name}", 2e9 * seconds / n)
