"""The plane of the first two principal components."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import aslinearoperator, svds

from kmx.core.arrays import Matrix, Vector
from kmx.core.errors import Refused

FULL_SVD_RANK = 200  # Up to here a whole decomposition is quick.


@dataclass(frozen=True)
class Plane:
    """Each row's two coordinates, and each component's share of the variance."""

    positions: Matrix
    shares: Vector
    mean: Vector
    axes: Matrix

    def place(self, rows: Any) -> Matrix:
        if issparse(rows):
            return rows @ self.axes.T - self.axes @ self.mean
        return (rows - self.mean) @ self.axes.T


def principal_plane(X: Any) -> Plane:
    """Of the centred rows. Each component is signed so that its largest loading is positive."""
    if issparse(X) and min(X.shape) < 3:  # Too thin for the partial decomposition.
        X = X.toarray()
    if min(X.shape) < 2 or not (X.max(axis=0) != X.min(axis=0)).sum():
        raise Refused("A plane needs at least two columns and two different rows.")
    mean, n = X.mean(axis=0, dtype=float), X.shape[0]
    if issparse(X):
        X, means = X.astype(float), aslinearoperator(np.ones((n, 1))) @ aslinearoperator(mean[None])
        centred = aslinearoperator(X) - means
        total = X.data @ X.data - n * mean @ mean
    else:
        centred = X - mean
        total = np.vdot(centred, centred)
    if issparse(X) or min(X.shape) > FULL_SVD_RANK:
        _, lengths, axes = svds(centred, 2, tol=1e-6, rng=0)
    else:
        _, lengths, axes = np.linalg.svd(centred, full_matrices=False)
    first_two = np.argsort(-lengths)[:2]
    axes = axes[first_two]
    axes *= np.sign(axes[[0, 1], np.abs(axes).argmax(axis=1)])[:, None]
    return Plane(centred @ axes.T, lengths[first_two] ** 2 / total, mean, axes)
