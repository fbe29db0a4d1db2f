"""The clusters themselves: the second of `kmx cluster`'s two plans."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kmx.analysis.grouping import Grouping
from kmx.analysis.significance import TIE
from kmx.core.arrays import Labels, Matrix, Vector
from kmx.core.wording import counted
from kmx.data.dataset import Dataset
from kmx.experiment.run import run_in_memory
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows
from kmx.rows.distance import EUCLIDEAN, WeightedDistance

SEARCH = "kmeans-search"
SPSS = "spss-kmeans"
REPEATS = 10
SEARCH_REPEATS = 3
SMALL_VALUES = 20_000


@dataclass(frozen=True)
class Fit:
    """Clusters numbered by size, each row's distance to its centre, and any cautions."""

    algorithm: str
    grouping: Grouping
    distances: Vector
    sse: float
    outputs: dict[str, Any]
    notes: list[str]


def fit_clusters(data: Dataset, k: int, algorithm: str, seed: int) -> Fit:
    repeats = REPEATS
    if algorithm == SEARCH:  # It restarts by itself, so further runs pay on small tables only.
        repeats = SEARCH_REPEATS if data.values.size <= SMALL_VALUES else 1
    bare = replace(data, y=None, ids=None)
    config = {"datasets": [bare], "algorithm": algorithm, "k": k, "seed": seed, "repeats": repeats}
    results = run_in_memory(config | {"metrics": ["sse"], "threads": "all"})
    [cell] = results.study.cells
    best, trials = Grouping.of(results, cell), results.trials(cell)
    order = _by_size(best.labels)
    numbers = np.zeros(best.k, np.int32)
    numbers[order] = np.arange(len(order))
    labels, centers = numbers[best.labels], best.centers[order]

    outputs = results.outputs(cell)
    scales = outputs.get("distance_scales")
    distance = EUCLIDEAN if scales is None else WeightedDistance(scales)
    measured = distance.prepare(best.points), distance.prepare_centers(centers)
    squares, strays = _settle_ties(*measured, labels)
    notes = []
    if trials.of_best("converged") == 0:
        notes.append(f"{algorithm} reached its limit of iterations before it settled.")
    if len(order) < k:
        notes.append(f"{algorithm} gave {counted(len(order), 'cluster')}, not {k}.")
    if strays:
        notes.append(
            f"{algorithm} puts {counted(strays, 'row')} in a cluster whose centre is not the "
            "nearest. `kmx assign` goes by the nearest centre, and would put them elsewhere."
        )
    if algorithm == SPSS:  # Its tables follow the new numbers.
        outputs |= {name: outputs[name][..., order] for name in ("start_rows", "center_changes")}
    grouping = Grouping(data, labels, stored_centers=centers)
    return Fit(algorithm, grouping, np.sqrt(squares), trials.of_best("sse"), outputs, notes)


def _settle_ties(points: Rows, centers: Matrix, labels: Labels) -> tuple[Vector, int]:
    """Move each row that lies between equally near centres to the first, as `kmx assign` would.

    Returns each row's squared distance to its centre, and how many rows have a nearer one.
    """
    closest, squares = points.nearest(centers)
    others = np.flatnonzero(closest != labels)
    if not len(others):
        return squares, 0
    own = DenseRows(points.take(others)).own_squares(labels[others], centers)
    is_tie = own <= squares[others] * (1 + TIE)
    tied, strays = others[is_tie], others[~is_tie]
    labels[tied], squares[strays] = closest[tied], own[~is_tie]
    return squares, len(strays)


def _by_size(labels: Labels) -> list[int]:
    """The clusters that have rows: the largest first, and of equals the one that starts first."""
    sizes = np.bincount(labels)
    firsts = np.full(len(sizes), len(labels))
    np.minimum.at(firsts, labels, np.arange(len(labels)))
    return sorted(np.flatnonzero(sizes).tolist(), key=lambda j: (-sizes[j], firsts[j]))
