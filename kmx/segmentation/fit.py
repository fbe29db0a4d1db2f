"""The clusters themselves, on all the rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from kmx.algorithms import ALGORITHMS
from kmx.algorithms.search.search import search_takes_long
from kmx.core.algorithm import Algorithm
from kmx.core.arrays import Array, Labels, Matrix, Vector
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
from kmx.segmentation.candidates import COMPONENTS, EFFORT, Tryout
from kmx.segmentation.choice import STABLE, Choice
from kmx.segmentation.sheet import Sheet

SEARCH, FAST, SPSS = "kmeans-search", "kmeans-fast", "spss-kmeans"
FAST_EFFORT = 10  # Comes near the search, in a small part of its time.
REPEATS, SEARCH_REPEATS = 10, 3
SMALL_VALUES = 20_000
TIE = 1e-9


@dataclass(frozen=True)
class Fitter:
    """An algorithm with its parameters. `is_default` if the user asked for nothing else."""

    name: str
    params: Any
    seed: int
    is_default: bool

    @classmethod
    def of(
        cls, sheet: Sheet, rows: Rows, k: Any, name: str | None, given: dict[str, Any], seed: int
    ) -> Self:
        """With the algorithm and the distance that suit the rows, unless others are given."""
        is_default = name in (None, SEARCH) and given.keys() <= {"distance"}
        if name is None and not isinstance(rows, DenseRows):
            name = "kmeans++"
        elif (
            not name
            and is_default
            and search_takes_long(rows.n, rows.d, k if type(k) is int else 2)
        ):
            name, given = FAST, given | {"effort": FAST_EFFORT}
            sheet.notes.append(
                f"Used {FAST}, as the full search would take long (--algorithm overrides)."
            )
        algorithm = ALGORITHMS[name := name or SEARCH]
        if not algorithm.takes_k and k is not None:
            raise InputError(f"{name} finds the number of clusters by itself. Leave k out.")
        # An algorithm with no choice of distance gets documents at length 1, which serves.
        is_open = "distance" in algorithm.params.names() and "distance" not in given
        if is_open and sheet.table.text:
            given = given | {"distance": "cosine"}
        elif is_open and sheet.table.is_graph and sheet.spec.scale == "auto":
            # By Euclidean distance, the vertices split by how many edges they have.
            given = given | {"distance": "cosine"}
            sheet.notes.append("Compared the vertices' neighbours by cosine (`scale` overrides).")
        try:
            return cls(name, algorithm.params.parse(given), seed, is_default)
        except InputError as error:
            odd = given.keys() - algorithm.params.names()
            names = [own for own in ALGORITHMS if odd and odd <= {*ALGORITHMS[own].params.names()}]
            hint = f" Or give --algorithm one that has it: {listed(names, 4)}." if names else ""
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

    def best(self, rows: Rows, k: int | None, choice: Choice | None = None) -> Clustering:
        """The best of several seeds."""
        repeats = REPEATS
        if self.algorithm.is_deterministic(self.params):
            repeats = 1
        elif self.is_default or self.name in (SEARCH, FAST):  # More pay on small tables only.
            repeats = SEARCH_REPEATS if rows.n * rows.d <= SMALL_VALUES else 1
        streams = (np.random.default_rng(self.seed + repeat) for repeat in range(repeats))
        fits = [fit(rows, k, self.algorithm, self.params, rng) for rng in streams]
        # Sparse rows barely overlap, so a start from single rows soon sticks.
        if self.is_default and not isinstance(rows, DenseRows) and k and 1 < k <= COMPONENTS:
            if choice:
                sampled, labels = choice.sampled, choice.best.labels
            else:
                sample = Tryout(rows, self.distance, [], k, self.seed)
                sampled, labels = sample.numbers, sample.k_means(sample.rows, k, EFFORT).labels
            if labels.max() + 1 == k:
                fits.append(self._from_sample(rows, sampled, labels))
        measure = "sse" if self.distance is EUCLIDEAN else "objective"
        found = min(fits, key=lambda found: getattr(found, measure) or 0.0)
        if not (count := len(np.bincount(found.labels + 1)[1:].nonzero()[0])):
            raise InputError(
                f"{self.name} calls every row noise. Change its parameters with --set."
            )
        if found.converged is False:
            found.notes.append(f"{self.name} reached its limit of iterations before it settled.")
        if k and count < k:
            found.notes.append(f"{self.name} gave {counted(count, 'cluster')}, not {k}.")
        return found

    def chosen(self, rows: Rows, choice: Choice) -> tuple[Clustering, Choice]:
        """Fit the chosen k to all the rows, and see that the verdict holds for that fit."""
        if _agrees(found := self.best(rows, choice.k, choice), choice, rows):
            return found, choice
        if self.is_default:  # The least SSE need not lie with the clusters that were judged.
            second = self._from_sample(rows, choice.sampled, choice.best.labels)
            if _agrees(second, choice, rows):
                return second, choice
        if choice.structure != "clear":
            return found, choice
        found.notes.append(
            f"k-means found {choice.k} clear clusters in {counted(choice.rows, 'row')}, but those "
            f"that {self.name} gives on all the rows are different ones."
        )
        return found, replace(choice, structure="weak", finer_k=None)

    def with_far_rows(
        self, found: Clustering, rows: Rows, fitted: Array, groups: list[Array]
    ) -> Clustering:
        """From a fit of the `fitted` rows to one of all, with a cluster more for each group."""
        more = [rows.subset(own).means(np.zeros(len(own), np.int32), 1) for own in groups]
        model = Model(np.vstack([found.model.centers, *more]), self.distance)
        labels = model.predict(rows)
        if not groups:
            labels[fitted] = found.labels
        return replace(found, labels=labels, model=model)

    def without_noise(self, found: Clustering, rows: Rows) -> Clustering:
        """The fit of the `rows` that are not noise."""
        found.notes.append(
            f"{self.name} calls {counted(len(found.labels) - rows.n, 'row')} noise, which get no "
            "cluster. `kmx assign` knows no noise, and gives every row the nearest centre."
        )
        return replace(found, labels=found.labels[found.labels >= 0])

    def _from_sample(self, rows: Rows, sampled: Array, labels: Labels) -> Clustering:
        """k-means on all the rows, from the clusters of some."""
        k, lloyd = int(labels.max()) + 1, ALGORITHMS["kmeans"]
        start = self.distance.prepare(rows.subset(sampled)).means(labels, k)
        params = lloyd.params.parse({"init": start, "distance": self.distance_name})
        return fit(rows, k, lloyd, params, np.random.default_rng(0))


def _agrees(found: Clustering, choice: Choice, rows: Rows) -> bool:
    """Whether the sample has much the same clusters, none of which has dwindled."""
    labels, judged = found.labels[choice.sampled], choice.best.labels
    labels, judged = labels[labels >= 0], judged[labels >= 0]
    least = [np.bincount(each, minlength=choice.k).min() for each in (labels, judged)]
    return 2 * least[0] >= least[1] and ari(Partition(rows, labels, judged)) >= STABLE


def numbered_by_size(found: Clustering, rows: Rows, name: str) -> tuple[Labels, Matrix, Vector]:
    """The labels, the centres, and each row's distance to its own.

    Of equal clusters, the one that starts first comes first. A row between equally near centres
    goes to the first, as `kmx assign` would put it.
    """
    order = pd.Series(found.labels).value_counts().index
    model = Model(found.model.centers[order], found.model.distance)
    own = order.get_indexer(found.labels).astype(np.int32)
    labels, distances = model.nearest(rows)
    if len(others := np.flatnonzero(labels != own)):
        farther = model.own_distances(rows.subset(others), own[others])
        is_stray = farther > distances[others] * (1 + TIE)
        strays = others[is_stray]
        labels[strays], distances[strays] = own[strays], farther[is_stray]
        if len(strays):
            found.notes.append(
                f"{name} puts {counted(len(strays), 'row')} in a cluster whose centre is not the "
                "nearest. `kmx assign` goes by the nearest centre, and would put them elsewhere."
            )
    for key in ("start_rows", "center_changes") if name == SPSS else ():
        found.outputs[key] = found.outputs[key][..., order]  # Its tables follow the new numbers.
    return labels, model.centers, distances
