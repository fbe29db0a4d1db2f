"""Other libraries' k-means for large k: ten passes on all rows, with no early stopping."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np

PASSES = 10
Fit = tuple[np.ndarray, np.ndarray]  # Centres and labels.


def _faiss(X: np.ndarray, k: int, threads: int) -> Fit:
    import faiss

    faiss.omp_set_num_threads(threads)
    limits = {"min_points_per_centroid": 1, "max_points_per_centroid": 10**9 // k}
    model = faiss.Kmeans(X.shape[1], k, niter=PASSES, **limits)
    model.train(X)
    return model.centroids, model.index.search(X, 1)[1].ravel()


def _superkmeans(hierarchical: bool, quantizer: str, X: np.ndarray, k: int, threads: int) -> Fit:
    from superkmeans import SuperKMeans

    whole = {"sampling_fraction": 1.0, "max_points_per_cluster": len(X), "early_termination": False}
    model = SuperKMeans(k, X.shape[1], hierarchical, quantizer, PASSES, n_threads=threads, **whole)
    centers = model.train(X)
    return centers, model.assign_training_points(X, centers)


def _rabitqlib(X: np.ndarray, k: int, threads: int) -> Fit:
    from rabitqlib import RaBitQKMeans

    settings = {"niter": PASSES, "min_points_per_centroid": 1, "num_threads": threads}
    model = RaBitQKMeans(X.shape[1], k, **settings)  # It neither samples nor stops early unasked.
    model.train(X)
    return model.centroids, model.assignments


_BY_LIBRARY = {
    "faiss": {"faiss": _faiss},
    "superkmeans": {
        "SuperKMeans, float32": partial(_superkmeans, False, "f32"),
        "SuperKMeans, RaBitQ": partial(_superkmeans, False, "rabitq"),
        "SuperKMeans, hierarchical": partial(_superkmeans, True, "f32"),
        "SuperKMeans, hierarchical RaBitQ": partial(_superkmeans, True, "rabitq"),
    },
    "rabitqlib": {"rabitqlib": _rabitqlib},
}
ABSENT = [library for library in _BY_LIBRARY if not find_spec(library)]
PEERS: dict[str, Callable[[np.ndarray, int, int], Fit]] = {
    name: fit
    for library, fits in _BY_LIBRARY.items()
    for name, fit in fits.items()
    if library not in ABSENT
}
