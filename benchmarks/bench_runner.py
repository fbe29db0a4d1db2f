"""The runner beside a bare joblib loop over scikit-learn: whole commands, start-up included."""

import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import psutil

import kmx
from benchmarks.timing import KMX, command_seconds, least_seconds, print_header, print_row
from kmx.experiment.config.reading import bundled_studies

Row = tuple[str, str, str]

IRIS = "dataset: iris\nalgorithm: kmeans++\nmetrics: [sse, ari]\n"
IRIS_LOOP = """
from joblib import Parallel, delayed
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

X, y = load_iris(return_X_y=True)

def trial(seed):
    fit = KMeans(3, n_init=1, tol=0, random_state=seed).fit(X)
    return fit.inertia_, adjusted_rand_score(y, fit.labels_)

Parallel(-1)(delayed(trial)(seed) for seed in range(20_000))
"""
# scikit-learn has no seeding in proportion to D, so its k-means++ stands for both of the study's.
MNIST_LOOP = """
import sys
import numpy as np
from joblib import Parallel, delayed
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

data = np.load(sys.argv[1])
X, y = data["X"].astype(sys.argv[2]), data["y"]

def trial(X, y, init, seed):
    fit = KMeans(10, init=init, n_init=1, tol=0, random_state=seed, algorithm=sys.argv[3]).fit(X)
    return fit.inertia_, adjusted_rand_score(y, fit.labels_)

sets = [(X[:n], y[:n]) for n in (100, 500, 1000, 2000, 3000, 4000, 5000)]
Parallel(-1)(
    delayed(trial)(*rows, init, seed)
    for rows in sets for init in ("random", "k-means++", "k-means++") for seed in range(100)
)
"""


def main(options: Namespace) -> None:
    print_header(f"The runner, on {joblib.cpu_count()} cores", ["Case", "Measured", "Target"])
    for case in (start_up, mnist_study, iris_trials, million_trials, shared_data, studies):
        if options.only in case.__name__:
            with tempfile.TemporaryDirectory() as folder:
                for row in case(Path(folder)):
                    print_row(*row)


def start_up(folder: Path) -> Iterator[Row]:
    yield "`kmx --help`", f"{command_seconds(KMX, '--help', calls=5):.2f} s", "0.3 s"
    command = [
        KMX,
        "run",
        "mnist_kmeanspp",
        "--set",
        "repeats=2",
        "--fresh",
        "--out",
        folder / "out",
    ]
    command = ["env", f"KMX_CACHE_DIR={folder / 'cache'}", *command]
    first, later = (command_seconds(*command, calls=1) for _ in range(2))
    yield "Compiling for the MNIST study", f"{first - later:.1f} s", "25 s"


def mnist_study(folder: Path) -> Iterator[Row]:
    digits = kmx.load("mnist")
    np.savez(folder / "digits.npz", X=digits.X, y=digits.classes)
    command = [KMX, "run", "mnist_kmeanspp", "--out", folder / "out"]
    ours = command_seconds(*command, "--fresh")
    for dtype, algorithm in (("float64", "lloyd"), ("float32", "elkan")):
        theirs = command_seconds(
            sys.executable, "-c", MNIST_LOOP, folder / "digits.npz", dtype, algorithm, calls=1
        )
        yield f"MNIST study, beside {algorithm} in {dtype}", _beside(ours, theirs), "10x"
    yield "The same command with nothing new", f"{command_seconds(*command):.2f} s", "1.5 s"
    config = {
        "dataset": {"name": "mnist", "sweep": {"rows": [100, 500, 1000, 2000, 3000, 4000, 5000]}},
        "algorithms": ["kmeans", "kmeans++", {"name": "kmeans++", "power": 1}],
        "repeats": 100,
    }
    one, two = (least_seconds(lambda jobs=jobs: kmx.run(config, jobs=jobs)) for jobs in (1, 2))
    yield "Its trials on two jobs beside one, start-up aside", _beside(two, one), "1.8x"


def iris_trials(folder: Path) -> Iterator[Row]:
    ours = command_seconds(*_iris_command(folder, 20_000), calls=3)
    theirs = command_seconds(sys.executable, "-c", IRIS_LOOP)
    yield "20,000 Iris trials", _beside(ours, theirs), "5x"


def million_trials(folder: Path) -> Iterator[Row]:
    base, few = (command_seconds(*_iris_command(folder, n), calls=3) for n in (100, 10_100))
    seconds, peak = _watched(_iris_command(folder, 1_000_000))
    each, each_of_few = (seconds - base) / 1_000_000, (few - base) / 10_000
    measured = f"{each * 1e6:.0f} µs, and {each_of_few * 1e6:.0f} µs at 10,000"
    yield "1,000,000 Iris trials: time per trial, start-up aside", measured, "within 1.3x"
    yield "1,000,000 Iris trials: peak memory of all processes", f"{peak / 1e6:.0f} MB", "1 GB"


def shared_data(folder: Path) -> Iterator[Row]:
    X = np.random.default_rng(0).random((1_000_000, 64), np.float32)
    np.save(folder / "x.npy", X)
    (folder / "x.yaml").write_text("dataset: x.npy\nalgorithm: {name: kmeans, max_iter: 3}\nk: 8")
    command = [KMX, "run", folder / "x.yaml", "--fresh", "--out", folder / "out"]
    one, two = (_watched([*command, "--jobs", jobs])[1] / 1e6 for jobs in (1, 2))
    measured = f"{one:.0f} MB with one job, {two:.0f} MB with two"
    yield (
        f"Peak memory of all processes on {X.nbytes / 1e6:.0f} MB of data",
        measured,
        "one shared copy",
    )


def studies(folder: Path) -> Iterator[Row]:
    targets = {"de_kmeans": "120 s", "weighted_khm": "120 s", "motor_aggregation": "20 s"}
    for name in bundled_studies():
        command = [KMX, "run", name, "--out", folder / name]
        command_seconds(*command, "--set", "repeats=1", calls=1)  # Compiles.
        whole, again = command_seconds(*command, "--fresh", calls=1), command_seconds(*command)
        yield (
            f"`kmx run {name}`",
            f"{whole:.1f} s; again {again:.2f} s",
            f"{targets.get(name, '60 s')}; 1.5 s",
        )


def _iris_command(folder: Path, repeats: int) -> list[object]:
    (folder / "iris.yaml").write_text(IRIS)
    return [
        KMX,
        "run",
        folder / "iris.yaml",
        "--set",
        f"repeats={repeats}",
        "--fresh",
        "--out",
        folder / str(repeats),
    ]


def _beside(ours: float, theirs: float) -> str:
    return f"{ours:.1f} s against {theirs:.1f} s: {theirs / ours:.1f}x"


def _watched(command: list[object]) -> tuple[float, int]:
    """Wall time, and the peak memory of the command and its workers, shared pages counted once."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - began, peak
