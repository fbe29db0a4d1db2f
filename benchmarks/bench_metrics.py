"""The metrics beside scikit-learn's."""

import tracemalloc
from argparse import Namespace
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn import metrics
from threadpoolctl import threadpool_limits

import kmx
from benchmarks.timing import least_seconds, print_header, print_row
from kmx.metrics import METRICS
from kmx.metrics.partition import Partition
from kmx.rows.dense import DenseRows

EXTERNAL = ["accuracy", "matched_accuracy", "rand", "ari", "nmi"]
# Each case: data, rows and k. kmx scores every one of these silhouettes exactly.
EXTERNAL_CASES = [("iris", 150, 3), ("satellite", 6435, 6), ("letter", 20_000, 26)]
SILHOUETTE_CASES = [*EXTERNAL_CASES[:2], ("letter", 10_000, 26), ("mnist", 4000, 10)]


def main(options: Namespace) -> None:
    times = ["kmx, ms", "scikit-learn, ms", "Speed-up", "Target", "Largest difference"]
    with threadpool_limits(1):
        print_header(f"Scoring a trial: {', '.join(EXTERNAL)}", ["Data", "Rows", "k", *times])
        for case, X, classes, labels in _trials(EXTERNAL_CASES, "external", options):
            ours = partial(_scores, EXTERNAL, DenseRows(X), labels, classes)
            print_row(*case, *_race(ours, partial(_external_by_sklearn, classes, labels), 10))
        print_header(
            "Silhouette, on one thread",
            ["Data", "Rows", "k", *times, "kmx, MB", "scikit-learn, MB"],
        )
        for (name, *case), X, _, labels in _trials(SILHOUETTE_CASES, "silhouette", options):
            forms = {name: X}
            if name == "mnist":
                forms = {"mnist, bytes": np.rint(255 * X).astype(np.uint8), "mnist, float64": X}
            for shown, values in forms.items():
                ours = partial(_scores, ["silhouette"], DenseRows(values), labels, None)
                theirs = partial(metrics.silhouette_score, X, labels)
                print_row(shown, *case, *_race(ours, theirs, 2), _peak_mb(ours), _peak_mb(theirs))


def _trials(cases, kind: str, options: Namespace):
    for name, rows, k in cases:
        if not options.only or options.only in f"{kind} {name}":
            data = kmx.load(name, rows=rows)
            X, classes = np.array(data.X, float), np.unique(data.y, return_inverse=True)[1]
            yield (name, rows, k), X, classes.astype(np.int32), kmx.cluster(X, k).labels


def _scores(names, points, labels, classes):
    partition = Partition(points, labels, classes)
    return [METRICS[name].compute(partition) for name in names]


def _external_by_sklearn(classes, labels):
    table = metrics.cluster.contingency_matrix(classes, labels)
    return [
        table.max(axis=0).sum() / len(labels),
        table[linear_sum_assignment(table, maximize=True)].sum() / len(labels),
        metrics.rand_score(classes, labels),
        metrics.adjusted_rand_score(classes, labels),
        metrics.normalized_mutual_info_score(classes, labels, average_method="geometric"),
    ]


def _race(ours, theirs, target: int) -> list[object]:
    difference = float(np.abs(np.subtract(ours(), theirs())).max())
    seconds = [least_seconds(job, budget=0.1) for job in (ours, theirs)]
    return [1e3 * seconds[0], 1e3 * seconds[1], seconds[1] / seconds[0], target, difference]


def _peak_mb(job) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
