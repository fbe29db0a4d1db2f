"""Entries that draw their data, have noise among their classes, or stand for several sets."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import kmx
from kmx.core.errors import InputError, Refused
from tests.experiment.helpers import plan_of, run, write

GENERATOR = """
    import numpy as np

    def two(rng, n, k):
        y = np.arange(n) % k
        return rng.normal(size=(n, 2)) + float(open(__file__ + ".txt").read()) * y[:, None], y
"""


def study(*entries, more=""):
    return f"datasets: [{', '.join(entries)}]\nalgorithms: [kmeans++]\nrepeats: 2\n{more}"


def test_each_k_of_a_mixture_is_a_data_set_with_that_many_classes(tmp_path):
    plan = plan_of(tmp_path, study("{recipe: mixture, n: 60, k: [2, 3]}"))
    found = [(c.dataset, c.k, plan.study.datasets[c.data_key].classes) for c in plan.study.cells]
    assert found == [("mixture (k=2)", 2, 2), ("mixture (k=3)", 3, 3)]


def test_an_own_generator_draws_each_seed_and_is_noticed_when_it_changes(tmp_path):
    write(tmp_path, GENERATOR, "gen.py")
    write(tmp_path, "50", "gen.py.txt")
    config = write(tmp_path, study('{recipe: "gen.py:two", n: 40, k: 2}'))
    first = run(config)
    for seed, row in enumerate(first.rows):
        X = np.random.default_rng([seed, 1]).normal(size=(40, 2))
        expected = sum(((part - part.mean(axis=0)) ** 2).sum() for part in (X[::2], X[1::2]))
        assert (row["dataset"], float(row["ari"])) == ("two", 1)
        assert float(row["sse"]) == pytest.approx(expected)
    assert [info.caveat for info in first.results.study.datasets.values()] == ["simulated"]
    with pytest.raises(Refused, match="results run no code"):
        first.results.data(first.results.study.cells[0])
    assert run(config, "repeats=3").fitted == 1
    write(tmp_path, "60", "gen.py.txt")
    assert run(config).fitted == 2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("rng.random(5)", r"one row per point.*got float64 of shape \(5,\)"),
        ("rng.random((5, 2)), [0, 1]", r"got 5 rows, and y of shape \(2,\)"),
        ("[[1.0], [np.nan]]", "Row 2 of the X returned is not all finite"),
        ("np.random.default_rng().random((5, 2))", "two data sets for one seed"),
        ("__import__('os')._exit(3)", "gen.py:f"),
    ],
)
def test_a_bad_generator_gets_one_message(tmp_path, body, message):
    write(tmp_path, f"import numpy as np\ndef f(rng):\n    return {body}\n", "gen.py")
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, study('{recipe: "gen.py:f", k: 2}'))


@pytest.mark.parametrize("algorithm", ["kmeans++", "{name: trimmed}"])
def test_noise_rows_are_clustered_but_not_compared_with_classes(tmp_path, algorithm):
    rng = np.random.default_rng(0)
    y = np.repeat([1, 2, 0], [48, 48, 4])
    X = rng.normal(size=(100, 2)) + np.array([[40, -40], [0, 0], [3, 3]])[y]
    np.savetxt(tmp_path / "a.csv", np.c_[X, y], "%g", ",", header="a,b,label", comments="")
    metrics = "metrics: [ari, ami, accuracy, baseline_accuracy, centroid_index]"
    text = study("{path: a.csv, noise: 0}", more=metrics).replace("kmeans++", algorithm)
    done = run(write(tmp_path, text))
    cell, row = done.results.study.cells[0], done.rows[0]
    labels = done.results.labels(cell, 0)
    assert (cell.k, len(labels), float(row["baseline_accuracy"])) == (2, 100, 0.5)
    if algorithm == "kmeans++":  # The noise takes one of the two clusters.
        assert float(row["ari"]) == pytest.approx(adjusted_rand_score(y[:96], labels[:96]))
        assert float(row["ami"]) == pytest.approx(adjusted_mutual_info_score(y[:96], labels[:96]))
        assert (float(row["accuracy"]), float(row["centroid_index"])) == (0.5, 1)
    else:  # Trimming the true noise is not charged, and trimming other rows is.
        kept = labels[:96] < 2
        right = max((labels[:96] == y[:96] - 1).sum(), (labels[:96] == 2 - y[:96]).sum())
        assert float(row["accuracy"]) == pytest.approx(right / 96)
        assert right <= kept.sum()


def test_noise_needs_classes_and_changes_the_key():
    assert kmx.load("iris", noise="setosa").digest != kmx.load("iris").digest
    with pytest.raises(InputError, match="no classes beside `noise`"):
        kmx.load(np.eye(3), noise=0)


def test_each_gives_a_data_set_per_file(tmp_path):
    for name in ("b.csv", "a.csv", "more/a.csv", "~$a.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write(tmp_path, "x,y\n1.5,2\n3.5,1\n7.5,9\n", name)
    plan = plan_of(tmp_path, study('{each: "**/*.csv", k: 2}'))
    names = [cell.dataset for cell in plan.study.cells]
    assert names == ["a (path=a.csv)", "b", "a (path=more/a.csv)"]
    plan = plan_of(tmp_path, study('{each: "*.csv", k: 2, as: mine}'))
    assert [cell.dataset for cell in plan.study.cells] == ["mine (a.csv)", "mine (b.csv)"]
    with pytest.raises(InputError, match=r"No file matches '\*\.npy'"):
        plan_of(tmp_path, study('{each: "*.npy"}'))


@pytest.mark.parametrize("keep_data", ["false", "true"])
def test_an_address_given_to_a_generator_is_stored_without_its_secret(tmp_path, keep_data):
    write(tmp_path, "def rows(rng, source):\n    return rng.random((20, 2))", "gen.py")
    entry = "{recipe: 'gen.py:rows', source: 'https://lab.test/a?token=SECRET'}"
    text = f"dataset: {entry}\nalgorithm: kmeans\nk: 2\nrepeats: 1\nkeep_data: {keep_data}"
    assert run(write(tmp_path, text)).rows[0]["status"] == "ok"
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not [path.name for path in files if b"SECRET" in path.read_bytes()]


def test_the_limit_on_trials_counts_each_file_of_a_pattern(tmp_path):
    for name in "abc":
        write(tmp_path, "x,y\n1,2\n3,5\n8,9\n", f"{name}.csv")
    text = "dataset: {each: '*.csv'}\nalgorithm: kmeans\nk: 2\nrepeats: 2000000"
    with pytest.raises(InputError, match="The plan is too large"):
        plan_of(tmp_path, text)
