"""k-means as SPSS runs it (IBM SPSS Statistics Algorithms, QUICK CLUSTER)."""

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.init import note_start
from kmx.algorithms.lloyd import lloyd
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Array, Matrix, Vector, read_only
from kmx.core.clustering import Clustering
from kmx.core.params import Params
from kmx.kernels.simd import WIDTH
from kmx.kernels.spss import scan_rows
from kmx.rows.dense import DenseRows

BLOCK_VALUES = 2**20  # Rows are scanned in blocks, which bounds the copy and lets Ctrl-C in.


class SpssParams(Params):
    max_iter: int = Field(10, ge=1, description="Most iterations (SPSS's MXITER).")
    converge: float = Field(
        0,
        ge=0,
        le=1,
        description="Stop once no centre moves by more than this share of the least distance "
        "between the initial centres (SPSS's CONVERGE).",
    )


@algorithm(deterministic=True)
def spss_kmeans(rows: DenseRows, k: int, rng: Generator, params: SpssParams) -> Clustering:
    """SPSS's K-Means Cluster (QUICK CLUSTER): Lloyd from far-apart rows. Row order matters."""
    chosen = spss_rows(rows, k)
    start = latest = rows.take(chosen)
    note_start(start)
    gaps = (np.linalg.norm(start[:j] - start[j], axis=1).min() for j in range(1, k))
    least_gap = float(min(gaps, default=0))
    changes: list[Vector] = []

    def has_settled(centers: Matrix) -> bool:
        nonlocal latest
        changes.append(np.linalg.norm(centers - latest, axis=1))
        latest = centers.copy()
        return bool(changes[-1].max() <= params.converge * least_gap)

    fit = lloyd(rows, start, params.max_iter, stop=has_settled)
    np.asarray(fit.history)[:, 1] += rows.n * k  # The scan measures each row against each centre.
    if fit.iterations != len(changes):  # The last pass changed no label, so moved no centre.
        changes.append(np.zeros(k))
    fit.outputs |= {
        "start_rows": lambda all_rows: np.flatnonzero(all_rows.masses)[chosen] + 1,
        "least_start_distance": least_gap,
        "center_changes": np.array(changes),
    }
    return fit


def spss_rows(rows: DenseRows, k: int) -> Array:
    """The rows that SPSS starts from. There are fewer than k if fewer rows are distinct."""
    chosen = rows.first_distinct(np.arange(rows.n), k).astype(np.int64)
    if len(chosen) > 1:
        centers = np.zeros((rows.d, len(chosen) + -len(chosen) % WIDTH))
        centers[:, : len(chosen)] = rows.take(chosen).T
        step = max(BLOCK_VALUES // rows.d, 16 * k)
        for first in range(int(chosen[-1]) + 1, rows.n, step):
            scan_rows(read_only(rows.take(slice(first, first + step))), first, centers, chosen)
    return chosen
