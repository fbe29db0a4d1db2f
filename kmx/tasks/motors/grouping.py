"""Motors into groups, by the project's k-means."""

import numpy as np

from kmx.algorithms.kmeans import KMeansPlusPlusParams, best_of_starts
from kmx.core.arrays import Labels, Matrix
from kmx.core.errors import Refused
from kmx.rows.dense import DenseRows

STARTS = 50  # One k-means++ start finds the best split of the bundled motors a third of the time.


def group_motors(features: Matrix, k: int) -> tuple[Labels, float | None]:
    """Each motor's group, numbered in order of first member, and the k-means objective."""
    if k > (distinct := len(np.unique(features, axis=0))):
        raise Refused(
            f"k = {k} is more than the {distinct} different kinds of motor that this model can "
            "tell apart. Lower k."
        )
    params = KMeansPlusPlusParams.parse({"n_init": STARTS})
    fit = best_of_starts(DenseRows(features), k, np.random.default_rng(0), params)
    _, first_rows = np.unique(fit.labels, return_index=True)
    ranks = first_rows.argsort().argsort().astype(np.int32)
    return ranks[fit.labels], fit.objective
