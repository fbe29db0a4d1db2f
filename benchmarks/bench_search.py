"""kmeans-search beside scikit-learn's ten restarts and breathing k-means, by SSE and by time."""

import csv
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

import kmx
from benchmarks.timing import geometric_mean, print_header, print_row
from tests.reference import sse

SEEDS = 10
SAME = 1e-5  # Some best known values are cut to six digits.


class Case(NamedTuple):
    name: str
    X: np.ndarray
    k: int
    best_known: float


class Runs(NamedTuple):
    """Each seed's SSE, worked out from its labels, and the mean time of a fit."""

    sse: np.ndarray
    seconds: float


def search(X: np.ndarray, k: int, seed: int, effort: float = 1) -> np.ndarray:
    return kmx.cluster(X, k, "kmeans-search", seed=seed, threads=1, effort=effort).labels


def restarts(X: np.ndarray, k: int, seed: int) -> np.ndarray:
    return KMeans(k, n_init=10, random_state=seed).fit(X).labels_


def breathing(X: np.ndarray, k: int, seed: int) -> np.ndarray:
    from bkmeans import BKMeans

    return BKMeans(n_clusters=k, random_state=seed).fit(X).predict(X)


def mixture(n: int, d: int, groups: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.normal(size=(groups, d))[rng.integers(groups, size=n)] + rng.normal(size=(n, d))


# Each large case: its rows, the values of k, and how many seeds the peer's time allows.
LARGE = {
    "satellite": (lambda: kmx.load("satellite").X, [3, 6, 30], 5),
    "letter": (lambda: kmx.load("letter").X, [26, 100], 3),
    "mnist-5000": (lambda: kmx.load("mnist", rows=5000).X, [10, 50], 3),
    "photo": (lambda: kmx.load("photo").X, [8, 64], 2),
    "simulated mixture": (partial(mixture, 100_000, 32, 100), [100], 1),
    "simulated wide": (partial(mixture, 10_000, 256, 150), [100], 1),
    "simulated million": (partial(mixture, 1_000_000, 20, 12), [8], 1),
}


def main(options: Namespace) -> None:
    with threadpool_limits(1):
        if options.reference:
            cases = [case for case in read_cases(options.reference) if options.only in case.name]
            race_to_best_known([case for case in cases if case.k >= 10])
            count_optima([case for case in cases if case.k <= 10])
        else:
            print("\nSkipped the gaps to the best known SSE: they need --reference.")
        race_on_large_data(options.only, options.reference)


def read_cases(folder: Path) -> Iterator[Case]:
    sets = folder / "mssc" if (folder / "mssc").is_dir() else folder
    for row in csv.DictReader((folder / "best_known_sse.csv").read_text("utf-8").splitlines()):
        X = np.loadtxt(sets / f"{row['dataset']}.csv", delimiter=",")
        yield Case(row["dataset"], X, int(row["k"]), float(row["sse"]))


def measure(method: Callable[..., np.ndarray], X: np.ndarray, k: int, seeds: int = SEEDS) -> Runs:
    began = time.perf_counter()
    found = [method(X, k, seed) for seed in range(seeds)]
    seconds = (time.perf_counter() - began) / seeds
    return Runs(np.array([sse(X, labels) for labels in found]), seconds)


def race_to_best_known(cases: list[Case]) -> None:
    if not cases:
        return
    peers = {"scikit-learn": restarts}
    if find_spec("bkmeans"):
        peers["breathing"] = breathing
    else:
        print("\nSkipped breathing k-means: install bkmeans.")
    methods = {"kmx": search, "kmx, effort 10": partial(search, effort=10), **peers}
    for method in methods.values():
        method(cases[0].X, cases[0].k, 0)
    title = f"Gap to the best known SSE, and ms per fit: means over {SEEDS} seeds, one thread"
    print_header(title, ["Set", "k", *methods])
    gaps, seconds = ({name: [] for name in methods} for _ in range(2))
    for case in cases:
        for name, method in methods.items():
            runs = measure(method, case.X, case.k)
            gaps[name].append(runs.sse.mean() / case.best_known - 1)
            seconds[name].append(runs.seconds)
        cells = (f"{gaps[name][-1]:z.2%}, {1e3 * seconds[name][-1]:.1f}" for name in methods)
        print_row(case.name, case.k, *cells)

    title = f"All {len(cases)} cases with k from 10. A gap below 0 beats the best known value"
    columns = ["Mean gap", "Counting those below 0 as 0", "Worst case", "ms, geometric mean"]
    print_header(title, ["Method", *columns, "kmx's time over its", "Target"])
    targets = {"kmx": "mean 0.1%, worst 0.5%", "kmx, effort 10": "mean 0.02%"}
    for name, own in gaps.items():
        shown = (f"{gap:z.3%}" for gap in (np.mean(own), np.maximum(own, 0).mean(), max(own)))
        typical = geometric_mean(seconds[name])
        ratio = geometric_mean(seconds["kmx"]) / typical if name in peers else ""
        print_row(name, *shown, 1e3 * typical, ratio, targets.get(name, "kmx's time 0.5"))


def count_optima(cases: list[Case]) -> None:
    reached: dict[str, dict[int, int]] = {}
    for case in cases:
        hits = measure(search, case.X, case.k).sse <= case.best_known * (1 + SAME)
        reached.setdefault(case.name, {})[case.k] = int(hits.sum())
    if reached:
        ks = sorted({case.k for case in cases})
        title = f"Seeds of {SEEDS} that reach the best known SSE. Target: 9 for iris"
        print_header(title, ["Set", *(f"k = {k}" for k in ks)])
        for name, counts in reached.items():
            print_row(name, *(counts.get(k, "") for k in ks))


def read_points(file: Path) -> np.ndarray:
    return next(iter(np.load(file).values())).astype(np.float64)


def race_on_large_data(only: str, reference: Path | None) -> None:
    files = sorted(reference.glob("published/*.npz")) if reference else []
    tall = {f"tall: {file.stem}": (partial(read_points, file), [3, 10, 25], 1) for file in files}
    chosen = {name: case for name, case in (LARGE | tall).items() if only in name}
    if not chosen:
        return
    title = "Large or wide data beside scikit-learn. Target: a lower SSE in 0.5 of its time"
    columns = ["Data", "n × d", "k", "Seeds", "SSE over its, less 1", "kmx, ms", "scikit-learn, ms"]
    print_header(title, [*columns, "Time over its"])
    for name, (load, ks, seeds) in chosen.items():
        X = load()
        for k in ks:
            search(X, k, 0, effort=0.01)  # Compiles what this shape of data needs.
            ours, theirs = (measure(method, X, k, seeds) for method in (search, restarts))
            change = f"{100 * (ours.sse.mean() / theirs.sse.mean() - 1):+.3g}%"
            times = 1e3 * ours.seconds, 1e3 * theirs.seconds, ours.seconds / theirs.seconds
            print_row(name, f"{len(X):,} × {X.shape[1]}", k, seeds, change, *times)
