"""W-k-means (Huang, Ng, Rong and Li, 2005)."""

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.init import INIT_HELP, Init, check_init, has_fixed_start
from kmx.algorithms.population import PositionSearch, with_weights
from kmx.core import progress
from kmx.core.algorithm import algorithm
from kmx.core.clustering import Clustering
from kmx.core.params import Params
from kmx.kernels.population.wkmeans import weighted_pass
from kmx.kernels.threads import interruptible
from kmx.rows.dense import DenseRows


class WeightedKMeansParams(Params):
    init: Init = Field("random", description=INIT_HELP)
    beta: float = Field(2, gt=1, le=50, description="Exponent on the weights. More evens them out.")
    max_iter: int = Field(300, ge=1, description="Most passes over the rows.")


@algorithm(deterministic=has_fixed_start, check=check_init)
def wkmeans(rows: DenseRows, k: int, rng: Generator, params: WeightedKMeansParams) -> Clustering:
    """k-means that learns a weight for each column (Huang et al., 2005); outputs `weights`."""
    search, beta = PositionSearch(rows, k), float(params.beta)
    space, position = search.space, np.ones((1, k + 1, rows.d))
    position[0, :k] = search.draw_starts(params.init, 1, rng)[0]
    labels, weights = np.full(len(space.mass), -1, np.int32), np.full(rows.d, 1 / rows.d)
    step = interruptible(weighted_pass, search.pass_work)
    for iteration in range(1, params.max_iter + 2):
        is_past_limit = iteration > params.max_iter
        progress.report("Iterations", iteration - 1, params.max_iter)
        objective, has_changed = step(
            space.X, space.blocks, space.mass, position, beta, is_past_limit, labels, weights
        )
        if is_past_limit:
            break
        search.count_passes(1)
        search.record(iteration, objective)
        if not has_changed:
            break
    fit = Clustering(
        labels[: rows.n],
        position[0, :k],
        iterations=min(iteration, params.max_iter),
        converged=not is_past_limit,
        objective=objective,
        history=search.history(),
        centers_are_means=not is_past_limit,
    )
    return with_weights(fit, weights, position[0, k])
