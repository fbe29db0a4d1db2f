"""Exact Lloyd and `predict` on real embeddings, beside faiss and NumPy, on one thread."""

from argparse import Namespace
from functools import partial
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits

import kmx
from benchmarks.bench_embeddings import QUERIES, TOKEN_CASES, sentences
from benchmarks.kmeans_race import faiss_labels
from benchmarks.timing import least_seconds, print_header, print_row
from kmx.rows.convert import as_rows

PASSES = 10


def main(options: Namespace) -> None:
    if absent := [
        name for name in ("faiss", "huggingface_hub", "safetensors") if not find_spec(name)
    ]:
        print(f"\nSkipped exact Lloyd on embeddings, which needs {', '.join(absent)}.")
        return
    cases = dict(TOKEN_CASES)
    if options.reference:
        cases = {"sentences": (partial(sentences, options.reference), 1000), **cases}
    print_header(
        f"{PASSES} passes from random rows (target 4), and predict beside X @ C.T (target 3)",
        ["Data", "n × d, k", "Labels as faiss's", "Last pass as float64's", "kmx, s", "faiss, s",
         "Lead", "predict, s", "Product, s", "Lead"],
    )  # fmt: skip
    for name, (load, k) in cases.items():
        if options.only in name:
            with threadpool_limits(1):
                race(name, load()[QUERIES:], k)


def race(name: str, X: np.ndarray, k: int) -> None:
    start = X[np.random.default_rng(0).choice(len(X), k, replace=False)]
    ours = partial(kmx.cluster, X, k, "kmeans", init=start, max_iter=PASSES, threads=1)
    fit, theirs = ours(), []
    seconds = least_seconds(ours, 2, 1)
    peer = least_seconds(lambda: theirs.append(faiss_labels(X, start, PASSES)), 4, 1)
    centers, blocks = fit.centers, np.array_split(X, len(X) // 2000)
    lengths, singles = (centers**2).sum(axis=1), centers.astype(np.float32)
    nearest = np.concatenate(
        [(lengths - 2 * (block @ centers.T)).argmin(axis=1) for block in blocks]
    )
    out = np.empty((len(blocks[0]), k), np.float32)  # So that NumPy waits for no new memory.
    product = least_seconds(lambda: [np.matmul(b, singles.T, out=out[: len(b)]) for b in blocks], 1)
    predict = least_seconds(lambda: fit.predict(as_rows(X, threads=1)), 1)
    shares = (f"{np.mean(fit.labels == labels):.3%}" for labels in (theirs[0], nearest))
    times = seconds, peer, peer / seconds, predict, product, product / predict
    print_row(name, f"{len(X):,} × {X.shape[1]}, {k:,}", *shares, *times)
