import numpy as np
import pytest
from scipy.sparse import csr_array

import kmx
from kmx.core.errors import InputError
from kmx.report.methods import algorithm_table
from tests import reference
from tests.experiment.helpers import plan_of, run, write

IRIS = kmx.load("iris").X
LAB = """
def spaced(X, k, rng):
    return X[rng.integers(10) :: 45][:k]

def short(X, k, rng):
    return X[:2]

def lone(X):
    return X
"""
STUDY = """
datasets: [iris]
algorithms:
  - {name: kmeans, sweep: {init: [random, "lab.py:spaced", "lab.py:short"]}}
repeats: 2
metrics: [sse, initial_sse, evaluations]
"""


def spaced(X, k, rng):
    return X[rng.integers(10) :: 45][:k]


def cost(centers):
    return reference.squared_distances(IRIS, centers).min(axis=1).sum()


def test_a_seeding_in_a_file_is_own_code_that_runs_on_our_lloyd(tmp_path):
    write(tmp_path, LAB, "lab.py")
    first = run(config := write(tmp_path, STUDY))
    for row in first.rows[2:4]:
        start = spaced(IRIS, 3, np.random.default_rng(int(row["seed"])))
        assert (row["algorithm"], row["init"], row["evaluations"]) == (
            "kmeans",
            "lab.py:spaced",
            "",
        )
        assert float(row["initial_sse"]) == pytest.approx(cost(start))
        assert float(row["sse"]) == pytest.approx(reference.lloyd(IRIS, start).sse)
    assert "short returned shape (2, 4)" in first.results.problems("failed")[0]
    assert "Lloyd's k-means (1982). Started from the centres that lab.py:spaced gives." in [
        method for _, method, _ in algorithm_table(first.results.study).rows
    ]
    write(tmp_path, LAB.replace("X[:2]", "X[:k]").replace("45", "44"), "lab.py")
    assert run(config).fitted == 4
    assert run(config).fitted == 0


def test_a_function_may_be_given_in_python_and_two_algorithms_share_it():
    algorithms = [{"name": name, "init": spaced} for name in ("kmeans", "trimmed")] + ["kmeans"]
    metrics = ["initial_sse", "noise"]
    runs = kmx.run(
        {"dataset": "iris", "algorithms": algorithms, "seeds": [3], "metrics": metrics}
    ).runs
    assert runs.algorithm.tolist() == ["kmeans (init=spaced)", "trimmed", "kmeans"]
    wanted = cost(spaced(IRIS, 3, np.random.default_rng(3)))
    assert runs.initial_sse.tolist()[:2] == pytest.approx([wanted, wanted])
    assert runs.noise.tolist() == [0, 7 / 150, 0]


def test_cluster_takes_the_same_text(tmp_path):
    path = write(tmp_path, LAB, "lab.py")
    fit = kmx.cluster(IRIS, 3, init=f"{path}:spaced", max_iter=0)
    np.testing.assert_array_equal(fit.centers, spaced(IRIS, 3, np.random.default_rng(0)))
    with pytest.raises(InputError, match="Did you mean 'spaced'"):
        kmx.cluster(IRIS, 3, init=f"{path}:space")


@pytest.mark.parametrize(
    ("init", "message"),
    [("lab.py:lone", "three arguments"), ("gone.py:f", "no file"), ("lab.py", "function too")],
)
def test_a_wrong_name_stops_the_plan(tmp_path, init, message):
    write(tmp_path, LAB, "lab.py")
    with pytest.raises(InputError, match=f"line 2.*{message}"):
        plan_of(tmp_path, f"dataset: iris\nalgorithm: {{name: kmeans, init: '{init}'}}")


def test_every_algorithm_with_a_start_reports_its_sse():
    names = ["kmeans", "kmeans-search", "hartigan", "fuzzy", "minibatch", "wkmeans", "de-kmeans"]
    algorithms = [{"name": name, "init": [1, 2, 3]} for name in [*names, "khm", "psokhm"]]
    config = {"dataset": "iris", "seeds": [0], "metrics": ["initial_sse"]}
    runs = kmx.run(config | {"algorithms": [*algorithms, "spss-kmeans", "linkage"]}, jobs=1).runs
    assert runs.initial_sse[:9].tolist() == pytest.approx([cost(IRIS[:3])] * 9)
    assert runs.initial_sse.notna().tolist()[9:] == [True, False]


def test_a_seeding_that_cannot_be_charged_stops_the_plan():
    config = {"dataset": "iris", "algorithm": {"name": "kmeans", "init": spaced}}
    with pytest.raises(InputError, match=r"f\.evaluations = lambda"):
        kmx.run(config | {"budget": {"evaluations": 1e5}})


@pytest.mark.parametrize(
    "pick", [lambda X: X[:3], lambda X: [X[i] for i in range(3)], lambda X: [X[[0]], X[1:3]]]
)
def test_a_seeding_gets_sparse_rows_as_they_are_and_may_return_some(pick):
    def seeding(X, k, rng):
        assert isinstance(X, csr_array) and np.array_equal(X.toarray(), IRIS)
        return pick(X)

    fit = kmx.cluster(csr_array(IRIS), 3, init=seeding, max_iter=0)
    np.testing.assert_array_equal(fit.centers, IRIS[:3])
