"""The baseline algorithms, each beside its usual peer, by CPU time on one thread.

The peers of hartigan and trimmed need Rscript on the PATH, the second with the package tclust.
Our MiniBatchKMeans has no setting for threads, so the time of any other threads counts too.
"""

import shutil
import subprocess
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import cluster
from threadpoolctl import threadpool_limits

import kmx
from benchmarks.bench_search import mixture
from benchmarks.bench_sparse import documents
from benchmarks.timing import geometric_mean, print_header, print_row
from kmx.estimators import MiniBatchKMeans

SEEDS, STEPS = 5, 20
DATA = {
    "vehicle": (lambda: kmx.load("vehicle", scale="zscore").X, [4]),
    "satellite": (lambda: kmx.load("satellite").X, [6, 30]),
    "letter": (lambda: kmx.load("letter").X, [26, 100]),
    "mnist-5000": (lambda: kmx.load("mnist", rows=5000).X, [10]),
    "simulated mixture": (partial(mixture, 100_000, 16, 20), [20]),
}
# Fits X from `start`, again and again for a tenth of a second. Prints one fit's time and objective.
R_RACE = """
given <- commandArgs(TRUE); size <- as.integer(given[2:4])
both <- matrix(readBin(given[1], "double", size[1] * size[2]), size[1], byrow = TRUE)
start <- both[1:size[3], , drop = FALSE]; X <- both[-(1:size[3]), , drop = FALSE]
{setup}
clock <- function() sum(proc.time()[1:2]); began <- clock(); fits <- 0
while (fits == 0 || clock() - began < 0.1) {{ fit <- {fit}; fits <- fits + 1 }}
cat((clock() - began) / fits, format({objective}, digits = 15))
"""

Result = tuple[float, float]  # Seconds of CPU time, and the objective.


def timed(fit: Callable[[], float]) -> Result:
    began = time.process_time()
    objective = fit()
    return time.process_time() - began, objective


def ours(name: str, X: Any, k: int, **params: Any) -> Result:
    return timed(lambda: kmx.cluster(X, k, name, threads=1, **params).objective)


def in_r(X: np.ndarray, start: np.ndarray, **parts: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        np.vstack([start, X]).tofile(data := Path(folder, "rows"))
        (script := Path(folder, "race.R")).write_text(R_RACE.format(**parts))
        sizes = map(str, (len(X) + len(start), X.shape[1], len(start)))
        done = subprocess.run(["Rscript", script, data, *sizes], capture_output=True, check=True)
    seconds, objective = map(float, done.stdout.split())
    return seconds, objective


def start_of(X: np.ndarray, k: int, seed: int) -> np.ndarray:
    return kmx.cluster(X, k, "kmeans", max_iter=0, seed=seed).centers


def hartigan(X: np.ndarray, k: int, seed: int) -> tuple[Result, Result]:
    start, fit = start_of(X, k, seed), "kmeans(X, start, iter.max = 1000)"
    peer = in_r(X, start, setup="", fit=fit, objective="fit$tot.withinss")
    return ours("hartigan", X, k, init=start), peer


def trimmed(X: np.ndarray, k: int, seed: int) -> tuple[Result, Result]:
    start = start_of(X, k, seed)
    fit = (
        f"tkmeans(X, {k}, 0.05, nstart = 1, niter1 = {STEPS}, niter2 = 0, nkeep = 1, "
        "points = start, store_x = FALSE)"
    )
    kept = "sum((X[fit$cluster > 0, ] - t(fit$centers)[fit$cluster, ])^2)"
    peer = in_r(X, start, setup="library(tclust)", fit=fit, objective=kept)
    return ours("trimmed", X, k, init=start, max_iter=STEPS), peer


def fuzzy(X: np.ndarray, k: int, seed: int, m: float = 1.5) -> tuple[Result, Result]:
    from skfuzzy import cmeans

    start = start_of(X, k, seed)
    first = kmx.cluster(X, k, "fuzzy", init=start, m=m, max_iter=1, memberships=True)
    shares = first.outputs["memberships"].T
    peer = timed(lambda: cmeans(X.T, k, m, 0, STEPS + 1, init=shares)[4][-1])
    return ours("fuzzy", X, k, init=first.centers, m=m, max_iter=STEPS, tol=0), peer


def bisecting(X: Any, k: int, seed: int, **settings: float) -> tuple[Result, Result]:
    peer = cluster.BisectingKMeans(k, random_state=seed, **settings)
    return ours("bisecting", X, k, seed=seed), timed(lambda: peer.fit(X).inertia_)


def minibatch(X: Any, k: int, seed: int) -> tuple[Result, Result]:
    mine, peer = (kind(k, random_state=seed) for kind in (MiniBatchKMeans, cluster.MiniBatchKMeans))
    return timed(lambda: mine.fit(X).inertia_), timed(lambda: peer.fit(X).inertia_)


def streamed(X: Any, k: int, seed: int) -> tuple[Result, Result]:
    order = np.random.default_rng(seed).permutation(X.shape[0])
    batches = [X[part] for part in np.array_split(order, -(-len(order) // 1024))]

    def stream(kind: Any) -> Result:
        model, began = kind(k, random_state=seed), time.process_time()
        for batch in batches:
            model.partial_fit(batch)
        return time.process_time() - began, -model.score(X)

    return stream(MiniBatchKMeans), stream(cluster.MiniBatchKMeans)


def has_r(*packages: str) -> bool:
    code = ["Rscript", "-e", "".join(f"library({name});" for name in ("stats", *packages))]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(code, capture_output=True).returncode
    )


# The race, the peer, and whether that is installed.
RACES = {
    "hartigan": (hartigan, "R's kmeans (Hartigan-Wong), from the same start", has_r),
    "trimmed": (trimmed, f"R's tclust::tkmeans, {STEPS} steps at most", partial(has_r, "tclust")),
    "fuzzy": (fuzzy, f"scikit-fuzzy, {STEPS} steps at m = 1.5", partial(find_spec, "skfuzzy")),
    "bisecting": (partial(bisecting, tol=0), "scikit-learn's, with tol=0 as ours", lambda: True),
    "bisecting by defaults": (bisecting, "scikit-learn's, which stops sooner", lambda: True),
    "minibatch": (minibatch, "scikit-learn's MiniBatchKMeans", lambda: True),
    "partial_fit": (streamed, "scikit-learn's, on one pass in batches of 1,024", lambda: True),
}


def main(options: Namespace) -> None:
    texts = cache(lambda: documents(options.reference))
    for name, (race, peer, is_installed) in RACES.items():
        data = dict(DATA)
        if options.reference and "scikit-learn" in peer:
            data["short texts"] = (lambda: texts()["short"], [20])
            data["long texts"] = (lambda: texts()["long"], [20, 100])
        if not (data := {key: data[key] for key in data if options.only in f"{name}: {key}"}):
            continue
        if not is_installed():
            print(f"\n{name} is skipped: it needs {peer}.")
            continue
        title = f"{name} beside {peer}: means over {SEEDS} seeds, CPU time. Target: a lead of 3"
        columns = [
            "Data",
            "n × d",
            "k",
            "kmx, ms",
            "Peer, ms",
            "Lead",
            "Objective over its, less 1",
        ]
        print_header(title, columns)
        with threadpool_limits(1):
            rows = [row(race, key, load(), k) for key, (load, ks) in data.items() for k in ks]
        lead, ratio = (geometric_mean(values) for values in zip(*rows, strict=True))
        print_row("Geometric mean", "", "", "", "", lead, f"{ratio - 1:+z.2%}")


def row(race: Callable[..., Any], name: str, X: Any, k: int) -> tuple[float, float]:
    race(X[:500], 3, 0)
    mine, peer = np.mean([race(X, k, seed) for seed in range(SEEDS)], axis=0)
    lead, ratio = peer[0] / mine[0], mine[1] / peer[1]
    size = f"{X.shape[0]:,} × {X.shape[1]:,}"
    print_row(name, size, k, 1e3 * mine[0], 1e3 * peer[0], lead, f"{ratio - 1:+z.2%}")
    return lead, ratio
