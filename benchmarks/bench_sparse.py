"""Lloyd and k-means++ on the TF-IDF of real text, beside scikit-learn in float32."""

import gzip
import math
import subprocess
import sys
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.feature_extraction.text import TfidfVectorizer
from threadpoolctl import threadpool_limits

import kmx
from benchmarks.timing import geometric_mean, least_seconds, print_header, print_row
from kmx.algorithms.seedings.kmeans_plus_plus import chosen_rows
from kmx.rows.sparse import SparseRows

KS, PASSES = (20, 100, 500), 20
GLOSSES = "text/wordnet_glosses.txt.gz"

# Prints how far the process's peak memory rises during one fit, in MB. It needs Linux.
PEAK = """
import sys, scipy.sparse, kmx, sklearn.cluster
X, k = scipy.sparse.load_npz(sys.argv[1]), int(sys.argv[2])
if sys.argv[3] == "kmx":
    fit = lambda X, k: kmx.cluster(X, k, max_iter=3)
else:
    X, fit = X.astype("f4"), lambda X, k: sklearn.cluster.KMeans(k, max_iter=3).fit(X)
def status(name):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if name in line)
fit(X[:50], 2)
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS")
fit(X, k)
print((status("VmHWM") - before) / 1024)
"""


def documents(folder: Path) -> dict[str, sp.csr_array]:
    """One gloss each, and ten each."""
    lines = gzip.decompress((folder / GLOSSES).read_bytes()).decode().split("\n")
    joined = [" ".join(lines[i : i + 10]) for i in range(0, len(lines), 10)]
    tables = {}
    for name, texts in (("short", lines), ("long", joined)):
        X = sp.csr_array(TfidfVectorizer(min_df=2, stop_words="english").fit_transform(texts))
        tables[name] = X[np.diff(X.indptr) > 0]
    return tables


def main(options: Namespace) -> None:
    if not options.reference:
        return print(f"\nsparse is skipped: it needs --reference, with {GLOSSES}.")
    tables = documents(options.reference)
    for title, table in (("lloyd", lloyd_table), ("seeding", seeding_table), ("peak", peak_table)):
        cases = [(name, X, k) for name, X in tables.items() for k in KS]
        if cases := [case for case in cases if options.only in f"{title}: {case[0]} {case[2]}"]:
            table(cases)


def lloyd_table(cases: list) -> None:
    columns = ["Documents", "n × d, k", "kmx, ms", "scikit-learn, ms", "Lead", "Second thread"]
    print_header(f"Sparse Lloyd, at most {PASSES} passes, one thread", columns)
    leads, gains = [], []
    for name, X, k in cases:
        start = X[np.random.default_rng(0).choice(X.shape[0], k, replace=False)].toarray()
        ours = partial(kmx.cluster, X, k, "kmeans", init=start, max_iter=PASSES)
        passes = ours().iterations
        peer = KMeans(k, init=start.astype("f4"), n_init=1, max_iter=PASSES, tol=0)
        one, two = (least_seconds(partial(ours, threads=count), 1, 3) for count in (1, 2))
        with threadpool_limits(1):
            theirs = least_seconds(partial(peer.fit, X.astype("f4")), 1, 1)
        # The two settle the first pass's many ties differently, so one may converge sooner.
        theirs *= min(passes / peer.n_iter_, 1)
        leads.append(theirs / one)
        gains.append(one / two)
        shape = f"{X.shape[0]:,} × {X.shape[1]:,}, {k}"
        print_row(name, shape, 1e3 * one, 1e3 * theirs, leads[-1], gains[-1])
    print_row("geometric mean", "", "", "", geometric_mean(leads), geometric_mean(gains))


def seeding_table(cases: list) -> None:
    columns = ["Documents", "k", "Candidates", "kmx, ms", "scikit-learn, ms", "Lead"]
    print_header("Sparse k-means++, one thread", columns)
    for name, X, k in cases:
        for candidates in (1, 2 + int(math.log(k))):
            peer = partial(kmeans_plusplus, X.astype("f4"), k, n_local_trials=candidates)
            with threadpool_limits(1):
                ours = least_seconds(partial(seed, X, k, candidates), 0.5, 2)
                theirs = least_seconds(peer, 0.5, 1)
            print_row(name, k, candidates, 1e3 * ours, 1e3 * theirs, theirs / ours)


def seed(X: sp.csr_array, k: int, candidates: int) -> np.ndarray:
    rows = SparseRows(X)
    return rows.take(chosen_rows(rows, np.random.default_rng(0).random((k, candidates)), 2))


def peak_table(cases: list) -> None:
    columns = ["Documents", "k", "kmx, MB", "scikit-learn, MB", "Ratio"]
    print_header("Rise in peak memory during a sparse fit, all cores", columns)
    with tempfile.TemporaryDirectory() as folder:
        for name, X, k in cases:
            sp.save_npz(path := f"{folder}/rows.npz", X, compressed=False)
            ours, theirs = (
                float(subprocess.check_output([sys.executable, "-c", PEAK, path, str(k), side]))
                for side in ("kmx", "peer")
            )
            print_row(name, k, ours, theirs, ours / theirs)
