import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest

import kmx
from kmx.core import progress

X = np.random.default_rng(0).normal(size=(600, 4))


@pytest.fixture
def slow_clock(monkeypatch):
    """Each look at it takes two seconds."""
    monkeypatch.setattr(progress, "monotonic", count(step=2).__next__)


@pytest.mark.parametrize(
    ("algorithm", "params", "words"),
    [
        ("kmeans", {"tol": 1e-9}, "Pass 2 over the rows: 600 of 600"),
        ("kmeans-search", {}, "Searching"),
        ("kmeans-fast", {}, "Rounds"),
        ("kmeans", {"init": "maxmin"}, "Drawing the centres: 8 of 9"),
        ("kmeans", {"init": "var-part"}, "Drawing the centres: 8 of 9"),
        ("hartigan", {}, "Sweeps"),
        ("minibatch", {}, "Batches: 1 of"),
        ("bisecting", {}, "Splitting clusters: 8 of 9"),
        ("psokhm", {}, "Rounds of the swarm"),
        *((name, {"max_iter": 3}, "Generations: 3 of 3") for name in ("de-kmeans", "ide-kmeans")),
        *(
            (name, {"max_iter": 3}, "Iterations: 1 of 3")
            for name in ("fuzzy", "trimmed", "khm", "wkmeans")
        ),
    ],
)
def test_a_long_fit_shows_a_line_and_wipes_it(
    slow_clock, monkeypatch, capsys, algorithm, params, words
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    kmx.cluster(X, 9, algorithm, **params)
    *lines, wiped, after = capsys.readouterr().err.split("\r")
    assert any(words in line for line in lines)
    assert (wiped, after) == (" " * len(lines[-1].rstrip()), "")


def test_nothing_shows_off_a_terminal_in_a_thread_or_for_another_listener(
    slow_clock, monkeypatch, capsys
):
    kmx.cluster(X, 9, tol=1e-9)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with ThreadPoolExecutor() as pool:
        pool.submit(kmx.cluster, X, 9, tol=1e-9).result()
    heard = []
    with progress.listening(lambda *report: heard.append(report)):
        kmx.cluster(X, 9, tol=1e-9)
    assert heard
    assert capsys.readouterr().err == ""


def test_compiled_passes_and_seeding_report_on_the_way():
    rows, heard = np.random.default_rng(0).normal(size=(20_000, 32)), []
    with progress.listening(lambda *report: heard.append(report)):
        kmx.cluster(rows, 400, max_iter=12, threads=1)
    assert all(0 <= done <= total for _, done, total in heard)
    assert {doing.split()[0] for doing, *_ in heard} == {"Drawing", "Pass"}
