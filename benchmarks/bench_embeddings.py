"""kmeans-fast beside faiss, SuperKMeans and rabitqlib: SSE for the time, and an index's recall.

`--only CASE` chooses data, and `--only CASE/PEER` peers as well. Times are CPU seconds on one
thread, for centres and labels. The plots go to results/benchmarks.
"""

import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import kmx
from benchmarks.embedding_peers import ABSENT, PASSES, PEERS, Fit
from benchmarks.timing import print_header, print_row
from kmx.rows.dense import DenseRows

EFFORTS, FEW_EFFORTS = (0.01, 0.1, 0.3, 0.5, 1, 2, 4), (0.01, 0.3, 1)
QUERIES, NEIGHBOURS, SHARES_READ = 500, 10, (0.01, 0.05)
SENTENCES = "text/sentences_minilm_int8.npz"
PLOTS = Path("results/benchmarks")


class Result(NamedTuple):
    seconds: float
    sse: float
    recalls: list[float]


def sentences(folder: Path) -> np.ndarray:
    stored = np.load(folder / SENTENCES)
    return np.random.default_rng(0).permutation(stored["X"]) * stored["scale"]


def tokens(model: str, table: str, n: int) -> np.ndarray:
    """Random rows of a language model's table of token vectors."""
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    with safe_open(hf_hub_download(model, "model.safetensors"), "np") as weights:
        X = weights.get_tensor(table)
    return X[np.random.default_rng(0).choice(len(X), n + QUERIES, replace=False)]


def simulated_million() -> np.ndarray:
    """3,000 overlapping groups of uneven size, whose variance falls off with the column."""
    rng, n = np.random.default_rng(0), 1_000_000 + QUERIES
    groups = rng.choice(3000, n, p=rng.dirichlet(np.ones(3000)))
    X = rng.standard_normal((n, 128), np.float32)
    X += rng.standard_normal((3000, 128), np.float32)[groups]
    X /= np.sqrt(np.arange(1, 129, dtype=np.float32))
    return X


MBERT = "google-bert/bert-base-multilingual-cased", "bert.embeddings.word_embeddings.weight"
MINILM = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "embeddings.word_embeddings.weight",
)
GPT2 = "distilbert/distilgpt2", "transformer.wte.weight"  # Played no part in the tuning.
TOKEN_CASES = {
    "mbert tokens": (partial(tokens, *MBERT, 50_000), 1000),
    "minilm tokens": (partial(tokens, *MINILM, 100_000), 4000),
    "gpt2 tokens": (partial(tokens, *GPT2, 40_000), 2000),
}


def main(options: Namespace) -> None:
    cases: dict[str, tuple[Callable[[], np.ndarray], int]] = {}
    if options.reference:
        cases["sentences"] = partial(sentences, options.reference), 1000
    else:
        print(f"\nSkipped the sentences: they need --reference, with {SENTENCES}.")
    absent = [name for name in ("huggingface_hub", "safetensors") if not find_spec(name)]
    cases |= ({} if absent else TOKEN_CASES) | {"simulated million": (simulated_million, 10_000)}
    if absent + ABSENT:
        print(f"\nSkipped what needs {', '.join(absent + ABSENT)}: install kmx[bench].")
    only_case, _, only_peer = options.only.partition("/")
    peers = {name: fit for name, fit in PEERS.items() if only_peer in name}
    for name, (load, k) in cases.items():
        if only_case in name:
            with threadpool_limits(1):
                race(name, load(), k, peers)


def fit_kmx(X: np.ndarray, k: int, threads: int, name: str, **params: object) -> Fit:
    fit = kmx.cluster(X, k, name, seed=0, threads=threads, **params)
    return fit.centers, fit.labels


def race(case: str, vectors: np.ndarray, k: int, peers: dict[str, Callable[..., Fit]]) -> None:
    queries, X = vectors[:QUERIES], vectors[QUERIES:]
    lengths = np.einsum("ij,ij->i", X, X)
    truth = np.concatenate([
        (lengths - 2 * block @ X.T).argpartition(NEIGHBOURS)[:, :NEIGHBOURS].copy()
        for block in np.array_split(queries, 25)
    ])  # fmt: skip
    title = f"{case}, {len(X):,} × {X.shape[1]}, k = {k:,}"
    recalls = [f"Recall@{NEIGHBOURS}, {share:.0%} read" for share in SHARES_READ]
    print_header(
        title, ["Method", "CPU seconds", "SSE", *recalls, "kmeans-fast's lead at that SSE"]
    )
    ours, theirs = {}, {}
    for effort in EFFORTS if len(X) < 10**6 else FEW_EFFORTS:
        fit = partial(fit_kmx, name="kmeans-fast", effort=effort)
        ours[effort] = measure(fit, X, k, queries, truth)
        print_row(f"kmeans-fast, effort {effort}", *cells(ours[effort]), "")
    if len(peers) == len(PEERS):
        peers = {"kmx, exact Lloyd": partial(fit_kmx, name="kmeans", max_iter=PASSES), **peers}
    for name, fit in peers.items():
        theirs[name] = result = measure(fit, X, k, queries, truth)
        times = [own.seconds for own in ours.values() if own.sse <= result.sse]
        print_row(name, *cells(result), result.seconds / min(times) if times else "not reached")
    print("\nTarget: a lead of 2 over every other library.")
    if faiss := theirs.get("faiss"):
        lead, change = faiss.seconds / ours[1].seconds, ours[1].sse / faiss.sse - 1
        print(f"Effort 1 over faiss: lead {lead:.1f} (target 8), SSE {change:+.2%} (target 0).")
    print(f"Plot: {plot(case, title, ours, theirs)}")


def cells(result: Result) -> list[object]:
    return [result.seconds, result.sse, *(f"{recall:.3f}" for recall in result.recalls)]


def measure(
    fit: Callable[..., Fit], X: np.ndarray, k: int, queries: np.ndarray, truth: np.ndarray
) -> Result:
    """The least time of as many fits as start within a second, after a small one."""
    fit(X[:5000], 300, 1)
    times: list[float] = []
    while sum(times) < 1:
        began = time.process_time()
        centers, labels = fit(X, k, 1)
        times.append(time.process_time() - began)
    labels = labels.astype(np.int32)
    recalls = [recall(centers, labels, queries, truth, share) for share in SHARES_READ]
    return Result(min(times), DenseRows(X).sse(labels), recalls)


def recall(
    centers: np.ndarray, labels: np.ndarray, queries: np.ndarray, truth: np.ndarray, share: float
) -> float:
    """The share of true neighbours that an inverted index finds, reading this share of the rows.

    It reads the nearest lists first. A fixed number of lists would favour a few huge ones.
    """
    order = ((centers**2).sum(axis=1) - 2 * queries @ centers.T).argsort(axis=1)
    sizes = np.bincount(labels, minlength=len(centers))[order]
    read = (share * len(labels) - sizes.cumsum(axis=1) + sizes) / sizes.clip(1)
    places = np.take_along_axis(order.argsort(axis=1), labels[truth], axis=1)
    return float(np.take_along_axis(read.clip(0, 1), places, axis=1).mean())


def plot(case: str, title: str, ours: dict[float, Result], theirs: dict[str, Result]) -> Path:
    figure = Figure((8.5, 4.5), layout="constrained")
    axes = figure.subplots()
    points = [(result.seconds, result.sse) for result in ours.values()]
    axes.plot(*zip(*points, strict=True), "ko-", label="kmeans-fast, by effort")
    for effort, point in zip(ours, points, strict=True):
        axes.annotate(str(effort), point, (4, 4), textcoords="offset points")
    for (name, result), marker in zip(theirs.items(), "sD^v<>P", strict=False):
        axes.plot(result.seconds, result.sse, marker, label=name)
    axes.set(xscale="log", xlabel="CPU seconds on one thread", ylabel="SSE", title=title)
    axes.xaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside right upper", frameon=False)
    PLOTS.mkdir(parents=True, exist_ok=True)
    figure.savefig(path := PLOTS / f"{case.replace(' ', '_')}.png", dpi=150)
    return path
