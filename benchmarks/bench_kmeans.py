"""Lloyd's algorithm on one and two threads, and k-means++ seeding, beside the peers."""

import math
from argparse import Namespace
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn.cluster import kmeans_plusplus
from threadpoolctl import threadpool_limits

import kmx
from benchmarks.kmeans_race import ABSENT_PEERS, draw_start, race
from benchmarks.timing import geometric_mean, least_seconds, print_header, print_row
from kmx.algorithms.seedings.kmeans_plus_plus import chosen_rows
from kmx.rows.dense import DenseRows

Workloads = dict[str, tuple[Callable[[], np.ndarray], int, int]]


def mixture(n: int, d: int, groups: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.normal(size=(groups, d))[rng.integers(groups, size=n)] * 1.5 + rng.normal(
        size=(n, d)
    )


def embeddings(n: int, d: int, topics: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(topics, d))[rng.integers(topics, size=n)] + 2 * rng.normal(size=(n, d))
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)


def workloads(mnist: Path | None) -> Workloads:
    """Each name's data, k and target."""

    def table(name: str) -> np.ndarray:
        return kmx.load(name).X.astype(np.float64)

    def all_digits() -> np.ndarray:
        assert mnist
        return kmx.load(next(mnist.glob("train-images*"))).values

    return {
        "iris": (partial(table, "iris"), 3, 2),
        "mnist-100": (lambda: kmx.load("mnist").values[:100], 10, 2),
        "satellite": (partial(table, "satellite"), 6, 4),
        "letter": (partial(table, "letter"), 26, 4),
        "mnist-5000": (lambda: kmx.load("mnist").values, 10, 4),
        "mnist-5000-float": (partial(table, "mnist"), 10, 4),
        **({"mnist-60000": (all_digits, 10, 4)} if mnist else {}),
        "photo": (lambda: kmx.load("photo").values.astype(np.uint8), 64, 4),
        "mixture (simulated)": (partial(mixture, 100_000, 32, 100), 100, 4),
        "large-k (simulated)": (partial(mixture, 50_000, 64, 200), 1000, 4),
        "embeddings (simulated)": (partial(embeddings, 20_000, 256, 80), 100, 2),
    }


def main(options: Namespace) -> None:
    if not options.mnist:
        print("\nmnist-60000 is skipped: it needs --mnist.")
    for name in ABSENT_PEERS:
        print(f"\nThe peer {name} is not installed, and is skipped.")
    cases = {name: (cache(make), *rest) for name, (make, *rest) in workloads(options.mnist).items()}
    # `--only` matches a workload, its table, or both: "iris", "seeding" or "one thread: iris".
    for title, table in [
        ("one thread", partial(lloyd_table, 1)),
        ("two threads", partial(lloyd_table, 2)),
        ("seeding", seeding_table),
    ]:
        if chosen := {name: cases[name] for name in cases if options.only in f"{title}: {name}"}:
            table(title, chosen)


def lloyd_table(threads: int, title: str, cases: Workloads) -> None:
    columns = ["Workload", "n × d, k", "Passes", "Labels", "kmx, ms", "Fastest peer", "Its ms"]
    print_header(
        f"Lloyd, {title}", [*columns, "Lead", "Target", *["Over one thread"] * (threads > 1)]
    )
    leads = []
    for name, (make, k, target) in cases.items():
        X = make()
        start = draw_start(X, k)
        result, gains = race(X, start, threads), []
        if threads > 1:
            alone = partial(kmx.cluster, X, k, "kmeans", init=start, threads=1)
            gains.append(least_seconds(alone, 0.3, 3) / result.seconds)
        leads.append(result.lead)
        times = (1e3 * result.seconds, result.peer, 1e3 * result.peer_seconds)
        shape = f"{len(X):,} × {X.shape[1]}, {k:,}"
        print_row(name, shape, result.passes, result.labels, *times, result.lead, target, *gains)
    print_row("geometric mean", *[""] * 6, geometric_mean(leads), 8, *[""] * (threads > 1))


def seeding_table(title: str, cases: Workloads) -> None:
    """kmx's time includes its quantised copy, which a fit shares with Lloyd."""
    columns = ["Workload", "Candidates", "kmx, ms", "scikit-learn, ms", "Lead", "Target"]
    print_header(f"k-means++ {title}, one thread", columns)
    for name, (make, k, _) in cases.items():
        X = make()
        for candidates in (1, 2 + int(math.log(k))):
            ours = partial(seed, X, k, candidates)
            theirs = partial(
                kmeans_plusplus, n_clusters=k, n_local_trials=candidates, random_state=0
            )
            with threadpool_limits(1):
                ours()
                seconds = least_seconds(ours, 0.2, 3)
                peer = min(least_seconds(partial(theirs, X.astype(kind)), 0.2, 1) for kind in "fd")
            print_row(name, candidates, 1e3 * seconds, 1e3 * peer, peer / seconds, 3)


def seed(X: np.ndarray, k: int, candidates: int) -> np.ndarray:
    points = DenseRows(X)
    return points.take(chosen_rows(points, np.random.default_rng(0).random((k, candidates)), 2))
