import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from kmx.metrics import METRICS
from kmx.metrics.partition import Partition
from kmx.rows.dense import DenseRows

pairs = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=30)


def score(name, classes, labels):
    points = DenseRows(np.zeros((len(labels), 1)))
    return METRICS[name].compute(Partition(points, np.int32(labels), np.int32(classes)))


@given(pairs)
def test_scores_match_scikit_learn(rows):
    classes, labels = np.array(rows).T.copy()
    table = metrics.cluster.contingency_matrix(classes, labels)
    expected = {
        "rand": metrics.rand_score(classes, labels),
        "ari": metrics.adjusted_rand_score(classes, labels),
        "nmi": metrics.normalized_mutual_info_score(classes, labels, average_method="geometric"),
        "accuracy": table.max(axis=0).sum() / len(rows),
        "baseline_accuracy": np.bincount(classes).max() / len(rows),
        "matched_accuracy": max(
            np.mean(np.array(pairing)[labels] == classes) for pairing in permutations(range(5))
        ),
    }
    assert {name: score(name, classes, labels) for name in expected} == pytest.approx(expected)


def test_f_measure_weighs_each_class_s_best_f1():
    classes, labels = np.random.default_rng(0).choice([0, 1, 1, 3], (2, 50))
    best = {
        u: max(metrics.f1_score(classes == u, labels == v) for v in (0, 1, 3)) for u in (0, 1, 3)
    }
    assert score("f_measure", classes, labels) == pytest.approx(np.mean([best[u] for u in classes]))


def test_pair_counts_do_not_overflow():
    classes = np.arange(300_000) % 2
    labels = np.where(np.arange(300_000) % 7, classes, 0)
    expected = metrics.adjusted_rand_score(classes, labels)
    assert score("ari", classes, labels) == pytest.approx(expected)


def test_classes_of_another_length_are_refused():
    with pytest.raises(ValueError, match="one true class"):
        score("ari", [0, 1], [0, 1, 1])


def test_importing_the_metrics_loads_no_slow_library():
    code = "import sys, kmx.metrics; print({'sklearn', 'scipy.optimize'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
