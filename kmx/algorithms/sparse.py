"""Lloyd's algorithm on wide rows that are mostly zeros."""

import numpy as np

from kmx.core.arrays import Matrix
from kmx.core.clustering import Clustering
from kmx.kernels.sparse.rows import non_zeros
from kmx.kernels.sparse.steps import SparseSteps
from kmx.rows.dense import DenseRows


def sparse_lloyd(
    points: DenseRows, start: Matrix, max_iter: int, is_spherical: bool
) -> Clustering | None:
    """What `lloyd` returns, or None if this fit is better left to it.

    That is so for other rows, for a cluster that falls empty, and for tight clusters, where its
    bounds skip most of the work.
    """
    if (rows := non_zeros(points)) is None:
        return None
    steps, objective = SparseSteps(points, rows, start, is_spherical), None
    history = []
    for passes in range(1, max_iter + 2):
        has_moved = steps.assign() > 0
        if is_past_limit := passes > max_iter:
            centers = steps.centers()  # The rows go to the last centres, which then stay.
        if has_moved and (objective := steps.move_to_means()) is None:
            return None
        if not is_past_limit:
            history.append((passes, passes * points.n * len(start), objective))
        if not has_moved:
            centers = steps.centers()
            break
    return Clustering(
        steps.labels(),
        centers,
        sse=None if is_spherical else objective,
        iterations=len(history),
        converged=not is_past_limit,
        objective=objective,
        history=np.array(history),
        centers_are_means=not has_moved,
    )
