import os
import sys
import time
from importlib import import_module

import pytest
from sklearn.cluster import Birch

import kmx
from kmx.core.errors import InputError
from kmx.experiment.user_code.code import find_own_code
from kmx.experiment.user_code.fingerprint import fingerprint
from kmx.experiment.verify import verify
from tests.experiment.helpers import plan_of, run, write

LAB = """
import numpy as np
from helper import SHIFT
import kmx

def nearest(X, centers):
    return ((X[:, None] - centers) ** 2).sum(2).argmin(1)

def lloyd(X, k, rng, start, passes=300):
    print("chatter")
    for _ in range(passes):
        labels = nearest(X, start)
        start = np.array([X[labels == j].mean(0) for j in range(k)])
    return labels + SHIFT

def careless(X, k, rng):
    return kmx.Clustering(np.random.randint(2, size=len(X)), sse=0.0, scores={"luck": 7})

def wrong(X, k, rng, how):
    n = len(X)
    if how == "writes":
        X[0] = 0
    if how == "unlocks":
        X.setflags(write=True)
    if how == "raises":
        1 / 0
    if how == "exits":
        raise SystemExit(3)
    if how == "declines":
        raise kmx.Refused("too small")
    return {"none": None, "pair": (np.zeros(n), X), "short": [0, 1], "many": np.arange(n),
            "negative": np.full(n, -2), "fraction": np.full(n, 0.5)}[how]

def largest(labels):
    return np.bincount(labels).max()
"""


@pytest.fixture
def lab(tmp_path):
    write(tmp_path, LAB, "lab.py")
    write(tmp_path, "SHIFT = 0", "helper.py")
    return tmp_path


def test_own_code_gets_the_same_starts_sweeps_and_metrics(lab):
    config = write(
        lab,
        """
        dataset: wine
        algorithms:
          - kmeans
          - {use: "lab.py:lloyd", sweep: {passes: [50]}}
          - {use: "sklearn.cluster:KMeans", init: random, tol: 0}
          - {use: "sklearn.cluster:Birch", threshold: 0.3, deterministic: true}
          - {use: "sklearn.cluster:DBSCAN", eps: 40, deterministic: true}
          - lab:careless
        repeats: 4
        metrics:
          - sse
          - {use: "lab.py:largest", higher_is_better: false}
          - {use: "sklearn.metrics:rand_score", higher_is_better: true}
          - {name: luck, higher_is_better: true}
          - rand
        """,
    )
    by_name = kmx.run(config, lab / "out", jobs=1).runs.groupby("algorithm")
    ours, birch, careless = map(by_name.get_group, ["kmeans", "Birch", "careless"])
    for name in ("lloyd", "KMeans"):
        assert list(by_name.get_group(name).sse) == pytest.approx(list(ours.sse))
    assert list(ours.rand_score) == pytest.approx(list(ours.rand))
    labels = Birch(n_clusters=3, threshold=0.3).fit_predict(kmx.load("wine").X)
    assert list(birch.largest) == [max((labels == j).sum() for j in range(3))]
    assert by_name.get_group("DBSCAN").k.isna().all()
    assert careless.sse.nunique() == 4 and careless.sse.min() > 0 and set(careless.luck) == {7}
    assert verify(lab / "out", 1, jobs=1).differing == 0
    assert "helper" not in sys.modules


def test_a_wrong_answer_fails_only_its_trial(lab):
    causes = {
        "writes": "X.copy() (lab.py, line",
        "unlocks": "read-only",
        "raises": "ZeroDivisionError: division by zero (lab.py, line",
        "exits": "SystemExit",
        "declines": "too small",
        "none": "got NoneType",
        "pair": "got tuple",
        "short": "shape (2,)",
        "many": "150 clusters, but k is 3",
        "negative": "row 1 has -2",
        "fraction": "row 1 has 0.5",
    }
    text = f"dataset: iris\nrepeats: 1\nalgorithms: [{{use: 'lab.py:wrong', sweep: {{how: {list(causes)}}}}}, kmeans]"
    done = run(write(lab, text))
    assert [row["status"] for row in done.rows] == ["failed"] * 4 + ["refused"] + ["failed"] * 6 + [
        "ok"
    ]
    for cell, cause in zip(done.results.study.cells, causes.values(), strict=False):
        assert cause in done.results.trials(cell).messages[0]


def test_an_edit_changes_the_fingerprint_of_just_the_code_that_it_reaches(lab):
    def fingerprints():
        return [fingerprint(find_own_code(f"lab.py:{name}", lab)) for name in ("lloyd", "careless")]

    def changed_by(name, text):
        before = fingerprints()
        write(lab, text, name)
        return [old != new for old, new in zip(before, fingerprints(), strict=True)]

    assert changed_by("lab.py", LAB + "# A comment.") == [False, False]
    assert changed_by("lab.py", LAB.replace("** 2", "** 4")) == [True, False]
    assert changed_by("helper.py", "SHIFT = 1") == [True, True]


def test_a_broken_metric_loses_no_fit(lab):
    text = "dataset: iris\nalgorithm: kmeans\nrepeats: 2\nmetrics: [{use: 'm.py:m', higher_is_better: true}]"
    write(lab, "def m(X, labels): return labels", "m.py")
    broken = run(write(lab, text))
    assert "Metric m: A metric must return one number" in broken.results.problems("failed")[0]
    write(lab, "def m(X, labels): return len(X)", "m.py")
    mended = run(lab / "study.yaml")
    assert (mended.fitted, [row["m"] for row in mended.rows]) == (0, ["150", "150"])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("use: 'lab.py:loyd'", "'lloyd'"),
        ("use: 'gone.py:f'", "no file"),
        ("use: lab.py", "file.py:function"),
        ("use: 'no_such_package:F'", "No module named"),
        ("use: 'lab.py:lloyd', pases: 3", "'passes'"),
        ("use: 'lab.py:wrong'", "'how' has no default"),
        ("use: 'lab.py:largest'", "three arguments"),
        ("use: 'typo.py:f'", "typo.py, line 1"),
    ],
)
def test_a_mistake_in_use_is_found_before_any_trial(lab, entry, message):
    write(lab, "def f(:", "typo.py")
    with pytest.raises(InputError, match=f"line 2.*{message}"):
        plan_of(lab, f"dataset: iris\nalgorithm: {{{entry}}}")


def test_a_package_and_a_notebook_can_supply_algorithms(tmp_path, monkeypatch):
    info = tmp_path / "theirs-1.0.dist-info"
    info.mkdir()
    write(info, "Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n", "METADATA")
    write(info, "[kmx.algorithms]\nby-length = theirs:split\n", "entry_points.txt")
    write(tmp_path, "def split(X, k, rng): return X[:, 2] > 2.5", "theirs.py")
    monkeypatch.syspath_prepend(tmp_path)

    def by_width(X, k, rng):
        return X[:, 3] > 0.8

    runs = kmx.run(
        {"dataset": "iris", "algorithms": ["by-length", by_width], "repeats": 1}, jobs=1
    ).runs
    assert list(runs.algorithm) == ["by-length", "by_width"]
    assert list(runs.accuracy) == pytest.approx([2 / 3, 2 / 3])  # Both split off setosa.


def test_an_edited_package_is_never_run_or_reused_in_its_old_form(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    write(
        tmp_path,
        "from deeper import COUNT\ndef f(X, k, rng): return X[:, 0].argsort() % COUNT",
        "edited.py",
    )
    write(tmp_path, "COUNT = 1", "deeper.py")
    config = {"dataset": "iris", "algorithm": import_module("edited").f, "repeats": 1}
    before = kmx.run(config, tmp_path / "out", jobs=1).runs.sse[0]
    with pytest.raises(InputError):  # This leaves a process that has imported the package.
        kmx.run(config | {"k": 1000})
    write(tmp_path, "COUNT = 1 + 2", "deeper.py")
    assert kmx.run(config, tmp_path / "out", jobs=1).runs.sse[0] < before


def test_own_code_may_start_processes(lab):
    text = """
        import multiprocessing
        from dataclasses import dataclass

        @dataclass
        class Rule:
            k: int

            def __call__(self, row):
                return row % self.k

        def pooled(X, k, rng):
            with multiprocessing.Pool(1) as pool:
                return pool.map(Rule(k), range(len(X)))
    """
    write(lab, text, "pool.py")
    done = run(write(lab, "dataset: iris\nalgorithm: pool.py:pooled\nrepeats: 1"))
    assert done.rows[0]["status"] == "ok"


def test_a_slow_import_does_not_count_towards_the_timeout(lab):
    write(lab, "def late(X, k, rng):\n    import slow\n    return X[:, 0] > 6", "late.py")
    write(lab, "import time; time.sleep(0.8)", "slow.py")
    done = run(write(lab, "dataset: iris\nalgorithm: late.py:late\nrepeats: 1\ntimeout: 0.75"))
    assert done.rows[0]["status"] == "ok"


READER = """
import tempfile
from pathlib import Path
import numpy as np

HERE = Path(__file__).parent
AT_IMPORT = int((HERE / "first.txt").read_text())

def by_files(X, k, rng):
    with open(HERE / "log.txt", "a") as log:
        log.write("called")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "draft").write_text("")
        Path(scratch, "draft").read_bytes()
    return np.arange(len(X)) >= AT_IMPORT + np.loadtxt(HERE / "second.txt")
"""


def test_a_file_that_own_code_reads_reruns_its_trials_when_it_changes(tmp_path):
    write(tmp_path, READER, "lab.py")
    config = write(tmp_path, "dataset: iris\nalgorithms: [kmeans, 'lab.py:by_files']\nrepeats: 2")

    def fitted_and_split(first, second):
        write(tmp_path, first, "first.txt")
        ahead = time.time() + 3600  # As when it was unzipped in another time zone.
        os.utime(write(tmp_path, second, "second.txt"), (ahead, ahead))
        done = run(config)
        return done.fitted, int(done.results.labels(done.results.study.cells[1]).argmax())

    assert fitted_and_split("10", "5") == (4, 15)
    assert fitted_and_split("10", "5") == (0, 15)
    assert fitted_and_split("10", "6") == (2, 16)
    assert fitted_and_split("20", "6") == (2, 26)


BULKY = """
import numpy as np
import kmx

def bulky(X, k, rng, limit=1.0):
    seed = rng.bit_generator.seed_seq.entropy
    outputs = {"big": np.full(10_000, seed), "limit": limit}
    return kmx.Clustering(np.arange(len(X)) % k, objective=seed, outputs=outputs)
"""


def test_the_best_of_fewer_seeds_has_its_large_outputs(tmp_path):
    write(tmp_path, BULKY, "lab.py")
    config = write(tmp_path, "dataset: iris\nalgorithm: lab.py:bulky\nrepeats: 12")
    every = run(config).results
    [cell] = every.study.cells
    assert "big" not in every.outputs(cell, 2)
    fewer = run(config, "seeds=2,3")
    assert fewer.fitted == 1 and fewer.results.outputs(cell)["big"][0] == 2
    assert run(config, "seeds=2,3").fitted == 0


def test_an_infinite_parameter_is_shown_and_verified_as_such(tmp_path):
    write(tmp_path, BULKY, "lab.py")
    text = "dataset: iris\nalgorithm: {use: 'lab.py:bulky', sweep: {limit: [1, .inf]}}\nrepeats: 1"
    assert [row["limit"] for row in run(write(tmp_path, text)).rows] == ["1", "inf"]
    assert verify(tmp_path / "out", None, jobs=1).differing == 0


CACHING = """
import time
from pathlib import Path

def slow(X, k, rng):
    cache = Path(__file__).with_name("cache.txt")
    if not cache.exists():
        with cache.open("w") as file:
            time.sleep(1.8)
            file.write("0")
    return [int(cache.read_text())] * len(X)
"""


def test_slow_own_code_is_not_cut_short_when_it_moves_to_the_workers(tmp_path):
    write(tmp_path, CACHING, "lab.py")
    done = run(write(tmp_path, "dataset: iris\nalgorithm: lab.py:slow\nrepeats: 10"), jobs=2)
    assert [row["status"] for row in done.rows] == ["ok"] * 10


def test_set_finds_own_code_by_the_name_that_tables_show(tmp_path):
    write(tmp_path, BULKY, "lab.py")
    plan = plan_of(tmp_path, "dataset: iris\nalgorithms: [kmeans, lab.py:bulky]", "bulky.limit=2")
    assert [entry.get("limit") for entry in plan.study.config["algorithms"]] == [None, 2]


def test_verify_names_what_a_colleague_still_lacks(tmp_path, monkeypatch):
    home, far = tmp_path / "home", tmp_path / "far"
    home.mkdir()
    far.mkdir()
    code = "def f(X, k, rng):\n    return X[:, 0] > float(open('cut.txt').read())"
    files = [write(home, code, "lab.py"), write(home, "a,b\n1.5,2\n3,1\n0,7\n2,2.5", "t.csv")]
    write(home, "1", "cut.txt")
    monkeypatch.chdir(home)
    run(write(home, "dataset: t.csv\nk: 2\nalgorithm: lab.py:f\nrepeats: 1"))
    out = (home / "out").rename(tmp_path / "out")
    monkeypatch.chdir(far)
    for file in files:
        with pytest.raises(InputError, match=f"current folder: .*{file.name}"):
            verify(out, None, jobs=1)
        file.rename(far / file.name)
    write(far, "2", "cut.txt")
    assert "cut.txt, which your code read, has changed" in verify(out, None, jobs=1).differences[0]


def test_an_instance_is_told_from_its_class():
    from sklearn.cluster import Birch

    with pytest.raises(InputError, match="'use': Birch"):
        kmx.run({"dataset": "iris", "algorithm": Birch(threshold=0.3)})


MEETING = """
import os, time
from pathlib import Path

def meet(X, k, rng):
    Path(__file__).with_name(f"{os.getpid()}.here").touch()
    while len(list(Path(__file__).parent.glob("*.here"))) < 2:
        time.sleep(0.01)
    return [0] * len(X)
"""


def test_a_few_trials_of_own_code_run_side_by_side_from_the_start(tmp_path):
    write(tmp_path, MEETING, "lab.py")
    config = write(tmp_path, "dataset: iris\nalgorithm: lab.py:meet\nrepeats: 2\ntimeout: 60")
    assert [row["status"] for row in run(config, jobs=2).rows] == ["ok", "ok"]


def test_a_package_that_is_slow_to_import_does_not_count_against_the_timeout(tmp_path, monkeypatch):
    (packages := tmp_path / "packages").mkdir()
    monkeypatch.syspath_prepend(packages)
    write(packages, "import time; time.sleep(1.5)", "heavy.py")
    write(tmp_path, "def f(X, k, rng):\n    import heavy\n    return X[:, 0] > 5", "lab.py")
    done = run(write(tmp_path, "dataset: iris\nalgorithm: lab.py:f\nrepeats: 1\ntimeout: 0.3"))
    assert done.rows[0]["status"] == "ok"
