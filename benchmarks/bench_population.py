"""The evolutionary, harmonic and weighted methods beside their vectorised NumPy versions."""

from argparse import Namespace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import kmx
from benchmarks.timing import least_seconds, print_header, print_row
from kmx.algorithms import ALGORITHMS
from kmx.rows.dense import DenseRows
from tests import population_reference as reference

# Each case: the algorithm, its parameters, and the same run in NumPy.
CASES = [
    ("de-kmeans", {}, reference.evolve),
    ("ide-kmeans", {}, partial(reference.evolve, improved=True)),
    ("wkmeans", {}, reference.wkmeans),
    ("khm", {"p": 2.5}, reference.harmonic),
    ("khm", {"p": 2.7}, reference.harmonic),
    ("wkhm", {"p": 2.5}, partial(reference.harmonic, weighted=True)),
    ("psokhm", {"p": 2.5}, reference.swarm),
    ("psowkhm", {"p": 2.5}, partial(reference.swarm, weighted=True)),
]
# NumPy takes minutes over a whole evolution on Satellite, so both sides run a short one there.
SHORT = {"population": 40, "max_iter": 10}
DATA = [("iris", 3, 5), ("satellite", 6, 3)]


def main(options: Namespace) -> None:
    columns = ["Data", "Algorithm", "kmx, ms", "NumPy, ms", "Speed-up", "Target", "Same labels"]
    print_header("Population methods: one fit on one thread, from the same seed", columns)
    for data, k, target in DATA:
        points = DenseRows(kmx.load(data).X)
        for name, params, in_numpy in CASES:
            if data == "satellite" and name.endswith("de-kmeans"):
                params = SHORT
            shown = ", ".join([name, *(f"{key} = {value}" for key, value in params.items())])
            if options.only and options.only not in f"{data} {shown}":
                continue
            method = ALGORITHMS[name]
            ours = _measure(partial(method.fit, params=method.params.parse(params)), points, k)
            theirs = _measure(partial(in_numpy, **params), points, k)
            same = "yes" if np.array_equal(ours[1], theirs[1]) else "no"
            print_row(
                data, shown, 1e3 * ours[0], 1e3 * theirs[0], theirs[0] / ours[0], target, same
            )


def _measure(fit, points: DenseRows, k: int) -> tuple[float, np.ndarray]:
    rng = np.random.default_rng(0)
    state = rng.bit_generator.state

    def run() -> np.ndarray:
        rng.bit_generator.state = state  # A new generator would cost more than a small fit.
        return fit(points, k, rng).labels

    with threadpool_limits(1):
        labels = run()
        return least_seconds(run, budget=0.1, calls=1), labels
