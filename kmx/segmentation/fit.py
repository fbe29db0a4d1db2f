"""The clusters themselves, on all the rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kmx.algorithms import ALGORITHMS
from kmx.algorithms.search.search import search_takes_long
from kmx.core.algorithm import Algorithm
from kmx.core.arrays import Array, Labels, Vector
from kmx.core.clustering import Clustering
from kmx.core.errors import InputError
from kmx.core.wording import counted, listed
from kmx.metrics.external import ari
from kmx.metrics.partition import Partition
from kmx.model.fit import fit
from kmx.model.model import Model
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows
from kmx.rows.distance import DISTANCES, EUCLIDEAN, Distance
from kmx.segmentation.candidates import COMPONENTS, EFFORT, Sample
from kmx.segmentation.choice import STABLE, Choice

SEARCH, FAST, SPSS = "kmeans-search", "kmeans-fast", "spss-kmeans"
FAST_EFFORT = 10  # Comes near the search, in a small part of its time.
REPEATS, SEARCH_REPEATS = 10, 3
SMALL_VALUES = 20_000
TIE = 1e-9


@dataclass(frozen=True)
class Method:
    """An algorithm with its parameters. `is_default` if the user asked for nothing else."""

    name: str
    params: Any
    is_default: bool

    @classmethod
    def of(cls, name: str | None, given: dict[str, Any], rows: Rows, k: int, distance: str) -> Self:
        """`distance` is the one that suits the rows, and `given` may name another."""
        is_default = name in (None, SEARCH) and given.keys() <= {"distance"}
        if name is None and not isinstance(rows, DenseRows):
            name = "kmeans++"
        elif name is None:
            name = FAST if is_default and search_takes_long(rows.n, rows.d, k) else SEARCH
            given = given | {"effort": FAST_EFFORT} if name == FAST else given
        params = ALGORITHMS[name].params
        # An algorithm with no choice of distance gets documents at length 1, which serves.
        suited = {"distance": distance} if "distance" in params.names() else {}
        try:
            return cls(name, params.parse(suited | given), is_default)
        except InputError as error:
            hint = _whose(given.keys() - params.names())
            raise InputError(f"The parameters of {name}: {error}{hint}") from None

    @property
    def algorithm(self) -> Algorithm:
        return ALGORITHMS[self.name]

    @property
    def distance_name(self) -> Any:
        return getattr(self.params, "distance", "euclidean")

    @property
    def distance(self) -> Distance:
        return DISTANCES[self.distance_name]


def _whose(keys: set[str]) -> str:
    """The algorithms that do take these parameters."""
    names = [name for name in ALGORITHMS if keys and keys <= {*ALGORITHMS[name].params.names()}]
    return f" Or give --algorithm one that has it: {listed(names, 4)}." if names else ""


@dataclass(frozen=True)
class Fit:
    """Clusters numbered by size, each row's distance to its centre, and any cautions."""

    model: Model
    labels: Labels
    distances: Vector
    outputs: dict[str, Any]
    notes: list[str]


def best_fit(
    rows: Rows, k: int | None, method: Method, seed: int, choice: Choice | None = None
) -> Clustering:
    """The best of several seeds."""
    repeats = REPEATS
    if method.algorithm.is_deterministic(method.params):
        repeats = 1
    elif method.is_default or method.name in (SEARCH, FAST):  # More pay on small tables only.
        repeats = SEARCH_REPEATS if rows.n * rows.d <= SMALL_VALUES else 1
    streams = (np.random.default_rng(seed + repeat) for repeat in range(repeats))
    fits = [fit(rows, k, method.algorithm, method.params, rng) for rng in streams]
    # Sparse rows barely overlap, so a start from single rows soon sticks.
    if method.is_default and not isinstance(rows, DenseRows) and k and 1 < k <= COMPONENTS:
        if choice:
            sampled, labels = choice.sampled, choice.best.labels
        else:
            sample = Sample(rows, method.distance, [], k, seed)
            sampled, labels = sample.numbers, sample.k_means(sample.rows, k, EFFORT).labels
        if labels.max() + 1 == k:
            fits.append(_from_sample(rows, sampled, labels, method))
    measure = "sse" if method.distance is EUCLIDEAN else "objective"
    found = min(fits, key=lambda found: getattr(found, measure) or 0.0)
    if found.labels.max() < 0:
        raise InputError(f"{method.name} calls every row noise. Change its parameters with --set.")
    return found


def _from_sample(rows: Rows, sampled: Array, labels: Labels, method: Method) -> Clustering:
    """k-means on all the rows, from the clusters of some."""
    k = int(labels.max()) + 1
    start = {"init": method.distance.prepare(rows.subset(sampled)).means(labels, k)}
    lloyd = Method.of("kmeans", start, rows, k, method.distance_name)
    return fit(rows, k, lloyd.algorithm, lloyd.params, np.random.default_rng(0))


def chosen_fit(rows: Rows, choice: Choice, method: Method, seed: int) -> tuple[Clustering, Choice]:
    """Fit the chosen k to all the rows, and see that the verdict holds for that fit."""
    found = best_fit(rows, choice.k, method, seed, choice)
    if method.is_default and not _agrees(found, choice, rows):
        # The least SSE need not lie with the clusters that were judged.
        second = _from_sample(rows, choice.sampled, choice.best.labels, method)
        if _agrees(second, choice, rows):
            return second, choice
    if choice.structure == "clear" and not _agrees(found, choice, rows):
        found.notes.append(
            f"k-means found {choice.k} clear clusters in {counted(choice.rows, 'row')}, but those "
            f"that {method.name} gives on all the rows are different ones."
        )
        choice = replace(choice, structure="weak", finer_k=None)
    return found, choice


def _agrees(found: Clustering, choice: Choice, rows: Rows) -> bool:
    """Whether the sample has much the same clusters, none of which has dwindled."""
    labels, judged = found.labels[choice.sampled], choice.best.labels
    labels, judged = labels[labels >= 0], judged[labels >= 0]
    least = [np.bincount(each, minlength=choice.k).min() for each in (labels, judged)]
    return 2 * least[0] >= least[1] and ari(Partition(rows, labels, judged)) >= STABLE


def without_noise(found: Clustering, method: Method, rows: Rows) -> Clustering:
    """The fit of the `rows` that are not noise."""
    labels = found.labels[found.labels >= 0]
    centers = rows.means(labels, labels.max() + 1) if found.centers is None else found.centers
    note = (
        f"{method.name} calls {counted(len(found.labels) - rows.n, 'row')} noise, which get no "
        "cluster. `kmx assign` knows no noise, and gives every row the nearest centre."
    )
    model = Model(centers, method.distance)
    return replace(found, labels=labels, model=model, notes=[*found.notes, note])


def with_groups(found: Clustering, rows: Rows, groups: list[Rows]) -> Clustering:
    """The fit of `rows`, with one more cluster for each of the `groups` of other rows."""
    more = [group.means(np.zeros(group.n, np.int32), 1) for group in groups]
    model = Model(np.vstack([found.model.centers, *more]), found.model.distance)
    return replace(found, model=model, labels=model.predict(rows))


def finish(found: Clustering, name: str, k: int | None, rows: Rows, fitted: Array) -> Fit:
    """Label all the rows, given a fit of those numbered in `fitted`."""
    labels = found.model.predict(rows)
    labels[fitted] = found.labels
    order = _by_size(labels)
    numbers = np.zeros(len(found.model.centers), np.int32)
    numbers[order] = np.arange(len(order))
    model = Model(found.model.centers[order], found.model.distance)
    labels, distances, strays = _settle_ties(model, rows, numbers[labels])

    notes, outputs = list(found.notes), found.outputs
    if found.converged is False:
        notes.append(f"{name} reached its limit of iterations before it settled.")
    if k and len(order) < k:
        notes.append(f"{name} gave {counted(len(order), 'cluster')}, not {k}.")
    if strays:
        notes.append(
            f"{name} puts {counted(strays, 'row')} in a cluster whose centre is not the "
            "nearest. `kmx assign` goes by the nearest centre, and would put them elsewhere."
        )
    if name == SPSS:  # Its tables follow the new numbers.
        outputs |= {key: outputs[key][..., order] for key in ("start_rows", "center_changes")}
    return Fit(model, labels, distances, outputs, notes)


def _settle_ties(model: Model, rows: Rows, labels: Labels) -> tuple[Labels, Vector, int]:
    """Move each row that lies between equally near centres to the first, as `kmx assign` would.

    Returns the labels, each row's distance to its centre, and how many rows have a nearer one.
    """
    nearest, distances = model.nearest(rows)
    if not len(others := np.flatnonzero(nearest != labels)):
        return labels, distances, 0
    own = model.own_distances(rows.subset(others), labels[others])
    is_stray = own > distances[others] * (1 + TIE)
    strays = others[is_stray]
    nearest[strays], distances[strays] = labels[strays], own[is_stray]
    return nearest, distances, len(strays)


def _by_size(labels: Labels) -> Array:
    """The clusters that have rows: the largest first, and of equals the one that starts first."""
    clusters, firsts, sizes = np.unique(labels, return_index=True, return_counts=True)
    return clusters[np.lexsort((firsts, -sizes))]
