"""The passes of W-k-means."""

import numpy as np

from kmx.core.arrays import Labels, Matrices, ReadOnlyMatrix, Vector
from kmx.kernels.population.lloyd import move_to_means, partition_rows
from kmx.kernels.simd import kernel


@kernel
def weighted_pass(
    X: ReadOnlyMatrix,
    blocks: Matrices,
    mass: Vector,
    position: Matrices,
    beta: float,
    is_last: bool,
    labels: Labels,
    weights: Vector,
) -> tuple[float, bool]:
    """Assign the rows and, unless `is_last`, update the 1 × (k + 1) × d position and `weights`.

    Returns the objective after that, and whether any label changed.
    """
    (n, d), k = X.shape, position.shape[1] - 1
    previous, has_changed = labels.copy(), False
    partition_rows(blocks, n, position, np.intp(0), k, labels)
    for i in range(n):
        has_changed |= labels[i] != previous[i]
    if has_changed and not is_last:
        move_to_means(X, mass, position, np.intp(0), k, labels)
    spreads, changes, members = np.zeros(d), np.zeros(d), np.zeros(k, np.uint64)
    for i in range(n):
        members[np.uint32(labels[i])] = i
    for i in range(n):
        j, weight = np.uint32(labels[i]), mass[i]
        member = members[j]
        for q in range(d):
            spreads[q] += weight * (X[i, q] - position[0, j, q]) ** 2
            changes[q] += abs(X[i, q] - X[member, q])
    for q in range(d):
        if changes[q] == 0:  # The mean of equal values may differ from them by rounding.
            spreads[q] = 0.0
    if not is_last:
        _set_weights(spreads, beta, weights)
    objective = largest = 0.0
    for q in range(d):
        largest = max(largest, weights[q])
        objective += weights[q] ** beta * spreads[q]
    for q in range(d):
        position[0, k, q] = (weights[q] / largest) ** (beta / 2)
    return objective, has_changed


@kernel
def _set_weights(spreads: Vector, beta: float, weights: Vector) -> None:
    """A column with no spread gets weight 0. If none has any, the weights stay."""
    least, total = np.inf, 0.0
    for spread in spreads:
        if spread:
            least = min(least, spread)
    if least == np.inf:
        return
    for q in range(len(spreads)):
        weights[q] = (least / spreads[q]) ** (1 / (beta - 1)) if spreads[q] else 0.0
        total += weights[q]
    for q in range(len(spreads)):
        weights[q] /= total
