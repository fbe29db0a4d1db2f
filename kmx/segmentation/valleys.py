"""Whether rows thin out between clusters, as they do not between the slices of one cloud."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from kmx.core.arrays import Array, Labels, Vector

SKEWED = 1.0


def is_skewed(X: Array) -> bool:
    """Whether the columns' mean skewness is high, each counting by its variance."""
    centred = X - X.mean(axis=0, dtype=float)
    centred /= np.abs(centred).max() or 1.0  # Cubes overflow sooner than squares.
    spreads = centred.std(axis=0)
    moments = np.abs((centred**3).mean(axis=0))[spreads > 0] / spreads[spreads > 0]
    return bool(moments.sum() > SKEWED * (spreads**2).sum())


def valleys(X: Array, labels: Labels) -> Iterator[float]:
    """For each two neighbouring clusters, the p-value of the valley on the line between them."""
    clusters = [X[labels == label].astype(float) for label in np.unique(labels)]
    centers = np.array([rows.mean(axis=0) for rows in clusters])
    distances = np.array([np.linalg.norm(centers - center, axis=1) for center in centers])
    for a, b in combinations(range(len(clusters)), 2):
        if np.maximum(distances[a], distances[b]).min() < distances[a, b]:
            continue  # A third cluster is nearer to both.
        line = centers[b] - centers[a]
        line /= line @ line
        first, second = (clusters[a] - centers[a]) @ line, (centers[b] - clusters[b]) @ line
        yield max(_rise(first, second), _rise(second, first))


def _rise(own: Vector, other: Vector) -> float:
    """A binomial test that rows are denser around one centre than halfway to the other.

    Each cluster's positions have its own centre at 0 and the other one at 1.
    """
    reach, other_reach = np.clip([2 * own.std(), 3 * other.std()], 0.05, 1 / 3).tolist()
    near = max(int((np.abs(own) <= reach).sum()) - 1, 0)  # One row only marks the place.
    between = int((own > reach).sum() + (other > other_reach).sum())
    # Evenly spread rows would put this share of `count` between the clusters.
    share = (1 - reach - other_reach) / (1 + reach - other_reach)
    count = near + between
    return 1.0 if between >= share * count else _binomial_cdf(between, count, share)


def _binomial_cdf(most: int, count: int, chance: float) -> float:
    """Importing SciPy's would take as long as the whole choice of k."""
    log_terms = (
        math.log(math.comb(count, hits))
        + hits * math.log(chance)
        + (count - hits) * math.log1p(-chance)
        for hits in range(most + 1)
    )
    return sum(map(math.exp, log_terms))
