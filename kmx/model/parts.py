"""What is particular to a fit of rows in parts."""

from typing import Any

from numpy.random import Generator

from kmx.algorithms import ALGORITHMS
from kmx.algorithms.init import check_init, is_fixed
from kmx.algorithms.kmeans import LloydParams, kmeans
from kmx.core.algorithm import Algorithm
from kmx.core.clustering import Clustering
from kmx.core.errors import InputError, Refused
from kmx.core.wording import listed
from kmx.rows.distance import DISTANCES
from kmx.rows.parts.rows import PartRows

_SHARED = ("init", "max_iter", "distance", "tol")


def require_takes_parts(algorithm: Algorithm) -> None:
    if not algorithm.takes_parts:
        names = listed([name for name in ALGORITHMS if ALGORITHMS[name].takes_parts])
        raise Refused(
            "This algorithm needs all the rows in the memory of one process, and these are read in "
            f"parts. Raise `memory`, or choose one that takes rows in parts: {names}."
        )


def check_parts(rows: PartRows, k: int, algorithm: Algorithm, params: Any) -> None:
    require_takes_parts(algorithm)
    if hasattr(params, "init"):
        check_init(rows, k, params)
    distance = DISTANCES[params.distance]
    if k > (fitted := int(rows.overall.sizes.sum()) - rows.count_empty(distance)):
        raise InputError(f"k = {k} is more than the {fitted:,} rows that can be fitted. Lower it.")
    if has_own_start(params):
        distance.prepare(rows).require_distinct(k)


def has_own_start(params: Any) -> bool:
    return isinstance(params, LloydParams) and is_fixed(params.init)


def lloyd_on_parts(
    rows: PartRows, k: int, params: Any, rng: Generator, sample: Clustering | None
) -> Clustering:
    """From the centres of a sample's fit, or else from `params.init`."""
    given = {name: getattr(params, name) for name in _SHARED if hasattr(params, name)}
    given |= {"init": sample.centers} if sample else {}
    found: Clustering = kmeans.fit(rows, k, rng, LloydParams.model_construct(**given))
    if sample and sample.history is not None and found.history is not None:
        found.history[:, 1] += sample.history[-1, 1]
    return found
