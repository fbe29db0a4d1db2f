from typing import Literal, get_args, get_origin

import pytest

from kmx.experiment.run import run_in_memory
from kmx.report.methods import VARIANTS, algorithm_table, methods_paragraph
from kmx.tasks import TASKS


def described(*algorithms):
    results = run_in_memory({"dataset": "iris", "algorithms": list(algorithms), "repeats": 1})
    return algorithm_table(results.study).rows, methods_paragraph(results, "")


def test_each_linkage_of_a_sweep_is_described_as_itself():
    rows, _ = described({"name": "linkage", "sweep": {"method": ["ward", "single"]}})
    assert [row[1] for row in rows] == [
        "Hierarchical clustering. Ward's minimum-variance method.",
        "Hierarchical clustering. Single linkage.",
    ]


def test_the_start_and_the_distance_are_those_that_ran():
    rows, paragraph = described(
        {"name": "kmeans", "init": "kmeans++", "distance": "cosine"},
        {"name": "kmeans++", "init": [1, 51, 101]},
    )
    assert "k-means++ seeding" in rows[0][1] and "cosine" in rows[0][1]
    assert "random" not in rows[0][1]
    assert rows[1][1] == "Lloyd's k-means. Started from the given rows."
    assert "kmeans (init = kmeans++; distance = cosine)" in paragraph


def test_own_code_is_shown_with_its_defaults_even_under_a_built_in_name():
    def kmeans(X, k, rng, rounds=7, power=1.5, limit=float("inf"), key=max, prior=None):
        return rng.integers(k, size=len(X))

    rows, _ = described({"use": kmeans, "power": 3}, {"use": "sklearn.cluster:Birch"})
    parameters = "rounds = 7; power = 3; limit = inf; key = max; prior = none"
    assert rows[0][1:] == ["Supplied as kmeans.", parameters]
    assert "threshold = 0.5" in rows[1][2] and "n_clusters" not in rows[1][2]


@pytest.mark.parametrize("task", TASKS)
def test_every_choice_of_method_has_its_words(task):
    for algorithm in TASKS[task].algorithms.values():
        for key, field in algorithm.params.model_fields.items():
            if key in ("method", "mode") and get_origin(field.annotation) is Literal:
                assert {f"{key}={value}" for value in get_args(field.annotation)} <= set(VARIANTS)
