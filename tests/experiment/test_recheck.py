"""Stored trials of a user's code are reused only while the code still gives them."""

import sys

import numpy as np
import pytest

from tests.experiment.helpers import run, write

LAB = """
import multiprocessing, os, runpy
from pathlib import Path
import numpy as np

HERE = Path(__file__).parent

def read(name):
    return int((HERE / name).read_text())

def cut(how):
    if how == "exec":
        exec((HERE / "cut.py").read_text(), found := {})
        return found["CUT"]
    if how == "runpy":
        return runpy.run_path(str(HERE / "cut.py"))["CUT"]
    if how == "memmap":
        return int(np.memmap(HERE / "cut.bin", np.uint8)[0])
    if how == "symlink":
        return read("link.txt")
    if how == "added":
        return 10 * len(list(HERE.glob("part*.txt")))
    with multiprocessing.get_context(how).Pool(1) as pool:
        return pool.apply(read, ["cut.txt"])

def split(X, k, rng, how):
    return np.arange(len(X)) >= cut(how)

def score(labels):
    return cut("runpy")

def unseeded(X, k, rng):
    return np.random.default_rng().integers(k, size=len(X))

def counted(X, k, rng, size):
    with (HERE / "calls.log").open("a") as log:
        log.write(f"{size} ")
    return np.arange(len(X)) >= size * cut("runpy")
"""


def link_to(target):
    """On Windows, a symbolic link needs a privilege."""
    (link := target.with_name("link.txt")).unlink(missing_ok=True)
    (link.hardlink_to if sys.platform == "win32" else link.symlink_to)(target)


def set_cut(folder, cut):
    write(folder, f"CUT = {cut}", "cut.py")
    write(folder, str(cut), "cut.txt")
    (folder / "cut.bin").write_bytes(bytes([cut]))
    link_to(write(folder, str(cut), f"part{cut}.txt"))


def cuts(done):
    results = done.results
    return [
        int(np.argmax(results.labels(cell, seed)))
        for cell in results.study.cells
        for seed in results.study.seeds
    ]


@pytest.fixture
def lab(tmp_path):
    write(tmp_path, LAB, "lab.py")
    set_cut(tmp_path, 10)
    return tmp_path


def test_a_change_that_no_watching_could_see_reruns_the_trials(lab):
    pool = "spawn" if sys.platform == "win32" else "fork"
    ways = ["exec", "runpy", "memmap", "symlink", "added", pool]
    entries = [{"use": "lab.py:split", "how": how, "as": how} for how in ways]
    entries.append({"use": "lab.py:split", "how": "runpy", "k": 2, "recheck": False})
    config = write(lab, f"dataset: iris\nrepeats: 2\nalgorithms: {entries}")
    assert cuts(run(config)) == [10] * 14
    same = run(config)
    assert (same.fitted, same.notes) == (0, "")
    link_to(lab / "part10.txt")
    write(lab, "CUT = 20", "cut.py")
    (lab / "cut.bin").write_bytes(bytes([20]))
    write(lab, "20", "cut.txt")
    write(lab, "20", "part20.txt")
    changed = run(config)
    assert cuts(changed) == [20] * 6 + [10] * 2 + [20] * 4 + [10] * 2
    assert "memmap no longer gives its stored result (on iris" in changed.notes
    link_to(lab / "part20.txt")
    assert cuts(run(config))[6:8] == [20, 20]


def test_a_pool_that_does_not_fork_finds_the_users_functions(lab):
    text = "dataset: iris\nrepeats: 1\nalgorithm: {use: 'lab.py:split', how: spawn}"
    assert cuts(run(write(lab, text))) == [10]


def test_a_changed_metric_is_computed_again_and_nothing_is_fitted(lab):
    metric = "{use: 'lab.py:score', higher_is_better: true}"
    config = write(lab, f"dataset: iris\nalgorithm: kmeans\nrepeats: 3\nmetrics: [ari, {metric}]")
    before = run(config).rows
    set_cut(lab, 20)
    after = run(config)
    assert (after.fitted, after.rows) == (0, [row | {"score": "20"} for row in before])
    assert "The metric score has changed" in after.notes


def test_code_that_differs_from_itself_is_reused_with_a_warning(lab):
    config = write(lab, "dataset: iris\nalgorithm: lab.py:unseeded\nrepeats: 3")
    before, again = run(config), run(config)
    assert (again.fitted, again.rows) == (0, before.rows)
    assert "two results in two runs" in again.notes


def test_of_a_slow_entry_one_setting_is_tried_and_all_are_run_again(lab, monkeypatch):
    monkeypatch.setattr("kmx.experiment.recheck.MOST_SECONDS", 0)
    entry = "{use: 'lab.py:counted', sweep: {size: [1, 2, 3]}}"
    config = write(lab, f"dataset: iris\nalgorithm: {entry}\nseeds: [5]")
    run(config)
    (lab / "calls.log").unlink()
    assert run(config).fitted == 0
    assert len(set((lab / "calls.log").read_text().split())) == 1
    set_cut(lab, 20)
    run(config, "seeds=0")  # A trial of the new code must not vouch for those of the old.
    assert cuts(run(config, "seeds=0,5")) == [20, 20, 40, 40, 60, 60]


def test_a_timed_budget_of_a_class_is_rechecked_by_its_restarts(lab):
    entry = "{use: 'sklearn.cluster:KMeans', init: random, budget: {seconds: 0.3}}"
    config = write(lab, f"dataset: iris\nk: 8\nalgorithm: {entry}\nrepeats: 1\ntimeout: 60")
    before, again = run(config), run(config)
    assert (again.fitted, again.notes, again.rows) == (0, "", before.rows)
