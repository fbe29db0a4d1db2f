"""One k-means fit by kmx and by each peer, from the same start, for bench_kmeans and bench_grid."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

import kmx
from benchmarks.timing import least_seconds

with suppress(ImportError):
    import faiss
with suppress(ImportError):
    from sklearnex.cluster import KMeans as IntelKMeans

ABSENT_PEERS = [name for name in ("faiss", "sklearnex") if not find_spec(name)]


class Race(NamedTuple):
    passes: int
    labels: str
    seconds: float
    peer: str
    peer_seconds: float

    @property
    def lead(self) -> float:
        return self.peer_seconds / self.seconds


def draw_start(X: np.ndarray, k: int) -> np.ndarray:
    """Distinct rows, moved a little, since peers break the ties of the first pass otherwise."""
    distinct = np.unique(X[:20000], axis=0)
    rows = distinct[np.random.default_rng(0).choice(len(distinct), k, replace=False)]
    return rows + np.random.default_rng(1).normal(0, 1e-3, rows.shape)


def race(
    X: np.ndarray, start: np.ndarray, threads: int, max_iter: int = 300, budget: float = 0.3
) -> Race:
    """kmx gets X as it is. The peers get it ready in their own type."""
    ours = partial(
        kmx.cluster, X, len(start), "kmeans", init=start, max_iter=max_iter, threads=threads
    )
    with threadpool_limits(threads), warnings.catch_warnings(action="ignore"):
        fit = ours()
        seconds = least_seconds(ours, budget, 3)
        peers, answers = _peers(X, start, max_iter, fit.iterations - fit.converged), {}
        times = {
            name: least_seconds(lambda name=name: answers.update({name: peers[name]()}), 0.02, 1)
            for name in peers
        }
        cutoff = 1.5 * min(times.values())
        for name in [name for name in peers if times[name] < cutoff]:
            times[name] = min(times[name], least_seconds(peers[name], budget, 1))
    fastest = min(times, key=times.__getitem__)
    verdict = _check(X, start, max_iter, fit.labels, answers["scikit-learn float64"].labels_)
    return Race(fit.iterations, verdict, seconds, fastest, times[fastest])


def _peers(X: np.ndarray, start: np.ndarray, max_iter: int, moves: int) -> dict[str, Callable]:
    doubles, singles = X.astype(np.float64), X.astype(np.float32)

    def fit(kind: type, rows: np.ndarray, algorithm: str = "lloyd") -> object:
        settings = {"n_init": 1, "tol": 0, "max_iter": max_iter, "algorithm": algorithm}
        return kind(len(start), init=start.astype(rows.dtype), **settings).fit(rows)

    peers: dict[str, Callable] = {
        "scikit-learn float64": partial(fit, KMeans, doubles),
        "scikit-learn float32": partial(fit, KMeans, singles),
        "Elkan float64": partial(fit, KMeans, doubles, "elkan"),
        "Elkan float32": partial(fit, KMeans, singles, "elkan"),
    }
    if "faiss" not in ABSENT_PEERS:
        peers["faiss"] = partial(faiss_labels, singles, start, moves)
    if "sklearnex" not in ABSENT_PEERS:
        peers["intelex"] = partial(fit, IntelKMeans, singles)
    return peers


def faiss_labels(X: np.ndarray, start: np.ndarray, moves: int) -> np.ndarray:
    limits = {"min_points_per_centroid": 1, "max_points_per_centroid": 10**9 // len(start)}
    model = faiss.Kmeans(X.shape[1], len(start), niter=moves, **limits)
    model.train(X, init_centroids=start.astype(np.float32))
    return model.index.search(X, 1)[1].ravel()


def _check(
    X: np.ndarray, start: np.ndarray, max_iter: int, labels: np.ndarray, theirs: np.ndarray
) -> str:
    """scikit-learn has its own rounding and its own refill, so plain Lloyd judges a dispute."""
    if np.array_equal(labels, theirs):
        return "as scikit-learn"
    from tests import reference

    wrong = (reference.lloyd(X, start, max_iter).labels != labels).sum()
    return f"{wrong} WRONG" if wrong else "as plain Lloyd"
